"""The compiled loops of a quantile forest. They check no index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.nodes import LEAF
from tidyboost.runtime.jit import inline, kernel

BUCKET_SIZE = 128
"""Weights are also summed in buckets of this many training rows, so a search can skip most rows."""
_ROUNDING = 1e-10


@kernel
def group_rows(
    nodes: Any, ends: Ints, copies: Ints, counts: Ints, spans: Ints, members: Ints
) -> None:
    """List each tree's bag in `members`, so that the rows of any node are contiguous.

    Args:
        nodes: The trees' nodes.
        ends: The node at which each tree leaves each training row.
        copies: How many copies of each row are in each tree's bag.
        counts: How many copies end at each node. It is overwritten.
        spans: Zeros, which become the start and stop of each node's rows.
        members: A row for each tree, as long as a bag.
    """
    for at in range(len(nodes) - 1, -1, -1):
        spans[at, 1] = counts[at]
        for child in range(nodes[at].left, _children_stop(nodes[at])):
            spans[at, 1] += spans[child, 1]
    for at in range(len(nodes)):
        spans[at, 1] += spans[at, 0]
        start = spans[at, 0] + counts[at]
        for child in range(nodes[at].left, _children_stop(nodes[at])):
            spans[child, 0] = start
            start += spans[child, 1]
    for tree in range(len(ends)):
        for row in range(ends.shape[1]):
            at = ends[tree, row]
            for _ in range(copies[tree, row]):
                counts[at] -= 1
                members[tree, spans[at, 0] + counts[at]] = row


@inline
def _children_stop(node: Any) -> Any:
    return LEAF if node.left == LEAF else max(node.left + 1, node.gap) + 1


@kernel
def find_quantiles(
    spans: Ints, members: Ints, sizes: Ints, levels: Floats,
    mass: Floats, buckets: Floats, touched: Ints, cancelled: NDArray[np.bool_], found: Ints,
) -> None:  # fmt: skip
    """Find the training row that is at each quantile of each new row.

    Args:
        spans: By new row and tree, the start and stop in `members` of its leaf.
        members: Each tree's bag of training rows, which are numbered in order of their outcomes.
        sizes: The numbers of trees at which to read the quantiles, in order.
        levels: The quantile levels, in order.
        mass: A zero for each training row.
        buckets: A zero for each `BUCKET_SIZE` of them.
        touched: A buffer with one place more than `mass`.
        cancelled: Another thread sets this to end the work early.
        found: The results, by size, new row and level.
    """
    for row in range(len(spans)):
        if cancelled[0]:
            return
        n_touched = 0
        for point in range(len(sizes)):
            for tree in range(sizes[point - 1] if point else 0, sizes[point]):
                start, stop = spans[row, tree, 0], spans[row, tree, 1]
                share = 1 / (stop - start)
                for at in range(start, stop):
                    member = members[tree, at]
                    touched[n_touched] = member
                    n_touched += mass[member] == 0
                    mass[member] += share
                    buckets[member // BUCKET_SIZE] += share
            _search(mass, buckets, levels, sizes[point], found[point, row])
        for at in range(n_touched):
            mass[touched[at]] = 0
        for at in range(len(buckets)):
            buckets[at] = 0


@inline
def _search(mass: Floats, buckets: Floats, levels: Floats, total: float, found: Ints) -> None:
    """For each level, find the first row at which the running sum reaches that part of `total`."""
    bucket, below = 0, 0.0
    for level in range(len(levels)):
        target = levels[level] * total * (1 - _ROUNDING)
        while bucket < len(buckets) - 1 and below + buckets[bucket] < target:
            below += buckets[bucket]
            bucket += 1
        member = bucket * BUCKET_SIZE
        running = below + mass[member]
        while member < len(mass) - 1 and running < target:
            member += 1
            running += mass[member]
        found[level] = member
