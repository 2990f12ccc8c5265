"""Risk sets: the rows that are still under observation when each event happens."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import DataError

Ties: TypeAlias = Literal["efron", "breslow"]

_ROUNDING = 1e-12
"""Times that differ by less than this proportion are tied, as 0.1 + 0.2 is with 0.3."""


class RiskSets(NamedTuple):
    """The risk set of each event. Positions count in `rows`.

    The rows from an event's `start` on are at risk. Those before its `stop` are the events at that
    same time. By Efron's approximation, a `fraction` of each of them has already left.

    Attributes:
        rows: The rows in order of time, with events before the rows that are censored at that time.
            Rows with no weight, or censored before any event, are in no risk set and are left out.
        events: The position of each event. The other attributes have one entry for each.
        weights: The mean weight of the events at its time.
    """

    rows: Ints
    events: Ints
    start: Ints
    stop: Ints
    fraction: Floats
    weights: Floats

    @classmethod
    def of(cls, time: Floats, event: NDArray[np.bool_], weights: Floats, ties: Ties) -> "RiskSets":
        """Find the risk sets, or raise if there is no event."""
        require_event(event & (weights > 0))
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(time[rows])]
        ranks = np.cumsum(np.diff(time[rows], prepend=0) > _ROUNDING * time[rows])
        keys = 2 * ranks + ~event[rows]
        order = np.argsort(keys, kind="stable")
        order = order[event[rows[order]].argmax() :]
        rows, keys = rows[order], keys[order]
        events = np.flatnonzero(event[rows])
        _, first, counts = np.unique(keys[events], return_index=True, return_counts=True)
        totals = np.add.reduceat(weights[rows[events]], first)
        start, tied = np.repeat(events[first], counts), np.repeat(counts, counts)
        fraction = (events - start) / tied * (ties == "efron")
        return cls(rows, events, start, start + tied, fraction, np.repeat(totals / counts, counts))

    def sum_by_event(self, values: Floats) -> Floats:
        """Sum the rows' values, which lie along the last axis, over each event's risk set."""
        tails = np.zeros((*values.shape[:-1], len(self.rows) + 1))
        np.cumsum(values[..., ::-1], axis=-1, out=tails[..., -2::-1])
        sums, tied = tails.take(self.start, axis=-1), np.flatnonzero(self.fraction)
        sums[..., tied] += self.fraction[tied] * (tails[..., self.stop[tied]] - sums[..., tied])
        return sums

    def sum_by_row(self, values: Floats) -> Floats:
        """For each row, sum the values of the events whose risk sets it is in."""
        size = len(self.rows) + 1
        steps = np.bincount(self.start, values * (1 - self.fraction), size)
        return np.cumsum(steps + np.bincount(self.stop, values * self.fraction, size))[:-1]

    @np.errstate(divide="ignore")
    def log_sum_by_event(self, logs: Floats) -> Floats:
        """`sum_by_event` on the scale of logarithms, where nothing can overflow."""
        tails = np.append(np.logaddexp.accumulate(logs[::-1])[::-1], -np.inf)
        with_ties = tails[self.start] + np.log1p(-self.fraction)
        return np.asarray(np.logaddexp(with_ties, tails[self.stop] + np.log(self.fraction)))


def require_event(event: NDArray[np.bool_]) -> None:
    """Raise unless some training row has an event."""
    if not event.any():
        raise DataError(
            "Every training row is censored, so there is no event to learn from. Check that the "
            "event is 1 or True where it happened. If events are rare, stratify by them."
        )
