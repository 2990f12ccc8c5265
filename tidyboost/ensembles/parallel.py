"""Do members' work in parallel within one fit's threads, and once for all of a fold's fits."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import match_levels
from tidyboost.errors import UnseenLevelWarning, category_of, listing, warn
from tidyboost.evaluation.backends.threads import dispatch
from tidyboost.protocols.engine import Engine
from tidyboost.runtime.context import CancellationToken, FitContext
from tidyboost.runtime.warnings import caught_warnings

Task = TypeVar("Task", bound=Hashable)
Result = TypeVar("Result")

_TREATMENTS = ("missing", "the average training row")


def map_members(
    work: Callable[[Task, FitContext], Result],
    tasks: Sequence[Task],
    engine: Engine[Any, Any],
    context: FitContext,
    *,
    keys: Mapping[Task, Hashable] | None = None,
    at_once: int | None = None,
) -> list[Result]:
    """Each task's result, in order. Warnings are given in this thread, each once.

    Args:
        work: Does a task, with its share of the threads.
        tasks: What is to be done.
        engine: The engine whose libraries do it.
        context: The ensemble's own.
        keys: If given, what tells each task's result from others on the run's shelf.
        at_once: The most tasks to run together, if each can use several threads.
    """
    stop = CancellationToken(context.cancel)

    def serve(task: Task, threads: int) -> tuple[Task, tuple[Result, list[str]]]:
        def build() -> tuple[Result, list[str]]:
            with caught_warnings() as messages:
                return work(task, replace(context, threads=threads, cancel=stop)), messages

        return task, context.fold_cache.get(keys[task], build, _size) if keys else build()

    queue = _unclaimed_first(keys, context) if keys else tasks
    count = min(at_once or len(tasks), len(tasks))
    done = dict(chain.from_iterable(dispatch(serve, queue, count, engine, context.threads, stop)))
    context.check()
    for message in dict.fromkeys(message for task in tasks for message in done[task][1]):
        warn(message)
    return [done[task][0] for task in tasks]


def forward_warnings(messages: Iterable[str], rows: DesignMatrix | None = None) -> None:
    """Give members' warnings. A level is unseen only in new `rows`, and if the ensemble lacked it.

    A member that trained on part of the rows may lack a rare level, which is no news.
    """
    messages = list(messages)
    for message in (
        message for message in messages if category_of(message) is not UnseenLevelWarning
    ):
        warn(message)
    said = " ".join(message for message in messages if category_of(message) is UnseenLevelWarning)
    if rows is None or not said:
        return
    # A column that no member spoke of was read as text.
    levels = {name: known for name, known in rows.encoder.levels.items() if repr(name) in said}
    unseen = {name: match_levels(rows.dataset.x[name], known)[1] for name, known in levels.items()}
    if found := [f"{listing(new, 5)} in column {name!r}" for name, new in unseen.items() if new]:
        ways = " or ".join(way for way in _TREATMENTS if f"treated as {way}" in said)
        warn(
            f"Levels not seen in training are treated as {ways}: {'; '.join(found)}.",
            UnseenLevelWarning,
        )


def _unclaimed_first(keys: Mapping[Task, Hashable], context: FitContext) -> Iterator[Task]:
    """Fits that share a fold then split its members between them, instead of queueing for each."""
    claims, me = context.fold_cache.get("claims", dict[Hashable, object], len), object()
    others = []
    for task, key in keys.items():
        if claims.setdefault(key, me) is me:
            yield task
        else:
            others.append(task)
    yield from others


def _size(value: object) -> int:
    """About the memory that it takes. Arrays are counted without being copied."""
    buffers: list[pickle.PickleBuffer] = []
    with suppress(Exception):  # a user's estimator need not pickle, and counts by its arrays
        buffers.append(pickle.PickleBuffer(pickle.dumps(value, 5, buffer_callback=buffers.append)))
    return sum(memoryview(buffer).nbytes for buffer in buffers)
