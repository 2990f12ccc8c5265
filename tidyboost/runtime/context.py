"""The context of one fit: its seed, threads, cache and cancellation."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tidyboost.errors import TidyboostError
from tidyboost.runtime.cache import FoldCache
from tidyboost.runtime.forking import inherited_pool

_CELLS_PER_THREAD = 50_000

StepStore: TypeAlias = Callable[[object, Callable[[], Any]], Any]
"""Gives a recipe's fitted steps, from all that they depend on and a function that fits them."""


def unshared(inputs: object, fit: Callable[[], Any]) -> Any:
    """The `StepStore` that keeps nothing."""
    return fit()


class CancelledError(TidyboostError):
    """The search that asked for this fit has stopped."""


@dataclass(frozen=True, eq=False)
class FitContext:
    """The resources that one fit or prediction may use.

    Only `seed` and `deadline` may change a fit, and only `eval_time` and `level` a prediction.

    Attributes:
        seed: The seed for anything random in the fit.
        threads: The number of threads that it may use.
        keep_model: Whether a user can get hold of the fitted engine. If not, it need only predict.
        prediction_type: The one type of prediction that will be read, if that is known.
        fold_cache: A cache shared by all fits on the same preprocessed rows.
        cancel: An event that is set when the search stops.
        started: When the fit began, by `time.monotonic`.
        deadline: When a booster with a validation set should stop, and keep the rounds that it has.
        as_model: In a user's own call of `fit`, makes its result from a state of the engine. An
            engine that searches uses it to offer a model before it has finished.
        eval_time: The times at which a survival model predicts the probability of survival.
        level: The level of the prediction intervals that a tailor is to make, or None for none.
        fitted_steps: Where a recipe gets its fitted steps, which a workflow set shares.
    """

    seed: int = 0
    threads: int = 1
    keep_model: bool = True
    prediction_type: str | None = None
    fold_cache: FoldCache = field(default_factory=FoldCache)
    cancel: threading.Event | None = None
    started: float = field(default_factory=time.monotonic)
    deadline: float = math.inf
    as_model: Callable[[Any], object] | None = None
    eval_time: tuple[float, ...] = ()
    level: float | None = None
    fitted_steps: StepStore = unshared

    @property
    def past_deadline(self) -> bool:
        """Whether a booster should end with the rounds that it has."""
        return time.monotonic() >= self.deadline

    def check(self) -> None:
        """Raise `CancelledError` if the search has stopped. Call this between rounds."""
        if self.cancel and self.cancel.is_set():
            raise CancelledError

    def threads_within(self, requested: int | None) -> int:
        """The threads to use, given an engine's own argument. None, 0 and -1 mean all."""
        return min(requested, self.threads) if requested and requested > 0 else self.threads

    def threads_for(self, cells: int, requested: int | None) -> int:
        """`threads_within`, but no more than a matrix of this size keeps busy."""
        return min(self.threads_within(requested), 1 + cells // _CELLS_PER_THREAD)


def core_count() -> int:
    """The cores that this process may use, within any container's quota."""
    from joblib import cpu_count

    return 1 if inherited_pool.is_set() else int(cpu_count())


class CancellationToken(threading.Event):
    """An event that also counts as set after its deadline, or once an outer one is."""

    def __init__(self, outer: threading.Event | None = None) -> None:
        super().__init__()
        self._outer, self._deadline = outer, math.inf

    def after(self, seconds: float) -> None:
        """Bring the deadline forward, if it is later than this many seconds from now."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        """The time until the deadline, which is infinite if there is none."""
        return max(self._deadline - time.monotonic(), 0)

    def is_set(self) -> bool:
        """Whether to stop."""
        outer = self._outer is not None and self._outer.is_set()
        return outer or super().is_set() or time.monotonic() >= self._deadline
