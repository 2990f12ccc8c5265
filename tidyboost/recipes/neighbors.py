"""Find the nearest training rows, in tables with gaps and levels."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints

Distances: TypeAlias = Callable[[Floats], Floats]


def gower(known: Floats, nominal: NDArray[np.bool_], has_missing: NDArray[np.bool_]) -> Distances:
    """A function of rows: their mean distance to each known row, over the columns both have.

    `nominal` marks the columns of levels, and `has_missing` those in which the rows to come have gaps.
    """
    from scipy.spatial.distance import cdist

    low = np.fmin.reduce(known)
    span = np.where(nominal, 1, np.fmax.reduce(known) - low)
    # Levels count from 1, so that 0 can stand for a gap in every column.
    low[nominal], span[~(span > 0)] = -1, np.nan
    has_missing = has_missing | np.isnan(span + known.sum(axis=0))
    whole, levels = len(has_missing) - has_missing.sum(), nominal.sum()

    def parts(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        x = np.subtract(x, low, order="C")
        x /= span
        absent = np.isnan(x[:, has_missing])
        x[:, has_missing] = filled = np.where(absent, 0, x[:, has_missing])
        from_missing = np.where(nominal[has_missing], filled > 0, np.abs(filled))
        numbers = x.compress(~nominal, axis=1) if levels else x
        return numbers, x.compress(nominal, axis=1), absent * 1.0, from_missing

    numbers, codes, absent, from_missing = parts(known)
    surplus, present = np.hstack([absent, from_missing]).T.copy(), 1 - absent.T

    def distances(x: Floats) -> Floats:
        own_numbers, own_codes, own_absent, own_from_missing = parts(x)
        # cdist takes no gaps, so it measures to their 0, and that part is taken off again.
        total = -np.hstack([own_from_missing, own_absent]) @ surplus
        if numbers.size:
            total += cdist(own_numbers, numbers, "cityblock")
        if levels:
            total += cdist(own_codes, codes, "hamming") * levels
        total /= whole + (1 - own_absent) @ present
        # Rounding lets ties be ties. Rows with no column in common are the farthest.
        total.round(10, out=total)
        total[~np.isfinite(total)] = 1e300
        return np.asarray(total)

    return distances


def nearest_neighbors(distances: Floats, count: int) -> Ints:
    """The positions of each row's least distances, nearest first. Ties go to the earliest."""
    nearest, rows = np.empty((len(distances), count), np.intp), np.arange(len(distances))
    for place in range(count):
        nearest[:, place] = distances.argmin(axis=1)
        distances[rows, nearest[:, place]] = np.inf
    return nearest


def majority_vote(codes: Floats) -> Floats:
    """Each row's commonest code. Ties go to the nearest neighbour."""
    votes = (codes[:, :, None] == codes[:, None, :]).sum(axis=2)
    return np.asarray(codes[np.arange(len(codes)), votes.argmax(axis=1)])
