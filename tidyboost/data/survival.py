"""Right-censored times: how they travel as one array, and their Kaplan-Meier curve.

A time that ended in the event is stored as it is, and a censored one with its sign bit set, so that
even a time of 0 can be either. Only this module knows that.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tidyboost.data.columns import Floats


def encode(time: ArrayLike, event: ArrayLike) -> Floats:
    """Join times, which are not negative, and whether each ended in the event.

    The result is NaN where either is missing.
    """
    time, event = np.asarray(time, float), np.asarray(event, float)
    return np.where(np.isnan(event), np.nan, np.copysign(time, np.where(event, 1.0, -1.0)))


def split(y: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The times and events that `encode` joined. A missing time is NaN, and has no event."""
    return np.abs(y), ~(np.signbit(y) | np.isnan(y))


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The Kaplan-Meier estimate of the probability of lasting beyond each time.

    Attributes:
        times: The distinct observed times, in order.
        survival: The estimate from each of those times until the next. Before the first it is 1.
    """

    times: Floats
    survival: Floats

    @classmethod
    def of(
        cls, y: Floats, weights: Floats | None = None, *, reverse: bool = False
    ) -> "KaplanMeier":
        """Estimate the curve of encoded times. Those that are missing are left out.

        With `reverse` it is the curve of remaining uncensored. In a tie the event comes first
        either way, so a row is not at risk of censoring at the time of its event.
        """
        weights = np.ones(len(y)) if weights is None else weights
        known = ~np.isnan(y) & (weights > 0)
        (time, event), weights = split(y[known]), weights[known]
        times, position = np.unique(time, return_inverse=True)
        events = np.bincount(position, weights * event, len(times))
        censored = np.bincount(position, weights * ~event, len(times))
        later = np.append(np.cumsum((events + censored)[::-1])[::-1], 0)[1:]
        stay, leave = (later, censored) if reverse else (later + censored, events)
        kept = np.divide(stay, stay + leave, out=np.ones(len(times)), where=leave > 0)
        return cls(times, np.cumprod(kept))

    def at(self, times: ArrayLike) -> Floats:
        """The probability of lasting beyond each of some times, in an array of their shape."""
        return self._step(times, np.searchsorted(self.times, times, "right"))

    def before(self, times: ArrayLike) -> Floats:
        """The probability of lasting at least until each time: the curve's limit from the left."""
        return self._step(times, np.searchsorted(self.times, times, "left"))

    def _step(self, times: ArrayLike, passed: NDArray[np.intp]) -> Floats:
        return np.where(np.isnan(times), np.nan, np.append(1.0, self.survival)[passed])
