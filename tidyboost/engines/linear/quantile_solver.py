"""Minimize the pinball loss of a linear model exactly, as a linear program.

HiGHS solves the dual program, which has one constraint for each column and one bounded variable for
each row. Most rows are kept out of it by the preprocessing of Portnoy and Koenker, "The Gaussian
Hare and the Laplacian Tortoise", Statistical Science 12(4), 1997. A pilot fit to a sample says
which rows lie far above or below the plane, and each of those two sets is replaced by its mean. The
solution is that of the whole table if none of those rows ends up on the other side.
"""

import numpy as np
from scipy.optimize import linprog

from tidyboost.data.columns import Floats
from tidyboost.errors import FitError
from tidyboost.runtime.context import FitContext

_ROUNDING = 1e-12
"""A residual is 0 if it is under this proportion of the outcome."""
_MAX_COST = 1e6
"""HiGHS can fail on a cost above this."""


def fit_quantile(
    x: Floats, y: Floats, weights: Floats, level: float, context: FitContext
) -> Floats:
    """The coefficients at one level, for orthogonal columns whose mean square is 1."""
    size = min(int((2 * len(x) * np.sqrt(x.shape[1])) ** (2 / 3)), len(x))
    sample = np.random.default_rng(0).choice(len(x), size, replace=False)  # affects only the speed
    pilot = _solve(x[sample], y[sample], weights[sample], level)
    tolerance, residuals = _ROUNDING * (np.abs(y) + _typical_size(y)), y - x @ pilot
    # The pilot is least sure of the rows with the most leverage.
    distances = np.abs(residuals) / np.maximum(np.linalg.norm(x, axis=1), _ROUNDING)
    nearest, sides = np.argsort(distances), np.where(residuals > 0, 1, -1)
    sides[nearest[:size]] = 0
    while True:
        context.check()
        step = _solve(*_pooled(x, residuals, weights, sides), level)
        crossed = sides * (residuals - x @ step) < -tolerance
        if not crossed.any():
            return pilot + step
        if crossed.sum() > size // 4:  # too few rows were near the plane to hold it in place
            size *= 2
            sides[nearest[:size]] = 0
        else:
            sides[crossed] = 0


def _pooled(x: Floats, y: Floats, weights: Floats, sides: Floats) -> tuple[Floats, Floats, Floats]:
    """The rows whose side is 0, then one row for all those of each other side."""
    near = sides == 0
    pools = weights * (sides == np.array([[-1], [1]]))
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
    scale, bounds = _typical_size(y), np.outer(weights / np.median(weights), [level - 1, level])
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
