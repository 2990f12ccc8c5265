"""Find the nearest training rows by Gower's distance, for `step_impute_knn`."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints

Distances: TypeAlias = Callable[[Floats], Floats]


def gower(known: Floats, nominal: NDArray[np.bool_], has_missing: NDArray[np.bool_]) -> Distances:
    """Make a function that gives Gower's distance from some rows to each row of `known`.

    That is the mean scaled difference over the columns in which neither row is missing. `nominal`
    marks the categorical columns, and `has_missing` those with missing values in the new rows.
    """
    from scipy.spatial.distance import cdist

    low = np.fmin.reduce(known)
    span = np.where(nominal, 1, np.fmax.reduce(known) - low)
    # Levels count from 1, so that 0 can stand for a missing value in every column.
    low[nominal], span[~(span > 0)] = -1, np.nan
    has_missing = has_missing | np.isnan(span + known.sum(axis=0))
    complete, levels = len(has_missing) - has_missing.sum(), nominal.sum()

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
        # cdist takes no missing values, so it measures to their 0, and that part is subtracted.
        total = -np.hstack([own_from_missing, own_absent]) @ surplus
        if numbers.size:
            total += cdist(own_numbers, numbers, "cityblock")
        if levels:
            total += cdist(own_codes, codes, "hamming") * levels
        total /= complete + (1 - own_absent) @ present
        # Rounding makes equal distances tie. Rows with no column in common are the farthest.
        total.round(10, out=total)
        total[~np.isfinite(total)] = 1e300
        return np.asarray(total)

    return distances


def nearest_neighbors(distances: Floats, count: int) -> Ints:
    """The positions of each row's smallest distances, nearest first. Ties go to the earliest."""
    nearest, rows = np.empty((len(distances), count), np.intp), np.arange(len(distances))
    for place in range(count):
        nearest[:, place] = distances.argmin(axis=1)
        distances[rows, nearest[:, place]] = np.inf
    return nearest


def majority_vote(codes: Floats) -> Floats:
    """Each row's most frequent code. Ties go to the nearest neighbor."""
    votes = (codes[:, :, None] == codes[:, None, :]).sum(axis=2)
    return np.asarray(codes[np.arange(len(codes)), votes.argmax(axis=1)])
