"""Spread tasks over workers, within one thread budget. Only this module runs joblib."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from tidyboost.protocols.engine import Engine
from tidyboost.running.catching import routed_warnings
from tidyboost.running.run import core_count

Task = TypeVar("Task")
Result = TypeVar("Result")

_local = threading.local()


def dispatch(
    work: Callable[[Task, int], Result],
    tasks: Iterable[Task],
    count: int,
    engine: Engine[Any, Any],
    n_jobs: int | None,
) -> Iterator[Result]:
    """Call `work(task, threads)` for each of `count` tasks, and yield results as they finish.

    Workers are threads unless a `joblib.parallel_config` is active. Cores that there are too few
    tasks to fill go to the engine.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, configured = get_active_backend(prefer="threads")
    wanted = n_jobs or configured or -1
    local = getattr(backend, "supports_sharedmem", False)
    budget = backend.effective_n_jobs(wanted) if configured or not local else _threads(wanted)
    workers = max(min(budget, count), 1)
    threads = budget // workers if local else 1

    with routed_warnings(), _pools(type(engine)).limit(limits=threads):
        if local and workers == 1:
            yield from (work(task, threads) for task in tasks)
            return
        streaming = getattr(backend, "supports_return_generator", False)
        parallel = Parallel(
            workers if local else wanted,
            prefer="threads",
            return_as="generator_unordered" if streaming else "list",
        )
        caller = threading.get_ident() if local else None
        yield from parallel(delayed(_call)(work, task, engine, threads, caller) for task in tasks)


def _threads(wanted: int) -> int:
    return core_count() if wanted == -1 else wanted


def _call(
    work: Callable[[Task, int], Result],
    task: Task,
    engine: Engine[Any, Any],
    threads: int,
    caller: int | None,
) -> Result:
    # OpenMP's limit belongs to a thread, so each worker sets its own, once its engine has loaded.
    limit = (type(engine), threads)
    if threading.get_ident() != caller and getattr(_local, "limit", None) != limit:
        _pools(type(engine)).limit(limits=threads)
        _local.limit = limit
    return work(task, threads)


@cache
def _pools(engine: type) -> Any:
    """The native thread pools that are loaded once this engine is. Finding them takes a while."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
