"""Spread tasks over threads, within one thread budget."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from tidyboost.protocols.engine import Engine
from tidyboost.runtime.context import core_count
from tidyboost.runtime.warnings import routed_warnings

Task = TypeVar("Task")
Result = TypeVar("Result")

SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_STOP = 2


def jobs_wanted(n_jobs: int | None) -> int:
    """The control's `n_jobs`, else that of an active `joblib.parallel_config`, else -1 for all."""
    from joblib.parallel import get_active_backend

    return int(n_jobs or get_active_backend()[1] or -1)


def thread_budget(n_jobs: int | None) -> int:
    """The threads that a search may use in this process."""
    wanted = jobs_wanted(n_jobs)
    return wanted if wanted > 0 else max(core_count() + 1 + wanted, 1)


def dispatch(
    work: Callable[[Task, int], Result],
    tasks: Iterable[Task],
    count: int,
    engine: Engine[Any, Any],
    budget: int,
    stop: threading.Event,
) -> Iterator[list[Result]]:
    """Call `work(task, threads)` for each task, `count` at most at once, and yield results.

    Cores that there are too few tasks to fill go to the engine. Once `stop` is set no task
    starts, and an exception here or in the caller sets it.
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


@cache
def thread_pools(engines: tuple[type, ...]) -> Any:
    """The native thread pools that these engines have loaded. Finding them takes a while."""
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
    """joblib's pool would add 10 ms to each round of a race, and Python's would hold up an exit."""
    lock, news = threading.Lock(), SimpleQueue[list[Result] | BaseException | None]()

    def serve() -> None:
        try:
            thread_pools(engine.engine_classes).limit(
                limits=threads
            )  # OpenMP's limit belongs to a thread
            while not stop.is_set():
                with lock:
                    task = next(tasks, None)
                if task is None:
                    break
                news.put([work(task, threads)])
        except BaseException as error:
            news.put(error)
        news.put(None)

    crew = [threading.Thread(target=serve, name="tidyboost", daemon=True) for _ in range(workers)]
    try:
        for thread in crew:
            thread.start()
        while workers and not stop.is_set():
            items = []
            with suppress(Empty):
                items.append(news.get(timeout=SECONDS_BETWEEN_LOOKS))
            items += [news.get() for _ in range(news.qsize())]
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
        # A fit that has no rounds cannot be stopped, and is left to finish unseen.
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in filter(threading.Thread.is_alive, crew):
            thread.join(max(deadline - time.monotonic(), 0))
