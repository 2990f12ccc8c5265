"""The outcome in regression: a number."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Values, as_floats, kind_of
from tidyboost.data.outcome.base import Mode, Outcome, array_fault
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, listing


class RegressionOutcome(Outcome):
    """A numeric outcome. It is encoded as floats, with NaN for a missing value."""

    mode: Mode = "regression"
    is_numeric = True
    prediction_types = ("numeric",)
    default_metrics: ClassVar[tuple[str, ...]] = ("rmse", "rsq")

    @classmethod
    def learn(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Describe a numeric column. Labels are refused."""
        if kind_of(values) == "nominal":
            raise DataError(
                f"The outcome {name!r} holds labels ({listing(values.categories, 3)}), but the "
                f"mode is {cls.mode}. Use set_mode('classification'), or convert the column to "
                "numbers."
            )
        return cls(name)

    def encode(self, values: Values) -> NDArray[Any]:
        """Convert the values to floats."""
        if kind_of(values) in ("nominal", "date"):
            raise DataError(f"The outcome {self.name!r} must hold numbers.")
        return as_floats(values)

    def strata(self, values: Values) -> NDArray[Any]:
        """Return the values as floats, to be binned."""
        return np.asarray(values, dtype=float)

    def prediction_names(self, type: str) -> list[str]:
        """The one name, `.pred`."""
        return [".pred"]

    def prediction_columns(self, prediction: Prediction) -> Columns:
        """The estimate as `.pred`, and any interval as `.pred_lower` and `.pred_upper`."""
        columns = {".pred": prediction.estimate}
        if prediction.lower is not None and prediction.upper is not None:
            columns |= {".pred_lower": prediction.lower, ".pred_upper": prediction.upper}
        return columns

    def residual_columns(self, prediction: Prediction, truth: NDArray[Any]) -> Columns:
        """The observed minus the predicted value, as `.resid`."""
        return {".resid": truth - prediction.estimate}

    def empty_prediction(self, *, probabilities: bool) -> Prediction:
        """A prediction with an empty array of floats."""
        return Prediction(np.empty(0))

    def prediction_fault(self, prediction: Prediction, rows: int) -> str | None:
        """There must be one float for each row, and nothing else."""
        if prediction.prob is not None or prediction.decision is not None:
            return f"class probabilities or scores, in {self.mode}"
        return array_fault("estimate", prediction.estimate, "f", (rows,))

    @classmethod
    def worst_predictions(
        cls,
        prediction: Prediction,
        truth: NDArray[Any],
        scorable: NDArray[np.bool_],
        classes: int,
        eval_time: tuple[float, ...],
    ) -> Iterator[Prediction]:
        """The lowest value, the highest, the farther of the two, and the mean.

        The mean is the worst for a correlation. An interval shrinks to the value.
        """
        missing, known = prediction.missing & scorable, truth[scorable]
        lowest, highest = known.min(), known.max()
        farther = np.where(truth - lowest > highest - truth, lowest, highest)[missing]
        for value in (farther, lowest, highest, known.mean()):
            yield prediction.filled(missing, estimate=value, lower=value, upper=value)

    def loss(self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None) -> float:
        """The root mean squared error."""
        return float(np.sqrt(np.average((prediction.estimate - truth) ** 2, weights=weights)))
