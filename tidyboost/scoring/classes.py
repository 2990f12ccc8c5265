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
    """The share of rows whose class is predicted correctly."""
    return float(table.trace() / table.sum())


@class_metric(direction="maximize", checks={"weighting": partial(one_of, options=tuple(_POWERS))})
def kap(table: Floats, weighting: str = "none") -> Score:
    """Cohen's kappa. `weighting="linear"` or `"quadratic"` counts how far apart two levels are."""
    steps = np.arange(len(table))
    distance = abs(steps[:, None] - steps)
    cost = (distance > 0) * distance ** _POWERS[weighting]
    by_chance = table.sum(axis=1)[:, None] * table.sum(axis=0) / table.sum()
    return float(1 - (cost * table).sum() / (cost * by_chance).sum())


@class_metric(direction="maximize")
def mcc(table: Floats) -> Score:
    """Matthews correlation coefficient."""
    predicted, observed = table.sum(axis=1), table.sum(axis=0)
    spreads = [(counts * (counts.sum() - counts)).sum() for counts in (predicted, observed)]
    covariance = table.trace() * table.sum() - (predicted * observed).sum()
    return float(covariance / np.sqrt(spreads).prod()) if all(spreads) else np.nan


@event_metric(direction="maximize")
def sens(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """The share of events that are predicted as events: sensitivity, or recall."""
    return tp / (tp + fn)


@event_metric(direction="maximize")
def spec(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """The share of non-events that are predicted as non-events: specificity."""
    return tn / (tn + fp)


@event_metric(direction="maximize")
def precision(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """The share of predicted events that are events."""
    return tp / (tp + fp)


@event_metric(direction="maximize", checks={"beta": positive})
def f_meas(tp: Floats, fp: Floats, fn: Floats, tn: Floats, beta: float = 1) -> Floats:
    """The harmonic mean of precision and recall, with recall counting `beta` times as much."""
    score = (1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)
    return np.where((tp + fp > 0) & (tp + fn > 0), score, np.nan)


@event_metric(direction="maximize", symmetric=True, skip_undefined=False)
def bal_accuracy(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """The mean of sensitivity and specificity."""
    return (tp / (tp + fn) + tn / (tn + fp)) / 2


@event_metric(direction="maximize", symmetric=True)
def j_index(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """Youden's J: sensitivity plus specificity, minus one."""
    return tp / (tp + fn) + tn / (tn + fp) - 1


@event_metric(direction="maximize", checks=_PREVALENCE, skip_undefined=False)
def ppv(tp: Floats, fp: Floats, fn: Floats, tn: Floats, prevalence: float | None = None) -> Floats:
    """Positive predictive value, at the event's `prevalence` (by default, that in the data)."""
    return _predictive_value(tp, fp, fn, tn, prevalence)


@event_metric(direction="maximize", checks=_PREVALENCE, skip_undefined=False)
def npv(tp: Floats, fp: Floats, fn: Floats, tn: Floats, prevalence: float | None = None) -> Floats:
    """Negative predictive value, at the event's `prevalence` (by default, that in the data)."""
    return _predictive_value(tn, fn, fp, tp, None if prevalence is None else 1 - prevalence)


@event_metric(direction="maximize")
def detection_prevalence(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats:
    """The share of rows that are predicted as events."""
    return (tp + fp) / (tp + fp + fn + tn)


def _predictive_value(
    tp: Floats, fp: Floats, fn: Floats, tn: Floats, given: float | None
) -> Floats:
    prevalence = (tp + fn) / (tp + fp + fn + tn) if given is None else given
    found = tp / (tp + fn) * prevalence
    return found / (found + fp / (fp + tn) * (1 - prevalence))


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
