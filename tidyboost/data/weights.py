"""Case weights: which column holds them, and what they mean."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats, Values, as_floats, kind_of
from tidyboost.errors import DataError, SpecError


@dataclass(frozen=True)
class CaseWeights:
    """A column of weights. Frequencies also weigh scores."""

    column: str
    frequency: bool

    def __post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise SpecError(
                f"Case weights are given by their column's name, not {type(self.column).__name__}."
            )

    def __repr__(self) -> str:
        return f"{'frequency' if self.frequency else 'importance'}_weights({self.column!r})"

    def read(self, values: Values) -> Floats:
        """The column's values, checked."""
        weights = checked_weights(self.column, values)
        if self.frequency and (weights % 1).any():
            raise DataError(
                f"Frequency weights count rows, but column {self.column!r} holds fractions. "
                "Use importance_weights() for those."
            )
        return weights


def frequency_weights(column: str) -> CaseWeights:
    """Weights that count how often each row occurred. They weigh the fit and every score.

    Example:
        `wf.add_case_weights(frequency_weights("n"))`
    """
    return CaseWeights(column, frequency=True)


def importance_weights(column: str) -> CaseWeights:
    """Weights that say how much each row matters to the fit. Scores are not weighted."""
    return CaseWeights(column, frequency=False)


def checked_weights(name: str, values: Values) -> Floats:
    """Weights as floats: finite, not negative, and not all zero."""
    if kind_of(values) not in ("numeric", "logical"):
        raise DataError(f"The case weights in {name!r} must be numbers.")
    weights = as_floats(values)
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise DataError(
            f"The case weights in {name!r} include missing, infinite or negative values. "
            "Fill them in or drop those rows."
        )
    if len(weights) and not weights.any():
        raise DataError(f"The case weights in {name!r} are all zero.")
    return weights
