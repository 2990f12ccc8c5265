"""Fit the elastic net at one penalty after another, each from the last.

A step takes the exact gradient and minimises a quadratic model of the loss, in the coefficients
that are not 0 or may soon leave it. The model's curvature only sets the pace, so it is kept for
as long as it works.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.special import log_softmax

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.blas import row_blocks
from tidyboost.errors import warn
from tidyboost.runtime.jit import kernel

JITTER = 1e-11
"""Added to a curvature's diagonal, as a share of it, so that collinear columns can be solved."""
_TOLERANCE = 1e-8
_SLOW = 0.02
_MOST_STEPS, _MOST_SOLVES, _HALVINGS = 100, 10, 30
_SPARE = 100
"""About how many zeros may join the work early. On a wide table, all that might would swamp it."""


class ElasticNetSolver:
    """A model on its way down the path.

    Args:
        x: Standardized columns, after one for the intercept, in Fortran order.
        y: One row of numbers or of the second class's indicator, or a row for each class.
        weights: The rows' shares of the loss.
        classes: 0 in regression.
        floor: The least that a slope may be: 0, or minus infinity.
    """

    def __init__(
        self, x: Floats, y: Floats, weights: Floats, classes: int, floor: float = -np.inf
    ) -> None:
        self.x, self.y, self.weights, self.classes = x, y, weights, classes
        self.beta = np.zeros((len(y), x.shape[1]))
        self.penalized = np.tile(np.arange(x.shape[1]) > 0, len(y))
        self.floors = np.where(self.penalized, floor, -np.inf)
        if classes:
            shares = np.maximum(y @ weights, JITTER)
            self.beta[:, 0] = np.log(shares / (1 - shares) if classes == 2 else shares)
        self.means = np.empty(y.shape)
        self._evaluate()
        self.null_loss = self.loss
        self.working, self.curvature = np.zeros(self.beta.size, bool), np.empty((0, 0))

    def solve(self, l1: float, l2: float) -> Floats:
        """The coefficients at these penalties: a row for each row of `y`."""
        tolerance, before, stale = _TOLERANCE * self.null_loss, np.inf, False
        for _ in range(_MOST_STEPS):
            if stale or (self._pulls()[~self.working] > l1).any() or not self.working[0]:
                self._curve(l1)
            cells = self.working
            start, penalized = self.beta.ravel()[cells], self.penalized[cells]
            end = _minimize(
                self.curvature, self.gradient[cells], start, l1 * penalized, l2 * penalized,
                self.floors[cells], tolerance * 1e-4,
            )  # fmt: skip
            step = np.zeros(self.beta.shape)
            step.ravel()[cells] = change = end - start
            size = float(change @ self.curvature @ change)
            if size <= tolerance:
                return self.beta + step
            shortened = self._advance(step, l1, l2)
            stale, before = bool(self.classes) and (shortened or size > _SLOW * before), size
        warn("glmnet did not converge at some penalties. Remove columns that are nearly equal.")
        return self.beta

    def _advance(self, step: Floats, l1: float, l2: float) -> bool:
        """Take as much of a step as lowers the objective, and say whether that was not all."""

        def penalty(beta: Floats) -> float:
            return float(l1 * np.abs(beta[:, 1:]).sum() + l2 / 2 * np.square(beta[:, 1:]).sum())

        origin, bar = self.beta, self.loss + penalty(self.beta)
        for halvings in range(_HALVINGS):
            self.beta = origin + step / 2**halvings
            self._evaluate()
            if self.loss + penalty(self.beta) <= bar:
                break
        return halvings > 0

    def _evaluate(self) -> None:
        """Find the loss, means and gradient at `beta`. A block of rows is read from memory once."""
        self.loss, gradient = 0.0, np.zeros(self.beta.shape)
        for rows in row_blocks(*self.x.shape):
            x, y, weights = self.x[rows], self.y[:, rows], self.weights[rows]
            scores = np.zeros(y.shape)
            _add_scores(self.x.T, rows.start, self.beta, scores)
            losses, self.means[:, rows] = _losses(scores, y, self.classes)
            self.loss += float(losses @ weights)
            gradient += [errors @ x for errors in (self.means[:, rows] - y) * weights]
        self.gradient = gradient.ravel()

    def _pulls(self) -> Floats:
        """How hard the loss draws each coefficient away from 0, to a side where it may go."""
        return np.where(self.floors == 0, -self.gradient, np.abs(self.gradient))

    def _curve(self, l1: float) -> None:
        """Choose the working coefficients, and find the loss's curvature in them."""
        pulls = self._pulls()
        self.working = ~self.penalized | (self.beta.ravel() != 0) | (pulls > l1)
        near = np.flatnonzero(~self.working & (pulls > l1 / 2))
        room = _SPARE + self.working.sum() // 6
        self.working[near[np.argsort(-pulls[near])[:room]]] = True
        outputs, columns = np.divmod(np.flatnonzero(self.working), self.x.shape[1])
        ends = np.searchsorted(outputs, range(len(self.y) + 1))
        self.curvature = curvature = np.zeros((len(columns), len(columns)))
        for rows in row_blocks(len(self.x), len(columns)):
            means, weights, x = self.means[:, rows], self.weights[rows], self.x.T[columns, rows]
            if self.classes > 2:
                shared = x * (means * np.sqrt(weights))[outputs]
                curvature -= shared @ shared.T
            for own, mean in zip(map(slice, ends, ends[1:]), means, strict=True):
                spread = {0: 1, 2: mean * (1 - mean)}.get(self.classes, mean)
                x[own] *= np.sqrt(weights * spread)
                curvature[own, own] += x[own] @ x[own].T
        np.fill_diagonal(curvature, curvature.diagonal() * (1 + JITTER) + JITTER**1.25)


@kernel
def _add_scores(columns: Floats, start: int, beta: Floats, scores: Floats) -> None:
    """Add `beta @ columns`, for the rows from `start` on, skipping the many zeros of `beta`."""
    for j in range(len(columns)):
        for output in range(len(beta)):
            slope, column, into = beta[output, j], columns[j, start:], scores[output]
            for i in range(len(into) if slope else 0):
                into[i] += slope * column[i]


def _losses(scores: Floats, y: Floats, classes: int) -> tuple[Floats, Floats]:
    """Each row's loss, and its mean for each output."""
    if not classes:
        return np.square(scores[0] - y[0]) / 2, scores
    if classes > 2:
        logs = log_softmax(scores, axis=0)
        return -(logs * y).sum(axis=0), np.exp(logs)
    totals = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
    return (totals - scores * y)[0], np.exp(scores - totals)


def _minimize(
    curvature: Floats, gradient: Floats, start: Floats,
    l1: Floats, l2: Floats, floors: Floats, tolerance: float,
) -> Floats:  # fmt: skip
    """Coordinate descent finds the signs. Where it crawls, one solve at those signs jumps ahead."""
    beta, kinked = start.copy(), (l1 > 0) | (floors == 0)
    for _ in range(_MOST_SOLVES):
        slope = gradient + curvature @ (beta - start)
        if _sweep(curvature, slope, beta, l1, l2, floors, tolerance, 10 + len(beta) // 25):
            break
        free = np.flatnonzero((beta != 0) | ~kinked)
        system = curvature.take(free, 0).take(free, 1)
        system.flat[:: len(free) + 1] += l2[free]
        pull = (slope + l2 * beta + l1 * np.sign(beta))[free]
        beta[free] = _leap(system, pull, beta[free], kinked[free])
    return np.maximum(beta, floors)


def _leap(system: Floats, pull: Floats, beta: Floats, kinked: NDArray[np.bool_]) -> Floats:
    """Head for the minimum at the present signs. A coefficient that meets 0 on the way stays there.

    Holding one changes the system's inverse by one outer product, so one factoring serves all.
    """
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        return beta
    jump, holds = -lapack.dpotrs(factor, pull, lower=True)[0], np.empty((0, len(beta)))
    while len(crossing := np.flatnonzero(kinked & (beta * (beta + jump) < 0))):
        shares = -beta[crossing] / jump[crossing]
        share, j = shares.min(), crossing[shares.argmin()]
        beta, jump = beta + share * jump, (1 - share) * jump
        beta[j] = 0
        column = lapack.dpotrs(factor, np.arange(len(beta)) == j, lower=True)[0]
        column -= holds[:, j] @ holds
        if column[j] <= 0:  # lost to rounding
            return np.asarray(beta)
        holds = np.vstack([holds, column / np.sqrt(column[j])])
        jump = np.where(beta == 0, ~kinked, 1) * (jump - column * jump[j] / column[j])
    return np.asarray(beta + jump)


@kernel
def _sweep(
    curvature: Floats, slope: Floats, beta: Floats,
    l1: Floats, l2: Floats, floors: Floats, tolerance: float, sweeps: int,
) -> bool:  # fmt: skip
    """Minimise each coordinate in turn, in place. Say whether they have settled."""
    for _ in range(sweeps):
        largest = 0.0
        for j in range(len(beta)):
            row = curvature[j]
            pull = row[j] * beta[j] - slope[j]
            best = np.sign(pull) * max(abs(pull) - l1[j], 0.0) / (row[j] + l2[j])
            change = max(best, floors[j]) - beta[j]
            if change != 0:
                beta[j] += change
                for k in range(len(slope)):
                    slope[k] += change * row[k]
                largest = max(largest, row[j] * change * change)
        if largest <= tolerance:
            return True
    return False
