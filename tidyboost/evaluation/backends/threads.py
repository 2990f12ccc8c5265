"""Run tasks on threads, within one thread budget."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from tidyboost.protocols.engine import Engine
from tidyboost.runtime.context import core_count
from tidyboost.runtime.warnings import routed_warnings

Task = TypeVar("Task")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
_SECONDS_TO_STOP = 2


def resolve_n_jobs(n_jobs: int | None) -> int:
    """The control's `n_jobs`, else that of an active `joblib.parallel_config`, else -1 for all."""
    from joblib.parallel import get_active_backend

    return int(n_jobs or get_active_backend()[1] or -1)


def thread_budget(n_jobs: int | None) -> int:
    """The threads that a search may use in this process."""
    wanted = resolve_n_jobs(n_jobs)
    return wanted if wanted > 0 else max(core_count() + 1 + wanted, 1)


def dispatch(
    work: Callable[[Task, int], Result],
    tasks: Iterable[Task],
    count: int,
    engine: Engine[Any, Any],
    budget: int,
    stop: threading.Event,
) -> Iterator[list[Result]]:
    """Call `work(task, threads)` for each task, at most `count` at once, and yield results.

    If there are too few tasks to use the whole budget, each gets several threads for its engine.
    Once `stop` is set no task starts, and an exception here or in the caller sets it.
    """
    workers = max(min(budget, count), 1)
    threads = budget // workers
    with routed_warnings(), thread_pools(engine.engine_classes).limit(limits=threads):
        if workers > 1:
            yield from _on_threads(work, iter(tasks), engine, workers, threads, stop)
            return
        for task in tasks:
            if stop.is_set():
                return
            yield [work(task, threads)]


def drain(queue: SimpleQueue[Result]) -> list[Result]:
    """Take all that is in a queue. It waits only briefly, so the caller can notice a stop."""
    try:
        first = queue.get(timeout=_POLL_SECONDS)
    except Empty:
        return []
    return [first, *(queue.get() for _ in range(queue.qsize()))]


@cache
def thread_pools(engines: tuple[type, ...]) -> Any:
    """The BLAS and OpenMP pools that these engines have loaded. Finding them is slow."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _on_threads(
    work: Callable[[Task, int], Result],
    tasks: Iterator[Task],
    engine: Engine[Any, Any],
    workers: int,
    threads: int,
    stop: threading.Event,
) -> Iterator[list[Result]]:
    """Run tasks on daemon threads, and yield lists of results as they finish.

    joblib's pool would add 10 ms to each round of a race, and `ThreadPoolExecutor` would keep
    Python from exiting until a fit that cannot be stopped had ended.
    """
    lock, outbox = threading.Lock(), SimpleQueue[list[Result] | BaseException | None]()

    def serve() -> None:
        try:
            thread_pools(engine.engine_classes).limit(limits=threads)  # OpenMP's is per thread
            while not stop.is_set():
                with lock:
                    task = next(tasks, None)
                if task is None:
                    break
                outbox.put([work(task, threads)])
        except BaseException as error:
            outbox.put(error)
        outbox.put(None)

    pool = [threading.Thread(target=serve, name="tidyboost", daemon=True) for _ in range(workers)]
    try:
        for thread in pool:
            thread.start()
        while workers and not stop.is_set():
            items = drain(outbox)
            workers -= items.count(None)
            if finished := [item[0] for item in items if isinstance(item, list)]:
                yield finished
            for item in items:
                if isinstance(item, BaseException):
                    raise item
    except BaseException:
        stop.set()
        raise
    finally:
        # A fit that has no rounds cannot be stopped, and is left to finish in the background.
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in filter(threading.Thread.is_alive, pool):
            thread.join(max(deadline - time.monotonic(), 0))
