"""The arrays that a metric is computed from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints

Needs: TypeAlias = Literal["numeric", "class", "prob"]


@dataclass(eq=False, repr=False)
class Rows:
    """Observed and predicted values. A class is a position among `classes` levels.

    `estimate` holds numbers, classes, or a column of probabilities for each class.
    """

    truth: NDArray[Any]
    estimate: NDArray[Any]
    weights: Floats | None
    classes: int

    @classmethod
    def of_table(cls, table: Floats) -> "Rows":
        """A row for each cell of a confusion matrix, weighed by its count."""
        estimate, truth = np.divmod(np.arange(table.size), len(table))
        return cls(truth, estimate, table.ravel(), len(table))

    def take(self, rows: Ints | NDArray[np.bool_]) -> "Rows":
        """Some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.truth[rows], self.estimate[rows], weights, self.classes)

    def usable(self) -> tuple["Rows", bool]:
        """The rows with some weight and no gap, and whether any was left out for a gap."""
        rows = self if self.weights is None or self.weights.all() else self.take(self.weights > 0)
        if not len(rows.truth) or not (_has_gap(rows.truth) or _has_gap(rows.estimate)):
            return rows, False
        return rows.take(~(_gaps(rows.truth) | _gaps(rows.estimate))), True

    @cached_property
    def table(self) -> Floats:
        """The weight of each pair of classes: predicted in rows, true in columns."""
        cells = np.multiply(self.estimate, self.classes, dtype=np.intp)
        cells += self.truth
        counts = np.bincount(cells, self.weights, self.classes**2)
        return counts.reshape(self.classes, self.classes).astype(np.float64, copy=False)


def mean(values: Floats, weights: Floats | None) -> np.float64:
    """The weighted mean, in a fraction of `np.average`'s time on a fold's few rows."""
    # No BLAS product: its last digits depend on the number of threads.
    count = len(values) if weights is None else weights.sum()
    average: np.float64 = (values if weights is None else values * weights).sum() / count
    return average


def _has_gap(values: NDArray[Any]) -> bool:
    minimum = values[values.argmin()] if values.ndim == 1 else values.min()  # the quicker to start
    return bool(minimum != minimum if values.dtype.kind == "f" else minimum < 0)


def _gaps(values: NDArray[Any]) -> NDArray[np.bool_]:
    gaps: NDArray[np.bool_] = np.isnan(values) if values.dtype.kind == "f" else values < 0
    return gaps if gaps.ndim == 1 else np.asarray(gaps.any(axis=1))
