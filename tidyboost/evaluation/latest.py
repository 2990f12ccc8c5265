"""Remember the process's latest search, for `last_results`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tidyboost.errors import SpecError

_latest: Callable[[], object] | None = None


def forget_latest() -> None:
    """Call this as a search begins, so that `last_results` cannot return an earlier one."""
    global _latest
    _latest = _nothing_yet


@contextmanager
def as_latest(report: Callable[[], object]) -> Iterator[None]:
    """Make `report`, which returns a history or results, the source of `last_results`.

    It is set again on exit, however that comes about, as other searches may run in between.
    """
    global _latest
    try:
        _latest = report
        yield
    finally:
        _latest = report


def recall() -> object:
    """What the latest search has found so far."""
    if _latest is None:
        raise SpecError("No search has run in this process. load_results() reads a checkpoint.")
    return _latest()


def _nothing_yet() -> object:
    raise SpecError("The latest search had not begun to fit, so it has no results.")
