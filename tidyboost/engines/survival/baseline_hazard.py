"""The baseline hazard, which turns relative risks into survival curves and mean times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.prediction import Prediction
from tidyboost.engines.survival.risk_sets import RiskSets, Ties
from tidyboost.errors import DataError

_DEGREE = 16
"""A polynomial of this degree gives the mean time to 13 digits, over one unit of log risk."""
_MIN_LOG_HAZARD, _MAX_LOG_HAZARD = -40.0, 7.0
"""Beyond these, the probability of survival is as good as 1 or 0."""


@dataclass(frozen=True, eq=False)
class BaselineHazard:
    """The cumulative hazard of a row whose log risk is 0, as a step function of time.

    Attributes:
        times: The distinct times of the training events, in order.
        log_hazard: The logarithm of the cumulative hazard from each of those times on.
        last_time: The longest training time, whether censored or not.
    """

    times: Floats
    log_hazard: Floats
    last_time: float

    def __post_init__(self) -> None:
        if not (self.times.shape == self.log_hazard.shape == (self.times.size,) != (0,)):
            raise DataError("The model's baseline hazard is damaged. Fit the model again.")

    def predict(self, log_risk: Floats, eval_time: Sequence[float]) -> Prediction:
        """Predict all three types. The linear predictor is negated, so that it rises with time."""
        log_risk = np.asarray(log_risk, np.float64)
        survival = self.survival(log_risk, eval_time)
        return Prediction(self.mean_time(log_risk), linear_pred=-log_risk, survival=survival)

    def survival(self, log_risk: Floats, eval_time: Sequence[float]) -> Floats:
        """Each row's probability of surviving beyond each time."""
        steps = np.searchsorted(self.times, eval_time, side="right")
        return _survival(log_risk[:, None] + np.append(-np.inf, self.log_hazard)[steps])

    def mean_time(self, log_risk: Floats) -> Floats:
        """The restricted mean: the area under each row's survival curve, up to `last_time`.

        To sum every row's curve would take rows times events. The area is a smooth function of the
        log risk, so it is summed at a few points in each unit of that, and interpolated.
        """
        widths = np.diff(self.times, append=self.last_time)

        def areas(points: Floats) -> Floats:
            return np.array([widths @ _survival(point + self.log_hazard) for point in points])

        lowest, highest = self.log_hazard[[0, -1]]
        log_risk = np.clip(log_risk, _MIN_LOG_HAZARD - highest, _MAX_LOG_HAZARD - lowest)
        units, means = np.floor(log_risk), np.full(len(log_risk), np.nan)
        for unit in np.unique(units[~np.isnan(units)]):
            rows = units == unit
            means[rows] = Chebyshev.interpolate(areas, _DEGREE, (unit, unit + 1))(log_risk[rows])
        return np.asarray(np.clip(self.times[0] + means, self.times[0], self.last_time))


def baseline_hazard(
    time: Floats, event: NDArray[np.bool_], log_risk: Floats,
    weights: Floats | None = None, ties: Ties = "efron",
) -> BaselineHazard:  # fmt: skip
    """Estimate the baseline hazard from the training rows, as R's `survfit` does for `coxph`.

    A larger `log_risk` means an earlier event.
    """
    weights = np.ones(len(time)) if weights is None else weights
    sets = RiskSets.of(time, event, weights, ties)
    at_risk = sets.log_sum_by_event(log_risk[sets.rows] + np.log(weights[sets.rows]))
    cumulative = np.logaddexp.accumulate(np.log(sets.weights) - at_risk)
    time, last_tied = time[sets.rows], sets.events + 1 == sets.stop
    return BaselineHazard(time[sets.start[last_tied]], cumulative[last_tied], float(time.max()))


def _survival(log_hazard: Floats) -> Floats:
    return np.exp(-np.exp(np.minimum(log_hazard, _MAX_LOG_HAZARD)))
