"""Place rows in a UMAP embedding, each by itself and with no random numbers.

umap-learn's own `transform` needs its fitted object, which only a pickle can save, and gives a row
a place that depends on the rest of the batch. Here a row starts where it does there, at the mean
place of its nearest training rows, weighted by membership, and then follows their attraction.
"""

import numpy as np

from tidyboost.data.columns import Floats, Ints

METRICS = {
    "euclidean": "euclidean",
    "cosine": "cosine",
    "manhattan": "cityblock",
    "hamming": "hamming",
    "correlation": "correlation",
}
"""The name that scipy gives to each distance."""

_CHUNK_CELLS = 2**20
_BISECTIONS = 30
_MOVES = 10


def place(
    x: Floats,
    known: Floats,
    embedding: Floats,
    neighbors: int,
    metric: str,
    own: Ints | None = None,
) -> Floats:
    """The place of each row of `x`, given those of the `known` rows. An incomplete row has none.

    A copy of a known row gets that row's place. If `own` says which known row each one is, it is
    placed by the others instead.
    """
    from scipy.spatial.distance import cdist

    places = np.full((len(x), embedding.shape[1]), np.nan)
    complete, size = np.flatnonzero(np.isfinite(x).all(axis=1)), 1 + _CHUNK_CELLS // len(known)
    for start in range(0, len(complete), size):
        rows = complete[start : start + size]
        distances = cdist(x[rows], known, METRICS[metric])  # type: ignore[call-overload]
        distances[np.isnan(distances)] = 1  # a constant row has no direction
        if own is not None:
            distances[np.arange(len(rows)), own[rows]] = np.inf
        near = np.argpartition(distances, neighbors - 1, axis=1)[:, :neighbors]
        weights = _memberships(np.take_along_axis(distances, near, axis=1))
        places[rows] = _attracted(embedding[near], weights)
        for candidates in near.T:
            same = (known[candidates] == x[rows]).all(axis=1)
            places[rows[same]] = embedding[candidates[same]]
    return places


def _memberships(distances: Floats) -> Floats:
    """Weights that fall exponentially from 1 at the nearest, and sum to log2 of their count."""
    excess = distances - distances.min(axis=1, keepdims=True)
    excess /= np.maximum(excess.max(axis=1, keepdims=True), np.finfo(float).tiny)
    target, log_rate, step = np.log2(excess.shape[1]), np.zeros((len(excess), 1)), 8.0
    for _ in range(_BISECTIONS):
        weights = np.exp(-excess * np.exp(log_rate))
        log_rate += np.where(weights.sum(axis=1, keepdims=True) > target, step, -step)
        step /= 2
    return np.asarray(weights)


def _attracted(places: Floats, memberships: Floats) -> Floats:
    """Where the neighbors pull each row. A far one pulls less, to keep it within a cluster."""
    weights = memberships = memberships[:, :, None]
    for _ in range(_MOVES):
        mean = (weights * places).sum(axis=1) / weights.sum(axis=1)
        weights = memberships / (1 + np.square(places - mean[:, None]).sum(axis=2, keepdims=True))
    return np.asarray(mean)
