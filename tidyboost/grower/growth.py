"""Grow one tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.compiling import inline, kernel
from tidyboost.grower.histograms import count_lane, tally_node
from tidyboost.grower.nodes import LEAF, Store
from tidyboost.grower.rng import spawn
from tidyboost.grower.splits import STAY, THIRD, find_split
from tidyboost.grower.surrogate_search import SurrogateSearch, divide_by_surrogates
from tidyboost.grower.table import Table
from tidyboost.grower.traversal import divide
from tidyboost.grower.workspace import UNLIMITED, WEIGHT, TreeParams, Workspace

NODES, LEVELS = 0, 1


@kernel
def grow_on_bags(
    table: Table, y: Floats, bags: Floats, seeds: Ints, rules: TreeParams,
    surrogates: SurrogateSearch | None,
    work: Workspace, halt: NDArray[np.bool_], store: Store, roots: Ints,
) -> None:  # fmt: skip
    """Grow a tree for each row of `bags`, which holds the weight of each row of the table."""
    for tree in range(len(bags)):
        n = 0
        for row in range(len(y)):
            work.rows[n] = row
            n += bags[tree, row] > 0
        roots[tree] = grow(
            table, y, bags[tree], n, seeds[tree], rules, surrogates, work, halt, store
        )


@inline
def grow(
    table: Table, y: Floats, weights: Floats, n: int, seed: Any, rules: TreeParams,
    surrogates: SurrogateSearch | None,
    work: Workspace, halt: NDArray[np.bool_], store: Store,
) -> Any:  # fmt: skip
    """Add a tree on `work.rows[:n]` to the store, and return its root.

    Another thread can set `halt[0]` to end the growth early. If `surrogates` is None, the code
    that uses it is not even compiled.
    """
    nodes, spans, buds, used = store.nodes, work.spans, work.buds, work.used
    root = examined = used[NODES]
    _sprout(work, root, 0, n, 0, np.uint64(seed))
    n_buds = n_splits = 0
    while True:
        for at in range(examined, used[NODES]):
            span, node = spans[at - root], nodes[at]
            rows = work.rows[span.start : span.stop]
            _make_leaf(work, node, rows, y, weights, store.values[at])
            if n_splits < rules.max_splits and _may_split(rules, node, span.depth):
                node.first_level = used[LEVELS]
                find_split(
                    table, rules, work.tallies, work.search,
                    rows, spawn(span.seed, 0), node, store.levels,
                )  # fmt: skip
                used[LEVELS] += node.n_levels
                buds[n_buds] = at
                n_buds += node.gain > 0
        examined = used[NODES]
        if n_buds == 0 or n_splits == rules.max_splits or halt[0]:
            return root
        if rules.max_splits != UNLIMITED:
            _move_best_last(buds[:n_buds], nodes)
        n_buds, n_splits = n_buds - 1, n_splits + 1
        _split(table, surrogates, work, store, root, buds[n_buds])


@inline
def _sprout(work: Workspace, root: int, start: int, stop: int, depth: int, seed: Any) -> None:
    span = work.spans[work.used[NODES] - root]
    span.start, span.stop, span.depth, span.seed = start, stop, depth, seed
    work.used[NODES] += 1


@inline
def _make_leaf(
    work: Workspace, node: Any, rows: Ints, y: Floats, weights: Floats, means: Floats
) -> None:
    tallies = work.tallies
    node.impurity = tally_node(tallies, rows, y, weights, means)
    node.weight, node.count = tallies.total[WEIGHT], tallies.total[count_lane(tallies)]
    node.left = LEAF
    node.gap = node.column = node.first_level = node.n_levels = 0
    node.gain = node.threshold = 0.0


@inline
def _may_split(rules: TreeParams, node: Any, depth: int) -> Any:
    return (
        node.count >= rules.min_split
        and node.impurity > rules.min_impurity
        and depth < rules.max_depth
    )


@inline
def _move_best_last(buds: Ints, nodes: Any) -> None:
    best = 0
    for at in range(len(buds)):
        if nodes[buds[at]].gain > nodes[buds[best]].gain:
            best = at
    buds[best], buds[-1] = buds[-1], buds[best]


@inline
def _split(
    table: Table, surrogates: SurrogateSearch | None,
    work: Workspace, store: Store, root: int, at: int,
) -> None:  # fmt: skip
    """Make the split that a leaf has in hand."""
    node, span = store.nodes[at], work.spans[at - root]
    missing_branch, node.left = node.gap, work.used[NODES]
    node.gap = at if missing_branch == STAY else node.left + missing_branch
    start, depth, rows = span.start, span.depth + 1, work.rows[span.start : span.stop]
    if surrogates is None:
        middle, end = divide(node, store.levels, table.x[node.column], rows, work.router)
    else:
        middle, end = divide_by_surrogates(table, surrogates, node, store.levels, rows)
    _sprout(work, root, start, start + middle, depth, spawn(span.seed, 1))
    _sprout(work, root, start + middle, start + end, depth, spawn(span.seed, 2))
    if missing_branch == THIRD:
        _sprout(work, root, start + end, span.stop, depth, spawn(span.seed, 3))
