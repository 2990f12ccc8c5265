"""The layout of a tree in memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints

LEAF = 0
"""A leaf's `left`. No child can be at position 0, since children follow their parents."""

NODE = np.dtype(
    [
        ("left", "<i4"),  # The right child is next to it.
        ("gap", "<i4"),  # The node that takes missing values: a child (maybe a third), or this one.
        ("column", "<i4"),
        ("first_level", "<i4"),
        ("n_levels", "<i4"),  # If above 0, these levels go left and all others right.
        ("count", "<i4"),  # Training rows, with a bootstrap's copies.
        ("threshold", "<f8"),  # Otherwise, values below it go left.
        ("weight", "<f8"),
        ("impurity", "<f8"),  # The weighted sum of squared errors.
        ("gain", "<f8"),  # How much of that the split removes.
    ],
    align=True,
)


class TreeArrays(NamedTuple):
    """The arrays that trees live in.

    Attributes:
        nodes: `NODE` records, one tree after another.
        values: What each node predicts.
        levels: The level codes that nodes list.
    """

    nodes: NDArray[Any]
    values: Floats
    levels: Ints
