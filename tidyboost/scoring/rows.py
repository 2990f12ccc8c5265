"""The arrays that a metric is computed from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import Mode

Needs: TypeAlias = Literal["numeric", "class", "prob", "quantile", "interval", "time", "survival"]

MODE_OF: Mapping[Needs, Mode] = {
    "numeric": "regression",
    "interval": "regression",
    "class": "classification",
    "prob": "classification",
    "quantile": "quantile regression",
    "time": "censored regression",
    "survival": "censored regression",
}
# The types of prediction that take several columns. A mode has at most one.
MATRICES: frozenset[Needs] = frozenset({"prob", "quantile", "interval", "survival"})


@dataclass(eq=False, repr=False)
class Rows:
    """Observed and predicted values, as arrays.

    Attributes:
        truth: Numbers, encoded survival times, or class codes: positions in the outcome's levels.
        estimate: Numbers, class codes, or a matrix. That has a column for each class, quantile
            level or bound of an interval. For survival curves its columns are the evaluation time,
            the probability and the censoring weight, and each row is there once for each time.
        weights: The case weights, if there are any.
        classes: The number of classes, which is 0 in regression.
        groups: The code of each row's group, by column, for the metrics that compare groups.
    """

    truth: NDArray[Any]
    estimate: NDArray[Any]
    weights: Floats | None
    classes: int
    groups: Mapping[str, Ints] = field(default_factory=dict)

    @classmethod
    def of_table(cls, table: Floats) -> "Rows":
        """Turn a confusion matrix into a row for each cell, weighted by its count."""
        estimate, truth = np.divmod(np.arange(table.size), len(table))
        return cls(truth, estimate, table.ravel(), len(table))

    @classmethod
    def of_curves(
        cls,
        truth: Floats,
        eval_time: Sequence[float],
        survival: Floats,
        censoring_weights: Floats,
        weights: Floats | None,
    ) -> "Rows":
        """Stack survival probabilities and their weights, which have a column for each time."""
        times, count = np.repeat(eval_time, len(truth)), len(eval_time)
        estimate = np.array([times, survival.T.ravel(), censoring_weights.T.ravel()]).T
        weights = None if weights is None else np.tile(weights, count)
        return cls(np.tile(truth, count), estimate, weights, 0)

    def take(self, rows: Ints | NDArray[np.bool_]) -> "Rows":
        """Select rows by position or by a mask."""
        weights = None if self.weights is None else self.weights[rows]
        groups = {name: codes[rows] for name, codes in self.groups.items()}
        return Rows(self.truth[rows], self.estimate[rows], weights, self.classes, groups)

    def usable(self) -> tuple["Rows", bool]:
        """The complete rows with a positive weight, and whether any had a missing value."""
        rows = self if self.weights is None or self.weights.all() else self.take(self.weights > 0)
        truth, estimate = _is_missing(rows.truth), _is_missing(rows.estimate)
        if not (np.count_nonzero(truth) or np.count_nonzero(estimate)):
            return rows, False
        return rows.take(np.flatnonzero(~np.column_stack([truth, estimate]).any(axis=1))), True

    @cached_property
    def table(self) -> Floats:
        """The weighted confusion matrix, with predicted classes in rows."""
        cells = np.multiply(self.estimate, self.classes, dtype=np.intp)
        cells += self.truth
        counts = np.bincount(cells, self.weights, self.classes**2)
        return counts.reshape(self.classes, self.classes).astype(np.float64, copy=False)


def _is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each value is missing: NaN in floats, or a negative class code."""
    return np.asarray(np.isnan(values) if values.dtype.kind == "f" else values < 0)
