"""Catch warnings thread by thread.

`warnings.catch_warnings` changes the whole process, so threads cannot each use it. One hook is
installed while anyone is catching, and hands each warning to the thread that gave it. The user's
filters apply when a caught warning is given again, and to other threads all along.
"""

import re
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from tidyboost.errors import CaughtWarning, TidyboostWarning, category_of, warn
from tidyboost.runtime.forking import fork_safe_lock

_local = threading.local()
_lock = fork_safe_lock()
_installed = ExitStack()
_users = 0


class _ByThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        catching = getattr(_local, "caught", None) is not None
        return category is cls or (catching and issubclass(category, UserWarning | RuntimeWarning))


class _CatchableWarning(Warning, metaclass=_ByThread):
    """A filter's category that matches only in a thread that is catching."""


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Collect the texts of this thread's warnings, each once, instead of showing them."""
    outer = getattr(_local, "caught", None)
    _local.caught = caught = list[str]()
    try:
        with routed_warnings():
            yield caught
    finally:
        _local.caught = outer


@contextmanager
def routed_warnings() -> Iterator[None]:
    """Keep the hook installed."""
    global _users
    with _lock:
        if not _users:
            _install()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _installed.close()


def is_ignored(message: str) -> bool:
    """Whether the user's filters ignore a library's caught warning."""
    return not _is_own(message) and _filter_for(message)[0] == "ignore"


def reportable(messages: Iterable[str]) -> list[str]:
    """The caught warnings that the user's filters let a summary mention.

    One that they make an error is raised, unless that filter would raise the summary too.
    """
    kept = []
    for message in messages:
        action, by_text = _filter_for(message)
        if action == "error" and (by_text or not _is_own(message)):
            warn(message)
        if action != "ignore":
            kept.append(message)
    return kept


def _is_own(message: str) -> bool:
    return issubclass(category_of(message), TidyboostWarning)


def _filter_for(message: str) -> tuple[str, bool]:
    """The action of the user's first filter that matches, and whether it names the text."""
    category: type[Warning] = TidyboostWarning
    module, lineno = "", 0
    if isinstance(message, CaughtWarning):
        category, module, lineno = message.category, message.module, message.lineno
    for action, text, kind, source, line in list(warnings.filters):
        matches = kind is not _CatchableWarning and issubclass(category, kind)
        if matches and _matches(text, message) and _matches(source, module) and line in (0, lineno):
            return action, bool(text)
    return "default", False


def _matches(pattern: re.Pattern[str] | str | None, text: str) -> bool:
    if isinstance(pattern, str):  # as in Python's own default filters
        return pattern == text
    return pattern is None or pattern.match(text) is not None


def _install() -> None:
    _installed.enter_context(warnings.catch_warnings())
    show = warnings.showwarning

    def route(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        *rest: Any,
        **named: Any,
    ) -> None:
        caught = getattr(_local, "caught", None)
        if caught is None:
            show(message, category, filename, lineno, *rest, **named)
        elif str(message) not in caught:
            caught.append(_as_caught(message, category, filename, lineno))

    # Without "always", which fold reports a warning would depend on the order of the work.
    warnings.simplefilter("always", _CatchableWarning)
    warnings.showwarning = route


def _as_caught(
    message: Warning | str, category: type[Warning], filename: str, lineno: int
) -> CaughtWarning:
    if isinstance(message, Warning) and message.args and isinstance(message.args[0], CaughtWarning):
        return message.args[0]  # it was caught before, in another thread
    # Filters match a module's name, which the hook is not told.
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != filename:
        frame = frame.f_back
    caught = CaughtWarning(message)
    caught.category, caught.filename, caught.lineno = category, filename, lineno
    caught.module = frame.f_globals.get("__name__", "") if frame else filename.removesuffix(".py")
    return caught
