"""Solve the dual problem of a support vector machine.

It takes libsvm's steps, but in short batches, so that a fit can be stopped. Those steps crawl on an
ill-conditioned kernel, so a slow fit also takes Newton steps.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from tidyboost.data.columns import Floats, Ints
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.svm.similarity import Kernel
from tidyboost.engines.svm.smo import (
    LINEAR,
    POLY,
    RBF,
    Dual,
    KernelCache,
    find_active,
    optimize_pairs,
)
from tidyboost.errors import DataError, warn
from tidyboost.runtime.context import FitContext

_KINDS = {"linear": LINEAR, "poly": POLY, "rbf": RBF}
_MAX_BATCH_STEPS, _BATCH_CELLS = 1000, 2**26
_ORDINARY_STEPS_PER_ROW, _MAX_STEPS = 10, 10**7
_MIN_SHRINKING_ROWS, _SHRINKING_SHARE = 2000, 0.25
_MAX_FREE_ROWS = 3000
_RIDGE = 1e-12
_MAX_SIMILARITY = 1e150


def solve_dual(
    kernel: Kernel, context: FitContext,
    x: Floats, y: Floats, low: Floats | float, high: Floats | float, margin: float,
    tol: float = 1e-3, cache: float = 200, shrinking: bool = True,
) -> tuple[Floats, float]:  # fmt: skip
    """The rows' weights w and the intercept. `cache` is in megabytes.

    The weights minimize `w'Kw / 2 - y'w + margin * sum(abs(w))`, sum to 0, and lie within the
    bounds. For two classes, `y` is 1 or -1, and one of each row's bounds is 0.
    """
    n = len(x)
    bounds = np.full(n, low, float), np.full(n, high, float)
    dual = Dual(np.zeros(n), *bounds, np.array(y, float), float(margin))
    if _optimize(kernel, context, x, dual, tol, cache, shrinking, max(_MAX_STEPS, 100 * n)) <= 0:
        warn("The kernlab engine did not converge. Scale the predictors, or lower `cost`.")
    if (free := _free_rows(dual)).any():
        offsets = dual.residuals[free] - margin * np.sign(dual.weights[free])
        return dual.weights, float(offsets.mean())
    gain, loss, _ = find_active(dual, *_scratch(n), True)
    return dual.weights, (gain + loss) / 2


def _optimize(
    kernel: Kernel, context: FitContext, x: Floats, dual: Dual,
    tol: float, megabytes: float, shrinking: bool, steps_left: int,
) -> int:  # fmt: skip
    """Improve the weights in place, until they are optimal. Return the steps that are left."""
    n, cache = len(x), _kernel_cache(kernel, x, megabytes)
    rise, fall, active = _scratch(n)
    batch = min(n, _MAX_BATCH_STEPS, 1 + _BATCH_CELLS // (n * (x.shape[1] + 30)))
    steps = -_ORDINARY_STEPS_PER_ROW * n
    while steps_left > 0:
        context.check()
        gain, loss, count = find_active(dual, rise, fall, active, bool(shrinking))
        if not gain - loss >= tol:
            break
        if n >= _MIN_SHRINKING_ROWS and count <= n * _SHRINKING_SHARE:
            # Most rows have settled, and a step among the others need not update them.
            rows = active[:count]
            bounds = dual.low[rows], dual.high[rows]
            part = Dual(dual.weights[rows], *bounds, dual.residuals[rows], dual.margin)
            options = max(tol, (gain - loss) / 10), megabytes * _SHRINKING_SHARE, True
            steps_left = _optimize(kernel, context, x[rows], part, *options, steps_left)
            _set_weights(kernel, x, dual, rows, part.weights, context)
            continue
        optimize_pairs(dual, cache, rise, fall, active[:count], batch, float(tol))
        steps, steps_left = steps + batch, steps_left - batch
        size = int(_free_rows(dual).sum()) if steps > 0 else 0
        # The pairs first get about the time that a Newton step will take.
        if 1 < size <= _MAX_FREE_ROWS and steps >= size * (10 + x.shape[1] / 50 + size**2 / n / 50):
            with one_thread(context):
                _move_free_weights(kernel, x, dual, context)
            steps = 0
    return steps_left


def _scratch(n: int) -> tuple[Floats, Floats, Ints]:
    return np.empty(n), np.empty(n), np.empty(n, np.intp)


def _free_rows(dual: Dual) -> NDArray[np.bool_]:
    """Which weights are neither 0 nor at a bound."""
    return np.asarray((dual.weights != 0) & (dual.low < dual.weights) & (dual.weights < dual.high))


def _set_weights(
    kernel: Kernel, x: Floats, dual: Dual, rows: Ints, weights: Floats, context: FitContext
) -> None:
    """Give some rows new weights, and update every residual."""
    change = weights - dual.weights[rows]
    dual.weights[rows], moved = weights, change != 0
    dual.residuals[:] -= kernel.weighted_sums(x, x[rows[moved]], change[moved, None], context)[:, 0]


def _kernel_cache(kernel: Kernel, x: Floats, megabytes: float) -> KernelCache:
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.einsum("ij,ij->i", x, x)
        diagonal = kernel.of_products(squares, squares, squares)
    if not np.abs(diagonal).max() < _MAX_SIMILARITY:
        raise DataError(
            "The kernel's values are too large to compute with. Scale the predictors, or lower "
            "`degree` or `scale_factor`."
        )
    n = len(x)
    size = int(min(max(megabytes * 2**20 / x.itemsize / n, 2), n))
    settings = _KINDS[kernel.kernel], float(kernel.gamma), int(kernel.degree), float(kernel.coef0)
    places = np.full(n, -1), np.full(size, -1), np.zeros(size, np.intp), np.zeros(1, np.intp)
    return KernelCache(*settings, x.T.copy(), squares, diagonal, np.empty((size, n)), *places)


def _move_free_weights(kernel: Kernel, x: Floats, dual: Dual, context: FitContext) -> None:
    """Take a Newton step in the free rows' weights."""
    free = np.flatnonzero(_free_rows(dual))
    vectors, weights = x[free], dual.weights[free]
    squares = np.square(vectors).sum(axis=1)
    gram = kernel.of_products(vectors @ vectors.T, squares[:, None], squares)
    gram[np.diag_indices_from(gram)] *= 1 + _RIDGE
    factor, indefinite = dpotrf(gram.T, lower=True, overwrite_a=True)
    if indefinite:  # as a negative `offset` can make it
        return
    low, high = np.where(weights > 0, 0, dual.low[free]), np.where(weights < 0, 0, dual.high[free])
    slopes = dual.residuals[free] - dual.margin * np.sign(weights)
    moved = _bounded_newton(factor, slopes, weights, low, high, context)
    _set_weights(kernel, x, dual, free, moved, context)


def _bounded_newton(
    factor: Floats, slopes: Floats, weights: Floats, low: Floats, high: Floats, context: FitContext
) -> Floats:
    """Move towards the optimum at a fixed sum, and hold each weight that meets its bound there.

    In the coordinates of the Cholesky `factor`, each such constraint is one more projection.
    """
    size = len(weights)
    target, normal = dtrsv(factor, slopes, lower=True), np.ones(size)
    basis, held = np.empty((size, size)), np.zeros(size, bool)
    for count in range(size - 1):
        context.check()
        normal = dtrsv(factor, normal, lower=True)
        for _ in range(2):  # the second pass removes the first one's rounding
            normal -= basis[:count] @ normal @ basis[:count]
        basis[count] = normal = normal / np.linalg.norm(normal)
        target -= normal * (normal @ target)
        step = dtrsv(factor, target, lower=True, trans=True)
        step = np.where(held, 0, step - step[~held].mean())
        ends = np.where(step > 0, high, low)
        room = np.divide(ends - weights, step, out=np.full(size, np.inf), where=step != 0)
        first = room.argmin()
        weights = np.clip(weights + min(room[first], 1) * step, low, high)
        if room[first] >= 1:
            break
        weights[first], held[first], normal = ends[first], True, np.eye(1, size, first)[0]
        target *= 1 - room[first]
    return weights
