"""The rounds of Friedman's gradient boosting."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.compiling import inline, kernel
from tidyboost.grower.growth import NODES, grow
from tidyboost.grower.nodes import LEAF, Store
from tidyboost.grower.rng import below, spawn
from tidyboost.grower.table import Table
from tidyboost.grower.traversal import route
from tidyboost.grower.workspace import TreeParams, Workspace

GAUSSIAN, BERNOULLI, ADABOOST, MULTINOMIAL = range(4)


class BoostingState(NamedTuple):
    """A boosting run. An output is one score a row; only the multinomial loss has several.

    Attributes:
        loss: One of the four above.
        rate: What each tree's values are multiplied by.
        seed: The seed of the bags.
        y: The targets, by row and output.
        weights: Case weights.
        pool: The rows with a weight above 0.
        bag_size: How many of them each round draws.
        bag: Room for those.
        scores: The fit so far, by output and row, in the form that `route` adds to.
        slopes: The loss's downward slope, by output and row, as targets for a tree.
        curvatures: The loss's second derivative, by output and row.
        whole_trees: A `min_splits` of one point that reads every node.
        halt: Never set: a block of rounds is short.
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
    slopes: Floats
    curvatures: Floats
    whole_trees: Ints
    halt: NDArray[np.bool_]


@kernel
def run_rounds(
    table: Table, descent: BoostingState, rules: TreeParams, done: int,
    work: Workspace, store: Store, roots: Ints,
) -> None:  # fmt: skip
    """After `done` rounds, run one for each row of `roots`, which gets a tree for each output."""
    n, size = len(descent.y), descent.bag_size
    for turn in range(len(roots)):
        seed = spawn(descent.seed, done + turn)
        _draw_bag(descent, seed)
        _differentiate(descent)
        for output in range(roots.shape[1]):
            for i in range(size):
                work.rows[i] = descent.bag[i]
            slopes, weights = descent.slopes[output], descent.weights
            root = grow(table, slopes, weights, size, seed, rules, None, work, descent.halt, store)
            _take_steps(descent, output, work, store, root)
            for row in range(n):
                work.router.rows[row] = row
            route(store, root, table.x, n, descent.whole_trees, work.router, descent.scores, output)
            roots[turn, output] = root


@inline
def _draw_bag(descent: BoostingState, seed: Any) -> None:
    """Draw rows without replacement, in their own order, by selection sampling."""
    pool, drawn = descent.pool, 0
    for i in range(len(pool)):
        descent.bag[np.uint64(drawn)] = pool[i]
        drawn += below(len(pool) - i, seed, i) < descent.bag_size - drawn


@inline
def _differentiate(descent: BoostingState) -> None:
    y, scores, slopes, curvatures = descent.y, descent.scores[0], descent.slopes, descent.curvatures
    for i in range(descent.bag_size):
        row = descent.bag[i]
        if descent.loss == GAUSSIAN:
            slopes[0, row, 0] = y[row, 0] - scores[0, row]
        elif descent.loss == BERNOULLI:
            chance = 1 / (1 + np.exp(-scores[0, row]))
            slopes[0, row, 0], curvatures[0, row] = y[row, 0] - chance, chance * (1 - chance)
        elif descent.loss == ADABOOST:
            sign = 2 * y[row, 0] - 1
            loss = np.exp(min(-sign * scores[0, row], 200.0))
            slopes[0, row, 0], curvatures[0, row] = sign * loss, loss
        else:
            top, total = -np.inf, 0.0
            for output in range(len(scores)):
                top = max(top, scores[output, row])
            for output in range(len(scores)):
                curvatures[output, row] = odds = np.exp(scores[output, row] - top)
                total += odds
            for output in range(len(scores)):
                chance = curvatures[output, row] / total
                slopes[output, row, 0] = y[row, output] - chance
                curvatures[output, row] = chance * (1 - chance)


@inline
def _take_steps(
    descent: BoostingState, output: int, work: Workspace, store: Store, root: int
) -> None:
    """Give each leaf a shrunken Newton step, and each split the mean of its children's."""
    nodes, values = store.nodes, store.values
    for at in range(work.used[NODES] - 1, root - 1, -1):
        node, span = nodes[at], work.spans[at - root]
        if node.left != LEAF:
            moment = weight = 0.0
            for child in range(node.left, max(node.left + 1, node.gap) + 1):
                moment += nodes[child].weight * values[child, 0]
                weight += nodes[child].weight
            values[at, 0] = moment / weight
        elif descent.loss == GAUSSIAN:
            values[at, 0] *= descent.rate
        else:
            rows, curvature = work.rows[span.start : span.stop], 0.0
            for i in range(len(rows)):
                curvature += descent.weights[rows[i]] * descent.curvatures[output, rows[i]]
            curvature /= node.weight
            values[at, 0] *= descent.rate / curvature if curvature > 1e-100 else 0.0
