"""Find the nearest training rows, in tables with gaps and levels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints


def gower(known: Floats, nominal: Any) -> Callable[[Floats], Floats]:
    """A function of rows: their mean distance to each known row, over the columns both have."""
    from scipy.spatial.distance import cdist

    low = np.fmin.reduce(known[:, ~nominal])
    span = np.fmax.reduce(known[:, ~nominal]) - low
    span[~(span > 0)] = np.nan

    def parts(x: Floats) -> tuple[Floats, Floats, Floats]:
        numbers = (x[:, ~nominal] - low) / span
        both = np.hstack([numbers, x[:, nominal]])
        return np.nan_to_num(numbers), np.nan_to_num(x[:, nominal], nan=-1), np.isnan(both) * 1.0

    def alone(numbers: Floats, codes: Floats) -> Floats:
        return np.hstack([np.abs(numbers), codes >= 0])

    numbers, codes, absent = (np.ascontiguousarray(part) for part in parts(known))
    surplus, present = np.hstack([absent, alone(numbers, codes)]).T.copy(), 1 - absent.T

    def distances(x: Floats) -> Floats:
        own_numbers, own_codes, own_absent = (np.ascontiguousarray(part) for part in parts(x))
        # cdist takes no gaps, so it measures to a filler, and that part is taken off again.
        total = -np.hstack([alone(own_numbers, own_codes), own_absent]) @ surplus
        if numbers.size:
            total += cdist(own_numbers, numbers, "cityblock")
        if codes.size:
            total += cdist(own_codes, codes, "hamming") * codes.shape[1]
        total /= (1 - own_absent) @ present
        # Rounding lets ties be ties. Rows with no column in common are the farthest.
        total.round(10, out=total)
        total[~np.isfinite(total)] = 1e300
        return np.asarray(total)

    return distances


def nearest_of(distances: Floats, count: int) -> Ints:
    """The positions of each row's least distances, nearest first. Ties go to the earliest."""
    nearest, rows = np.empty((len(distances), count), np.intp), np.arange(len(distances))
    for place in range(count):
        nearest[:, place] = distances.argmin(axis=1)
        distances[rows, nearest[:, place]] = np.inf
    return nearest


def commonest(codes: Floats) -> Floats:
    """Each row's commonest code. Ties go to the nearest neighbour."""
    votes = (codes[:, :, None] == codes[:, None, :]).sum(axis=2)
    return np.asarray(codes[np.arange(len(codes)), votes.argmax(axis=1)])
