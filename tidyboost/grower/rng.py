"""Random numbers with no state: draw `k` of a seed is a hash of the two.

So what a node draws depends on its place in the tree alone, and not on what grew before it.
"""

from typing import Any

import numpy as np

from tidyboost.runtime.jit import inline


@inline
def spawn(seed: Any, k: int) -> Any:
    """The `k`th seed that descends from `seed`, by SplitMix64."""
    bits = np.uint64(seed) + np.uint64(k + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(seed: Any, k: int) -> Any:
    """The `k`th number in [0, 1) of a seed."""
    return np.int64(spawn(seed, k) >> np.uint64(11)) * 2.0**-53


@inline
def randint(limit: int, seed: Any, k: int) -> Any:
    """The `k`th random integer in [0, limit) of a seed."""
    return np.int64((spawn(seed, k) >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))
