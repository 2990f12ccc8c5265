"""Solve a sparse linear SVM's dual problem one row at a time, as Hsieh and others (2008) do."""

from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.jit import kernel

_MAX_PASSES, _PASSES_PER_TEST = 2000, 10


def descend(
    x: Any, low: Floats, high: Floats, costs: Floats, bias: float, tol: float, context: FitContext
) -> Floats | None:
    """The slopes that `solve_primal` seeks for a CSR matrix, or None if they come too slowly."""
    low, high, costs = (np.array(each, float) for each in (low, high, costs))
    rows, weights, beta = np.flatnonzero(costs), np.zeros(len(costs)), np.zeros(x.shape[1] + 1)
    table = x.data, x.indices.astype(np.uint32), x.indptr.astype(np.intp), float(bias)
    squares, generator = x.power(2) @ np.ones(x.shape[1]) + bias**2, np.random.default_rng(0)
    for _ in range(_MAX_PASSES // _PASSES_PER_TEST):
        for _ in range(_PASSES_PER_TEST):
            context.check()
            _visit(*table, generator.permutation(rows), squares, low, high, costs, weights, beta)
        scores, used = x @ beta[:-1] + bias * beta[-1], weights != 0
        objective = costs @ (scores - np.clip(scores, low, high)) ** 2 + beta @ beta / 2
        gains = np.where(weights > 0, low, high)[used] - weights[used] / costs[used] / 4
        if objective - (gains @ weights[used] - beta @ beta / 2) <= tol * objective:
            return beta
    return None


@kernel
def _visit(
    values: Floats, columns: Any, starts: Ints, bias: float, rows: Ints,
    squares: Floats, low: Floats, high: Floats, costs: Floats, weights: Floats, beta: Floats,
) -> None:  # fmt: skip
    """Give each row in turn its best weight. `beta` is the weighted sum of the rows."""
    for i in rows:
        own, places = values[starts[i] : starts[i + 1]], columns[starts[i] : starts[i + 1]]
        others = bias * beta[-1] - weights[i] * squares[i]  # the score from the other rows
        for cell in range(len(own)):
            others += own[cell] * beta[places[cell]]
        best = (min(max(others, low[i]), high[i]) - others) / (squares[i] + 0.5 / costs[i])
        change, weights[i] = best - weights[i], best
        if change != 0:
            beta[-1] += change * bias
            for cell in range(len(own)):
                beta[places[cell]] += change * own[cell]
