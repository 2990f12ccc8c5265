"""Metrics of class probabilities."""

import sys

import numpy as np

from tidyboost.arguments import flag
from tidyboost.data.columns import Floats, Ints
from tidyboost.scoring.decorators import Bools, Score, prob_metric, ranking_metric
from tidyboost.scoring.rows import mean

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
    """Mean log loss, or with `sum=True` the total. Probabilities stay 2e-16 from 0 and 1."""
    chance = prob[np.arange(len(truth)), truth]
    loss = -mean(np.log(np.minimum(np.maximum(chance, _EPSILON), 1 - _EPSILON)), weights)
    return loss * (len(truth) if weights is None else weights.sum()) if sum else loss


@prob_metric(direction="minimize")
def brier_class(truth: Ints, prob: Floats, weights: Floats | None) -> Score:
    """Brier score: half the squared error of the probabilities, summed over the classes."""
    errors = (mean((chance - (truth == code)) ** 2, weights) for code, chance in enumerate(prob.T))
    return sum(errors) / 2


@ranking_metric(direction="maximize", symmetric=True, pairwise=True)
def roc_auc(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Area under the ROC curve: the chance that an event outranks a non-event."""
    return _concordance(is_event, score, weights)


@ranking_metric(direction="maximize", symmetric=True)
def gain_capture(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Area between the gain curve and the diagonal, as a share of a perfect model's."""
    return 2 * _concordance(is_event, score, weights) - 1


@ranking_metric(direction="maximize")
def pr_auc(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """Area under the precision-recall curve, by trapezoids."""
    _, recall, precision = precision_recall(is_event, score, weights)
    return float(np.trapezoid(precision, recall))


@ranking_metric(direction="maximize")
def average_precision(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    """The mean, over the events, of the precision at each one's threshold."""
    _, recall, precision = precision_recall(is_event, score, weights)
    return float((np.diff(recall) * precision[1:]).sum())


def sweep(is_event: Bools, score: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Each distinct score from infinity down, and the events and non-events that reach it."""
    order = score.argsort()[::-1]
    score, is_event = score[order], is_event[order]
    last = np.flatnonzero(np.append(score[1:] != score[:-1], True))
    swept = np.zeros((3, len(last) + 1))
    thresholds, events, others = swept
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
    thresholds, events, others = sweep(is_event, score, weights)
    precision = events / (events + others)
    precision[0] = 1
    return thresholds, events / events[-1], precision


def _concordance(is_event: Bools, score: Floats, weights: Floats | None) -> Score:
    if weights is not None:
        _, found, passed = sweep(is_event, score, weights)
        return float(np.trapezoid(found, passed) / (found[-1] * passed[-1]))
    # Sorting values is several times faster than sorting positions, which weights need.
    events, others = score.compress(is_event), score.compress(~is_event)
    events.sort()
    others.sort()
    beaten = others.searchsorted(events, "left") + others.searchsorted(events, "right")
    return float(beaten.sum() / (2 * len(events) * len(others)))


mn_log_loss_vec = mn_log_loss.vec
brier_class_vec = brier_class.vec
roc_auc_vec = roc_auc.vec
gain_capture_vec = gain_capture.vec
pr_auc_vec = pr_auc.vec
average_precision_vec = average_precision.vec
