"""Metrics of predicted classes."""

from dataclasses import replace
from functools import partial

import numpy as np

from tidyboost.arguments import one_of, positive, proportion
from tidyboost.data.columns import Floats
from tidyboost.scoring.decorators import Score, class_metric, event_metric

__all__ = [
    "accuracy",
    "accuracy_vec",
    "bal_accuracy",
    "bal_accuracy_vec",
    "detection_prevalence",
    "detection_prevalence_vec",
    "f_meas",
    "f_meas_vec",
    "j_index",
    "j_index_vec",
    "kap",
    "kap_vec",
    "mcc",
    "mcc_vec",
    "npv",
    "npv_vec",
    "ppv",
    "ppv_vec",
    "precision",
    "precision_vec",
    "recall",
    "recall_vec",
    "sens",
    "sens_vec",
    "sensitivity",
    "sensitivity_vec",
    "spec",
    "spec_vec",
    "specificity",
    "specificity_vec",
]

_POWERS = {"none": 0, "linear": 1, "quadratic": 2}
_PREVALENCE = {"prevalence": partial(proportion, zero=True, one=True)}


@class_metric(direction="maximize")
def accuracy(table: Floats) -> Score:
    """Accuracy: the fraction of rows whose class is predicted correctly.

    It ranges from 0 to 1, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.accuracy(d, "y", ".pred_class")
            .metric .estimator  .estimate
        0  accuracy     binary   0.666667
        >>> round(tb.accuracy_vec(d["y"], d[".pred_class"]), 3)
        0.667
    """
    return float(table.trace() / table.sum())


@class_metric(direction="maximize", checks={"weighting": partial(one_of, options=tuple(_POWERS))})
def kap(table: Floats, weighting: str = "none") -> Score:
    """Cohen's kappa: accuracy, corrected for the agreement that random predictions would give.

    It ranges from -1 to 1, where 0 is no better than random, and higher is better.

    Args:
        weighting: For ordered classes, "linear" or "quadratic" penalizes an error by how many
            levels apart the two classes are. Default: "none", which counts all errors equally.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.kap(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0     kap     binary       0.25
        >>> round(tb.kap_vec(d["y"], d[".pred_class"]), 3)
        0.25
    """
    steps = np.arange(len(table))
    distance = abs(steps[:, None] - steps)
    cost = (distance > 0) * distance ** _POWERS[weighting]
    expected = table.sum(axis=1)[:, None] * table.sum(axis=0) / table.sum()
    return float(1 - (cost * table).sum() / (cost * expected).sum())


@class_metric(direction="maximize")
def mcc(table: Floats) -> Score:
    """Matthews correlation coefficient between the observed and the predicted classes.

    It ranges from -1 to 1, where 0 is no better than random, and higher is better. It is undefined
    if only one class is observed, or only one is predicted.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.mcc(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0     mcc     binary       0.25
        >>> round(tb.mcc_vec(d["y"], d[".pred_class"]), 3)
        0.25
    """
    predicted, observed = table.sum(axis=1), table.sum(axis=0)
    spreads = [(counts * (counts.sum() - counts)).sum() for counts in (predicted, observed)]
    covariance = table.trace() * table.sum() - (predicted * observed).sum()
    return float(covariance / np.sqrt(spreads).prod()) if all(spreads) else np.nan


@event_metric(direction="maximize")
def sens(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Sensitivity, or recall: the fraction of events that are predicted as events.

    `sens`, `sensitivity` and `recall` are the same metric, the true positive rate TP / (TP + FN).
    It ranges from 0 to 1, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.sens(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0    sens     binary       0.75
        >>> round(tb.recall_vec(d["y"], d[".pred_class"]), 3)
        0.75
    """
    return tp / (tp + fn)


@event_metric(direction="maximize")
def spec(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Specificity: the fraction of non-events that are predicted as non-events.

    `spec` and `specificity` are the same metric, the true negative rate TN / (TN + FP).
    It ranges from 0 to 1, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 0, 0, 0, 0], ".pred_class": [1, 1, 1, 0, 0, 0]})
        >>> tb.spec(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0    spec     binary       0.75
        >>> round(tb.specificity_vec(d["y"], d[".pred_class"]), 3)
        0.75
    """
    return tn / (tn + fp)


@event_metric(direction="maximize")
def precision(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Precision: the fraction of predicted events that really are events, TP / (TP + FP).

    It ranges from 0 to 1, and higher is better. It is undefined if no event is predicted.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 0, 0, 0, 0], ".pred_class": [1, 1, 1, 0, 0, 0]})
        >>> tb.precision(d, "y", ".pred_class")
             .metric .estimator  .estimate
        0  precision     binary   0.666667
        >>> round(tb.precision_vec(d["y"], d[".pred_class"]), 3)
        0.667
    """
    return tp / (tp + fp)


@event_metric(direction="maximize", checks={"beta": positive})
def f_meas(tp: Floats, fp: Floats, fn: Floats, tn: Floats, beta: float = 1) -> Floats:
    """F measure, by default the F1 score: the harmonic mean of precision and recall.

    It ranges from 0 to 1, and higher is better. It is undefined if precision or recall is.

    Args:
        beta: How many times more important recall is than precision. Default: 1.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 0, 0, 0, 0], ".pred_class": [1, 1, 1, 0, 0, 0]})
        >>> tb.f_meas(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0  f_meas     binary        0.8
        >>> round(tb.f_meas_vec(d["y"], d[".pred_class"], beta=2), 3)
        0.909
    """
    score = (1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)
    return np.where((tp + fp > 0) & (tp + fn > 0), score, np.nan)


@event_metric(direction="maximize", symmetric=True, skip_undefined=False)
def bal_accuracy(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Balanced accuracy: the mean of sensitivity and specificity.

    It ranges from 0 to 1, where 0.5 is no better than random, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.bal_accuracy(d, "y", ".pred_class")
                .metric .estimator  .estimate
        0  bal_accuracy     binary      0.625
        >>> round(tb.bal_accuracy_vec(d["y"], d[".pred_class"]), 3)
        0.625
    """
    return (tp / (tp + fn) + tn / (tn + fp)) / 2


@event_metric(direction="maximize", symmetric=True)
def j_index(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Youden's J statistic: sensitivity plus specificity, minus one.

    It ranges from -1 to 1, where 0 is no better than random, and higher is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.j_index(d, "y", ".pred_class")
           .metric .estimator  .estimate
        0  j_index     binary       0.25
        >>> round(tb.j_index_vec(d["y"], d[".pred_class"]), 3)
        0.25
    """
    return tp / (tp + fn) + tn / (tn + fp) - 1


@event_metric(direction="maximize", checks=_PREVALENCE, skip_undefined=False)
def ppv(tp: Floats, fp: Floats, fn: Floats, tn: Floats, prevalence: float | None = None) -> Floats:
    """Positive predictive value: the probability that a predicted event really is an event.

    It is precision, adjusted to a given prevalence. It ranges from 0 to 1, and higher is better.

    Args:
        prevalence: Fraction of events in the population, from 0 to 1. Default: that in the data.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 0, 0, 0, 0], ".pred_class": [1, 1, 1, 0, 0, 0]})
        >>> tb.ppv(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0     ppv     binary   0.666667
        >>> round(tb.ppv_vec(d["y"], d[".pred_class"], prevalence=0.1), 3)
        0.308
    """
    return _predictive_value(tp, fp, fn, tn, prevalence)


@event_metric(direction="maximize", checks=_PREVALENCE, skip_undefined=False)
def npv(tp: Floats, fp: Floats, fn: Floats, tn: Floats, prevalence: float | None = None) -> Floats:
    """Negative predictive value: the probability that a predicted non-event really is one.

    It ranges from 0 to 1, and higher is better.

    Args:
        prevalence: Fraction of events in the population, from 0 to 1. Default: that in the data.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.npv(d, "y", ".pred_class")
          .metric .estimator  .estimate
        0     npv     binary        0.5
        >>> round(tb.npv_vec(d["y"], d[".pred_class"], prevalence=0.1), 3)
        0.947
    """
    return _predictive_value(tn, fn, fp, tp, None if prevalence is None else 1 - prevalence)


@event_metric(direction="maximize")
def detection_prevalence(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Detection prevalence: the fraction of rows that are predicted as events.

    It ranges from 0 to 1. It describes the predictions rather than their quality, but a search
    treats higher as better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 1, 0, 0], ".pred_class": [1, 1, 1, 0, 1, 0]})
        >>> tb.detection_prevalence(d, "y", ".pred_class")
                        .metric .estimator  .estimate
        0  detection_prevalence     binary   0.666667
        >>> round(tb.detection_prevalence_vec(d["y"], d[".pred_class"]), 3)
        0.667
    """
    return (tp + fp) / (tp + fp + fn + tn)


def _predictive_value(
    tp: Floats, fp: Floats, fn: Floats, tn: Floats, given: float | None
) -> Floats:
    """The positive predictive value by Bayes' rule, at a given or the observed prevalence."""
    prevalence = (tp + fn) / (tp + fp + fn + tn) if given is None else given
    true_positives = tp / (tp + fn) * prevalence
    return true_positives / (true_positives + fp / (fp + tn) * (1 - prevalence))


sensitivity = replace(sens, name="sensitivity")
recall = replace(sens, name="recall")
specificity = replace(spec, name="specificity")

accuracy_vec = accuracy.vec
kap_vec = kap.vec
mcc_vec = mcc.vec
sens_vec = sens.vec
sensitivity_vec = sensitivity.vec
recall_vec = recall.vec
spec_vec = spec.vec
specificity_vec = specificity.vec
precision_vec = precision.vec
f_meas_vec = f_meas.vec
bal_accuracy_vec = bal_accuracy.vec
j_index_vec = j_index.vec
ppv_vec = ppv.vec
npv_vec = npv.vec
detection_prevalence_vec = detection_prevalence.vec
