"""The compiled loops of `naive_updates`, over the columns of a dense or a sparse matrix."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.sparse import SparseMatrix
from tidyboost.engines.linear.elastic_net import JITTER
from tidyboost.runtime.jit import kernel, vectorized

Rows: TypeAlias = NDArray[np.uint32]  # unsigned, so that numba need not check for negative indices


def cells(x: Floats | SparseMatrix) -> tuple[Floats, Rows, Ints]:
    """The `values`, `rows` and `starts` of a matrix in Fortran order or in scipy's CSC format.

    The kernels do not read the `rows` of a column that has a value for every row.
    """
    if isinstance(x, np.ndarray):
        return x.ravel("F"), np.empty(0, np.uint32), len(x) * np.arange(x.shape[1] + 1)
    return x.data, x.indices.astype(np.int32, copy=False).view(np.uint32), x.indptr.astype(np.intp)


@kernel
def add_scores(
    values: Floats, rows: Rows, starts: Ints,
    outputs: Ints, terms: Ints, beta: Floats, scores: Floats,
) -> None:  # fmt: skip
    """Add each coefficient's term to its output's scores. Term 0 is the intercept."""
    for j in range(len(beta)):
        into = scores[outputs[j]]
        if terms[j]:
            start, end = starts[terms[j] - 1], starts[terms[j]]
            _add(values[start:end], rows[start:end], beta[j], into)
        else:
            for i in range(len(into)):
                into[i] += beta[j]


@kernel
def find_products(
    values: Floats, rows: Rows, starts: Ints, terms: Ints, errors: Floats, out: Floats
) -> None:
    """Write some terms of `errors @ x` in `out`, reading each column from memory once."""
    for term in terms:
        start, end = starts[term - 1], starts[term]
        for output in range(len(errors)):
            out[output, term] = _dot(values[start:end], rows[start:end], errors[output])


@kernel
def sweep(
    values: Floats, rows: Rows, starts: Ints,
    errors: Floats, variances: Floats, couplings: Floats, terms: Ints, bounds: Ints, order: Ints,
    l1: float, l2: float, lower_limit: float, first: bool,
    beta: Floats, shifts: Floats, moments: Floats, scratch: Floats,
) -> float:  # fmt: skip
    """Update `beta` and `shifts` by one sweep, and return the size of the largest update.

    An output's coefficients lie between two `bounds`, the intercept first, and are visited in
    `order`. The `first` sweep finds the columns' `moments`: their centres and curvatures. Later
    ones pass over the zeros.
    """
    largest, residuals, before, coupled = 0.0, scratch[0], scratch[1], scratch[2]
    for i in range(len(coupled)):
        coupled[i] = 0.0
    for output in range(len(errors)):
        for i in range(len(coupled)):
            coupled[i] += couplings[output, i] * shifts[output, i]
    for output in range(len(errors)):
        weights, coupling, shift = variances[output], couplings[output], shifts[output]
        for i in range(len(residuals)):
            others = coupling[i] * (coupled[i] - coupling[i] * shift[i])
            before[i] = residuals[i] = errors[output, i] + weights[i] * shift[i] - others
        weight, total = _sum(weights), _sum(residuals)
        largest = max(largest, total * total / weight)
        for j in order[bounds[output] + 1 : bounds[output + 1]]:
            if not first and beta[j] == 0:
                continue
            start, end = starts[terms[j] - 1], starts[terms[j]]
            column, where = values[start:end], rows[start:end]
            if first:
                mass, squares = _moments(column, where, weights)
                moments[0, j] = mass / weight
                moments[1, j] = max(squares - mass * mass / weight, JITTER * (squares + JITTER))
            centre, curvature = moments[0, j], moments[1, j]
            pull = curvature * beta[j] - _dot(column, where, residuals) + centre * total
            best = (max(pull - l1, 0.0) - max(-pull - l1, 0.0)) / (curvature + l2)
            change = max(best, lower_limit) - beta[j]
            if change != 0:
                beta[j] += change
                _add_weighted(column, where, change, weights, residuals)
                total += change * centre * weight
                largest = max(largest, curvature * change * change)
        beta[bounds[output]] -= total / weight
        for i in range(len(residuals)):
            move = (residuals[i] - before[i]) / weights[i] - total / weight
            shift[i] += move
            coupled[i] += coupling[i] * move
    return largest


@vectorized
def _dot(values: Floats, rows: Rows, vector: Floats) -> float:
    """A column's inner product with a vector."""
    total = 0.0
    if len(values) == len(vector):
        for i in range(len(values)):
            total += values[i] * vector[i]
    else:
        for i in range(len(values)):
            total += values[i] * vector[rows[i]]
    return total


@vectorized
def _moments(values: Floats, rows: Rows, weights: Floats) -> tuple[float, float]:
    """A column's weighted sum, and its weighted sum of squares."""
    total = squares = 0.0
    if len(values) == len(weights):
        for i in range(len(values)):
            total += values[i] * weights[i]
            squares += values[i] * weights[i] * values[i]
    else:
        for i in range(len(values)):
            total += values[i] * weights[rows[i]]
            squares += values[i] * weights[rows[i]] * values[i]
    return total, squares


@vectorized
def _add(values: Floats, rows: Rows, factor: float, into: Floats) -> None:
    """Add a multiple of a column to a vector."""
    if len(values) == len(into):
        for i in range(len(values)):
            into[i] += factor * values[i]
    else:
        for i in range(len(values)):
            into[rows[i]] += factor * values[i]


@vectorized
def _add_weighted(values: Floats, rows: Rows, factor: float, weights: Floats, into: Floats) -> None:
    """Add a multiple of a column, times the rows' weights, to a vector."""
    if len(values) == len(into):
        for i in range(len(values)):
            into[i] += factor * values[i] * weights[i]
    else:
        for i in range(len(values)):
            into[rows[i]] += factor * values[i] * weights[rows[i]]


@vectorized
def _sum(vector: Floats) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i]
    return total
