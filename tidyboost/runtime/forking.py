"""Let a forked child predict and fit, as under a web server that loads a model and then forks.

A child inherits only the thread that forked it. GNU OpenMP does not notice, and would wait for ever
for the parent's pool of workers. So that thread's pool is released before each fork, and parent and
child each start a new one when they next need it. Other OpenMP runtimes, and BLAS, see to their
own. tidyboost's pools last only as long as one fit or search.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_PAUSE = "omp_pause_resource_all"
_SOFT = 1  # OpenMP's `omp_pause_soft`, which keeps settings such as the number of threads

inherited_pool = threading.Event()
"""Set in a child whose OpenMP is too old to release its pool, and so can use only one thread."""

_runtimes: list[Any] = []


def fork_safe_lock() -> threading.Lock:
    """A lock for a whole module. A fork waits for it, so that no child finds it held for ever."""
    lock = threading.Lock()
    _at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def _at_fork(**hooks: Callable[[], object]) -> None:
    if sys.platform != "win32":
        os.register_at_fork(**hooks)


@lru_cache(maxsize=1)
def _find_runtimes(modules: int) -> list[Any]:
    """Wheels bring their own copies. Finding them is slow, so only an import repeats the search."""
    from threadpoolctl import ThreadpoolController

    return [each.dynlib for each in ThreadpoolController().select(prefix="libgomp").lib_controllers]


def _release_pools() -> None:
    _runtimes[:] = _find_runtimes(len(sys.modules))
    for runtime in _runtimes:
        if hasattr(runtime, _PAUSE):
            getattr(runtime, _PAUSE)(_SOFT)


def _avoid_unreleased_pools() -> None:
    for runtime in _runtimes:
        if not hasattr(runtime, _PAUSE):
            runtime.omp_set_num_threads(1)
            inherited_pool.set()


def _skip_catboosts_finalizers() -> None:
    """End the child as soon as Python has shut down, as `multiprocessing` ends its own.

    At exit, CatBoost's thread pool detaches the parent's threads, which crashes a child that has
    reused their memory. The C library runs its exit handlers last in, first out.
    """
    if "catboost" in sys.modules and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        libc.on_exit(libc["_exit"], None)


_at_fork(after_in_child=_skip_catboosts_finalizers)
_at_fork(before=_release_pools, after_in_child=_avoid_unreleased_pools)
