"""The compiled loops of `dual`: sequential minimal optimization, on a cache of kernel rows."""

from typing import NamedTuple

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.runtime.jit import inline, kernel

LINEAR, POLY, RBF = range(3)
_MIN_CURVATURE = 1e-12


class KernelCache(NamedTuple):
    """A kernel matrix, of which the most recently used rows are kept.

    Attributes:
        columns: The transposed predictors.
        squares: Each row's squared length.
        slots: The place of each row in `rows`, or -1.
        owners: The row that each place holds, or -1.
        last_used: The `clock` when each place was last read.
    """

    kind: int
    gamma: float
    degree: int
    coef0: float
    columns: Floats
    squares: Floats
    diagonal: Floats
    rows: Floats
    slots: Ints
    owners: Ints
    last_used: Ints
    clock: Ints


class Dual(NamedTuple):
    """The weights, their bounds, and the outcome minus the weighted sums of the kernel."""

    weights: Floats
    low: Floats
    high: Floats
    residuals: Floats
    margin: float


@inline
def _load(cache: KernelCache, at: int) -> int:
    """The place of a row, which is computed if it is not there."""
    slot = cache.slots[at]
    if slot < 0:
        slot = 0
        for other in range(len(cache.last_used)):
            if cache.last_used[other] < cache.last_used[slot]:
                slot = other
        if cache.owners[slot] >= 0:
            cache.slots[cache.owners[slot]] = -1
        cache.slots[at], cache.owners[slot] = slot, at
        _fill(cache, at, cache.rows[slot])
    cache.clock[0] += 1
    cache.last_used[slot] = cache.clock[0]
    return int(slot)


@inline
def _fill(cache: KernelCache, at: int, row: Floats) -> None:
    squares, gamma, coef0, degree = cache.squares, cache.gamma, cache.coef0, cache.degree
    for i in range(len(row)):
        row[i] = 0.0
    for j in range(len(cache.columns)):
        column, value = cache.columns[j], cache.columns[j, at]
        if value != 0:
            for i in range(len(row)):
                row[i] += value * column[i]
    if cache.kind == RBF:
        for i in range(len(row)):
            row[i] = np.exp(-gamma * max(squares[at] + squares[i] - 2 * row[i], 0.0))
    elif cache.kind == POLY:
        for i in range(len(row)):
            base, row[i] = gamma * row[i] + coef0, 1.0
            for _ in range(degree):
                row[i] *= base


@inline
def _set_offsets(dual: Dual, i: int, rise: Floats, fall: Floats) -> None:
    """Added to a residual, these give the gain from raising its weight, and the loss from lowering.

    They are infinite at a bound.
    """
    weight, margin = dual.weights[i], dual.margin
    rise[i] = -np.inf if weight >= dual.high[i] else margin if weight < 0 else -margin
    fall[i] = np.inf if weight <= dual.low[i] else -margin if weight > 0 else margin


@kernel
def find_active(
    dual: Dual, rise: Floats, fall: Floats, active: Ints, shrinking: bool
) -> tuple[float, float, int]:
    """Set every row's offsets, and list in `active` the rows that a step could now move.

    Returns the largest gain, the least loss, and the count of those rows. The weights are optimal
    if the gain is no more than the loss.
    """
    weights, residuals = dual.weights, dual.residuals
    top, bottom, count = -np.inf, np.inf, 0
    for k in range(len(weights)):
        _set_offsets(dual, k, rise, fall)
        top, bottom = max(top, residuals[k] + rise[k]), min(bottom, residuals[k] + fall[k])
    for k in range(len(weights)):
        if not shrinking or residuals[k] + rise[k] >= bottom or residuals[k] + fall[k] <= top:
            active[count] = k
            count += 1
    return top, bottom, count


@kernel
def optimize_pairs(
    dual: Dual, cache: KernelCache, rise: Floats, fall: Floats, active: Ints, steps: int, tol: float
) -> None:
    """Move weight within up to `steps` pairs of rows, which Fan, Chen and Lin's rule chooses."""
    weights, residuals, diagonal, count = dual.weights, dual.residuals, cache.diagonal, len(active)
    for _ in range(steps):
        i, gain, least = 0, -np.inf, np.inf
        for place in range(count):
            u = np.uintp(active[place])  # unsigned, which spares a check for negative indices
            least = min(least, residuals[u] + fall[u])
            if residuals[u] + rise[u] >= gain:
                i, gain = active[place], residuals[u] + rise[u]
        if not gain - least >= tol:
            break
        first, j, best, step = cache.rows[_load(cache, i)], 0, 0.0, 0.0
        for place in range(count):
            u = np.uintp(active[place])
            slope = max(gain - (residuals[u] + fall[u]), 0.0)
            curvature = max(diagonal[i] + diagonal[u] - 2 * first[u], _MIN_CURVATURE)
            if slope * slope >= best * curvature and slope > 0:
                j, best, step = active[place], slope * slope / curvature, slope / curvature
        # The margin's cost has a corner at 0, so a weight stops there.
        ceiling = 0.0 if weights[i] < 0 else dual.high[i]
        floor = 0.0 if weights[j] > 0 else dual.low[j]
        step = min(step, ceiling - weights[i], weights[j] - floor)
        weights[i] = ceiling if step == ceiling - weights[i] else weights[i] + step
        weights[j] = floor if step == weights[j] - floor else weights[j] - step
        _set_offsets(dual, i, rise, fall)
        _set_offsets(dual, j, rise, fall)
        second = cache.rows[_load(cache, j)]
        for row in range(len(residuals)):
            residuals[row] -= step * (first[row] - second[row])
