"""The outcome in quantile regression: a number, predicted at several levels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.outcome.base import array_fault
from tidyboost.data.outcome.regression import RegressionOutcome
from tidyboost.data.prediction import Prediction


class QuantileOutcome(RegressionOutcome):
    """A numeric outcome whose estimate has a column for each of `quantile_levels`."""

    mode = "quantile regression"
    prediction_types = ("quantile",)
    default_metrics = ("pinball_loss",)

    def prediction_names(self, type: str) -> list[str]:
        """A name for each level, such as `.pred_0.05`."""
        return [f".pred_{level!r}" for level in self.quantile_levels]

    def prediction_columns(self, prediction: Prediction) -> Columns:
        """The estimate at each level."""
        return dict(zip(self.prediction_names("quantile"), prediction.estimate.T, strict=True))

    def residual_columns(self, prediction: Prediction, truth: NDArray[Any]) -> Columns:
        """Nothing, since there is no one prediction to subtract."""
        return {}

    def empty_prediction(self, *, probabilities: bool) -> Prediction:
        """A prediction with no rows, and a column for each level."""
        return Prediction(np.empty((0, len(self.quantile_levels))))

    def prediction_fault(self, prediction: Prediction, rows: int) -> str | None:
        """Each row needs a float for each level."""
        return array_fault("estimate", prediction.estimate, "f", (rows, len(self.quantile_levels)))

    def finish(self, prediction: Prediction) -> Prediction:
        """Sort each row, so that its quantiles never cross. One that lacks any then lacks all.

        Sorting never raises the pinball loss.
        """
        estimate = np.sort(prediction.estimate, axis=1)
        estimate[np.isnan(estimate[:, -1])] = np.nan
        return replace(prediction, estimate=estimate)

    def loss(self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None) -> float:
        """The pinball loss, averaged over the levels."""
        errors = truth[:, None] - self.finish(prediction).estimate
        losses = errors * (np.array(self.quantile_levels) - (errors < 0))
        return float(np.average(losses.mean(axis=1), weights=weights))
