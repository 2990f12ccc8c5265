"""Try again the tasks that a dead worker took with it, and find any that kills its worker."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from tidyboost.errors import FitError
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Task

Attempt: TypeAlias = Callable[[Iterator[Task]], Generator[list[FoldResult], None, list[Task]]]
"""Takes some or all of the tasks and yields their records. Returns those lost to a death."""


def with_retries(
    attempt: Attempt, tasks: Iterable[Task], stop: threading.Event
) -> Iterator[list[FoldResult]]:
    """The records of every task.

    Any task in flight may be the one that killed a worker. They are run again by halves, and only
    one that kills a worker while it runs alone is blamed.
    """
    tasks = iter(tasks)
    while not stop.is_set() and (first := next(tasks, None)):
        suspects = _halves((yield from attempt(chain([first], tasks))))
        while suspects and not stop.is_set():
            group = suspects.pop()
            waiting = iter(group)
            lost = yield from attempt(waiting)
            if lost and len(group) == 1:
                yield _blamed(*lost)
            else:
                suspects += _halves([*lost, *waiting])


def _halves(tasks: list[Task]) -> list[list[Task]]:
    return [half for half in (tasks[1::2], tasks[::2]) if half]


def _blamed(task: Task) -> list[FoldResult]:
    error = FitError(
        "The worker process died during this fit, and again when it was retried alone. "
        "The fit may need more memory than a worker has, or crash its engine."
    )
    return [
        FoldResult.failed(number, task.fold.number, "model", error) for number in task.fit.points
    ]
