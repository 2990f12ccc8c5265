"""Random seeds: R's random stream, for resampling, and derived seeds for everything else."""

import hashlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import whole

__all__ = ["set_seed"]

# From a larger pool than this, R draws up to half of the items by redrawing repeats.
_LARGE_POOL = 10**7
# This many tries take as long as loading numba does.
_WORTH_COMPILING = 4 * 10**6


class Stream:
    """R's Mersenne Twister: the draws of `sample()` after `set.seed(seed)`, counted from 0."""

    def __init__(self, seed: int) -> None:
        words = [seed]
        for _ in range(50 + 625):
            words.append((69069 * words[-1] + 1) % 2**32)
        key = np.array(words[-624:], dtype=np.uint32)
        self._twister = np.random.MT19937(0)
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
        self._tried = 0

    def with_replacement(self, pool: int, count: int) -> NDArray[np.intp]:
        """Draw `count` integers below `pool`, which may repeat."""
        drawn = [np.empty(0, dtype=np.intp)]
        while count:
            tries = self._tries(pool, count)
            drawn.append(tries[tries < pool])
            count -= len(drawn[-1])
        return np.concatenate(drawn)

    def without_replacement(self, pool: int, count: int) -> NDArray[np.intp]:
        """Draw `count` distinct integers below `pool`."""
        if pool > _LARGE_POOL and count <= pool / 2:
            seen: dict[int, None] = {}
            while len(seen) < count:
                seen |= dict.fromkeys(self.with_replacement(pool, count - len(seen)).tolist())
            return np.array(list(seen), dtype=np.intp)
        items = np.arange(pool)
        slots, left = items.data, pool
        while left > pool - count:
            # A batch ends before a try could need fewer bits, or be one more than R makes.
            floor = max(pool - count, (1 << (left - 1).bit_length()) // 2)
            tries = self._tries(left, left - floor)
            self._tried += len(tries)
            swap = _compiled_swap() if self._tried > _WORTH_COMPILING else _swap
            left = swap(slots, tries.data, left)
        return items[left:][::-1].copy()

    def permutation(self, count: int) -> NDArray[np.intp]:
        """Shuffle the integers below `count`."""
        return self.without_replacement(count, count)

    def _tries(self, bound: int, count: int) -> NDArray[np.intp]:
        """Draw candidates for rejection sampling: integers with as many bits as `bound` needs."""
        bits = (bound - 1).bit_length()
        words = bits // 16 + 1
        halves = self._twister.random_raw(count * words).view(np.intp) >> 16
        joined = halves[::words]
        for word in range(1, words):
            joined = joined << 16 | halves[word::words]
        return joined & ((1 << bits) - 1)


def _swap(slots: memoryview, tries: memoryview, left: int) -> int:
    """Move each item that is drawn to the end of those left, and say how many are left."""
    for position in tries:
        if position < left:
            left -= 1
            slots[position], slots[left] = slots[left], slots[position]
    return left


@cache
def _compiled_swap() -> Any:
    import numba

    return numba.njit(_swap)


@dataclass(eq=False, repr=False)
class _Current:
    """The last seed, and the stream that it started."""

    seed: int
    stream: Stream


_current = _Current(0, Stream(0))


def set_seed(seed: int) -> None:
    """Set the random seed, as R's `set.seed` does.

    Resampling functions draw from a random stream that this restarts, and give the same rows as R
    does. Fits, grids and searches derive their own seeds from `seed`, and do not advance the
    stream. Until the first call, the seed is 0. numpy's global generator is not affected.

    Args:
        seed: A whole number that fits in 32 bits.

    Examples:
        >>> tb.set_seed(123)
        >>> tb.initial_split(pd.DataFrame({"x": range(10)}), prop=0.5).training()["x"].tolist()
        [2, 9, 1, 7, 5]
    """
    _current.seed = _checked(seed)
    _current.stream = Stream(_current.seed)


def resolve_seed(seed: int | None) -> int:
    """Return a function's own `seed=` if it was given, and otherwise the current seed."""
    return _current.seed if seed is None else _checked(seed)


def stream_for(seed: int | None) -> Stream:
    """Return a new stream for a function's own `seed=`, or else the shared stream."""
    return _current.stream if seed is None else Stream(_checked(seed))


def derive_seed(seed: int, *parts: int | str) -> int:
    """A seed below 2**31 that depends on `seed` and `parts` alone, in any process."""
    text = "\0".join(map(str, (seed, *parts))).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2s(text, digest_size=4).digest()) >> 1


def _checked(seed: object) -> int:
    return whole("seed", seed, 1 - 2**31, 2**32 - 1)
