"""Metrics of predicted quantiles and intervals."""

from collections.abc import Sequence

import numpy as np

from tidyboost.arguments import proportion
from tidyboost.data.columns import Floats
from tidyboost.data.outcome import Outcome
from tidyboost.errors import SpecError, listing
from tidyboost.scoring.decorators import NumericMetric, Score, metric_decorator
from tidyboost.scoring.metric import DEFAULT_LEVEL, Settings

__all__ = [
    "interval_coverage",
    "interval_coverage_vec",
    "interval_score",
    "interval_score_vec",
    "pinball_loss",
    "pinball_loss_vec",
]


class QuantileMetric(NumericMetric):
    """A metric of a matrix of predictions, with a column for each of `quantile_levels`."""

    needs = "quantile"

    def settings(self, outcome: Outcome, eval_time: tuple[float, ...]) -> list[Settings]:
        """A model's outcome has the levels. That of a frame does not, and the metric has them."""
        levels = self.options.get("quantile_levels", outcome.quantile_levels)
        if outcome.quantile_levels not in ((), levels):
            raise SpecError(
                f"{self.name} has the quantile levels {listing(levels)}, which are not the "
                "model's. Leave out its `quantile_levels`."
            )
        return [{"quantile_levels": levels}]


class IntervalMetric(NumericMetric):
    """A metric of a matrix of two columns: the lower and upper bounds of an interval at `level`."""

    needs = "interval"


def _levels(name: str, value: object) -> tuple[float, ...]:
    return tuple(proportion(name, each) for each in np.ravel(np.array(value, object)))


@metric_decorator(QuantileMetric, "minimize", {"quantile_levels": _levels})
def pinball_loss(
    truth: Floats, estimate: Floats, weights: Floats | None, quantile_levels: Sequence[float] = ()
) -> Score:
    """Pinball loss, or quantile loss, averaged over the quantile levels.

    At the level 0.9, a prediction that is too low costs 0.9 of its error, and one that is too high
    costs 0.1. It is in the units of the outcome. It ranges from 0 upwards, and lower is better.

    Args:
        quantile_levels: The level of each column of predictions. Default: the model's levels in a
            search, and otherwise those in the columns' names, such as `.pred_0.9`.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 5], ".pred_0.1": [0, 2], ".pred_0.9": [3, 4]})
        >>> tb.pinball_loss(d, "y", tb.starts_with(".pred_"))
                .metric .estimator  .estimate
        0  pinball_loss   standard      0.375
        >>> round(tb.pinball_loss_vec([1, 5], [3, 4], quantile_levels=0.9), 3)
        0.55
    """
    error = truth[:, None] - estimate
    error *= np.asarray(quantile_levels) - (error < 0)
    mean: Score = np.average(error, axis=0, weights=weights).mean()
    return mean


@metric_decorator(IntervalMetric, "maximize", {"level": proportion})
def interval_coverage(
    truth: Floats, bounds: Floats, weights: Floats | None, level: float = DEFAULT_LEVEL
) -> Score:
    """Coverage: the fraction of observed values that lie in their intervals, bounds included.

    It ranges from 0 to 1, and should be close to the intervals' level. A search takes higher to be
    better, which favours wide intervals, so choose between models by `interval_score`.

    Args:
        level: The level of the intervals that a search predicts. The coverage of a frame's
            intervals does not depend on it. Default: 0.95, or that of another metric in the set.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 5], ".pred_lower": [0, 2], ".pred_upper": [3, 4]})
        >>> tb.interval_coverage(d, "y", ".pred_lower", ".pred_upper")
                     .metric .estimator  .estimate
        0  interval_coverage   standard        0.5
        >>> tb.interval_coverage_vec(d["y"], d[[".pred_lower", ".pred_upper"]])
        0.5
    """
    lower, upper = bounds.T
    covered: Score = np.average((lower <= truth) & (truth <= upper), weights=weights)
    return covered


@metric_decorator(IntervalMetric, "minimize", {"level": proportion})
def interval_score(
    truth: Floats, bounds: Floats, weights: Floats | None, level: float = DEFAULT_LEVEL
) -> Score:
    """Winkler's interval score: the width of each interval, plus a penalty if it misses.

    The penalty is the distance from the interval to the observed value, times `2 / (1 - level)`.
    The score is in the units of the outcome. It ranges from 0 upwards, and lower is better.

    Args:
        level: The level of the intervals. A search predicts them at this level. Default: 0.95, or
            that of another metric in the set.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 5], ".pred_lower": [0, 2], ".pred_upper": [3, 4]})
        >>> tb.interval_score(d, "y", ".pred_lower", ".pred_upper", level=0.9)
                  .metric .estimator  .estimate
        0  interval_score   standard       12.5
        >>> round(tb.interval_score_vec(d["y"], d[[".pred_lower", ".pred_upper"]]), 3)
        22.5
    """
    lower, upper = bounds.T
    missed_by = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    mean: Score = np.average(upper - lower + 2 / (1 - level) * missed_by, weights=weights)
    return mean


pinball_loss_vec = pinball_loss.vec
interval_coverage_vec = interval_coverage.vec
interval_score_vec = interval_score.vec
