"""Metrics of class probabilities."""

import sys

import numpy as np

from tidyboost.arguments import flag
from tidyboost.data.columns import Floats, Ints
from tidyboost.scoring.decorators import Bools, Score, prob_metric, ranking_metric

__all__ = [
    "average_precision",
    "average_precision_vec",
    "brier_class",
    "brier_class_vec",
    "gain_capture",
    "gain_capture_vec",
    "mn_log_loss",
    "mn_log_loss_vec",
    "pr_auc",
    "pr_auc_vec",
    "roc_auc",
    "roc_auc_vec",
]

_EPSILON = sys.float_info.epsilon


@prob_metric(direction="minimize", checks={"sum": flag})
def mn_log_loss(truth: Ints, prob: Floats, weights: Floats | None, sum: bool = False) -> Score:
    """Log loss, or cross-entropy: the mean of minus the log probability of the observed class.

    It ranges from 0 upwards, and lower is better. Probabilities are clipped to stay 2.2e-16 away
    from 0 and 1, so the loss is always finite.

    Args:
        sum: If True, return the total loss rather than the mean. Default: False.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.mn_log_loss(d, "y", ".pred_1")
               .metric .estimator  .estimate
        0  mn_log_loss     binary   0.510826
        >>> round(tb.mn_log_loss_vec(d["y"], d[".pred_1"], sum=True), 3)
        2.043
    """
    of_truth = prob[np.arange(len(truth)), truth].clip(_EPSILON, 1 - _EPSILON)
    loss: Score = -np.average(np.log(of_truth), weights=weights)
    return loss * (len(truth) if weights is None else weights.sum()) if sum else loss


@prob_metric(direction="minimize")
def brier_class(truth: Ints, prob: Floats, weights: Floats | None) -> Score:
    """Brier score: the mean squared error of the class probabilities.

    The errors are summed over the classes and halved, which for two classes gives the usual Brier
    score. It ranges from 0 to 1, and lower is better.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.brier_class(d, "y", ".pred_1")
               .metric .estimator  .estimate
        0  brier_class     binary      0.185
        >>> round(tb.brier_class_vec(d["y"], d[".pred_1"]), 3)
        0.185
    """
    errors = ((column - (truth == code)) ** 2 for code, column in enumerate(prob.T))
    return sum(np.average(error, weights=weights) for error in errors) / 2


@ranking_metric(direction="maximize", symmetric=True, pairwise=True)
def roc_auc(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Area under the ROC curve (ROC AUC).

    It is the probability that a random event gets a higher score than a random non-event, with
    ties counting half. It ranges from 0 to 1, where 0.5 is no better than random, and higher is
    better. Only the order of the scores matters, so they need not be probabilities.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.roc_auc(d, "y", ".pred_1")
           .metric .estimator  .estimate
        0  roc_auc     binary       0.75
        >>> round(tb.roc_auc_vec(d["y"], d[".pred_1"]), 3)
        0.75
    """
    return area_under_roc(is_event, score, weights)


@ranking_metric(direction="maximize", symmetric=True)
def gain_capture(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Gain capture, also called the accuracy ratio or Gini coefficient.

    It is the area between the gain curve and the diagonal, as a fraction of a perfect model's, and
    equals `2 * roc_auc - 1` for two classes. It ranges from -1 to 1, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.gain_capture(d, "y", ".pred_1")
                .metric .estimator  .estimate
        0  gain_capture     binary        0.5
        >>> round(tb.gain_capture_vec(d["y"], d[".pred_1"]), 3)
        0.5
    """
    return 2 * area_under_roc(is_event, score, weights) - 1


@ranking_metric(direction="maximize")
def pr_auc(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Area under the precision-recall curve, by the trapezoidal rule.

    It ranges from 0 to 1, and higher is better. A random model scores about the fraction of
    rows that are events.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.pr_auc(d, "y", ".pred_1")
          .metric .estimator  .estimate
        0  pr_auc     binary   0.791667
        >>> round(tb.pr_auc_vec(d["y"], d[".pred_1"]), 3)
        0.792
    """
    _, recall, precision = precision_recall(is_event, score, weights)
    return float(np.trapezoid(precision, recall))


@ranking_metric(direction="maximize")
def average_precision(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Average precision: the mean, over the events, of the precision at each one's threshold.

    It summarizes the precision-recall curve without the interpolation of `pr_auc`.
    It ranges from 0 to 1, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.average_precision(d, "y", ".pred_1")
                     .metric .estimator  .estimate
        0  average_precision     binary   0.833333
        >>> round(tb.average_precision_vec(d["y"], d[".pred_1"]), 3)
        0.833
    """
    _, recall, precision = precision_recall(is_event, score, weights)
    return float((np.diff(recall) * precision[1:]).sum())


def cumulative_counts(
    is_event: Bools, score: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Each distinct score from infinity down, with the events and non-events at or above it."""
    order = score.argsort()[::-1]
    score, is_event = score[order], is_event[order]
    last = np.flatnonzero(np.append(score[1:] != score[:-1], True))
    counts = np.zeros((3, len(last) + 1))
    thresholds, events, others = counts
    thresholds[0], thresholds[1:] = np.inf, score[last]
    if weights is None:
        events[1:] = is_event.cumsum()[last]
        others[1:] = last + 1 - events[1:]
    else:
        weights = weights[order]
        events[1:] = (weights * is_event).cumsum()[last]
        others[1:] = (weights * ~is_event).cumsum()[last]
    return thresholds, events, others


def precision_recall(
    is_event: Bools, score: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Thresholds, recall and precision. The curve starts at a precision of 1."""
    thresholds, events, others = cumulative_counts(is_event, score, weights)
    precision = events / (events + others)
    precision[0] = 1
    return thresholds, events / events[-1], precision


def area_under_roc(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """The probability that an event has a higher score than a non-event. Ties count half."""
    if weights is not None:
        _, events, others = cumulative_counts(is_event, score, weights)
        return float(np.trapezoid(events, others) / (events[-1] * others[-1]))
    # Sorting values is several times faster than sorting positions, which weights need.
    events, others = score.compress(is_event), score.compress(~is_event)
    events.sort()
    others.sort()
    ranks = others.searchsorted(events, "left") + others.searchsorted(events, "right")
    return float(ranks.sum() / (2 * len(events) * len(others)))


mn_log_loss_vec = mn_log_loss.vec
brier_class_vec = brier_class.vec
roc_auc_vec = roc_auc.vec
gain_capture_vec = gain_capture.vec
pr_auc_vec = pr_auc.vec
average_precision_vec = average_precision.vec
