"""Training data in the form that the kernels read, checked on the way in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import DataError
from tidyboost.runtime.context import FitContext

MISSING_RANK = 0
"""The rank of a missing value."""
NO_RANK = -1


class Table(NamedTuple):
    """Predictors, each coded by the rank of its distinct values, so that no node sorts rows.

    Attributes:
        x: The values, one column to a row of this array.
        ranks: The same shape: `MISSING_RANK`, or 1 for the column's smallest value, and so on.
        distinct: Each column's value at each rank, end to end.
        starts: Where each column begins in `distinct`, and where the last ends.
        nominal: Whether each column holds level codes.
        common: The rank that fills over half of each column, or `NO_RANK`.
    """

    x: Floats
    ranks: Ints
    distinct: Floats
    starts: Ints
    nominal: NDArray[np.bool_]
    common: Ints

    @classmethod
    def of(cls, x: ArrayLike, n_levels: ArrayLike, context: FitContext | None = None) -> "Table":
        """Code a rows-by-columns matrix. `n_levels` is 0 for a column of numbers."""
        n_levels = np.ravel(n_levels)
        columns = by_column(x, len(n_levels))
        _require(columns.size > 0, "at least one row and one predictor")
        _require(columns.shape[1] < 2**30, "at most a billion rows")
        _require(not np.isinf(columns).any(), "predictors with no infinite value")
        ranks = np.full(columns.shape, MISSING_RANK, np.uint32)
        distinct, common = [], []
        for column, rank, levels in zip(columns, ranks, n_levels, strict=True):
            if context:
                context.check()
            known = ~np.isnan(column)
            values, positions = np.unique(column[known], return_inverse=True)
            _require(not levels or _are_codes(values, levels), "level codes below their count")
            rank[known] = positions + 1
            distinct.append(np.concatenate([[np.nan], values]))
            counts = np.bincount(rank)
            common.append(counts.argmax() if counts.max() > 0.5 * len(rank) else NO_RANK)
        starts = np.cumsum([0, *map(len, distinct)])
        return cls(columns, ranks, np.concatenate(distinct), starts, n_levels > 0, np.array(common))

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.x.shape[1])

    @property
    def n_columns(self) -> int:
        """The number of predictors."""
        return len(self.x)

    @property
    def nbytes(self) -> int:
        """The memory that the arrays take."""
        return sum(array.nbytes for array in self)


class Targets(NamedTuple):
    """The outcome and case weights that trees are fitted to.

    Attributes:
        y: A row for each row of the table. It holds a number; or, of two classes, an indicator of
            the second; or an indicator of each class.
        weights: Case weights. A row of weight 0 takes no part.
        n_classes: 0 in regression.
    """

    y: Floats
    weights: Floats
    n_classes: int

    @classmethod
    def of(
        cls, table: Table, y: ArrayLike, n_classes: int = 0, weights: ArrayLike | None = None
    ) -> "Targets":
        """The targets for an outcome of numbers, or of class codes."""
        y = np.array(y, np.float64)
        weights = np.ones(table.n_rows) if weights is None else np.array(weights, np.float64)
        _require(y.shape == weights.shape == (table.n_rows,), "one outcome and weight a row")
        _require((np.abs(y) < 1e100).all(), "outcomes that are known, and smaller than 1e100")
        # A split's gain squares the product of the outcome and two sums of weights.
        limit = 1e75 / np.sqrt(np.abs(y).max(initial=1)) / len(y)
        _require(((weights >= 0) & (weights < limit)).all(), f"weights from 0 to {limit:.0e}")
        _require(weights.any(), "a row with a weight above 0")
        _require(not n_classes or _are_codes(y, n_classes), "class codes below their count")
        wide = y[:, None] == np.arange(n_classes) if n_classes > 2 else y[:, None]
        return cls(np.array(wide, np.float64, order="C"), weights, n_classes)

    @property
    def weighted(self) -> bool:
        """Whether a node's weight can differ from its number of rows."""
        return bool((self.weights != 1).any())

    def require_rows(self, table: Table) -> None:
        """Raise unless these targets were made for a table of this length."""
        _require(len(self.y) == table.n_rows, "one outcome and weight a row")


def by_column(x: ArrayLike, n_columns: int) -> Floats:
    """A rows-by-columns matrix, turned so that each column is contiguous."""
    x = np.asarray(x, np.float64)
    _require(x.ndim == 2 and x.shape[1] == n_columns, f"a matrix of {n_columns} columns")
    return np.require(x.T, requirements=["C", "ALIGNED", "WRITEABLE"])


def count_targets(n_classes: int) -> int:
    """How many targets an outcome makes."""
    return n_classes if n_classes > 2 else 1


def impurity_scale(n_classes: int) -> int:
    """The factor from the targets' squared error to Gini impurity. Two classes share a target."""
    return 2 if n_classes == 2 else 1


def as_proportions(values: Floats, n_classes: int) -> Floats:
    """Expand means of the targets (on the last axis) to a column for every class."""
    return np.concatenate([1 - values, values], axis=-1) if n_classes == 2 else values


def _are_codes(values: Floats, count: int) -> bool:
    return bool(((values >= 0) & (values < min(count, 2**31)) & (values % 1 == 0)).all())


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise DataError(f"Growing or using a tree takes {what}.")
