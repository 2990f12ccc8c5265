"""The elastic net by naive updates, which suit wide or sparse data.

Coordinate descent keeps each row's residual, so a sweep reads only the stored cells of the working
columns, and no Hessian is formed. An intercept moves with every slope, which has the effect of
centring the column, so sparse columns need no centring. The working set comes from the strong rule
of Tibshirani and others, "Strong Rules for Discarding Predictors in Lasso-type Problems", 2012.

Three things cut the number of sweeps. Each penalty starts from the line through the last two
solutions. The columns are shuffled, as one fixed order is slow where they share a common factor.
And after every few sweeps, the quadratic is minimized in the span of the latest steps.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.sparse import SparseMatrix
from tidyboost.engines.linear import sweeps
from tidyboost.engines.linear.elastic_net import (
    JITTER,
    MAX_STEPS,
    ElasticNetSolver,
    Family,
    penalty,
    row_losses,
)
from tidyboost.engines.linear.screening import Screen
from tidyboost.runtime.context import FitContext

_TOLERANCE = 1e-8
"""A sweep has converged if no update's size is above this proportion of the null loss."""
_LARGE = 2**22
"""A matrix with fewer cells than this can afford a tolerance that is tighter in proportion."""
_MIN_SCREENED = 2**20
"""A dense matrix with fewer cells than this is read faster than its columns are ruled out."""
_NEXT_STRONG = 0.9
"""On R's sequence of penalties, the next strong rule takes no gradient under this share of `l1`."""
_FORCING = 1e-4
"""A quadratic is left once its updates' sizes have fallen to this proportion of the first."""
_MIN_VARIANCE = 1e-8
_SWEEPS, _MEMORY, _MAX_ROUNDS = 3, 3, 50


class NaiveSolver(ElasticNetSolver):
    """The solver for `x` of scaled columns, sparse or in Fortran order, with no intercept's."""

    def __init__(
        self, x: Floats | SparseMatrix, y: Floats, weights: Floats, offset: Floats | None,
        family: Family, lower_limit: float, context: FitContext,
    ) -> None:  # fmt: skip
        self.cells, self.context = sweeps.cells(x), context
        super().__init__(x.shape[1], y, weights, offset, family, lower_limit)
        self.previous, self.l1, self.slopes = self.beta, 0.0, np.arange(1, 1 + x.shape[1])
        self.screen = Screen(x) if isinstance(x, np.ndarray) and x.size >= _MIN_SCREENED else None
        self._find_gradient()
        self.generator = np.random.default_rng(0)  # not the fit's seed, which has no effect in R
        self.tolerance = _TOLERANCE * self.null_loss * min(x.shape[0] * x.shape[1] / _LARGE, 1)

    def solve(self, l1: float, l2: float) -> Floats:
        """The coefficients at these penalties, in the shape of `beta`."""
        strong = self._descent_rates() > min(2 * l1 - self.l1, l1)
        working, self.l1 = strong | ~self.penalized | (self.beta.ravel() != 0), l1
        self._extrapolate(l1, l2)
        for _ in range(MAX_STEPS):
            quadratic = _Quadratic(self, np.flatnonzero(working), l1, l2)
            converged = quadratic.minimize(self.tolerance)
            step = np.zeros(self.beta.shape)
            step.ravel()[working] = quadratic.beta - self.beta.ravel()[working]
            self._line_search(step, l1, l2)
            if converged:
                self._find_gradient()
                missed = ~working & (self._descent_rates() > l1)
                if not missed.any():
                    return self.beta
                working |= missed
        return self._unconverged()

    def _extrapolate(self, l1: float, l2: float) -> None:
        """Repeat the path's last step, but not across 0, if that lowers the objective."""
        ahead = 2 * self.beta - self.previous
        ahead[:, 1:] *= ahead[:, 1:] * self.beta[:, 1:] > 0
        objective, self.previous, self.beta = self._objective(l1, l2), self.beta, ahead
        self._evaluate()
        if self._objective(l1, l2) >= objective:
            self.beta = self.previous
            self._evaluate()

    def _evaluate(self) -> None:
        scores, nonzero = np.full(self.y.shape, self.offset), np.flatnonzero(self.beta != 0)
        outputs, terms = np.divmod(nonzero, self.beta.shape[1])
        values = self.beta.ravel()[nonzero]
        sweeps.add_scores(*self.cells, outputs, terms, values, scores)
        self.nonzero_slopes = values[terms > 0]
        losses, self.means = row_losses(scores, self.y, self.family)
        self.loss = float(losses @ self.weights)
        self.errors = (self.means - self.y) * self.weights

    def _objective(self, l1: float, l2: float) -> float:
        return self.loss + penalty(self.nonzero_slopes, l1, l2)

    def _find_gradient(self) -> None:
        """Find the gradient in every slope. One that is surely too small to matter is estimated."""
        gradient, limit = np.zeros(self.beta.shape), _NEXT_STRONG * self.l1
        some = self.screen.doubtful(self.errors, limit, gradient) if self.screen else None
        terms = self.slopes if some is None else some
        sweeps.find_products(*self.cells, terms, self.errors, gradient)
        if self.screen and some is None:
            self.screen.remember(self.errors, gradient)
        self.gradient = gradient.ravel()


class _Quadratic:
    """The quadratic approximation of a solver's loss, in the coefficients at some positions.

    Attributes:
        beta: Those coefficients.
        shifts: How far each output's scores have moved since the approximation was made.
    """

    def __init__(self, solver: NaiveSolver, working: Ints, l1: float, l2: float) -> None:
        self.solver, self.l1, self.l2 = solver, l1, l2
        self.outputs, self.terms = np.divmod(working, solver.beta.shape[1])
        self.beta, self.shifts = solver.beta.ravel()[working], np.zeros(solver.y.shape)
        self.slopes = self.terms > 0
        means, weights = solver.means, solver.weights
        variances: Floats = np.ones(means.shape)
        if solver.family != "gaussian":
            variances = means if solver.family == "poisson" else means * (1 - means)
        self.variances = weights * np.maximum(variances, _MIN_VARIANCE)
        # Between two classes, a row's Hessian is minus the product of their `couplings`.
        self.couplings = means * np.sqrt(weights) * (solver.family == "multinomial")
        self.diagonal = self.variances + np.square(self.couplings)

    def minimize(self, tolerance: float) -> bool:
        """Move `beta` towards the minimum, and say whether it was already there."""
        solver, moments = self.solver, np.empty((2, len(self.beta)))
        scratch = np.empty((3, len(solver.weights)))
        bounds = np.searchsorted(self.outputs, np.arange(len(solver.y) + 1))

        order = np.arange(len(self.beta))

        def sweep(first: bool) -> float:
            return sweeps.sweep(
                *solver.cells, solver.errors, self.variances, self.couplings,
                self.terms, bounds, order, self.l1, self.l2, solver.lower_limit, first,
                self.beta, self.shifts, moments, scratch,
            )  # fmt: skip

        size = sweep(first=True)
        if size <= tolerance:
            return True
        tolerance = max(tolerance / 2, _FORCING * size)
        for start, end in pairwise(bounds):
            solver.generator.shuffle(order[start + 1 : end])
        # The last `_MEMORY` rounds' steps come after this round's sweeps.
        steps = np.zeros((_SWEEPS + _MEMORY, len(self.beta)))
        moves = np.zeros((len(steps), *self.shifts.shape))
        for done in range(_MAX_ROUNDS):
            solver.context.check()
            origin, scores = self.beta.copy(), self.shifts.copy()
            for i in range(_SWEEPS):
                steps[i], moves[i] = self.beta, self.shifts
                if sweep(first=False) <= tolerance:
                    return False
                steps[i] -= self.beta
                moves[i] -= self.shifts
            known = _SWEEPS + min(done, _MEMORY)
            self._minimize_in_span(steps[:known], moves[:known])
            oldest = _SWEEPS + done % _MEMORY
            steps[oldest], moves[oldest] = self.beta - origin, self.shifts - scores
        return False

    def _minimize_in_span(self, steps: Floats, moves: Floats) -> None:
        """Add the best sum of some steps at the current signs, given how each moves the scores."""
        beta, slopes, flat = self.beta, self.slopes, moves.reshape(len(moves), -1)
        penalized = steps * slopes
        hessian = self._times_hessian(moves).reshape(flat.shape) @ flat.T
        hessian += self.l2 * penalized @ penalized.T
        hessian.flat[:: len(hessian) + 1] *= 1 + JITTER
        residuals = self.solver.errors + self._times_hessian(self.shifts)
        gradient = flat @ residuals.ravel() + penalized @ (self.l1 * np.sign(beta) + self.l2 * beta)
        _, amounts, failed = lapack.dposv(hessian, -gradient)
        if failed:
            return
        step, move = amounts @ steps, (amounts @ flat).reshape(self.shifts.shape)
        nonsmooth = slopes & (self.l1 > 0 or self.solver.lower_limit == 0)
        before = penalty(beta[slopes], self.l1, self.l2)
        for fraction in (1, 0.3):
            end, change = beta + fraction * step, fraction * move
            if len(crossed := np.flatnonzero(nonsmooth & (end * beta <= 0) & (end != 0))):
                undone = self.outputs[crossed], self.terms[crossed], -end[crossed]
                sweeps.add_scores(*self.solver.cells, *undone, change)
                end[crossed] = 0
            rise = np.vdot(change, residuals + self._times_hessian(change) / 2)
            if rise + penalty(end[slopes], self.l1, self.l2) < before:
                self.beta, self.shifts = end, self.shifts + change
                return

    def _times_hessian(self, moves: Floats) -> Floats:
        """How the residuals change when the scores move."""
        product = self.diagonal * moves
        if self.solver.family == "multinomial":
            product -= self.couplings * (self.couplings * moves).sum(axis=-2, keepdims=True)
        return product
