"""Retry the tasks that were lost when a worker died, and find any task that kills its worker."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from tidyboost.errors import FitError
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Task

Attempt: TypeAlias = Callable[[Iterator[Task]], Generator[list[FoldResult], None, list[Task]]]
"""Runs some or all of the tasks and yields their records. Returns those lost when a worker died."""

_WORKER_DIED = (
    "The worker process died during this fit, and again when it was retried alone. "
    "The fit may need more memory than a worker has, or crash its engine."
)


def with_retries(
    attempt: Attempt, tasks: Iterable[Task], stop: threading.Event
) -> Iterator[list[FoldResult]]:
    """Yield the records of every task, retrying those that are lost.

    Any task in flight may be the one that killed a worker. They are retried by bisection, and only
    one that kills a worker while it runs alone is recorded as failed.
    """
    tasks = iter(tasks)
    while not stop.is_set() and (first := next(tasks, None)):
        suspects = _halves((yield from attempt(chain([first], tasks))))
        while suspects and not stop.is_set():
            group = suspects.pop()
            waiting = iter(group)
            lost = yield from attempt(waiting)
            if lost and len(group) == 1:
                yield lost[0].failed("model", FitError(_WORKER_DIED))
            else:
                suspects += _halves([*lost, *waiting])


def _halves(tasks: list[Task]) -> list[list[Task]]:
    return [half for half in (tasks[1::2], tasks[::2]) if half]
