"""Run tasks on a joblib backend that has processes, such as loky."""

import math
import multiprocessing
from collections.abc import Generator, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

from joblib import Parallel, delayed

from tidyboost.evaluation.backends.payload import SerializedJob, pack
from tidyboost.evaluation.backends.retries import Attempt
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Task
from tidyboost.runtime.context import CancellationToken, CancelledError

_TASKS_PER_WORKER = 4
_opened: dict[str, SerializedJob] = {}


@contextmanager
def on_processes(
    backend: Any, n_jobs: int, payload: SerializedJob, stop: CancellationToken
) -> Iterator[Attempt]:
    """Open one pool for a whole search, so that its data is written out once."""
    streams = backend.supports_return_generator
    # A backend that cannot stream gets a few tasks at a time, so that their scores can be stored.
    maximum = None if streams else _TASKS_PER_WORKER * backend.effective_n_jobs(n_jobs)
    with Parallel(n_jobs, return_as="generator_unordered" if streams else "list") as parallel:
        yield partial(_attempt, parallel, maximum, payload, stop)


def _attempt(
    parallel: Parallel,
    maximum: int | None,
    payload: SerializedJob,
    stop: CancellationToken,
    tasks: Iterator[Task],
) -> Generator[list[FoldResult], None, list[Task]]:
    """An `Attempt` that runs at most `maximum` tasks, or all of them if that is None."""
    sent: dict[int, Task] = {}

    def calls() -> Iterator[Any]:
        for number, task in enumerate(islice(tasks, maximum)):
            sent[number] = task
            yield delayed(_run)(number, payload, pack(task))

    def update_timeout() -> None:
        parallel.timeout = None if stop.seconds_left == math.inf else stop.seconds_left

    results: Any = ()
    try:
        update_timeout()
        results = parallel(calls())
        for number, records in results:
            del sent[number]
            yield records
            if stop.is_set():
                break
            update_timeout()
    except BrokenProcessPool:
        return list(sent.values())
    except (multiprocessing.TimeoutError, TimeoutError):
        if not stop.is_set():
            raise
    finally:
        if isinstance(results, Generator):
            # This ends the workers as closing it would, but with no warning of wasted work.
            with suppress(CancelledError):
                results.throw(CancelledError())
    return []


def _run(number: int, payload: SerializedJob, task: bytes) -> tuple[int, list[FoldResult]]:
    """Run a task in a worker, which keeps the latest job unpickled between tasks."""
    if payload.name not in _opened:
        _opened.clear()
    return number, _opened.setdefault(payload.name, payload).run(task)
