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

_TASKS_A_WORKER = 4
_opened: dict[str, SerializedJob] = {}


@contextmanager
def on_processes(
    backend: Any, n_jobs: int, parcel: SerializedJob, stop: CancellationToken
) -> Iterator[Attempt]:
    """One pool for a whole search, so that its data is written out once."""
    streams = backend.supports_return_generator
    # A backend that cannot stream gets a few tasks at a time, so that their scores can be stored.
    maximum = None if streams else _TASKS_A_WORKER * backend.effective_n_jobs(n_jobs)
    with Parallel(n_jobs, return_as="generator_unordered" if streams else "list") as parallel:
        yield partial(_attempt, parallel, maximum, parcel, stop)


def _attempt(
    parallel: Parallel,
    maximum: int | None,
    parcel: SerializedJob,
    stop: CancellationToken,
    tasks: Iterator[Task],
) -> Generator[list[FoldResult], None, list[Task]]:
    sent: dict[int, Task] = {}

    def calls() -> Iterator[Any]:
        for number, task in enumerate(islice(tasks, maximum)):
            sent[number] = task
            yield delayed(_run)(number, parcel, pack(task))

    def keep_to_the_deadline() -> None:
        parallel.timeout = None if stop.seconds_left == math.inf else stop.seconds_left

    results: Any = ()
    try:
        keep_to_the_deadline()
        results = parallel(calls())
        for number, records in results:
            del sent[number]
            yield records
            if stop.is_set():
                break
            keep_to_the_deadline()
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


def _run(number: int, parcel: SerializedJob, task: bytes) -> tuple[int, list[FoldResult]]:
    if parcel.name not in _opened:
        _opened.clear()
    return number, _opened.setdefault(parcel.name, parcel).run(task)
