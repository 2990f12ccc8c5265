"""Find the nearest training rows by Gower's distance, for `step_impute_knn`."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints

Distances: TypeAlias = Callable[[Floats], Floats]
Mask: TypeAlias = NDArray[np.bool_]

_CHUNK_CELLS, _TREE_CHUNK_ROWS = 2**18, 2**10
# A tree must repay its building and the loading of numba, and is no help with many columns.
_MIN_TREE_PAIRS, _MIN_TREE_QUERIES, _MAX_TREE_COLUMNS = 2**22, 50, 12


def gower_neighbors(
    known: Floats, donors: Mask, x: Floats, wanted: Mask, nominal: Mask, count: int
) -> Iterator[tuple[int, Ints, Ints]]:
    """For each target, find the nearest of its donors to each row that wants it.

    `donors` and `wanted` have a column for each target, and mark rows of `known` and of `x`. This
    yields a target's position, some rows of `x`, and their neighbors, nearest first.
    """
    counts = donors.sum(axis=0).clip(max=min(count, len(known)))
    many = len(x) * len(known) >= _MIN_TREE_PAIRS and len(x) >= _MIN_TREE_QUERIES * len(counts)
    search = _by_tree if many and x.shape[1] <= _MAX_TREE_COLUMNS else _by_all_pairs
    return search(known, donors, x, wanted, nominal, counts)


def _by_tree(
    known: Floats, donors: Mask, x: Floats, wanted: Mask, nominal: Mask, counts: Ints
) -> Iterator[tuple[int, Ints, Ints]]:
    from tidyboost.data.neighbors.kd_tree import KdTree

    low, span = _ranges(known, nominal)
    known, x = (known - low) / span, (x - low) / span
    for target, count in enumerate(counts):
        own, rows = np.flatnonzero(donors[:, target]), np.flatnonzero(wanted[:, target])
        used = ~np.isnan(x[rows]).all(axis=0)
        tree = KdTree(known[np.ix_(own, used)], nominal=nominal[used])
        for some in np.split(rows, range(_TREE_CHUNK_ROWS, len(rows), _TREE_CHUNK_ROWS)):
            yield target, some, own[tree.nearest(x[np.ix_(some, used)], count)]


def _by_all_pairs(
    known: Floats, donors: Mask, x: Floats, wanted: Mask, nominal: Mask, counts: Ints
) -> Iterator[tuple[int, Ints, Ints]]:
    distances = _gower(known, nominal, np.isnan(x.sum(axis=0)))
    excluded, step = np.where(donors.T.copy(), 0, np.inf), max(_CHUNK_CELLS // len(known), 4)
    for rows in np.split(np.arange(len(x)), range(step, len(x), step)):
        block = distances(x[rows])
        for target in np.flatnonzero(wanted[rows].any(axis=0)).tolist():
            some = wanted[rows, target]
            yield target, rows[some], _smallest(block[some] + excluded[target], counts[target])


def _ranges(known: Floats, nominal: Mask) -> tuple[Floats, Floats]:
    """What to subtract from each column, and divide it by. A constant one becomes missing."""
    low = np.fmin.reduce(known)
    span = np.where(nominal, 1, np.fmax.reduce(known) - low)
    # Levels count from 1, so that 0 can stand for a missing value in every column.
    low[nominal], span[~(span > 0)] = -1, np.nan
    return low, span


def _gower(known: Floats, nominal: Mask, has_missing: Mask) -> Distances:
    """Make a function that gives Gower's distance from some rows to each row of `known`.

    That is the mean scaled difference over the columns in which neither row is missing. `nominal`
    marks the categorical columns, and `has_missing` those with missing values in the new rows.
    """
    from scipy.spatial.distance import cdist

    low, span = _ranges(known, nominal)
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


def _smallest(distances: Floats, count: int) -> Ints:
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
