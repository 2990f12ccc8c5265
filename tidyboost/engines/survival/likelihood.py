"""Maximize a concave log-likelihood, over columns that were first made uncorrelated."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.engines.linear.least_squares import solve, weighted_triangle
from tidyboost.errors import FitError, warn
from tidyboost.runtime.context import FitContext

_MAX_STEPS = 200
_MAX_GRADIENT = 1e-7
_LAST_STEP = 1e-3
"""Near a true maximum Newton's step is tiny. It stays large on a slope that rises without end."""


class Basis(NamedTuple):
    """Uncorrelated columns, with a mean square of 1, that span those of a model matrix.

    On them a solver's steps and tolerances do not depend on the predictors' units.

    Attributes:
        columns: One to a row of this array. Any intercept's is the first.
        kept: Whether each column of the model matrix is not collinear with earlier ones.
        to_original: The matrix that converts coefficients to those of the model matrix.
    """

    columns: Floats
    kept: NDArray[np.bool_]
    to_original: Floats

    @classmethod
    def of(cls, rows: DesignMatrix, weights: Floats, *, intercept: bool) -> "Basis":
        """Find the basis of the rows' columns, after an intercept's if there is one."""
        x = np.ones((len(rows), intercept + rows.width + 1), order="F")
        x[:, intercept:-1], x[:, -1] = rows.matrix(order="F"), rows.y  # `solve` needs an outcome
        roots = np.sqrt(weights / weights.sum())
        solution = solve(weighted_triangle(x, roots), intercept=intercept)
        to_original = solution.root()
        return cls(to_original.T @ x[:, :-1].T, solution.kept, to_original)


class Likelihood(NamedTuple):
    """A log-likelihood at some parameters, with its gradient and its Hessian negated."""

    parameters: Floats
    value: float
    score: Floats
    information: Floats

    def root(self) -> Floats:
        """A matrix whose product with its transpose is the inverse of the information."""
        values, vectors = np.linalg.eigh(self.information)
        floor = max(np.finfo(float).eps * values.max(initial=0), np.finfo(float).tiny)
        return np.asarray(vectors / np.sqrt(np.maximum(values, floor)))

    def newton_step(self) -> Floats:
        """The move to the maximum, if the log-likelihood were quadratic."""
        root = self.root()
        return root @ (self.score @ root)


def maximize(
    likelihood: Callable[[Floats], Likelihood], start: Floats, total: float, context: FitContext
) -> Likelihood:
    """Find the maximum by Newton's method in a trust region. `total` is the events' weight."""

    @lru_cache(maxsize=2)  # scipy asks for the Hessian apart
    @np.errstate(all="ignore")
    def at(*parameters: float) -> Likelihood:
        context.check()
        found = likelihood(np.array(parameters))
        if all(np.isfinite(part).all() for part in found):
            return found
        return Likelihood(found.parameters, -np.inf, np.zeros(len(start)), np.eye(len(start)))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        found = at(*parameters)
        return -found.value / total, -found.score / total

    def hessian(parameters: Floats) -> Floats:
        return at(*parameters).information / total

    if not np.isfinite(at(*start).value):
        raise FitError(
            "The likelihood is too small to compute. Check that any offset is on the scale of the "
            "linear predictor, and that any fixed `scale` suits the times."
        )
    if not len(start):
        return at()
    options: Any = {"gtol": _MAX_GRADIENT, "maxiter": _MAX_STEPS, "initial_trust_radius": 4.0}
    result = minimize(loss, start, jac=True, hess=hessian, method="trust-exact", options=options)
    best = at(*result.x)
    step = best.newton_step()
    if np.abs(step).max() < _LAST_STEP:
        return best._replace(parameters=best.parameters + step)
    warn(
        "The fit found no maximum of the likelihood, so its coefficients are unreliable. This "
        "happens when a level has no event, the predictors order the times almost perfectly, or "
        "one has extreme outliers. Pool rare levels with step_other(), or change those columns."
    )
    return best
