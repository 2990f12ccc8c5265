"""The compiled search for the knot at which a hinge lowers the squared error most."""

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.runtime.jit import kernel, vectorized

ROUNDING = 1e-10
"""What is left of a sum of squares after a subtraction is noise if it is under this proportion."""


@kernel
def best_knots(
    values: Floats, orders: NDArray[np.uint32], searched: NDArray[np.bool_], parent: Floats,
    vectors: Floats, responses: int, lines: Floats, first: int, step: int, last: int,
    tolerance: float, sums: Floats, gains: Floats, knots: NDArray[np.intp],
) -> None:  # fmt: skip
    """Find each searched column's best hinge, as a factor of one parent term.

    The knot moves down the sorted rows. A hinge's product with any vector follows from two running
    sums over the rows above the knot, so one sweep scores every knot (Friedman, 1991, section 3.9).

    Args:
        values: A row for each column, in descending order.
        orders: The training rows that those values belong to.
        searched: Which columns to search.
        parent: The parent's value in each training row, times the root of the row's weight.
        vectors: For each training row, the residuals and then an orthonormal basis of the model.
        responses: The number of columns of residuals.
        lines: For each column, the products of `vectors` with its linear term, which enters along
            with the hinge. Then the reciprocal of that term's unexplained sum of squares, or 0.
        first: The first knot is this many rows down, counting those where the parent is not 0.
        step: The number of such rows between knots.
        last: The number of rows at the bottom that cannot be knots.
        tolerance: The least proportion of a hinge's variance that the model must not yet explain.
        sums: Scratch space, with two rows as long as those of `vectors`.
        gains: Receives the fall in the squared error, beyond that due to the linear term.
        knots: Receives the knot's position in `values`.
    """
    width = vectors.shape[1]
    plain, moments = sums[0], sums[1]
    for column in range(len(values)):
        if not searched[column]:
            continue
        x, order, line = values[column], orders[column], lines[column]
        for j in range(width):
            plain[j] = moments[j] = 0
        mass = mean = square = top = 0.0
        wait = first
        for position in range(1, len(x) - last):
            row, above, knot = order[position - 1], x[position - 1], x[position]
            weight = parent[row]
            if weight == 0:
                continue
            _accumulate(vectors[row], weight, weight * above, plain, moments)
            mass += weight * weight
            mean += weight * weight * above
            square += weight * weight * above * above
            if mass == weight * weight:
                top = above
            if knot == top:  # so the hinge is 0 in every row
                continue
            wait -= 1
            if wait:
                continue
            wait = step
            with_line = square - knot * mean
            size = with_line - knot * (mean - knot * mass)
            explained, shared = _project(
                plain[responses:], moments[responses:], knot, line[responses:]
            )
            with_line -= shared
            slope = with_line * line[width]
            unexplained = size - explained - slope * with_line
            variance = size - (moments[responses] - knot * plain[responses]) ** 2
            if unexplained <= tolerance * variance or unexplained <= ROUNDING * square:
                continue
            gain = 0.0
            for j in range(responses):
                gain += (moments[j] - knot * plain[j] - slope * line[j]) ** 2 / unexplained
            if gain > gains[column]:
                gains[column], knots[column] = gain, position


@vectorized
def _accumulate(row: Floats, weight: float, moment: float, plain: Floats, moments: Floats) -> None:
    for j in range(len(row)):
        plain[j] += weight * row[j]
        moments[j] += moment * row[j]


@vectorized
def _project(plain: Floats, moments: Floats, knot: float, line: Floats) -> tuple[float, float]:
    """The products of the hinge's projection on the model, with itself and with the linear term."""
    explained = shared = 0.0
    for j in range(len(plain)):
        product = moments[j] - knot * plain[j]
        explained += product * product
        shared += product * line[j]
    return explained, shared
