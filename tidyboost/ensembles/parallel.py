"""Run members' work on threads, share it between fits, and pass on its errors and warnings."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import match_levels
from tidyboost.errors import TidyboostError, UnseenLevelWarning, category_of, listing, warn
from tidyboost.evaluation.backends.threads import dispatch
from tidyboost.protocols.engine import Engine
from tidyboost.runtime.cache import size_of
from tidyboost.runtime.context import CancellationToken, CancelledError, FitContext
from tidyboost.runtime.warnings import caught_warnings

Task = TypeVar("Task", bound=Hashable)
Result = TypeVar("Result")

MEMBER = "member"
"""The name of a bag's one model, whose fits are numbered."""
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
    """Run tasks on threads, and return their results in order.

    An error names its member. Each warning is given once, in the calling thread.

    Args:
        work: Does a task, with its share of the threads.
        tasks: The members' names or numbers.
        engine: The ensemble's engine, whose libraries do the work.
        context: The context of the ensemble's fit.
        keys: If given, the key under which each task's result is kept in the fold cache.
        at_once: The maximum number of tasks to run together, if each can use several threads.
    """
    stop = CancellationToken(context.cancel)

    def run_task(task: Task, threads: int) -> tuple[Task, tuple[Result, list[str]]]:
        def build() -> tuple[Result, list[str]]:
            name = task if isinstance(task, str) else MEMBER
            with caught_warnings() as messages, wrap_member_errors(name):
                return work(task, replace(context, threads=threads, cancel=stop)), messages

        return task, context.fold_cache.get(keys[task], build, size_of) if keys else build()

    queue = _unclaimed_first(keys, context) if keys else tasks
    count = min(at_once or len(tasks), len(tasks))
    batches = dispatch(run_task, queue, count, engine, context.threads, stop)
    done = dict(chain.from_iterable(batches))
    context.check()
    for message in dict.fromkeys(message for task in tasks for message in done[task][1]):
        warn(message)
    return [done[task][0] for task in tasks]


@contextmanager
def wrap_member_errors(name: str) -> Iterator[None]:
    """Prefix any error in the block with the member's name."""
    try:
        yield
    except CancelledError:
        raise
    except TidyboostError as error:
        raise type(error)(f"In {name!r}: {error}") from error.__cause__


@contextmanager
def forwarded_warnings(new_rows: DesignMatrix | None = None) -> Iterator[None]:
    """Pass on the members' warnings, with at most one about unseen levels.

    A member that trained on part of the rows may lack a rare level, which needs no warning. So a
    level is reported only if it is in `new_rows`, and the ensemble as a whole never saw it.
    """
    with caught_warnings() as messages:
        yield
    reported = ""
    for message in messages:
        if category_of(message) is UnseenLevelWarning:
            reported += message
        else:
            warn(message)
    if new_rows is None:
        return
    found = [
        f"{listing(unseen, 5)} in column {name!r}"
        for name, known in new_rows.encoder.levels.items()
        # A column that no member named was read as text, whose new values are no fault.
        if repr(name) in reported and (unseen := match_levels(new_rows.dataset.x[name], known)[1])
    ]
    if found:
        ways = " or ".join(way for way in _TREATMENTS if f"treated as {way}" in reported)
        message = f"Levels not seen in training are treated as {ways}: {'; '.join(found)}."
        warn(message, UnseenLevelWarning)


def _unclaimed_first(keys: Mapping[Task, Hashable], context: FitContext) -> Iterator[Task]:
    """Yield the tasks, starting with those that no other fit has begun.

    Fits that share a fold then split its members between them, instead of queueing for each.
    """
    claims, me = context.fold_cache.get("claims", dict[Hashable, object], len), object()
    others = []
    for task, key in keys.items():
        if claims.setdefault(key, me) is me:
            yield task
        else:
            others.append(task)
    yield from others
