"""The signal that a search's work is no longer wanted."""

import math
import threading
import time


class Stop(threading.Event):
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
