"""Remember the latest search, for `last_results`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tidyboost.errors import SpecError

_latest: Callable[[], object] | None = None


def forget_latest() -> None:
    """Begin a search. From here on, no earlier one can be taken for it."""
    global _latest
    _latest = _nothing_yet


@contextmanager
def as_latest(report: Callable[[], object]) -> Iterator[None]:
    """Make a function the source of `last_results`. It gives a ledger, or finished results.

    It is the source again at the end, however that comes, as other searches may run meanwhile.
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
