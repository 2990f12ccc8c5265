"""Case weights: which column holds them, and what they mean."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats, Values, as_floats, kind_of
from tidyboost.errors import DataError, SpecError


@dataclass(frozen=True)
class CaseWeights:
    """The name of a column of case weights, and whether they are frequencies or exposures."""

    column: str
    frequency: bool
    exposure: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise SpecError(
                f"Case weights are given by their column's name, not {type(self.column).__name__}."
            )

    def __repr__(self) -> str:
        kind = "frequency" if self.frequency else "exposure" if self.exposure else "importance"
        return f"{kind}_weights({self.column!r})"

    @property
    def scored(self) -> bool:
        """Whether metrics are weighted by them, as well as the fit."""
        return self.frequency or self.exposure

    def read(self, values: Values) -> Floats:
        """Validate the column's values, and return them as floats."""
        weights = checked_weights(self.column, values)
        if self.frequency and (weights % 1).any():
            raise DataError(
                f"Frequency weights count rows, but column {self.column!r} holds fractions. "
                "Use exposure_weights() or importance_weights() for those."
            )
        return weights


def frequency_weights(column: str) -> CaseWeights:
    """Declare a column of frequency weights, which count how often each row occurred.

    They apply both to training and to the metrics of resampling, tuning and `last_fit`.

    Args:
        column: Name of a column of whole numbers, none of them negative. It is not used as a
            predictor, and new data does not need it.

    Returns:
        Case weights to pass to a workflow's `add_case_weights`.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 0, 1], "y": [0.0, 4.0, 9.0], "n": [3, 1, 1]})
        >>> wf = tb.workflow("y ~ x", tb.linear_reg()).add_case_weights(tb.frequency_weights("n"))
        >>> wf.fit(data).predict(data)[".pred"].round(2).tolist()
        [1.0, 1.0, 9.0]
    """
    return CaseWeights(column, frequency=True)


def importance_weights(column: str) -> CaseWeights:
    """Declare a column of importance weights, which say how much each row matters in training.

    They are like scikit-learn's `sample_weight`. Metrics are not weighted by them.

    Args:
        column: Name of a column of numbers, none of them negative. It is not used as a predictor,
            and new data does not need it.

    Returns:
        Case weights to pass to a workflow's `add_case_weights`.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 0, 1], "y": [0.0, 4.0, 9.0], "w": [0.5, 1.5, 1.0]})
        >>> wf = tb.workflow("y ~ x", tb.linear_reg()).add_case_weights(tb.importance_weights("w"))
        >>> wf.fit(data).predict(data)[".pred"].round(2).tolist()
        [3.0, 3.0, 9.0]
    """
    return CaseWeights(column, frequency=False)


def exposure_weights(column: str) -> CaseWeights:
    """Declare a column of exposures, for an outcome that is a rate, such as claims per year.

    They apply both to training and to the metrics of resampling, tuning and `last_fit`. Unlike
    frequency weights they may be fractions, and a recipe's steps count each row once.

    Args:
        column: Name of a column of numbers, none of them negative, such as the years for which
            each policy ran. It is not used as a predictor, and new data does not need it.

    Returns:
        Case weights to pass to a workflow's `add_case_weights`.

    Examples:
        >>> data = pd.DataFrame({"rate": [4.0, 0.0, 1.0], "years": [0.25, 0.75, 1.0]})
        >>> wf = tb.workflow("rate ~ 1", tb.linear_reg())
        >>> model = wf.add_case_weights(tb.exposure_weights("years")).fit(data)
        >>> model.predict(data)[".pred"].round(2).tolist()
        [1.0, 1.0, 1.0]
    """
    return CaseWeights(column, frequency=False, exposure=True)


def checked_weights(name: str, values: Values) -> Floats:
    """Convert weights to floats, or raise unless they are finite, not negative and not all zero."""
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
