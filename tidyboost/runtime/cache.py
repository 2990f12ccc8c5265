"""Keep work that later fits can reuse, within a cap on bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

CACHE_BYTES = 400 * 2**20


class FoldCache:
    """Things made from one set of rows. Each is built once, however many threads ask.

    The first is the rows themselves. The cap spares them, or a large table's matrix would be
    built again for every fit.
    """

    def __init__(self, on_store: Callable[[int], None] | None = None) -> None:
        self.nbytes = self._spared = 0
        self._on_store = on_store
        self._items: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, build: Callable[[], T], size: Callable[[T], int]) -> T:
        """The stored item, or a newly built one, which takes `size(item)` bytes."""
        with self._locks.setdefault(key, threading.Lock()):
            item: T = self._items[key] if key in self._items else build()
            if key not in self._items and self.nbytes - self._spared <= CACHE_BYTES:
                added = size(item)
                self._spared = self._spared if self._items else added
                self._items[key] = item
                self.nbytes += added
                if self._on_store:
                    self._on_store(added)
            return item


class Cache:
    """Shelves by key. Past the cap, those used longest ago are dropped."""

    def __init__(self) -> None:
        self._shelves: OrderedDict[Hashable, FoldCache] = OrderedDict()
        self._lock = threading.Lock()
        self._stored = [0]  # a cell that shelves add to without holding the cache itself

    def clear(self) -> None:
        """Drop every shelf."""
        with self._lock:
            self._shelves.clear()
            self._stored = [0]

    def fold_cache(self, key: Hashable) -> FoldCache:
        """The shelf for a key. A dropped one lives on for as long as a fit is using it."""
        stored = self._stored

        def count(added: int) -> None:
            stored[0] += added

        with self._lock:
            fold_cache = self._shelves.pop(key, None) or FoldCache(count)
            # A new shelf will be about as large as the latest, and needs its room beforehand.
            latest = next(reversed(self._shelves.values()), fold_cache)
            room = CACHE_BYTES - (0 if fold_cache.nbytes else latest.nbytes)
            while self._shelves and stored[0] > room:
                self._shelves.popitem(last=False)
                stored[0] = fold_cache.nbytes + sum(
                    other.nbytes for other in self._shelves.values()
                )
            self._shelves[key] = fold_cache
            return fold_cache
