"""Cache the work that later fits on the same fold can reuse, within a limit on memory."""

import pickle
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from tidyboost.errors import warn
from tidyboost.runtime.warnings import caught_warnings

T = TypeVar("T")

CACHE_BYTES = 400 * 2**20


class FoldCache:
    """Items made from one fold's rows. Each is built once, however many threads ask for it.

    The first item is the preprocessed rows themselves. They do not count towards the limit, or a
    large table's matrix would be built again for every fit.
    """

    def __init__(self, on_store: Callable[[int], None] | None = None) -> None:
        self.nbytes = self._exempt = 0
        self._on_store = on_store
        self._items: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._items

    def __getitem__(self, key: Hashable) -> Any:
        return self._items[key]

    def get(self, key: Hashable, build: Callable[[], T], size: Callable[[T], int]) -> T:
        """Return the cached item, or build it. It takes `size(item)` bytes."""
        with self._locks.setdefault(key, threading.Lock()):
            item: T = self._items[key] if key in self._items else build()
            if key not in self._items and self.nbytes - self._exempt <= CACHE_BYTES:
                added = size(item)
                self._exempt = self._exempt if self._items else added
                self._items[key] = item
                self.nbytes += added
                if self._on_store:
                    self._on_store(added)
            return item

    def get_with_warnings(self, key: Hashable, build: Callable[[], T]) -> T:
        """Like `get`, but every call gives the warnings that building the item gave."""

        def recorded() -> tuple[T, list[str]]:
            with caught_warnings() as messages:
                return build(), messages

        item, messages = self.get(key, recorded, size_of)
        for message in messages:
            warn(message)
        return item


def size_of(value: object) -> int:
    """Estimate a value's size in bytes. Arrays are counted without being copied."""
    buffers: list[pickle.PickleBuffer] = []
    with suppress(Exception):  # a user's estimator need not pickle, and counts by its arrays
        buffers.append(pickle.PickleBuffer(pickle.dumps(value, 5, buffer_callback=buffers.append)))
    return sum(memoryview(buffer).nbytes for buffer in buffers)


_BY_OWNER: dict[int, FoldCache] = {}


def cache_of(owner: object) -> FoldCache:
    """The cache of items made from an immutable object, which is freed together with that object.

    An item must not refer to the owner, or neither would ever be freed.
    """
    if (cache := _BY_OWNER.get(id(owner))) is None:
        cache = _BY_OWNER.setdefault(id(owner), FoldCache())
        weakref.finalize(owner, _BY_OWNER.pop, id(owner), None)
    return cache


def has_cache(owner: object) -> bool:
    """Whether `cache_of` has been called for this object."""
    return id(owner) in _BY_OWNER


class Cache:
    """The fold caches of one search. Past the limit, the least recently used are dropped."""

    def __init__(self) -> None:
        self._folds: OrderedDict[Hashable, FoldCache] = OrderedDict()
        self._lock = threading.Lock()
        self._stored = [0]  # a cell, so that a fold cache needs no reference to this object

    def clear(self) -> None:
        """Drop every fold cache."""
        with self._lock:
            self._folds.clear()
            self._stored = [0]

    def fold_cache(self, key: Hashable) -> FoldCache:
        """Return the fold cache for a key. A dropped one lives on while a fit is using it."""
        stored = self._stored

        def count(added: int) -> None:
            stored[0] += added

        with self._lock:
            fold = self._folds.pop(key, None) or FoldCache(count)
            # A new fold will be about as large as the latest, and needs its room beforehand.
            latest = next(reversed(self._folds.values()), fold)
            room = CACHE_BYTES - (0 if fold.nbytes else latest.nbytes)
            while self._folds and stored[0] > room:
                self._folds.popitem(last=False)
                stored[0] = fold.nbytes + sum(other.nbytes for other in self._folds.values())
            self._folds[key] = fold
            return fold
