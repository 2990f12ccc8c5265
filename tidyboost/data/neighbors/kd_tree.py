"""A k-d tree. Unlike scipy's, it takes missing values and powers below 1, and orders its ties."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.neighbors.candidates import add_terms, nearer, powered, replace_farthest
from tidyboost.runtime.jit import inline, kernel

_LEAF_ROWS = 128
_START, _STOP, _CHILD, _EARLIEST = range(4)
_LOW, _HIGH, _MISSING = range(3)
_GOWER, _NOTHING_IN_COMMON = 0.0, 1e300


class _Nodes(NamedTuple):
    """A tree's arrays.

    Attributes:
        columns: The transposed table, in the order of the leaves.
        rows: The original position of each of its rows.
        links: Each node's range of rows, its first child (or 0), and its earliest row.
        boxes: Each node's least value, greatest value and count of missing values, by column.
        caps: The largest difference that counts in each column.
    """

    columns: Floats
    rows: Ints
    links: Ints
    boxes: Floats
    caps: Floats
    power: float


class KdTree:
    """Finds rows by Minkowski's distance of some `power`.

    Given `nominal`, which marks the columns of codes, it uses Gower's distance, to ten decimals.
    The other columns must then be scaled by their ranges, and any value may be missing.
    """

    def __init__(
        self, x: Floats, power: float = _GOWER, nominal: NDArray[np.bool_] | None = None
    ) -> None:
        n, width = x.shape
        caps = np.full(width, np.inf) if nominal is None else np.where(nominal, 1, np.inf)
        # Memory that is never written costs nothing, so there is room for the worst case.
        links, boxes = np.empty((2 * n, 4), np.intp), np.empty((2 * n, width, 3))
        nodes = _Nodes(x.T.copy(), np.arange(n), links, boxes, caps, float(power))
        count = _build(nodes)
        self._nodes = nodes._replace(links=links[:count].copy(), boxes=boxes[:count].copy())

    def nearest(self, x: Floats, count: int) -> Ints:
        """The positions of each row's nearest rows, nearest first. Ties go to the earliest."""
        nodes, shape = self._nodes, (len(x), count)
        distances, rows = np.full(shape, np.inf), np.full(shape, len(nodes.rows))
        stack = np.empty(len(nodes.links), np.intp), np.empty(len(nodes.links))
        _search(nodes, np.array(x, order="C"), distances, rows, *stack, *np.empty((2, _LEAF_ROWS)))
        return np.take_along_axis(rows, np.lexsort((rows, distances)), axis=1)


@kernel
def _build(nodes: _Nodes) -> int:
    """Halve each node's widest side, or part its missing values from the rest. Count the nodes."""
    links, node, count = nodes.links, 0, 1
    links[0, _START], links[0, _STOP] = 0, len(nodes.rows)
    while node < count:
        start, stop = links[node, _START], links[node, _STOP]
        links[node, _CHILD], links[node, _EARLIEST] = 0, len(nodes.rows)
        for i in range(start, stop):
            links[node, _EARLIEST] = min(links[node, _EARLIEST], nodes.rows[i])
        widest, width, cut = 0, 0.0, 0.0
        for j in range(len(nodes.columns)):
            low, high, missing = np.inf, -np.inf, 0
            for value in nodes.columns[j, start:stop]:
                low, high = value if value < low else low, value if value > high else high
                missing += np.isnan(value)
            box = nodes.boxes[node, j]
            box[_LOW], box[_HIGH], box[_MISSING] = low, high, missing
            if 0 < missing < stop - start:
                widest, width, cut = j, np.inf, high
            elif min(high - low, nodes.caps[j]) > width:
                widest, width, cut = j, min(high - low, nodes.caps[j]), low / 2 + high / 2
                cut = cut if cut < high else low
        if stop - start > _LEAF_ROWS:
            middle = _partition(nodes, start, stop, widest, cut) if width else (start + stop) // 2
            links[node, _CHILD] = count
            links[count, _START], links[count, _STOP] = start, middle
            links[count + 1, _START], links[count + 1, _STOP] = middle, stop
            count += 2
        node += 1
    return count


@inline
def _partition(nodes: _Nodes, start: int, stop: int, column: int, cut: float) -> int:
    """Move the rows with values up to `cut` to the front, and return where they end."""
    columns, rows, end = nodes.columns, nodes.rows, start
    for i in range(start, stop):
        if columns[column, i] <= cut:
            rows[i], rows[end] = rows[end], rows[i]
            for j in range(len(columns)):
                columns[j, i], columns[j, end] = columns[j, end], columns[j, i]
            end += 1
    return end


@kernel
def _search(
    nodes: _Nodes, x: Floats, distances: Floats, rows: Ints,
    stack: Ints, bounds: Floats, totals: Floats, counts: Floats,
) -> None:  # fmt: skip
    """Fill each row's heap, depth first and with the nearer child first."""
    links = nodes.links
    for at in range(len(x)):
        point, heap, found = x[at], distances[at], rows[at]
        stack[0], bounds[0], size = 0, 0.0, 1
        while size:
            size -= 1
            node = stack[size]
            if not nearer(bounds[size], links[node, _EARLIEST], heap[0], found[0]):
                continue
            child, start, stop = links[node, _CHILD], links[node, _START], links[node, _STOP]
            if child:
                for side in range(2):
                    stack[size + side] = child + side
                    bounds[size + side] = _least_distance(nodes, child + side, point)
                if bounds[size] <= bounds[size + 1]:
                    stack[size], stack[size + 1] = child + 1, child
                    bounds[size], bounds[size + 1] = bounds[size + 1], bounds[size]
                size += 2
                continue
            _measure(nodes, node, point, heap[0], totals, counts)
            for i in range(stop - start):
                if totals[i] <= heap[0]:
                    row = nodes.rows[start + i]
                    if nearer(totals[i], row, heap[0], found[0]):
                        replace_farthest(heap, found, totals[i], row)


@inline
def _least_distance(nodes: _Nodes, node: int, point: Floats) -> float:
    """A distance that no row of the node is nearer than."""
    total, count, box = 0.0, 0.0, nodes.boxes[node]
    for j in range(len(point)):
        gap = max(box[j, _LOW] - point[j], point[j] - box[j, _HIGH], 0.0)
        if nodes.power != _GOWER:
            total += powered(gap, nodes.power)
        elif box[j, _LOW] <= box[j, _HIGH] and not np.isnan(point[j]):
            total += 0.0 if box[j, _MISSING] else min(gap, nodes.caps[j])
            count += 1
    return _rounded_mean(total, count) if nodes.power == _GOWER else total


@inline
def _measure(
    nodes: _Nodes, node: int, point: Floats, limit: float, totals: Floats, counts: Floats
) -> None:
    """Put the distances of a leaf's rows in `totals`."""
    start, stop, complete = nodes.links[node, _START], nodes.links[node, _STOP], 0.0
    for i in range(stop - start):
        totals[i] = counts[i] = 0.0
    for j in range(len(point)):
        column, value, cap = nodes.columns[j][start:stop], point[j], nodes.caps[j]
        if nodes.power != _GOWER:
            add_terms(column, value, nodes.power, limit, totals)
        elif np.isnan(value):
            continue
        elif nodes.boxes[node, j, _MISSING] == 0 and cap == np.inf:
            add_terms(column, value, 1.0, limit, totals)
            complete += 1
        else:
            for i in range(len(column)):
                gap = abs(column[i] - value)
                totals[i] += 0.0 if np.isnan(gap) else min(gap, cap)
                counts[i] += 0.0 if np.isnan(gap) else 1.0
    if nodes.power == _GOWER:
        for i in range(stop - start):
            totals[i] = _rounded_mean(totals[i], counts[i] + complete)


@inline
def _rounded_mean(total: float, count: float) -> float:
    return np.rint(total / count * 1e10) if count else _NOTHING_IN_COMMON
