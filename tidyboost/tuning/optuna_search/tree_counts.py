"""Find a trial's best number of trees, while growing few more trees than that."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.params.ranges import Parameter, Quantitative

_STEPS_PER_DOUBLING = 3
_FIRST_FRACTION = 1 / 16
_MARGIN = 1.5
_GROWTH_FACTOR = 4


@dataclass(frozen=True, eq=False)
class TreeCountSchedule:
    """The tree counts that a trial may choose from, and the window of them that is being scored.

    One fit gives the scores of all smaller counts, so a fit costs only as much as the top of the
    window. The `means` that the methods take are the mean losses at the counts in the window.

    Attributes:
        counts: Every allowed count, in increasing order.
        low: The position in `counts` where the window starts.
        high: The position just past its end.
    """

    counts: tuple[int, ...]
    low: int
    high: int

    @classmethod
    def of(cls, parameter: Parameter) -> Self:
        """A parameter's listed values, or its range in steps of about 25%."""
        if isinstance(parameter, Quantitative):
            assert parameter.upper is not None
            lower = max(parameter.lower, 1)
            steps = math.ceil(_STEPS_PER_DOUBLING * math.log2(max(parameter.upper / lower, 1)))
            values = np.geomspace(parameter.upper, lower, steps + 1).round().astype(int).tolist()
        else:
            values = parameter.every()
        counts = tuple(sorted(set(values)))
        return cls(counts, 0, len(counts))

    @property
    def scored(self) -> tuple[int, ...]:
        """The counts in the window."""
        return self.counts[self.low : self.high]

    def first(self, guess: float) -> Self:
        """The window that a trial starts with, given a guess at its best count, or else 0."""
        maximum = max(guess * _MARGIN, self.counts[-1] * _FIRST_FRACTION)
        return self._between(min(maximum, self.counts[-1]) / _GROWTH_FACTOR**2, maximum)

    def narrowed(self, means: Floats) -> Self:
        """The part of the window that further folds need."""
        minimum, maximum = (self.scored[at] for at in _plausible_best(means))
        near = self._between(minimum / _GROWTH_FACTOR, maximum * _MARGIN)
        return replace(self, low=max(self.low, near.low), high=min(self.high, near.high))

    def widened(self, means: Floats) -> Self | None:
        """A wider window, if the best count may lie past an end of this one."""
        if self.possible_gain(means) > 0:
            return replace(self, high=self._between(1, self.scored[-1] * _GROWTH_FACTOR).high)
        return replace(self, low=0) if self.low and not means.argmin() else None

    def possible_gain(self, means: Floats) -> float:
        """The largest fall in loss from more trees, if no doubling gains more than the last."""
        scored = self.scored
        if self.high == len(self.counts) or _plausible_best(means)[1] < len(scored) - 1:
            return 0
        half = max(bisect_right(scored, scored[-1] / 2) - 1, 0)
        if not means[-1] < means[half] < math.inf:  # a class metric is flat until the trees add up
            return math.inf
        rate = (means[half] - means[-1]) / math.log(scored[-1] / scored[half])
        return float(rate * math.log(self.counts[-1] / scored[-1]))

    def _between(self, minimum: float, maximum: float) -> Self:
        """The window that covers these counts."""
        low = max(bisect_right(self.counts, minimum) - 1, 0)
        # Stopping just short of the top would save little, and often cost a second fit.
        near_top = maximum * _MARGIN >= self.counts[-1]
        high = len(self.counts) if near_top else bisect_left(self.counts, maximum) + 1
        return replace(self, low=low, high=high)


def _plausible_best(means: Floats) -> tuple[int, int]:
    """The first and last positions that may hold the best count, given how noisy the curve is.

    A smooth loss falls and then rises. Accuracy also fluctuates, so a small rise in its loss does
    not show that the minimum has been passed.
    """
    best = int(means.argmin())
    if not np.isfinite(means).all():
        return best, best
    falling, rising = means[: best + 1], means[best:][::-1]
    noise = max((side - np.minimum.accumulate(side)).max() for side in (falling, rising))
    near = np.flatnonzero(means <= means[best] + 2 * noise)
    return int(near[0]), int(near[-1])
