"""Give xgboost a sparse matrix, though it reads an absent cell as missing and not as zero.

A column that has no missing value in the training rows can spare that meaning for its most common
value. xgboost sends missing values down one side of each split, so it can still tell that value
from the others, and it reads far fewer cells. New rows must then leave out the same cells.

An indicator with missing values leaves out its zeros too, and stores a negative code where it is
missing. A split can part those three values in the same ways as in a dense matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, vstack

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.sparse import SparseMatrix
from tidyboost.engines.boosting import require

# With a smaller proportion of cells left out, a dense matrix's simpler layout is faster.
_MIN_SPARSITY = 0.55
_MAX_ZEROS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class SparseLayout:
    """Which cells xgboost is given. Each array has an entry for each column.

    Attributes:
        omitted: The value that is left out, or NaN if every cell is stored.
        low: The value that any lower one is read as.
        high: The same for higher ones. xgboost parts the stored cells from the absent ones by a
            threshold just beyond their range, so a value past it would join the absent ones.
        two_valued: Whether all that is below `high` is read as `low`, as in a dense fit.
        fill: The value that a missing one is read as, or NaN if it stays missing. One that is
            negative and below `low` is a code, which no other value is read as.
    """

    omitted: Floats
    low: Floats
    high: Floats
    two_valued: NDArray[np.bool_]
    fill: Floats

    @classmethod
    def without_zeros(cls, width: int) -> "SparseLayout":
        """The layout for a booster to which a zero and a missing value are the same."""
        zero, infinite = np.zeros(width, np.float32), np.full(width, np.inf, np.float32)
        return cls(zero, -infinite, infinite, np.zeros(width, bool), zero + np.nan)

    @classmethod
    def of_sparse_rows(
        cls, train: DesignMatrix, missing: float, ordered: NDArray[np.bool_]
    ) -> "SparseLayout | None":
        """The layout of a wide table, or None if too few cells would be left out.

        The `ordered` columns have monotone constraints, which do not hold for absent cells.
        """
        columns = _Summary.of(train, missing)
        two_valued = columns.two_valued & ~ordered
        omitted = np.where(two_valued, columns.common, np.nan)
        mostly_zero = columns.complete & ~two_valued & ~ordered & (columns.nonzero < 0.5)
        # If these columns are few, their zeros cost little, and the trees are a dense fit's.
        if mostly_zero.sum() > 2 * columns.nonzero.sum():
            omitted[mostly_zero] = 0
        fill = np.where(columns.complete, 0, np.nan)
        coded = columns.indicator & ~columns.complete & ~ordered & (columns.nonzero < 0.5)
        omitted[coded], fill[coded] = 0, -2 if missing == -1 else -1
        return cls._if_worthwhile(columns, omitted, fill)

    @classmethod
    def like_dense(cls, train: DesignMatrix) -> "SparseLayout | None":
        """The layout that predicts just what a dense fit does, or None if it would save little."""
        first = next(train.blocks(np.float32))
        extreme = (first == first.min(axis=0)) | (first == first.max(axis=0))
        if extreme.all(axis=0).mean() < _MIN_SPARSITY:
            return None
        columns = _Summary.of(train, np.nan)
        # A dense fit splits just below the higher value, and sends new missing values with it.
        omitted, fill = np.where(columns.two_valued, [columns.common, columns.high], np.nan)
        return cls._if_worthwhile(columns, omitted, fill)

    @classmethod
    def _if_worthwhile(
        cls, columns: "_Summary", omitted: Floats, fill: Floats
    ) -> "SparseLayout | None":
        omits = ~np.isnan(omitted)
        shares = np.where(columns.two_valued, columns.common_share, 1 - columns.nonzero)
        if (shares * omits).mean() < _MIN_SPARSITY:
            return None
        low, high = np.where(omits, columns.low, -np.inf), np.where(omits, columns.high, np.inf)
        two_valued = (columns.two_valued | columns.indicator) & omits
        return cls(omitted, low, high, two_valued, fill.astype(np.float32))

    def after_loading(self) -> "SparseLayout":
        """Raise unless the arrays are of one length."""
        arrays = self.omitted, self.low, self.high, self.two_valued, self.fill
        require(all(each.shape == (len(self.omitted),) for each in arrays))
        return self

    @cached_property
    def codes_missing(self) -> NDArray[np.bool_]:
        """Whether each column's `fill` is a code."""
        return np.asarray(self.fill < np.minimum(self.low, 0))

    def stored(self, values: Floats, columns: Ints) -> Floats:
        """What xgboost is given for these values of these columns. NaN stands for no cell."""
        read = self._in_range(values, columns)
        if (missing := np.isnan(values)).any():
            read = np.where(missing, self._read_if_missing.take(columns), read)
        return np.where(read == self.omitted.take(columns), np.nan, read)

    def matrix(self, rows: DesignMatrix, missing: float) -> SparseMatrix:
        """The rows as xgboost must be given them. `missing` is the code for a missing value."""
        blocks = [
            self._relaid(block)
            for part in _sparse_parts(rows, missing)
            for block in self._with_zeros(part)
        ]
        return csr_matrix(blocks[0] if len(blocks) == 1 else vstack(blocks, format="csr"))

    def _in_range(self, values: Floats, columns: Ints) -> Floats:
        low, high = self.low.take(columns), self.high.take(columns)
        values = np.minimum(np.maximum(values, low), high)
        return np.where(self.two_valued.take(columns) & (values < high), low, values)

    @cached_property
    def _read_if_missing(self) -> Floats:
        in_range = self._in_range(self.fill, np.arange(len(self.fill)))
        return np.where(self.codes_missing, self.fill, in_range)

    @cached_property
    def _storing_zeros(self) -> Ints:
        """The columns in which a zero needs a cell."""
        zeros = np.zeros(len(self.omitted), np.float32)
        return np.flatnonzero(~np.isnan(self.stored(zeros, np.arange(len(zeros))))).astype(np.int32)

    def _with_zeros(self, x: SparseMatrix) -> Iterator[SparseMatrix]:
        """Blocks of rows, which have every cell of the columns that store their zeros."""
        if not len(columns := self._storing_zeros):
            yield x
            return
        step = max(_MAX_ZEROS_AT_ONCE // len(columns), 1)
        for start in range(0, max(x.shape[0], 1), step):
            block = x if x.shape[0] <= step else x[start : start + step]
            starts = np.arange(block.shape[0] + 1, dtype=np.int32) * len(columns)
            # A sum of matrices drops its zeros, so an imaginary part holds their places.
            places: Any = (
                np.full(starts[-1], 1j, np.complex64),
                np.tile(columns, block.shape[0]),
                starts,
            )
            yield (block + csr_array(places, block.shape)).real

    def _relaid(self, x: SparseMatrix) -> SparseMatrix:
        values = self.stored(x.data, x.indices.astype(np.intp))
        kept = np.flatnonzero(~np.isnan(values))
        starts = np.searchsorted(kept, x.indptr).astype(np.int32)
        return csr_array((values[kept], x.indices[kept], starts), x.shape)


@dataclass(frozen=True)
class _Summary:
    """The values of each training column.

    Attributes:
        complete: Whether none is missing.
        two_valued: Whether all are `low` or `high`.
        indicator: Whether all that are not missing are 0 or one positive number.
        common: The more common of those two.
        common_share: The proportion of rows that hold it.
        nonzero: The proportion of rows that do not hold 0.
    """

    low: Floats
    high: Floats
    complete: NDArray[np.bool_]
    two_valued: NDArray[np.bool_]
    indicator: NDArray[np.bool_]
    common: Floats
    common_share: Floats
    nonzero: Floats

    @classmethod
    def of(cls, train: DesignMatrix, missing: float) -> "_Summary":
        rows, width = len(train), train.width
        low, high = np.full(width, np.inf, np.float32), np.full(width, -np.inf, np.float32)
        stored, gaps, at_low, at_high = np.zeros((4, width), np.intp)
        for x in _sparse_parts(train, missing):
            columns, values = x.indices.astype(np.intp), x.data
            stored += np.bincount(columns, minlength=width)
            if (is_gap := np.isnan(values)).any():
                gaps += np.bincount(columns[is_gap], minlength=width)
                columns, values = columns[~is_gap], values[~is_gap]
            earlier_low, earlier_high = low.copy(), high.copy()
            np.minimum.at(low, columns, values)
            np.maximum.at(high, columns, values)
            for count, end, earlier in ((at_low, low, earlier_low), (at_high, high, earlier_high)):
                count *= end == earlier
                count += np.bincount(columns[values == end.take(columns)], minlength=width)
        zeros, complete = rows - stored, gaps == 0
        for count, end, beyond in ((at_low, low, low > 0), (at_high, high, high < 0)):
            end[beyond & (zeros > 0)], count[beyond & (zeros > 0)] = 0, zeros[beyond & (zeros > 0)]
        only_ends = (at_low + at_high + gaps == rows) | (low == high)
        common, share = np.where(at_high > at_low, high, low), np.maximum(at_low, at_high) / rows
        two_valued, indicator = only_ends & complete, only_ends & (low == 0)
        return cls(low, high, complete, two_valued, indicator, common, share, stored / rows)


def _sparse_parts(rows: DesignMatrix, missing: float) -> Iterator[SparseMatrix]:
    """The rows in consecutive CSR matrices, with NaN in place of the code for a missing value."""
    for part in rows.parts(sparse=True):
        x = part.sparse(np.float32)
        if (coded := x.data == np.float32(missing)).any():
            x = csr_array(
                (np.where(coded, np.float32("nan"), x.data), x.indices, x.indptr), x.shape
            )
        yield x
