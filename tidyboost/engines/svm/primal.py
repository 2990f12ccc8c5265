"""Fit a linear model with a ridge penalty and a smooth loss, by Newton's method.

The objectives are liblinear's. Its own solver is slow on a wide table, and cannot be stopped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.blas import one_thread
from tidyboost.errors import warn
from tidyboost.runtime.context import FitContext

Loss: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]
"""From the rows' scores to the total loss, and each row's first and second derivative."""

_MAX_STEPS, _MAX_SEARCH_STEPS = 1000, 50
_CG_TOLERANCE, _SEARCH_TOLERANCE = 0.1, 0.01
_DIAGONAL_SHARE = 0.01
_SHORT_STEP, _MAX_ROWS_PER_COLUMN, _MAX_GRAM_ROWS = 0.2, 2, 3000


@dataclass(frozen=True)
class SquaredLoss:
    """Each row's cost, times the squared distance of its score from the range `low` to `high`."""

    low: Floats
    high: Floats
    costs: Floats

    def __call__(self, scores: Floats) -> tuple[float, Floats, Floats]:
        """The total loss, and each row's first and second derivative."""
        errors, costs = scores - np.clip(scores, self.low, self.high), self.costs
        return float(costs @ errors**2), 2 * costs * errors, 2 * costs * (errors != 0)


def logistic_loss(signs: Floats, costs: Floats) -> Loss:
    """Each row's cost, times its negative log likelihood. `signs` are the classes, as 1 or -1."""

    def loss(scores: Floats) -> tuple[float, Floats, Floats]:
        wrong, total = expit(-signs * scores), costs @ np.logaddexp(0, -signs * scores)
        return float(total), -costs * signs * wrong, costs * wrong * (1 - wrong)

    return loss


def solve_primal(x: Any, loss: Loss, bias: float, tol: float, context: FitContext) -> Floats:
    """The slopes of a dense or CSR matrix, and last that of a constant column of `bias`.

    They minimize the loss plus half their sum of squares. As in liblinear, the gradient must fall
    to `tol` times its first length. Columns in large units meet that test too soon, so the
    objective must also be within a share `tol` of its minimum.
    """
    beta, scores = np.zeros(x.shape[1] + 1), np.zeros(x.shape[0])
    goal, previous = None, np.inf
    gram: Floats | None = None
    wide = len(scores) < _MAX_ROWS_PER_COLUMN * len(beta)
    with one_thread(context):
        for _ in range(_MAX_STEPS):
            context.check()
            total, slopes, curvatures = loss(scores)
            objective, gradient = total + beta @ beta / 2, beta + _column_sums(x, bias, slopes)
            square = gradient @ gradient  # half of this bounds the objective's excess
            goal = tol**2 * square if goal is None else goal
            if square <= min(goal, 2 * tol * objective) or not objective < previous:
                return beta
            exact = None if gram is None else _minimum(x, bias, gram, scores, slopes, curvatures)
            if exact is not None and gradient @ (exact - beta) < 0:
                step = exact - beta
            else:
                step = _newton_step(x, bias, curvatures, gradient, context)
            moves = _scores(x, bias, step)
            size = _line_search(loss, beta, step, scores, moves, float(gradient @ step))
            beta, scores, previous = beta + size * step, scores + size * moves, objective
            # At a high cost, a wide table's rows crowd the margin, and rough steps stop short.
            if wide and size < _SHORT_STEP and isinstance(loss, SquaredLoss):
                wide = False
                if not isinstance(x, np.ndarray):
                    from tidyboost.engines.svm.coordinate_descent import descend  # loads numba

                    found = descend(x, loss.low, loss.high, loss.costs, bias, tol, context)
                    if found is not None:
                        return found
                if len(scores) <= _MAX_GRAM_ROWS:
                    gram = (x @ x.T if isinstance(x, np.ndarray) else (x @ x.T).toarray()) + bias**2
    warn("The LiblineaR engine did not converge. Put step_normalize() before it.")
    return beta


def _scores(x: Any, bias: float, beta: Floats) -> Floats:
    return np.asarray(x @ beta[:-1] + bias * beta[-1])


def _column_sums(x: Any, bias: float, weights: Floats) -> Floats:
    return np.append(x.T @ weights, bias * weights.sum())


def _newton_step(
    x: Any, bias: float, curvatures: Floats, gradient: Floats, context: FitContext
) -> Floats:
    """An approximate step, by conjugate gradients with Hsia, Chiang and Lin's preconditioner."""
    if len(curved := np.flatnonzero(curvatures)) < 0.8 * len(curvatures):
        x, curvatures = x[curved], curvatures[curved]

    dense = isinstance(x, np.ndarray)
    squares = np.einsum("ij,ij,i->j", x, x, curvatures) if dense else x.power(2).T @ curvatures
    scales = np.sqrt(1 + _DIAGONAL_SHARE * np.append(squares, bias**2 * curvatures.sum()))

    # The system itself is scaled, so that no column's units decide when it counts as solved.
    def hessian(scaled: Floats) -> Floats:
        context.check()
        vector = scaled / scales
        product = vector + _column_sums(x, bias, curvatures * _scores(x, bias, vector))
        return np.asarray(product / scales)

    matrix = LinearOperator((len(scales), len(scales)), hessian, dtype=float)
    return np.asarray(cg(matrix, -gradient / scales, rtol=_CG_TOLERANCE)[0] / scales)


def _minimum(
    x: Any, bias: float, gram: Floats, scores: Floats, slopes: Floats, curvatures: Floats
) -> Floats | None:
    """The end of an exact Newton step for a squared loss, from the rows' inner products."""
    curved, weights = np.flatnonzero(curvatures), np.zeros(len(scores))
    if len(curved):
        system, ridge = gram[np.ix_(curved, curved)], 1 / curvatures[curved]
        system[np.diag_indices_from(system)] += ridge
        targets = scores[curved] - slopes[curved] * ridge
        _, weights[curved], singular = dposv(system.T, targets, overwrite_a=True)
        if singular:
            return None
    return _column_sums(x, bias, weights)


def _line_search(
    loss: Loss, beta: Floats, step: Floats, scores: Floats, moves: Floats, first_slope: float
) -> float:
    """The best multiple of a step, by Newton's method within a bracket."""
    size, short, long = 1.0, 0.0, np.inf
    for _ in range(_MAX_SEARCH_STEPS):
        _, slopes, curvatures = loss(scores + size * moves)
        slope = (beta + size * step) @ step + slopes @ moves
        if abs(slope) <= _SEARCH_TOLERANCE * abs(first_slope):
            return size
        short, long = (size, long) if slope < 0 else (short, size)
        size -= float(slope / (step @ step + curvatures @ moves**2))
        size = size if short < size < long else (short + min(long, 3 * short + 1)) / 2
    return short


def class_tolerance(tol: float, own: NDArray[np.bool_]) -> float:
    """The tolerance for one class against the rest. As in liblinear, a rare one tightens it."""
    return float(tol * max(min(own.sum(), (~own).sum()), 1) / len(own))
