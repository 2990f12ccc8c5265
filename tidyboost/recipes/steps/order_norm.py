"""The step for ordered quantile normalization (Peterson and Cavanaugh, 2020)."""

from collections.abc import Sequence
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.selectors import Selection
from tidyboost.recipes.arguments import Options
from tidyboost.recipes.base import Columnwise, R, State, step_args
from tidyboost.recipes.statistics import observed
from tidyboost.recipes.training import TrainingData

_MAX_ROWS_FOR_TAILS = 10_000
_MAX_ITERATIONS = 50


class OrderNorm(Columnwise):
    """Normal scores of ranks. A column's state is None if it is left unchanged.

    Otherwise it has the distinct training `values` and their `scores`, and for the tails a
    logistic curve's `log_odds` at the least and the greatest of them.
    """

    name = "orderNorm"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"num_unique": whole}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        from scipy.special import ndtri

        values = observed(values)[0]
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) < max(self.args["num_unique"], 2):
            return None
        spaced = np.linspace(0, len(values) - 1, min(len(values), _MAX_ROWS_FOR_TAILS)).round()
        sample = np.repeat(distinct, counts)[spaced.astype(np.intp)]
        log_odds = _logistic_ends(*np.unique(sample, return_counts=True))
        return {"values": distinct, "scores": ndtri(_quantiles(counts)), "log_odds": log_odds}

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if state is None:
            return values
        known, (low, high) = state["values"], state["log_odds"]
        # Interpolation is several times faster on sorted values.
        order, scores = np.argsort(values), np.empty(len(values))
        scores[order] = np.interp(values[order], known, state["scores"])
        slope = (high - low) / (known[-1] - known[0])
        for beyond, end, start in (values < known[0], 0, low), (values > known[-1], -1, high):
            if beyond.any():
                log_odds = start + slope * (values[beyond] - known[end])
                scores[beyond] += _probit(log_odds) - _probit(start)
        return scores

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        tables = [
            pd.DataFrame({"terms": name, "value": each["values"], "score": each["scores"]})
            for name, each in state.items()
            if each
        ]
        empty = pd.DataFrame(columns=["terms", "value", "score"])
        return pd.concat(tables or [empty], ignore_index=True)


def _quantiles(counts: Ints) -> Floats:
    """The proportion of the rows below the middle of each group of ties."""
    return np.asarray((counts.cumsum() - counts / 2) / counts.sum())


def _logistic_ends(values: Floats, counts: Ints) -> Floats:
    """The end log odds of a logistic regression of quantile on value, by Newton's method."""
    from scipy.special import expit

    x = (values - values[len(values) // 2]) / (values[-1] - values[0])
    design, quantiles, log_odds = np.array([np.ones(len(x)), x]), _quantiles(counts), 0 * x
    for _ in range(_MAX_ITERATIONS):
        fitted = expit(log_odds)
        curvature = (design * (counts * fitted * (1 - fitted))) @ design.T
        step = np.linalg.solve(curvature, design @ (counts * (quantiles - fitted))) @ design
        log_odds += step
        if np.abs(step).max() < 1e-5 * np.abs(log_odds).max():
            break
    return np.asarray(log_odds[[0, -1]])


def _probit(log_odds: Floats) -> Floats:
    """The normal quantile at some log odds, which stays finite however far out they are."""
    from scipy.special import log_expit, ndtri_exp

    return np.asarray(-np.sign(log_odds) * ndtri_exp(log_expit(-np.abs(log_odds))))


@step_args(OrderNorm)
def step_orderNorm(
    recipe: R, /, *columns: Selection, num_unique: int = 5, **options: Unpack[Options]
) -> R:
    """Give numeric columns a normal distribution, by replacing each value's rank with its z-score.

    A new value is interpolated between the training values, so a saved file holds those. Beyond
    their range it follows a logistic curve, so order is kept. `tidy` gives each value's score.

    Args:
        num_unique: A column with fewer distinct values than this is left unchanged. Default: 5.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 10, 100, 1000, 10000]})
        >>> tb.recipe("~ x", train).step_orderNorm("x").prep().juice()["x"].round(2).tolist()
        [-1.28, -0.52, 0.0, 0.52, 1.28]
    """
    return recipe.with_step(OrderNorm.of(columns, options, num_unique=num_unique))
