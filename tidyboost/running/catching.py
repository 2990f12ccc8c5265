"""Catch warnings thread by thread.

`warnings.catch_warnings` changes the whole process, so threads cannot each use it. One hook is
installed while anyone is catching, and hands each warning to the thread that gave it.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_local = threading.local()
_lock = threading.Lock()
_installed = ExitStack()
_users = 0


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


def _install() -> None:
    _installed.enter_context(warnings.catch_warnings())
    show = warnings.showwarning

    def route(message: Warning | str, *details: Any, **named: Any) -> None:
        caught = getattr(_local, "caught", None)
        if caught is None:
            show(message, *details, **named)
        elif str(message) not in caught:
            caught.append(str(message))

    # Without "always", which fold reports a warning would depend on the order of the work.
    warnings.simplefilter("always", UserWarning)
    warnings.simplefilter("always", RuntimeWarning)
    warnings.showwarning = route
