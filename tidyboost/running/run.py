"""The circumstances of one fit."""

import threading
from dataclasses import dataclass, field

from tidyboost.errors import TidyboostError
from tidyboost.running.cache import Shelf
from tidyboost.running.forking import inherited_pool

_CELLS_PER_THREAD = 50_000


class CancelledError(TidyboostError):
    """The search that asked for this fit has stopped."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a fit may use. Only `seed` may change its result.

    Attributes:
        seed: The seed of anything random.
        threads: This fit's share of the thread budget.
        keep: Whether a user can get hold of the fitted engine. If not, it need only predict.
        wanted: The one type of prediction that will be read, if that is known.
        shelf: A store shared by all fits on the same preprocessed rows.
        cancel: Set when the work is no longer wanted.
    """

    seed: int = 0
    threads: int = 1
    keep: bool = True
    wanted: str | None = None
    shelf: Shelf = field(default_factory=Shelf)
    cancel: threading.Event | None = None

    def check(self) -> None:
        """Raise if the work is no longer wanted. Call this between rounds."""
        if self.cancel and self.cancel.is_set():
            raise CancelledError

    def threads_within(self, wanted: int | None) -> int:
        """The threads to use, given an engine's own argument. None, 0 and -1 mean all."""
        return min(wanted, self.threads) if wanted and wanted > 0 else self.threads

    def threads_for(self, cells: int, wanted: int | None) -> int:
        """`threads_within`, but no more than a matrix of this size keeps busy."""
        return min(self.threads_within(wanted), 1 + cells // _CELLS_PER_THREAD)


def core_count() -> int:
    """The cores that this process may use, within any container's quota."""
    from joblib import cpu_count

    return 1 if inherited_pool.is_set() else int(cpu_count())
