"""A Latin hypercube whose points are pushed apart by swapping their coordinates."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Crowding: TypeAlias = Callable[[Floats], Floats]

_PARTNERS = 24
_SWAPS_A_VALUE = 3
_MOST_GAPS = 20_000_000  # over a whole search: about a tenth of a second
_SMALL = 120  # values in a design
_TINY = 1e-9


def _repulsion(gaps: Floats) -> Floats:
    return np.asarray(1 / ((gaps * gaps).sum(axis=0) + _TINY))


# How much a pair of points crowd each other, from their gap in each dimension (the first axis).
CROWDING: dict[str, Crowding] = {
    "any": _repulsion,
    "audze_eglais": _repulsion,
    "latin_hypercube": _repulsion,
    "max_entropy": _repulsion,
    "max_min_l1": lambda gaps: (gaps.sum(axis=0) + _TINY) ** -16,
    "max_min_l2": lambda gaps: _repulsion(gaps) ** 8,
    "uniform": lambda gaps: (1.5 - gaps * (1 - gaps)).prod(axis=0),  # wrap-around discrepancy
}


def spread(
    size: int, counts: Sequence[float], crowding: Crowding, rng: np.random.Generator
) -> Floats:
    """Shares from 0 to 1, one row a dimension and one column a point.

    `counts` has the number of values in each dimension, so that points which would round to the
    same values count as touching.
    """
    if len(counts) == 1 or size == 1:
        return _hypercube(size, len(counts), rng)
    # A small design is cheap, and the likeliest to stick in a poor local optimum.
    starts = max(1, _SMALL // (size * len(counts)))
    designs = [_search(size, counts, crowding, rng) for _ in range(starts)]
    if starts > 1:
        designs.sort(key=lambda shares: _total(_snapped(shares, counts), crowding))
    return designs[0]


def _hypercube(size: int, dimensions: int, rng: np.random.Generator) -> Floats:
    even = np.linspace(0, 1, size) if size > 1 else np.array([0.5])
    return np.array([rng.permutation(even) for _ in range(dimensions)])


def _search(
    size: int, counts: Sequence[float], crowding: Crowding, rng: np.random.Generator
) -> Floats:
    shares = _hypercube(size, len(counts), rng)
    points = _snapped(shares, counts)
    partners = min(_PARTNERS, size - 1)
    swaps = min(_SWAPS_A_VALUE * points.size, _MOST_GAPS // (4 * partners * points.size))
    for swap in range(swaps):
        point, axis = divmod(swap % points.size, len(counts))
        others = (point + 1 + rng.choice(size - 1, partners, replace=False)) % size
        gains = _gains(points, axis, point, others, crowding)
        if gains.max() > 0:
            both = np.array([point, others[gains.argmax()]])
            for table in (shares, points):
                table[axis, both] = table[axis, both[::-1]]
    return shares


def _snapped(shares: Floats, counts: Sequence[float]) -> Floats:
    points = shares.copy()
    for row, count in zip(points, counts, strict=True):
        if count < len(row):
            row[:] = (np.minimum(np.floor(row * count), count - 1) + 0.5) / count
    return points


def _total(points: Floats, crowding: Crowding) -> float:
    first, second = np.triu_indices(points.shape[1], 1)
    return float(crowding(np.abs(points[:, first] - points[:, second])).sum())


def _gains(
    points: Floats, axis: int, point: int, others: NDArray[np.int64], crowding: Crowding
) -> Floats:
    """How far the crowding falls if `point` swaps one coordinate with each of `others`."""
    pairs = np.array([np.full_like(others, point), others])
    gaps = np.abs(points[:, pairs, None] - points[:, None, None, :])
    before = crowding(gaps)
    gaps[axis] = gaps[axis, ::-1]
    fall = before - crowding(gaps)
    fall[:, np.arange(len(others)), pairs] = 0  # the pair's own gap does not change
    return np.asarray(fall.sum(axis=(0, 2)))
