"""Minimize the pinball loss of a linear model exactly, as a linear program.

HiGHS solves the dual program, which has one constraint for each column and one bounded variable for
each row. Most rows are kept out of it by the preprocessing of Portnoy and Koenker, "The Gaussian
Hare and the Laplacian Tortoise", Statistical Science 12(4), 1997. A pilot fit to a sample says
which rows lie far above or below the plane, and each of those two sets is replaced by its mean. The
solution is that of the whole table if none of those rows ends up on another side.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from tidyboost.data.columns import Floats
from tidyboost.errors import FitError
from tidyboost.runtime.context import FitContext

_SIDES = (-1, 0, 1)
"""Below the plane, on it, as many rows are if outcomes are tied, and above it."""
_ROUNDING = 1e-12
"""A residual is 0 if it is under this proportion of the outcome."""
_MAX_COST = 1e6
"""HiGHS can fail on a cost above this."""


def fit_quantile(
    x: Floats, y: Floats, weights: Floats, level: float, context: FitContext
) -> Floats:
    """The coefficients at one level, for orthogonal columns whose mean square is 1."""
    size = min(int((2 * len(x) * np.sqrt(x.shape[1])) ** (2 / 3)), len(x))
    generator = np.random.default_rng(0)  # not the fit's seed, so that ties break one way
    sample = generator.choice(len(x), size, p=weights / weights.sum())
    pilot = _solve(x[sample], y[sample], np.ones(size), level)
    tolerance, residuals = _ROUNDING * (np.abs(y) + _typical_size(y)), y - x @ pilot
    residuals[np.abs(residuals) < tolerance] = 0
    # The pilot is least sure of the rows with the most leverage.
    distances = (np.abs(residuals) + tolerance) / (np.linalg.norm(x, axis=1) + _ROUNDING)
    sides, ranks = np.sign(residuals), np.empty(len(x))
    for side in _SIDES:
        ranks[sides == side] = distances[sides == side].argsort().argsort()
    near = 2 * ranks < size
    while True:
        context.check()
        step = _solve(*_pooled(x, residuals, weights, sides, near), level)
        errors = residuals - x @ step
        crossed = ~near & (np.abs(errors) > tolerance) & (np.sign(errors) != sides)
        if not crossed.any():
            return pilot + step
        if crossed.sum() > size // 4:  # too few rows were near the plane to hold it in place
            size *= 2
            near |= 2 * ranks < size
        else:
            near |= crossed


def _pooled(
    x: Floats, y: Floats, weights: Floats, sides: Floats, near: NDArray[np.bool_]
) -> tuple[Floats, Floats, Floats]:
    """The rows that are near the plane, then one row for all the others of each side."""
    pools = np.array([weights * (~near & (sides == side)) for side in _SIDES])
    pools = pools[pools.any(axis=1)]
    totals = pools.sum(axis=1)
    shares = pools / totals[:, None]
    return (
        np.concatenate([x[near], shares @ x]),
        np.concatenate([y[near], shares @ y]),
        np.concatenate([weights[near], totals]),
    )


def _solve(x: Floats, y: Floats, weights: Floats, level: float) -> Floats:
    """Solve the dual program. The coefficients are the multipliers of its constraints.

    Outliers are clipped, which changes nothing as long as the plane stays well short of them.
    """
    bounds: Any = np.outer(weights / np.median(weights), [level - 1, level])  # stubs lack arrays
    scale = _typical_size(y)
    while True:
        costs = -np.clip(y / scale, -_MAX_COST, _MAX_COST)
        result = linprog(
            costs, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds,
            method="highs-ds", options={"presolve": False},
        )  # fmt: skip
        if not result.success:
            raise FitError(
                f"quantreg found no solution at the level {level:g}. Look for extreme values in "
                f"the predictors and the case weights. Its solver said: {result.message}"
            )
        coefficients = -result.eqlin.marginals
        if (np.abs(x[np.abs(costs) == _MAX_COST] @ coefficients) < _MAX_COST / 2).all():
            return np.asarray(coefficients * scale)
        scale *= np.sqrt(_MAX_COST)


def _typical_size(values: Floats) -> float:
    """The median size of the values that are not 0."""
    return float(np.median(np.abs(values[values != 0]))) if values.any() else 1
