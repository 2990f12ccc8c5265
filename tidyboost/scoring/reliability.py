"""Compute calibration curves: the observed event rate at each predicted probability."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
import pandas as pd

from tidyboost.arguments import proportion
from tidyboost.data.columns import Floats
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.scoring.decorators import Bools
from tidyboost.scoring.sources import ClassProbabilities

_CURVE_POINTS = 101
_RUG_POSITIONS = 500
_MIN_PROB = 1e-4
_BINS_PER_LOGIT = 1000

Rates: TypeAlias = Callable[[Floats, Bools, Floats, float], pd.DataFrame]
"""From probabilities, events, weights and a normal quantile, to `x`, `y`, `low` and `high`."""


def reliability(
    probabilities: ClassProbabilities, rates: Rates, conf_level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Compute each group's curve for the event, or for every class if there is no one event.

    Returns the curves and their rug, each with `group` and `level` columns of positions.
    """
    outcome = probabilities.outcome
    z = NormalDist().inv_cdf((1 + proportion("conf_level", conf_level)) / 2)
    named = len(outcome.levels) == 2 and outcome.event is not None
    curves, rugs = [], []
    for group, rows in probabilities.parts():
        weights = np.ones(len(rows.truth)) if rows.weights is None else rows.weights
        for level in [outcome.event or 0] if named else range(len(outcome.levels)):
            prob, event = rows.estimate[:, level].clip(0, 1), rows.truth == level
            curves.append(rates(prob, event, weights, z).assign(group=group, level=level))
            ticks = (prob * _RUG_POSITIONS).round() / _RUG_POSITIONS
            rug = pd.DataFrame({"x": ticks, "event": event})
            rugs.append(rug.drop_duplicates().assign(group=group, level=level))
    return pd.concat(curves, ignore_index=True), pd.concat(rugs, ignore_index=True)


def window_rates(
    starts: Floats, ends: Floats, prob: Floats, event: Bools, weights: Floats, z: float
) -> pd.DataFrame:
    """Compute the event rate and its Wilson interval in each window of probability that has rows.

    A window includes its upper edge, and the first includes 0 too. `x` is its mean probability.
    """
    order = np.argsort(prob)
    first, last = (np.searchsorted(prob[order], edge, "right") for edge in (starts, ends))
    first[starts <= 0] = 0
    sums = np.pad((weights * [np.ones(len(prob)), prob, event])[:, order], ((0, 0), (1, 0)))
    sums = sums.cumsum(axis=1)
    count, expected, events = (sums[:, last] - sums[:, first])[:, last > first]
    rate, shrinkage = (events / count).clip(0, 1), z**2 / count
    centre = (rate + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4) / (1 + shrinkage)
    band = {"low": centre - margin, "high": centre + margin}
    return pd.DataFrame({"x": expected / count, "y": rate, **band})


def sliding_windows(size: float, step: float) -> tuple[Floats, Floats]:
    """The starts and ends of windows whose centres step from 0 to 1."""
    centres = step * np.arange(math.ceil(round(1 / step, 9)) + 1)
    return (centres - size / 2).round(12), (centres + size / 2).round(12)


def logistic_rates(
    smooth: bool, prob: Floats, event: Bools, weights: Floats, z: float
) -> pd.DataFrame:
    """Fit a logistic regression of the events on the log odds, and if `smooth` a spline."""
    from scipy.special import expit, logit
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    x = np.linspace(prob.min(), prob.max(), _CURVE_POINTS)
    # Rows whose log odds all but agree count as one, so that the fit takes a bounded time.
    bins = pd.factorize((logit(prob.clip(_MIN_PROB, 1 - _MIN_PROB)) * _BINS_PER_LOGIT).round())[0]
    sums = np.array([np.bincount(bins, weights * each) for each in (1, prob, event)])
    weights, (prob, rate) = sums[0], sums[1:] / sums[0]
    both = np.concatenate([prob, x])
    columns = [np.ones(len(both)), logit(both.clip(_MIN_PROB, 1 - _MIN_PROB))]
    basis = np.column_stack([*columns, _spline_basis(both)] if smooth else columns)
    rows, grid = basis[: len(prob)], basis[len(prob) :]
    # Half an event and half a non-event, spread over the rows, keep the fit finite.
    target = (rate * weights.sum() + 0.5) / (weights.sum() + 1)
    with caught_warnings():  # of a perfect fit or of tied columns, which the band shows
        fit = GLM(target, rows, Binomial(), var_weights=weights).fit(wls_method="pinv")
    centre = grid @ fit.params
    margin = z * np.sqrt(((grid @ fit.cov_params()) * grid).sum(axis=1).clip(0))
    band = {"low": expit(centre - margin), "high": expit(centre + margin)}
    return pd.DataFrame({"x": x, "y": expit(centre), **band})


def trend(
    predicted: Floats, observed: Floats, weights: Floats | None, smooth: bool
) -> pd.DataFrame:
    """Fit the mean observed `y` at each predicted `x`, as a spline or a straight line."""
    x = np.linspace(predicted.min(), predicted.max(), _CURVE_POINTS)
    both = np.concatenate([predicted, x])
    line = [np.ones(len(both)), both - x.mean()]
    basis = _spline_basis(both) if smooth else np.column_stack(line)
    roots = np.ones(len(predicted)) if weights is None else np.sqrt(weights)
    slopes = np.linalg.lstsq(basis[: len(predicted)] * roots[:, None], observed * roots)[0]
    return pd.DataFrame({"x": x, "y": basis[len(predicted) :] @ slopes})


def _spline_basis(x: Floats) -> Floats:
    """A cubic spline basis, which spans the constant too."""
    from sklearn.preprocessing import SplineTransformer

    scaled = (x[:, None] - x.min()) / (np.ptp(x) or 1)
    return np.asarray(SplineTransformer(knots=[[0], [0.5], [1]]).fit_transform(scaled))
