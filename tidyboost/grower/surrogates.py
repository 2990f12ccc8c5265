"""Surrogate splits: how they are stored, and how rows follow them.

A node's primary split cannot place a row whose value is missing, or whose level the node never saw.
That row is offered to splits on other columns, in order of how well they mimic the first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.nodes import LEAF
from tidyboost.grower.trees import Trees, require_intact
from tidyboost.runtime.jit import inline, kernel

LEFT, RIGHT, NEITHER = range(3)

SPLIT = np.dtype(
    [
        ("node", "<i4"),  # A node's splits are adjacent: the primary, then its surrogates.
        ("column", "<i4"),
        ("first_level", "<i4"),
        ("n_left", "<i4"),  # If either count is above 0, so many levels go left, in sorted order,
        ("n_right", "<i4"),  # and the next so many go right.
        ("low_side", "<i4"),  # Otherwise, this side takes the values below the threshold.
        ("threshold", "<f8"),
        ("adjusted", "<f8"),  # Agreement with the primary split: 0 for the majority rule, to 1.
    ],
    align=True,
)


def validate_splits(splits: NDArray[Any], levels: Ints, tree: Trees) -> None:
    """Raise unless these are `SPLIT` records of the tree, with every index in range."""
    node, column = splits["node"], splits["column"]
    counts = np.array([splits[name] for name in ("first_level", "n_left", "n_right")], np.int64)
    require_intact(
        ((node >= 0) & (node < len(tree.nodes))).all()
        and (node[:-1] <= node[1:]).all()
        and (tree.nodes["left"][node] != LEAF).all()
        and ((column >= 0) & (column < tree.n_columns)).all()
        and (counts >= 0).all()
        and (counts.sum(axis=0) <= len(levels)).all()
        and ((splits["low_side"] == LEFT) | (splits["low_side"] == RIGHT)).all()
        and ((splits["adjusted"] >= 0) & (splits["adjusted"] <= 1)).all(),
        "splits",
    )


@kernel
def descend(
    nodes: Any, splits: Any, levels: Ints, starts: Ints, stops: Ints, x: Floats, ends: Ints
) -> None:
    """Write the node at which each row ends. A node tries `splits[starts[at] : stops[at]]`."""
    for row in range(len(ends)):
        at = 0
        while nodes[at].left != LEAF:
            side = choose_side(splits[starts[at] : stops[at]], levels, x, row)
            if side == NEITHER and nodes[at].gap == at:
                break
            at = nodes[at].gap if side == NEITHER else nodes[at].left + side
        ends[row] = at


@inline
def choose_side(splits: Any, levels: Ints, x: Floats, row: int) -> Any:
    """The side given by the first of these splits that can place a row, or `NEITHER`."""
    for at in range(len(splits)):
        split = splits[at]
        value, middle = x[split.column, row], split.first_level + split.n_left
        if np.isnan(value):
            continue
        if split.n_left + split.n_right == 0:
            return split.low_side if value < split.threshold else 1 - split.low_side
        if _contains(levels[split.first_level : middle], value):
            return LEFT
        if _contains(levels[middle : middle + split.n_right], value):
            return RIGHT
    return NEITHER


@inline
def _contains(levels: Ints, value: float) -> Any:
    low, high = 0, len(levels)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if levels[middle] < value else (low, middle)
    return low < len(levels) and levels[low] == value
