"""Grow one tree, depth first, or best first if its number of splits is limited."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.histograms import count_stat, sum_node
from tidyboost.grower.nodes import LEAF, TreeArrays
from tidyboost.grower.rng import spawn
from tidyboost.grower.splits import STAY, THIRD, find_split
from tidyboost.grower.surrogate_search import SurrogateSearch, divide_by_surrogates
from tidyboost.grower.table import Table
from tidyboost.grower.traversal import divide
from tidyboost.grower.workspace import UNLIMITED, WEIGHT, TreeParams, Workspace
from tidyboost.runtime.jit import inline, kernel

NODES, LEVELS = 0, 1


@kernel
def grow_on_bags(
    table: Table, y: Floats, bags: Floats, seeds: Ints, params: TreeParams,
    surrogates: SurrogateSearch | None,
    work: Workspace, cancelled: NDArray[np.bool_], arrays: TreeArrays, roots: Ints,
) -> None:  # fmt: skip
    """Grow a tree for each row of `bags`, which holds the weight of each row of the table."""
    for tree in range(len(bags)):
        n = 0
        for row in range(len(y)):
            work.rows[n] = row
            n += bags[tree, row] > 0
        roots[tree] = grow(
            table, y, bags[tree], n, seeds[tree], params, surrogates, work, cancelled, arrays
        )


@inline
def grow(
    table: Table, y: Floats, weights: Floats, n: int, seed: Any, params: TreeParams,
    surrogates: SurrogateSearch | None,
    work: Workspace, cancelled: NDArray[np.bool_], arrays: TreeArrays,
) -> Any:  # fmt: skip
    """Add a tree on `work.rows[:n]` to the arrays, and return its root.

    Another thread can set `cancelled[0]` to end the growth early. If `surrogates` is None, the code
    that uses it is not even compiled.
    """
    nodes, spans, frontier, used = arrays.nodes, work.spans, work.frontier, work.used
    root = examined = used[NODES]
    _add_node(work, root, 0, n, 0, np.uint64(seed))
    n_frontier = n_splits = 0
    while True:
        for at in range(examined, used[NODES]):
            span, node = spans[at - root], nodes[at]
            rows = work.rows[span.start : span.stop]
            _make_leaf(work, node, rows, y, weights, arrays.values[at])
            if n_splits < params.max_splits and _may_split(params, node, span.depth):
                node.first_level = used[LEVELS]
                find_split(
                    table, params, work.hist, work.search,
                    rows, spawn(span.seed, 0), node, arrays.levels,
                )  # fmt: skip
                used[LEVELS] += node.n_levels
                frontier[n_frontier] = at
                n_frontier += node.gain > 0
        examined = used[NODES]
        if n_frontier == 0 or n_splits == params.max_splits or cancelled[0]:
            return root
        if params.max_splits != UNLIMITED:
            _move_best_last(frontier[:n_frontier], nodes)
        n_frontier, n_splits = n_frontier - 1, n_splits + 1
        _split(table, surrogates, work, arrays, root, frontier[n_frontier])


@inline
def _add_node(work: Workspace, root: int, start: int, stop: int, depth: int, seed: Any) -> None:
    span = work.spans[work.used[NODES] - root]
    span.start, span.stop, span.depth, span.seed = start, stop, depth, seed
    work.used[NODES] += 1


@inline
def _make_leaf(
    work: Workspace, node: Any, rows: Ints, y: Floats, weights: Floats, means: Floats
) -> None:
    hist = work.hist
    node.impurity = sum_node(hist, rows, y, weights, means)
    node.weight, node.count = hist.total[WEIGHT], hist.total[count_stat(hist)]
    node.left = LEAF
    node.gap = node.column = node.first_level = node.n_levels = 0
    node.gain = node.threshold = 0.0


@inline
def _may_split(params: TreeParams, node: Any, depth: int) -> Any:
    return (
        node.count >= params.min_split
        and node.impurity > params.min_impurity
        and depth < params.max_depth
    )


@inline
def _move_best_last(frontier: Ints, nodes: Any) -> None:
    best = 0
    for at in range(len(frontier)):
        if nodes[frontier[at]].gain > nodes[frontier[best]].gain:
            best = at
    frontier[best], frontier[-1] = frontier[-1], frontier[best]


@inline
def _split(
    table: Table, surrogates: SurrogateSearch | None,
    work: Workspace, arrays: TreeArrays, root: int, at: int,
) -> None:  # fmt: skip
    """Make the split that was found for a leaf, and add its children."""
    node, span = arrays.nodes[at], work.spans[at - root]
    missing_branch, node.left = node.gap, work.used[NODES]
    node.gap = at if missing_branch == STAY else node.left + missing_branch
    start, depth, rows = span.start, span.depth + 1, work.rows[span.start : span.stop]
    if surrogates is None:
        middle, end = divide(node, arrays.levels, table.x[node.column], rows, work.router)
    else:
        middle, end = divide_by_surrogates(table, surrogates, node, arrays.levels, rows)
    _add_node(work, root, start, start + middle, depth, spawn(span.seed, 1))
    _add_node(work, root, start + middle, start + end, depth, spawn(span.seed, 2))
    if missing_branch == THIRD:
        _add_node(work, root, start + end, span.stop, depth, spawn(span.seed, 3))
