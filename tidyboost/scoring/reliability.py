"""How often events occur where they are predicted with each probability."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from tidyboost.arguments import proportion
from tidyboost.data.columns import Floats
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.scoring.decorators import Bools
from tidyboost.scoring.sources import ClassProbabilities

_STEPS = 101
_RUG = 500
_LEAST = 1e-4
_POOLS = 1000

Rates: TypeAlias = Callable[[Floats, Bools, Floats, float], pd.DataFrame]
"""From probabilities, events, weights and a normal quantile, to `x`, `y`, `low` and `high`."""


@dataclass(frozen=True, eq=False)
class Reliability:
    """Curves, and the probabilities that occur, each with its `group` and `level` by position."""

    curves: pd.DataFrame
    rug: pd.DataFrame


def reliability(chances: ClassProbabilities, rates: Rates, conf_level: float) -> Reliability:
    """The curve of each group's event, or of each class if there are more or none is named."""
    from statistics import NormalDist

    outcome = chances.outcome
    z = NormalDist().inv_cdf((1 + proportion("conf_level", conf_level)) / 2)
    named = len(outcome.levels) == 2 and outcome.event is not None
    curves, marks = [], []
    for group, rows in chances.parts():
        weights = np.ones(len(rows.truth)) if rows.weights is None else rows.weights
        for level in [outcome.event or 0] if named else range(len(outcome.levels)):
            chance, event = rows.estimate[:, level].clip(0, 1), rows.truth == level
            curves.append(rates(chance, event, weights, z).assign(group=group, level=level))
            rug = pd.DataFrame({"x": (chance * _RUG).round() / _RUG, "event": event})
            marks.append(rug.drop_duplicates().assign(group=group, level=level))
    return Reliability(pd.concat(curves, ignore_index=True), pd.concat(marks, ignore_index=True))


def window_rates(
    starts: Floats, ends: Floats, chance: Floats, event: Bools, weights: Floats, z: float
) -> pd.DataFrame:
    """The event rate, with Wilson's interval, by the mean probability in each window with rows.

    A window holds its end, and the first holds 0 too.
    """
    order = np.argsort(chance)
    first, last = (np.searchsorted(chance[order], edge, "right") for edge in (starts, ends))
    first[starts <= 0] = 0
    sums = np.pad((weights * [np.ones(len(chance)), chance, event])[:, order], ((0, 0), (1, 0)))
    sums = sums.cumsum(axis=1)
    count, expected, events = (sums[:, last] - sums[:, first])[:, last > first]
    rate, pull = (events / count).clip(0, 1), z**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    band = {"low": centre - reach, "high": centre + reach}
    return pd.DataFrame({"x": expected / count, "y": rate, **band})


def sliding(size: float, step: float) -> tuple[Floats, Floats]:
    """The starts and ends of windows whose centres step from 0 to 1."""
    centres = step * np.arange(math.ceil(round(1 / step, 9)) + 1)
    return (centres - size / 2).round(12), (centres + size / 2).round(12)


def logistic_rates(
    smooth: bool, chance: Floats, event: Bools, weights: Floats, z: float
) -> pd.DataFrame:
    """A logistic regression of the events on the log odds, and with `smooth` on a spline too."""
    from scipy.special import expit, logit
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    x = np.linspace(chance.min(), chance.max(), _STEPS)
    # Rows whose log odds all but agree count as one, so that the fit takes a bounded time.
    pool = pd.factorize((logit(chance.clip(_LEAST, 1 - _LEAST)) * _POOLS).round())[0]
    sums = np.array([np.bincount(pool, weights * each) for each in (1, chance, event)])
    weights, (chance, rate) = sums[0], sums[1:] / sums[0]
    both = np.concatenate([chance, x])
    columns = [np.ones(len(both)), logit(both.clip(_LEAST, 1 - _LEAST))]
    basis = np.column_stack([*columns, spline(both)] if smooth else columns)
    rows, grid = basis[: len(chance)], basis[len(chance) :]
    # Half an event and half a non-event, spread over the rows, keep the fit finite.
    target = (rate * weights.sum() + 0.5) / (weights.sum() + 1)
    with caught_warnings():  # of a perfect fit or of tied columns, which the band shows
        fit = GLM(target, rows, Binomial(), var_weights=weights).fit(wls_method="pinv")
    centre = grid @ fit.params
    reach = z * np.sqrt(((grid @ fit.cov_params()) * grid).sum(axis=1).clip(0))
    band = {"low": expit(centre - reach), "high": expit(centre + reach)}
    return pd.DataFrame({"x": x, "y": expit(centre), **band})


def trend(
    predicted: Floats, observed: Floats, weights: Floats | None, smooth: bool
) -> pd.DataFrame:
    """The mean observed `y` at each predicted `x`, along a spline or a straight line."""
    x = np.linspace(predicted.min(), predicted.max(), _STEPS)
    both = np.concatenate([predicted, x])
    basis = spline(both) if smooth else np.column_stack([np.ones(len(both)), both - x.mean()])
    roots = np.ones(len(predicted)) if weights is None else np.sqrt(weights)
    slopes = np.linalg.lstsq(basis[: len(predicted)] * roots[:, None], observed * roots)[0]
    return pd.DataFrame({"x": x, "y": basis[len(predicted) :] @ slopes})


def spline(x: Floats) -> Floats:
    """A basis for smooth curves, with a constant among them."""
    from sklearn.preprocessing import SplineTransformer

    scaled = (x[:, None] - x.min()) / (np.ptp(x) or 1)
    return np.asarray(SplineTransformer(knots=[[0], [0.5], [1]]).fit_transform(scaled))
