"""The elastic net by covariance updates, which suit tall, dense data.

A step takes the exact gradient, and minimizes a quadratic whose Hessian in the working set is held
as a matrix. The Hessian affects only the speed of convergence, so it is reused for as long as it
works. Where coordinate descent is slow, a Newton step at the current signs speeds it up.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.blas import row_blocks
from tidyboost.engines.linear.elastic_net import (
    JITTER,
    MAX_STEPS,
    ElasticNetSolver,
    Family,
    row_losses,
)
from tidyboost.runtime.jit import kernel

_TOLERANCE = 1e-8
_SLOW_CONVERGENCE = 0.02
_MAX_SOLVES = 10
_EXTRA_WORKING = 100
"""About how many zeros may join the working set early."""


class CovarianceSolver(ElasticNetSolver):
    """The solver for `x` of standardized columns, after the intercept's, in Fortran order."""

    def __init__(
        self, x: Floats, y: Floats, weights: Floats, offset: Floats | None, family: Family,
        lower_limit: float,
    ) -> None:  # fmt: skip
        self.x = x
        super().__init__(x.shape[1] - 1, y, weights, offset, family, lower_limit)
        self.lower_limits = np.where(self.penalized, lower_limit, -np.inf)
        self.working, self.hessian = np.zeros(self.beta.size, bool), np.empty((0, 0))

    def solve(self, l1: float, l2: float) -> Floats:
        """The coefficients at these penalties: a row for each row of `y`."""
        tolerance, before, stale = _TOLERANCE * self.null_loss, np.inf, False
        for _ in range(MAX_STEPS):
            if stale or (self._descent_rates()[~self.working] > l1).any() or not self.working[0]:
                self._update_working_set(l1)
            working = self.working
            start, penalized = self.beta.ravel()[working], self.penalized[working]
            end = _minimize(
                self.hessian, self.gradient[working], start, l1 * penalized, l2 * penalized,
                self.lower_limits[working], tolerance * 1e-4,
            )  # fmt: skip
            step = np.zeros(self.beta.shape)
            step.ravel()[working] = change = end - start
            size = float(change @ self.hessian @ change)
            if size <= tolerance:
                return self.beta + step
            shortened = self._line_search(step, l1, l2)
            slow, before = shortened or size > _SLOW_CONVERGENCE * before, size
            stale = slow and self.family != "gaussian"  # whose Hessian is constant
        return self._unconverged()

    def _evaluate(self) -> None:
        """Find the loss, means and gradient at `beta`. A block of rows is read from memory once."""
        self.loss, gradient = 0.0, np.zeros(self.beta.shape)
        for rows in row_blocks(*self.x.shape):
            x, y, weights = self.x[rows], self.y[:, rows], self.weights[rows]
            scores = np.full(y.shape, self.offset[rows])
            _add_scores(self.x.T, rows.start, self.beta, scores)
            losses, self.means[:, rows] = row_losses(scores, y, self.family)
            self.loss += float(losses @ weights)
            gradient += [errors @ x for errors in (self.means[:, rows] - y) * weights]
        self.gradient = gradient.ravel()

    def _update_working_set(self, l1: float) -> None:
        """Choose the working coefficients, and compute the loss's Hessian in them."""
        rates = self._descent_rates()
        self.working = ~self.penalized | (self.beta.ravel() != 0) | (rates > l1)
        near = np.flatnonzero(~self.working & (rates > l1 / 2))
        room = _EXTRA_WORKING + self.working.sum() // 6
        self.working[near[np.argsort(-rates[near])[:room]]] = True
        outputs, columns = np.divmod(np.flatnonzero(self.working), self.x.shape[1])
        ends = np.searchsorted(outputs, range(len(self.y) + 1))
        self.hessian = hessian = np.zeros((len(columns), len(columns)))
        for rows in row_blocks(len(self.x), len(columns)):
            means, weights, x = self.means[:, rows], self.weights[rows], self.x.T[columns, rows]
            if self.family == "multinomial":
                shared = x * (means * np.sqrt(weights))[outputs]
                hessian -= shared @ shared.T
            for own, mean in zip(map(slice, ends, ends[1:]), means, strict=True):
                variance = {"gaussian": 1, "binomial": mean * (1 - mean)}.get(self.family, mean)
                x[own] *= np.sqrt(weights * variance)
                hessian[own, own] += x[own] @ x[own].T
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + JITTER) + JITTER**1.25)


@kernel
def _add_scores(columns: Floats, start: int, beta: Floats, scores: Floats) -> None:
    """Add `beta @ columns`, for the rows from `start` on, skipping the many zeros of `beta`."""
    for j in range(len(columns)):
        for output in range(len(beta)):
            slope, column, into = beta[output, j], columns[j, start:], scores[output]
            for i in range(len(into) if slope else 0):
                into[i] += slope * column[i]


def _minimize(
    hessian: Floats, gradient: Floats, start: Floats,
    l1: Floats, l2: Floats, lower_limits: Floats, tolerance: float,
) -> Floats:  # fmt: skip
    """Minimize the penalized quadratic by coordinate descent, with Newton steps if that is slow."""
    beta, nonsmooth = start.copy(), (l1 > 0) | (lower_limits == 0)
    for _ in range(_MAX_SOLVES):
        slope = gradient + hessian @ (beta - start)
        if sweep(hessian, slope, beta, l1, l2, lower_limits, tolerance, 10 + len(beta) // 25):
            break
        free = np.flatnonzero((beta != 0) | ~nonsmooth)
        system = hessian.take(free, 0).take(free, 1)
        system.flat[:: len(free) + 1] += l2[free]
        penalized_slope = (slope + l2 * beta + l1 * np.sign(beta))[free]
        beta[free] = _newton_step(system, penalized_slope, beta[free], nonsmooth[free])
    return np.maximum(beta, lower_limits)


def _newton_step(
    system: Floats, slope: Floats, beta: Floats, nonsmooth: NDArray[np.bool_]
) -> Floats:
    """Step to the minimum at the current signs. A coefficient that reaches 0 stays there.

    Fixing one at 0 changes the system's inverse by one outer product, so it is factored once.
    """
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        return beta
    step, updates = -lapack.dpotrs(factor, slope, lower=True)[0], np.empty((0, len(beta)))
    while len(crossing := np.flatnonzero(nonsmooth & (beta * (beta + step) < 0))):
        fractions = -beta[crossing] / step[crossing]
        fraction, j = fractions.min(), crossing[fractions.argmin()]
        beta, step = beta + fraction * step, (1 - fraction) * step
        beta[j] = 0
        column = lapack.dpotrs(factor, np.arange(len(beta)) == j, lower=True)[0]
        column -= updates[:, j] @ updates
        if column[j] <= 0:  # lost to rounding
            return np.asarray(beta)
        updates = np.vstack([updates, column / np.sqrt(column[j])])
        step = np.where(beta == 0, ~nonsmooth, 1) * (step - column * step[j] / column[j])
    return np.asarray(beta + step)


@kernel
def sweep(
    hessian: Floats, slope: Floats, beta: Floats,
    l1: Floats, l2: Floats, lower_limits: Floats, tolerance: float, sweeps: int,
) -> bool:  # fmt: skip
    """Run coordinate descent in place, and say whether it converged."""
    for _ in range(sweeps):
        largest = 0.0
        for j in range(len(beta)):
            row = hessian[j]
            residual = row[j] * beta[j] - slope[j]
            best = np.sign(residual) * max(abs(residual) - l1[j], 0.0) / (row[j] + l2[j])
            change = max(best, lower_limits[j]) - beta[j]
            if change != 0:
                beta[j] += change
                for k in range(len(slope)):
                    slope[k] += change * row[k]
                largest = max(largest, row[j] * change * change)
        if largest <= tolerance:
            return True
    return False
