"""Optimize a Latin hypercube design by swapping its points' coordinates."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tidyboost.data.columns import Floats, Ints

Criterion: TypeAlias = Callable[[Floats], Floats]

_PARTNERS = 24
_SWAPS_PER_VALUE = 3
_MAX_DISTANCES = 20_000_000  # over a whole search: about a tenth of a second
_RESTART_BUDGET = 120  # values in all the restarts of a small design
_EPSILON = 1e-9


def _inverse_square(distances: Floats) -> Floats:
    return np.asarray(1 / ((distances * distances).sum(axis=0) + _EPSILON))


# The penalty on a pair of points, from their distance in each dimension (the first axis).
CRITERIA: dict[str, Criterion] = {
    "any": _inverse_square,
    "audze_eglais": _inverse_square,
    "latin_hypercube": _inverse_square,
    "max_entropy": _inverse_square,
    "max_min_l1": lambda distances: (distances.sum(axis=0) + _EPSILON) ** -16,
    "max_min_l2": lambda distances: _inverse_square(distances) ** 8,
    # The wrap-around discrepancy.
    "uniform": lambda distances: (1.5 - distances * (1 - distances)).prod(axis=0),
}


def optimized_hypercube(
    size: int, counts: Sequence[float], criterion: Criterion, rng: np.random.Generator
) -> Floats:
    """Make a design of quantiles from 0 to 1, with a row per dimension and a column per point.

    `counts` has the number of values in each dimension, so that points which would round to the
    same values count as coinciding.
    """
    if len(counts) == 1 or size == 1:
        return _hypercube(size, len(counts), rng)
    # A small design is cheap, and the likeliest to stick in a poor local optimum.
    starts = max(1, _RESTART_BUDGET // (size * len(counts)))
    designs = [_search(size, counts, criterion, rng) for _ in range(starts)]
    if starts > 1:
        designs.sort(key=lambda quantiles: _total(_snapped(quantiles, counts), criterion))
    return designs[0]


def _hypercube(size: int, dimensions: int, rng: np.random.Generator) -> Floats:
    even = np.linspace(0, 1, size) if size > 1 else np.array([0.5])
    return np.array([rng.permutation(even) for _ in range(dimensions)])


def _search(
    size: int, counts: Sequence[float], criterion: Criterion, rng: np.random.Generator
) -> Floats:
    quantiles = _hypercube(size, len(counts), rng)
    points = _snapped(quantiles, counts)
    partners = min(_PARTNERS, size - 1)
    swaps = min(_SWAPS_PER_VALUE * points.size, _MAX_DISTANCES // (4 * partners * points.size))
    for swap in range(swaps):
        point, axis = divmod(swap % points.size, len(counts))
        others = (point + 1 + rng.choice(size - 1, partners, replace=False)) % size
        gains = _gains(points, axis, point, others, criterion)
        if gains.max() > 0:
            both = np.array([point, others[gains.argmax()]])
            for table in (quantiles, points):
                table[axis, both] = table[axis, both[::-1]]
    return quantiles


def _snapped(quantiles: Floats, counts: Sequence[float]) -> Floats:
    """Move points to the centres of their cells, in the dimensions that have few values."""
    points = quantiles.copy()
    for row, count in zip(points, counts, strict=True):
        if count < len(row):
            row[:] = (np.minimum(np.floor(row * count), count - 1) + 0.5) / count
    return points


def _total(points: Floats, criterion: Criterion) -> float:
    first, second = np.triu_indices(points.shape[1], 1)
    return float(criterion(np.abs(points[:, first] - points[:, second])).sum())


def _gains(points: Floats, axis: int, point: int, others: Ints, criterion: Criterion) -> Floats:
    """How far the criterion falls if `point` swaps one coordinate with each of `others`."""
    pairs = np.array([np.full_like(others, point), others])
    distances = np.abs(points[:, pairs, None] - points[:, None, None, :])
    before = criterion(distances)
    distances[axis] = distances[axis, ::-1]
    decrease = before - criterion(distances)
    decrease[:, np.arange(len(others)), pairs] = 0  # the pair's own distance does not change
    return np.asarray(decrease.sum(axis=(0, 2)))
