"""The outcome in censored regression: a time, and whether it ended in the event."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import distinct_numbers, number
from tidyboost.data.columns import Columns, Floats, Ints, Values, as_floats
from tidyboost.data.outcome.base import EvalTime, Outcome, array_fault, probability_fault
from tidyboost.data.outcome.regression import RegressionOutcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.survival import split
from tidyboost.errors import DataError


class CensoredOutcome(Outcome):
    """A right-censored time. `Surv(time, event)` has already encoded it as one float."""

    mode = "censored regression"
    is_censored = True
    prediction_types = ("time", "survival", "linear_pred")
    default_metrics = ("brier_survival", "concordance_survival")

    @classmethod
    def learn(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Describe a column of times. Refuse one in which every time is censored."""
        if not split(as_floats(values))[1].any():
            raise DataError(
                f"Every time of {name} is censored, so there is no event to learn from. Check that "
                "the event's column is 1 or True where the event happened."
            )
        return cls(name)

    @classmethod
    def evaluation_times(cls, eval_time: EvalTime) -> tuple[float, ...]:
        """The distinct times in the user's order, since a search selects by the first."""
        if eval_time is None:
            return ()
        return distinct_numbers("eval_time", eval_time, partial(number, minimum=0))

    def encode(self, values: Values) -> NDArray[Any]:
        """Return the encoded times unchanged."""
        return as_floats(values)

    def strata(self, values: Values) -> NDArray[Any]:
        """Return 1 for an event and 0 for a censored time, so that each part has some events."""
        return split(as_floats(values))[1].astype(int)

    def prediction_names(self, type: str) -> list[str]:
        """A name such as `.pred_time`. A probability of survival comes with its time."""
        return [".eval_time", ".pred_survival"] if type == "survival" else [f".pred_{type}"]

    def prediction_columns(self, prediction: Prediction) -> Columns:
        """`.pred_time`, and `.pred_linear_pred` if the model has a linear predictor."""
        columns = {".pred_time": prediction.estimate, ".pred_linear_pred": prediction.linear_pred}
        return {name: values for name, values in columns.items() if values is not None}

    def prediction_table(
        self, prediction: Prediction, eval_time: tuple[float, ...]
    ) -> tuple[Ints, Columns]:
        """A line for each row and time, with its probability of survival and any weight."""
        rows, columns = super().prediction_table(prediction, eval_time)
        if not eval_time or prediction.survival is None:
            return rows, columns
        by_time = {
            ".eval_time": np.tile(eval_time, len(rows)),
            ".pred_survival": prediction.survival.ravel(),
        }
        if prediction.censoring_weights is not None:
            by_time[".weight_censored"] = prediction.censoring_weights.ravel()
        rows = rows.repeat(len(eval_time))
        return rows, by_time | {name: values[rows] for name, values in columns.items()}

    def empty_prediction(self, *, probabilities: bool) -> Prediction:
        """A prediction with no rows of times and of linear predictors."""
        return Prediction(np.empty(0), linear_pred=np.empty(0))

    def prediction_fault(self, prediction: Prediction, rows: int) -> str | None:
        """Each row needs a time, and an entry in any linear predictor or survival matrix."""
        linear, survival = prediction.linear_pred, prediction.survival
        fault = array_fault("estimate", prediction.estimate, "f", (rows,))
        if linear is not None:
            fault = fault or array_fault("linear_pred", linear, "f", (rows,))
        if survival is not None:
            times = np.shape(survival)[-1] if np.ndim(survival) else 1
            fault = fault or array_fault("survival", survival, "f", (rows, times))
        return fault or probability_fault("survival", survival)

    @classmethod
    def worst_predictions(
        cls,
        prediction: Prediction,
        truth: NDArray[Any],
        scorable: NDArray[np.bool_],
        classes: int,
        eval_time: tuple[float, ...],
    ) -> Iterator[Prediction]:
        """The worst times, as in regression, with certainty of the wrong status at each time."""
        time, missing = split(truth)[0], prediction.missing & scorable
        wrong = prediction.filled(missing, survival=np.less_equal.outer(time[missing], eval_time))
        for each in RegressionOutcome.worst_predictions(prediction, time, scorable, 0, ()):
            yield replace(each, survival=wrong.survival)

    def loss(self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None) -> float:
        """The root mean squared error of the time. Outlasting a censored time is no error."""
        time, event = split(truth)
        errors = time - prediction.estimate
        errors = np.where(event, errors, np.maximum(errors, 0))
        return float(np.sqrt(np.average(errors**2, weights=weights)))
