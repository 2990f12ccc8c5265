"""Metrics of censored times: of the predicted time, and of the predicted survival curve."""

from typing import Any

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import Outcome
from tidyboost.data.selectors import Selection
from tidyboost.data.survival import split
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError, listing, warn
from tidyboost.scoring.decorators import Bools, NumericMetric, Score, metric_decorator
from tidyboost.scoring.introspection import COLUMNS, DATA_ARGS
from tidyboost.scoring.metric import Settings, VectorMetric
from tidyboost.scoring.probabilities import area_under_roc, cumulative_counts
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import Data, Groups, Weights

__all__ = [
    "brier_survival",
    "brier_survival_integrated",
    "brier_survival_integrated_vec",
    "brier_survival_vec",
    "concordance_survival",
    "concordance_survival_vec",
    "roc_auc_survival",
    "roc_auc_survival_vec",
    "roc_curve_survival",
]


class TimeMetric(NumericMetric):
    """A metric of predicted times, whose kernel takes `(time, event, estimate, weights)`."""

    needs = "time"
    arity = 4

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Call the kernel on the observed times and events."""
        return self.kernel(*split(rows.truth), rows.estimate, rows.weights, **self.options)


class DynamicMetric(NumericMetric):
    """A metric with a score for each evaluation time, whose kernel takes `_status_at` that time."""

    needs = "survival"
    arity = 4

    def settings(self, outcome: Outcome, eval_time: tuple[float, ...]) -> list[Settings]:
        """One score for each time."""
        if not eval_time:
            raise SpecError(
                f"{self.name} scores the probability of survival at given times. Give them as "
                "`eval_time`, or use concordance_survival."
            )
        return [{"eval_time": time} for time in eval_time]

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Call the kernel on the rows of one time."""
        return self._at(rows, self.options["eval_time"])

    def _at(self, rows: Rows, time: float) -> Any:
        status = _status_at(rows, time)
        return self.kernel(*status) if len(status[0]) else np.nan


class IntegratedMetric(DynamicMetric):
    """The area under a dynamic metric's scores, divided by the last time."""

    def settings(self, outcome: Outcome, eval_time: tuple[float, ...]) -> list[Settings]:
        """One score for all the times."""
        if len(eval_time) < 2:
            raise SpecError(f"{self.name} needs two or more times as `eval_time`.")
        return [{"times": tuple(sorted(eval_time))}]

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Integrate the kernel's values by the trapezoidal rule."""
        times = self.options["times"]
        return np.trapezoid([self._at(rows, time) for time in times], times) / times[-1]


@metric_decorator(TimeMetric, "maximize")
def concordance_survival(
    time: Floats, event: Bools, estimate: Floats, weights: Floats | None
) -> Score:
    """Harrell's concordance index: how well the predicted times put the observed ones in order.

    Among the pairs of rows in which one is known to have lasted longer, it is the fraction in which
    that row has the larger prediction, with ties counting half. It ranges from 0 to 1, where 0.5 is
    no better than random, and higher is better. Only the order of the predictions matters.

    Examples:
        >>> d = pd.DataFrame({"t": [2, 4, 6, 8], "e": [1, 0, 1, 1], ".pred_time": [5, 3, 7, 9]})
        >>> tb.concordance_survival(d, "Surv(t, e)", ".pred_time")
                        .metric .estimator  .estimate
        0  concordance_survival   standard       0.75
        >>> tb.concordance_survival_vec(d[["t", "e"]], d[".pred_time"])
        0.75
    """
    # From the longest time down, and in a tie the censored first, as those outlasted the events.
    order = np.lexsort((event, -time))
    time, event = time[order], event[order]
    weights = np.ones(len(time)) if weights is None else weights[order]
    ranks = np.unique(estimate[order], return_inverse=True)[1]
    starts = np.append(True, (time[1:] != time[:-1]) | (event[1:] != event[:-1]))
    outlasting = np.maximum.accumulate(np.arange(len(time)) * starts)[event]
    concordant = _weight_above(ranks, weights, ranks[event], outlasting)
    comparable = _running_total(weights)[outlasting]
    return float((weights[event] @ concordant) / (weights[event] @ comparable))


@metric_decorator(DynamicMetric, "minimize")
def brier_survival(
    failed: Bools, survival: Floats, censoring_weights: Floats, weights: Floats
) -> Score:
    """Brier score at each evaluation time: the mean squared error of the survival probabilities.

    Rows that were censored by that time have no error, and the censoring weights make up for them.
    It is 0 for perfect predictions and about 0.25 for a constant 0.5, and lower is better.

    Returns:
        A frame with a row for each time: `.eval_time` and the score, `.estimate`. The form for a
        data frame also has any group keys, `.metric` and `.estimator`.

    Examples:
        >>> d = pd.DataFrame({"t": [2, 6, 8], "e": [1, 1, 0], ".pred_survival": [0.3, 0.2, 0.9]})
        >>> d = d.assign(**{".eval_time": 5, ".weight_censored": 1})
        >>> tb.brier_survival(d, "Surv(t, e)", ".pred_survival")
                  .metric .estimator  .eval_time  .estimate
        0  brier_survival   standard         5.0   0.246667
        >>> tb.brier_survival_vec(d[["t", "e"]], d)
           .eval_time  .estimate
        0         5.0   0.246667
    """
    return np.average((survival - ~failed) ** 2 * censoring_weights, weights=weights)


@metric_decorator(IntegratedMetric, "minimize")
def brier_survival_integrated(
    failed: Bools, survival: Floats, censoring_weights: Floats, weights: Floats
) -> Score:
    """Integrated Brier score: the area under `brier_survival`, divided by the last time.

    It needs two or more evaluation times, and the area runs from the first to the last. It ranges
    from 0 upwards, and lower is better.

    Examples:
        >>> d = pd.DataFrame({"t": [2, 2, 8, 8], "e": 1, ".eval_time": [0, 5, 0, 5]})
        >>> d = d.assign(**{".pred_survival": [1, 0.2, 1, 0.6], ".weight_censored": 1})
        >>> tb.brier_survival_integrated(d, "Surv(t, e)", ".pred_survival")
                             .metric .estimator  .estimate
        0  brier_survival_integrated   standard       0.05
        >>> round(tb.brier_survival_integrated_vec(d[["t", "e"]], d), 3)
        0.05
    """
    score: Score = brier_survival.kernel(failed, survival, censoring_weights, weights)
    return score


@metric_decorator(DynamicMetric, "maximize")
def roc_auc_survival(
    failed: Bools, survival: Floats, censoring_weights: Floats, weights: Floats
) -> Score:
    """Area under the ROC curve at each evaluation time.

    It is the probability that a row whose event came by that time has a lower predicted survival
    than one that lasted longer, with ties counting half. It ranges from 0 to 1, where 0.5 is no
    better than random, and higher is better.

    Returns:
        A frame with a row for each time: `.eval_time` and the score, `.estimate`. The form for a
        data frame also has any group keys, `.metric` and `.estimator`.

    Examples:
        >>> d = pd.DataFrame({"t": [2, 6, 8], "e": [1, 1, 0], ".pred_survival": [0.3, 0.2, 0.9]})
        >>> d = d.assign(**{".eval_time": 5, ".weight_censored": 1})
        >>> tb.roc_auc_survival(d, "Surv(t, e)", ".pred_survival")
                    .metric .estimator  .eval_time  .estimate
        0  roc_auc_survival   standard         5.0        0.5
        >>> tb.roc_auc_survival_vec(d[["t", "e"]], d)
           .eval_time  .estimate
        0         5.0        0.5
    """
    return area_under_roc(failed, -survival, censoring_weights * weights)


@shared_args(DATA_ARGS | {"columns": COLUMNS["survival"]})
def roc_curve_survival(
    data: Data,
    *columns: Selection,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    na_rm: bool = True,
    case_weights: Weights = None,
) -> pd.DataFrame:
    """Compute the ROC curve of survival probabilities at each evaluation time.

    A row is predicted to have had its event if its probability of survival is at most the
    `.threshold`. `roc_auc_survival` is the area under the curve.

    Args:
        na_rm: If True, rows with a missing value are left out. If False, such a row is an error.
            Default: True.

    Returns:
        A frame with any group keys, `.threshold`, `sensitivity`, `specificity` and `.eval_time`,
        which `autoplot` draws.

    Examples:
        >>> d = pd.DataFrame({"t": [2, 6, 8], "e": [1, 1, 0], ".pred_survival": [0.3, 0.2, 0.9]})
        >>> d = d.assign(**{".eval_time": 5, ".weight_censored": 1})
        >>> tb.roc_curve_survival(d, "Surv(t, e)", ".pred_survival")
           .threshold  sensitivity  specificity  .eval_time
        0        -inf          0.0          1.0         5.0
        1         0.2          0.0          0.5         5.0
        2         0.3          1.0          0.5         5.0
        3         0.9          1.0          0.0         5.0
        4         inf          1.0          0.0         5.0
    """
    groups = Groups.of(data)
    inputs = groups.inputs(["survival"], columns, truth, estimate, case_weights)
    _, read = inputs.numbers(["survival"])
    curves, owners = [], []
    for group, part in enumerate(groups.split(read["survival"])):
        rows, had_missing = part.usable()
        if not flag("na_rm", na_rm) and had_missing:
            raise DataError("roc_curve_survival met missing values. Use na_rm=True to skip them.")
        for time in np.unique(rows.estimate[:, 0]):
            curves.append(_roc_at(rows, time))
            owners.append(group)
    if not curves:
        raise DataError("roc_curve_survival has no row with both a truth and a probability.")
    result = pd.concat(curves, ignore_index=True)
    if undefined := result.loc[result.isna().any(axis=1), ".eval_time"].unique().tolist():
        warn(f"The curve at {listing(undefined)} has no events or no survivors, so it has NaNs.")
    return groups.keyed(result, np.repeat(owners, [len(curve) for curve in curves]))


@np.errstate(all="ignore")
def _roc_at(rows: Rows, time: float) -> pd.DataFrame:
    failed, survival, censoring_weights, weights = _status_at(rows, time)
    counts = cumulative_counts(failed, -survival, censoring_weights * weights)
    risk, events, others = (np.append(each, each[-1]) for each in counts)
    risk[-1] = -np.inf
    rates = {"sensitivity": events / events[-1], "specificity": 1 - others / others[-1]}
    return pd.DataFrame({".threshold": -risk, **rates, ".eval_time": time})


def _status_at(rows: Rows, time: float) -> tuple[Bools, Floats, Floats, Floats]:
    """Whether each row had its event by a time, its predicted survival, and its two weights."""
    rows = rows.take(np.flatnonzero(rows.estimate[:, 0] == time))
    observed, event = split(rows.truth)
    weights = np.ones(len(observed)) if rows.weights is None else rows.weights
    return event & (observed <= time), rows.estimate[:, 1], rows.estimate[:, 2], weights


def _weight_above(ranks: Ints, weights: Floats, wanted: Ints, stop: Ints) -> Floats:
    """The weight of those of the first `stop` rows that rank above `wanted`. Ties count half.

    This is a range query on a wavelet matrix, which takes n log n time. Each pass sorts the rows by
    one more bit of their rank, and narrows each query to the rows that share its bits so far.
    """
    start, above = np.zeros_like(stop), np.zeros(len(stop))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        high, wants_high = (ranks >> bit & 1).astype(bool), (wanted >> bit & 1).astype(bool)
        high_weight, lows = _running_total(weights * high), _running_total(~high)
        above += (high_weight[stop] - high_weight[start]) * ~wants_high
        start, stop = (
            np.where(wants_high, lows[-1] + at - lows[at], lows[at]) for at in (start, stop)
        )
        order = np.argsort(high, kind="stable")
        ranks, weights = ranks[order], weights[order]
    total = _running_total(weights)
    with_ties: Floats = above + (total[stop] - total[start]) / 2
    return with_ties


def _running_total(values: Floats | Bools) -> Any:
    """The sum of the first 0, 1, 2, ... values."""
    return np.append(0, values.cumsum())


concordance_survival_vec = concordance_survival.vec
brier_survival_integrated_vec = brier_survival_integrated.vec
brier_survival_vec: VectorMetric[pd.DataFrame] = VectorMetric(brier_survival, "brier_survival_vec")
roc_auc_survival_vec: VectorMetric[pd.DataFrame] = VectorMetric(
    roc_auc_survival, "roc_auc_survival_vec"
)
