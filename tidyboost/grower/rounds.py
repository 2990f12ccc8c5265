"""The rounds of Friedman's gradient boosting."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.growth import NODES, grow
from tidyboost.grower.nodes import LEAF, TreeArrays
from tidyboost.grower.rng import randint, spawn
from tidyboost.grower.table import Table
from tidyboost.grower.traversal import route
from tidyboost.grower.workspace import TreeParams, Workspace
from tidyboost.runtime.jit import inline, kernel

GAUSSIAN, BERNOULLI, ADABOOST, MULTINOMIAL = range(4)


class BoostingState(NamedTuple):
    """The state of a boosting run.

    An output is one raw score for each row. Only the multinomial loss has several.

    Attributes:
        loss: One of the four above.
        rate: The learning rate.
        seed: The seed of the bags.
        y: The targets, by row and output.
        weights: Case weights.
        pool: The rows with a weight above 0.
        bag_size: How many of them each round draws.
        bag: A buffer for the drawn rows.
        scores: The fit so far, by output and row, in the form that `route` adds to.
        residuals: The loss's negative gradient, by output and row, as targets for a tree.
        hessians: The loss's second derivative, by output and row.
        whole_trees: A `min_splits` of one point that reads every node.
        cancelled: Never set, since a block of rounds is short.
    """

    loss: int
    rate: float
    seed: int
    y: Floats
    weights: Floats
    pool: Ints
    bag_size: int
    bag: Ints
    scores: Floats
    residuals: Floats
    hessians: Floats
    whole_trees: Ints
    cancelled: NDArray[np.bool_]


@kernel
def run_rounds(
    table: Table, state: BoostingState, params: TreeParams, done: int,
    work: Workspace, arrays: TreeArrays, roots: Ints,
) -> None:  # fmt: skip
    """After `done` rounds, run one for each row of `roots`, which gets a tree for each output."""
    n, size = len(state.y), state.bag_size
    for iteration in range(len(roots)):
        seed = spawn(state.seed, done + iteration)
        _draw_bag(state, seed)
        _compute_gradients(state)
        for output in range(roots.shape[1]):
            for i in range(size):
                work.rows[i] = state.bag[i]
            y, weights = state.residuals[output], state.weights
            root = grow(table, y, weights, size, seed, params, None, work, state.cancelled, arrays)
            _set_leaf_values(state, output, work, arrays, root)
            for row in range(n):
                work.router.rows[row] = row
            route(arrays, root, table.x, n, state.whole_trees, work.router, state.scores, output)
            roots[iteration, output] = root


@inline
def _draw_bag(state: BoostingState, seed: Any) -> None:
    """Draw rows without replacement, in their own order, by selection sampling."""
    pool, drawn = state.pool, 0
    for i in range(len(pool)):
        state.bag[np.uint64(drawn)] = pool[i]
        drawn += randint(len(pool) - i, seed, i) < state.bag_size - drawn


@inline
def _compute_gradients(state: BoostingState) -> None:
    y, scores, residuals, hessians = state.y, state.scores[0], state.residuals, state.hessians
    for i in range(state.bag_size):
        row = state.bag[i]
        if state.loss == GAUSSIAN:
            residuals[0, row, 0] = y[row, 0] - scores[0, row]
        elif state.loss == BERNOULLI:
            prob = 1 / (1 + np.exp(-scores[0, row]))
            residuals[0, row, 0], hessians[0, row] = y[row, 0] - prob, prob * (1 - prob)
        elif state.loss == ADABOOST:
            sign = 2 * y[row, 0] - 1
            loss = np.exp(min(-sign * scores[0, row], 200.0))
            residuals[0, row, 0], hessians[0, row] = sign * loss, loss
        else:
            top, total = -np.inf, 0.0
            for output in range(len(scores)):
                top = max(top, scores[output, row])
            for output in range(len(scores)):
                hessians[output, row] = odds = np.exp(scores[output, row] - top)
                total += odds
            for output in range(len(scores)):
                prob = hessians[output, row] / total
                residuals[output, row, 0] = y[row, output] - prob
                hessians[output, row] = prob * (1 - prob)


@inline
def _set_leaf_values(
    state: BoostingState, output: int, work: Workspace, arrays: TreeArrays, root: int
) -> None:
    """Give each leaf a shrunken Newton step, and each split the mean of its children's."""
    nodes, values = arrays.nodes, arrays.values
    for at in range(work.used[NODES] - 1, root - 1, -1):
        node, span = nodes[at], work.spans[at - root]
        if node.left != LEAF:
            moment = weight = 0.0
            for child in range(node.left, max(node.left + 1, node.gap) + 1):
                moment += nodes[child].weight * values[child, 0]
                weight += nodes[child].weight
            values[at, 0] = moment / weight
        elif state.loss == GAUSSIAN:
            values[at, 0] *= state.rate
        else:
            rows, hessian = work.rows[span.start : span.stop], 0.0
            for i in range(len(rows)):
                hessian += state.weights[rows[i]] * state.hessians[output, rows[i]]
            hessian /= node.weight
            values[at, 0] *= state.rate / hessian if hessian > 1e-100 else 0.0
