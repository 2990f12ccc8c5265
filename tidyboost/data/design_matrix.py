"""`DesignMatrix`: the encoded rows that an engine trains on or predicts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.encoding import Encoder
from tidyboost.data.memory import fits_in_memory, require_memory
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.rescaling import Rescaling
from tidyboost.data.sparse import (
    MIN_SPARSE_COLUMNS,
    STORED_CELL_BYTES,
    Format,
    SparseMatrix,
    hstack,
)

_CHUNK_CELLS = 2**19
_CHUNK_ROWS = 1000  # not a power of two, at which the columns would share a few cache lines
_CELLS_PER_THREAD = 2**20
_THREAD_ROWS = 5000  # numpy copies a shorter column too quickly for another thread to take the GIL
_PART_CELLS = 2**23  # OpenMP's threads spin after each part, which slows the next one's matrix
_PART_ROWS = 1024
_MAX_DENSE_CELLS = 2**24
_SPARSE_WIDTH = 16
_MAX_SPARSE_DENSITY = 0.1

FEWER_COLUMNS = (
    "Make fewer columns, with step_other(), step_tokenfilter() or step_pca_truncated(), or choose "
    "an engine that takes sparse columns, such as xgboost, lightgbm or glmnet."
)
FEWER_CELLS = (
    "A missing or unseen level fills all the columns of its factor. Give it a level of its own "
    "with step_unknown() or step_novel(), or pool rare levels with step_other()."
)


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """The preprocessed, encoded rows that an engine trains on or predicts.

    This is the `train` argument of `Engine.prepare` and `Engine.fit`, and the `rows` argument of
    `Engine.predict`. The formula or recipe has already been applied, and categories are encoded
    as the engine's `encoding` asks. New rows have the same columns as the training rows, in the
    same order. An engine usually needs only these members:

    | Member | What it is |
    |---|---|
    | `matrix()` | The predictors as a 2-D float array: scikit-learn's `X` |
    | `is_sparse`, `sparse()` | Whether a scipy sparse matrix pays, and that matrix |
    | `y` | The outcome as a 1-D array: floats, or class numbers from 0. Training rows only |
    | `weights` | The case weights, or None: scikit-learn's `sample_weight` |
    | `offset` | What to add on the link's scale, or None. See `Engine.supports_offset` |
    | `mode` | `"regression"` or `"classification"` |
    | `classes` | The number of classes |
    | `len(rows)`, `width` | The shape of the matrix |
    | `encoder.names` | The names of its columns |

    Attributes:
        dataset: The rows, with `x` as `Encoder.match` returns it and `y` encoded.
        encoder: The names and the coding of the matrix's columns.
        outcome: The outcome, with only the classes that occur in the training rows.
        rescaling: How a numeric `y` was converted from the user's units. It changes nothing unless
            the engine overrides `outcome_invariance`. The engine then predicts in the converted
            units, and converts any of its own arguments that is in the outcome's units.
    """

    dataset: Dataset
    encoder: Encoder
    outcome: Outcome
    rescaling: Rescaling = field(default_factory=Rescaling)

    def __len__(self) -> int:
        return len(self.dataset)

    @property
    def y(self) -> NDArray[Any]:
        """The training outcome: floats, or in classification positions in `outcome.levels`."""
        return np.asarray(self.dataset.y)

    @property
    def weights(self) -> Floats | None:
        """The case weight of each row, or None if the rows are not weighted."""
        return self.dataset.weights

    @property
    def offset(self) -> Floats | None:
        """Each row's finite offset, on the scale of the link, or None if the model has none.

        With two classes it is added to the log odds of the second, as in R, whichever is the event.
        """
        return self.dataset.offset

    @property
    def width(self) -> int:
        """The number of columns of the matrix."""
        return self.encoder.width

    @property
    def cells(self) -> int:
        """The number of rows times the number of columns."""
        return len(self) * self.width

    @cached_property
    def stored_cells(self) -> int:
        """An upper bound on the number of cells that `sparse()` stores."""
        return self.encoder.stored_cells(self.dataset.x, len(self))

    @property
    def is_sparse(self) -> bool:
        """Whether the matrix is wide and mostly zeros, so that sparse storage pays.

        New rows may answer differently from the training rows. If the library treats the two forms
        differently, record in the state which one it was trained on.
        """
        if self.width < MIN_SPARSE_COLUMNS or self.encoder.encoding == "none":
            return False
        density = _MAX_SPARSE_DENSITY if fits_in_memory(self.cells) else 0.5
        return self.stored_cells <= density * self.cells

    @property
    def mode(self) -> Mode:
        """`"regression"` or `"classification"`."""
        return self.outcome.mode

    @property
    def classes(self) -> int:
        """The number of classes in the training rows, or 0 in regression."""
        return len(self.outcome.levels)

    @property
    def event(self) -> int:
        """The position of the positive class, which a two-class engine should code as 1."""
        return self.outcome.event or 0

    def matrix(
        self, dtype: DTypeLike = np.float64, order: Literal["C", "F"] = "C", *, threads: int = 1
    ) -> Floats:
        """Build the predictors as a dense array, with no intercept column.

        Args:
            dtype: The float type. Default: `np.float64`.
            order: "C" (default) for row-major memory, or "F" for column-major, which is faster.
            threads: The most threads that may build a large one. Default: 1.

        Returns:
            A new array of shape `(len(self), self.width)`, which the caller may modify. Missing
            values are NaN, and occur only if the engine sets `supports_missing`.
        """
        if self.is_sparse:
            subject = f"A dense matrix of {len(self):,} rows and {self.width:,} columns"
            require_memory(subject, self.cells, FEWER_COLUMNS, np.dtype(dtype).itemsize)
        out = (np.zeros if order == "F" else np.empty)((len(self), self.width), dtype, order)

        def fill(start: int, stop: int) -> None:
            if order == "F":
                self.encoder.fill(out[start:stop], self.dataset.x, slice(start, stop))
                return
            for rows in self._chunks(start, stop):
                self._by_row(rows, out[rows])

        if (
            threads := min(threads, self.cells // _CELLS_PER_THREAD, len(self) // _THREAD_ROWS)
        ) < 2:
            fill(0, len(self))
            return out
        ends = [len(self) * thread // threads for thread in range(threads + 1)]
        with ThreadPoolExecutor(threads, "tidyboost") as pool:
            list(pool.map(fill, ends, ends[1:]))
        return out

    def sparse(self, dtype: DTypeLike = np.float64, format: Format = "csr") -> SparseMatrix:
        """Build the predictors as a scipy sparse array, with the same values as `matrix()`.

        Args:
            dtype: The float type. Default: `np.float64`.
            format: "csr" (default) or "csc".

        Returns:
            An array with sorted indices, in which zeros are absent and missing values are stored
            as NaN. It may share memory with the rows, so copy it before you modify it.

        Examples:
            >>> class Line(tb.extend.Engine):
            ...     def predict(self, state, rows, context):
            ...         return tb.extend.Prediction(rows.sparse() @ state)
        """
        subject = f"A sparse matrix of {len(self):,} rows and {self.width:,} columns"
        require_memory(subject, self.stored_cells, FEWER_CELLS, STORED_CELL_BYTES)
        matrix = hstack(self.encoder.sparse_parts(self.dataset.x), len(self), format)
        if matrix.dtype != dtype:
            matrix = matrix.astype(dtype)
            matrix.eliminate_zeros()
        return matrix

    def blocks(self, dtype: DTypeLike) -> Iterator[Floats]:
        """Yield the matrix in blocks of rows, so that all of it is never in memory."""
        for rows in self._chunks(0, len(self)):
            yield self._by_row(rows, np.empty((rows.stop - rows.start, self.width), dtype))

    def parts(self, *, sparse: bool = False) -> list["DesignMatrix"]:
        """Split the rows into consecutive parts, none of which has a very large matrix.

        With `sparse`, a part's size is that of its stored cells.
        """
        row_cells = max(self.stored_cells // max(len(self), 1) if sparse else self.width, 1)
        step = _PART_ROWS * max(_PART_CELLS // (_PART_ROWS * row_cells), 4)
        step = min(step, max(_MAX_DENSE_CELLS // row_cells, 1))
        if len(self) <= step:
            return [self]
        return [self.take(slice(start, start + step)) for start in range(0, len(self), step)]

    def take(self, rows: Ints | slice) -> "DesignMatrix":
        """Select rows by position."""
        return replace(self, dataset=self.dataset.take(rows))

    def _by_column(self, rows: slice, dtype: DTypeLike) -> Floats:
        out = np.zeros((rows.stop - rows.start, self.width), dtype, "F")
        self.encoder.fill(out, self.dataset.x, rows)
        return out

    def _by_row(self, rows: slice, out: Floats) -> Floats:
        """Fill a row-major array, by transposing a column-major one unless most cells are 0."""
        if self.width <= _SPARSE_WIDTH * len(self.encoder.terms):
            out[:] = self._by_column(rows, out.dtype)
        else:
            out[:] = 0
            self.encoder.fill(out, self.dataset.x, rows)
        return out

    def _chunks(self, first: int, stop: int) -> Iterator[slice]:
        """Slices of rows that fit the processor's cache while they are written by column."""
        width = max(self.width, 1)
        step = min(max(_CHUNK_CELLS // width, _CHUNK_ROWS), max(_MAX_DENSE_CELLS // width, 1))
        return (slice(start, min(start + step, stop)) for start in range(first, stop, step))
