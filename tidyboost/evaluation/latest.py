"""Remember the latest search, for `last_results`."""

from collections.abc import Callable

from tidyboost.errors import SpecError

_latest: Callable[[], object] | None = None


def remember(report: Callable[[], object]) -> None:
    """Make a function the source of `last_results`. It gives a ledger, or finished results."""
    global _latest
    _latest = report


def recall() -> object:
    """What the latest search has found so far."""
    if _latest is None:
        raise SpecError("No search has run in this process. load_results() reads a checkpoint.")
    return _latest()
