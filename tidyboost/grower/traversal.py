"""Send rows down trees: all together, node by node, with no branch on a row's value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.nodes import LEAF, TreeArrays
from tidyboost.runtime.jit import inline, kernel

VISIT = np.dtype([("node", "i8"), ("start", "i8"), ("stop", "i8"), ("point", "i8")], align=True)


class Router(NamedTuple):
    """Buffers for sending rows down a tree.

    Attributes:
        rows: The rows on their way. Each node's are contiguous.
        spare: A buffer for the rows that go right.
        listed: Whether the current node lists each level. The last entry stands for all others.
        visits: A stack of the nodes that have rows waiting.
    """

    rows: Ints
    spare: Ints
    listed: NDArray[np.bool_]
    visits: NDArray[Any]

    @classmethod
    def of(cls, n_rows: int, top_level: int) -> "Router":
        """Allocate buffers for so many rows, and for level codes up to `top_level`."""
        rows, spare = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
        return cls(rows, spare, np.zeros(top_level + 2, np.bool_), np.empty(n_rows + 1, VISIT))


@kernel
def add_predictions(
    arrays: TreeArrays, roots: Ints, outputs: Ints, x: Floats,
    bags: Floats, min_splits: Ints, router: Router, sums: Floats,
) -> None:  # fmt: skip
    """Add each tree's predictions to `sums`, from its place in `outputs` on.

    `bags` is empty, or has a row for each tree, which then skips the rows that it was grown on.
    """
    for tree in range(len(roots)):
        n = 0
        for row in range(x.shape[1]):
            router.rows[n] = row
            n += len(bags) == 0 or bags[tree, row] == 0
        route(arrays, roots[tree], x, n, min_splits, router, sums, outputs[tree])


@inline
def route(
    arrays: TreeArrays, root: int, x: Floats, n: int,
    min_splits: Ints, router: Router, sums: Floats, output: int,
) -> None:  # fmt: skip
    """Add one tree's predictions for `router.rows[:n]` to `sums[point, output:, row]`.

    Each point reads the tree as if no node with fewer rows than `min_splits[point]` had been
    split. They descend, so a row meets the points in order on its way down.
    """
    visits, n_points = router.visits, len(min_splits)
    waiting = _push(visits, 0, root, 0, n, 0)
    while waiting:
        waiting -= 1
        visit = visits[waiting]
        at, start, stop, point = visit.node, visit.start, visit.stop, visit.point
        node, rows = arrays.nodes[at], router.rows[start:stop]
        while point < n_points and (node.left == LEAF or node.count < min_splits[point]):
            _add(arrays.values[at], rows, sums[point], output)
            point += 1
        if point == n_points:
            continue
        middle, end = divide(node, arrays.levels, x[node.column], rows, router)
        waiting = _push(visits, waiting, node.left, start, start + middle, point)
        waiting = _push(visits, waiting, node.left + 1, start + middle, start + end, point)
        if node.gap != at:
            waiting = _push(visits, waiting, node.gap, start + end, stop, point)
        elif end < len(rows):
            for later in range(point, n_points):
                _add(arrays.values[at], rows[end:], sums[later], output)


@inline
def divide(node: Any, levels: Ints, values: Floats, rows: Ints, router: Router) -> Any:
    """Put a split's rows in the order left, right, missing. Return where the first two end.

    The third part is empty if missing values join a side. Each part keeps its rows' order.
    """
    missing_go_left = node.gap == node.left
    if node.n_levels:
        own = levels[node.first_level : node.first_level + node.n_levels]
        for at in range(len(own)):
            router.listed[own[at]] = True
        middle = _move_left(values, rows, router, 0.0, missing_go_left, by_level=True)
        for at in range(len(own)):
            router.listed[own[at]] = False
    else:
        middle = _move_left(values, rows, router, node.threshold, missing_go_left, by_level=False)
    if missing_go_left or node.gap == node.left + 1 or not any_missing(values, rows[middle:]):
        return middle, len(rows)
    return middle, middle + _move_left(values, rows[middle:], router, np.inf, False, by_level=False)


@inline
def _move_left(
    values: Floats, rows: Ints, router: Router, threshold: float, missing: bool, by_level: bool
) -> Any:
    """Move to the front the rows that are listed, or below the threshold, and count them."""
    listed, spare, passed = router.listed, router.spare, np.uint64(0)
    for i in range(np.uint64(len(rows))):
        row = rows[i]
        value = values[row]
        if by_level:
            passes = listed[np.int64(value) if 0 <= value < len(listed) else -1]
            passes |= missing & np.isnan(value)
        else:
            passes = not value >= threshold if missing else value < threshold
        rows[passed] = spare[i - passed] = row
        passed += np.uint64(passes)
    for i in range(passed, np.uint64(len(rows))):
        rows[i] = spare[i - passed]
    return np.int64(passed)


@inline
def any_missing(values: Floats, rows: Ints) -> Any:
    """Whether any of these rows has a missing value."""
    found = False
    for i in range(len(rows)):
        found |= np.isnan(values[rows[i]])
    return found


@inline
def _push(visits: Any, waiting: int, node: int, start: int, stop: int, point: int) -> Any:
    """Stack a visit, unless it has no rows."""
    visit = visits[waiting]
    visit.node, visit.start, visit.stop, visit.point = node, start, stop, point
    return waiting + (start < stop)


@inline
def _add(values: Floats, rows: Ints, sums: Floats, output: int) -> None:
    for target in range(len(values)):
        value, into = values[target], sums[output + target]
        for i in range(len(rows)):
            into[rows[i]] += value
