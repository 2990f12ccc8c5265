"""The time and the series of a recipe's rows, and the latest values that it keeps of each series.

Steps look back along a `Timeline`, which lays each series out with a cell for every period. A lag
is then a subtraction from a row's cell, and a period with no row is an empty cell.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Ints, Values, kind_of, missing_mask
from tidyboost.data.integers import exact
from tidyboost.data.levels import as_levels, canonical, levels_of, locate
from tidyboost.data.memory import require_memory
from tidyboost.data.periods import Frequency, Period, read_times, time_ranks
from tidyboost.data.sparse import dense_only
from tidyboost.errors import DataError, counted

_MIN_ADJACENT = 0.1


@dataclass(frozen=True)
class TimeIndex:
    """The arguments of `set_time`: the columns of times and of series, and any given period."""

    time: str
    by: tuple[str, ...] = ()
    period: Period = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that place a row."""
        return (*self.by, self.time)

    def __repr__(self) -> str:
        by = self.by[0] if len(self.by) == 1 else list(self.by)
        named = "".join(f", {k}={v!r}" for k, v in (("by", by), ("period", self.period)) if v)
        return f"set_time({self.time!r}{named})"

    def order(self, table: Columns) -> Ints:
        """The positions of a table's rows, sorted by series and then by time."""
        times = time_ranks(self.time, table[self.time])
        return np.lexsort([times, *(as_levels(table[name]).codes for name in reversed(self.by))])

    def with_dates(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A training table with its times as dates, if they came as text."""
        if self.time not in frame or kind_of(frame[self.time]) != "nominal":
            return frame
        return frame.assign(**{self.time: read_times(self.time, frame[self.time])})


@dataclass(frozen=True, eq=False)
class Timeline:
    """Some rows' places in time, with the values around them that steps have recorded.

    Attributes:
        series: Each row's series, numbered as in the `History`. New ones come after those.
        periods: Each row's period.
        cells: Each row's position in the arrays of `values`.
        size: The length of those arrays.
        values: An array for each column that a step looks back on. Recording changes it in place.
    """

    series: Ints
    periods: Ints
    cells: Ints
    size: int
    values: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, series: Ints, periods: Ints, reach: int) -> "Timeline":
        """Lay rows out, with no more empty cells before any than a step can `reach` back."""
        order, gaps = _in_order(series, periods)
        cells = np.empty(len(order), np.int64)
        cells[order] = np.where(gaps < 0, reach + 1, np.minimum(gaps, reach + 1)).cumsum()
        size = int(cells.max(initial=0)) + 1
        require_memory("Looking back that far", size, "Use shorter lags and windows.")
        return cls(series, periods, cells, size)

    @classmethod
    def concatenate(cls, parts: Sequence["Timeline"]) -> "Timeline":
        """Join timelines end to end. None of them sees the values of another."""
        starts = np.cumsum([0, *(part.size for part in parts)])
        keys = dict.fromkeys(key for part in parts for key in part.values)
        return cls(
            np.concatenate([part.series for part in parts]),
            np.concatenate([part.periods for part in parts]),
            np.concatenate([part.cells + starts[at] for at, part in enumerate(parts)]),
            int(starts[-1]),
            {key: np.concatenate([part.column(key) for part in parts]) for key in keys},
        )

    def column(self, key: str) -> Floats:
        """The values that are recorded under a key, which at first are all missing."""
        if key not in self.values:
            self.values[key] = np.full(self.size, np.nan)
        return self.values[key]

    def take(self, rows: Ints | slice) -> "Timeline":
        """Select rows, which go on sharing the recorded values."""
        places = self.series[rows], self.periods[rows], self.cells[rows]
        return Timeline(*places, self.size, self.values)

    def copy(self) -> "Timeline":
        """The same rows, with recorded values of their own."""
        return replace(self, values={key: each.copy() for key, each in self.values.items()})


@dataclass(frozen=True, eq=False)
class History:
    """What a fitted recipe keeps of each series, to go on from its last observation.

    Attributes:
        index: The columns of times and of series.
        frequency: The regular times of all the series.
        keys: For each column of `index.by`, its value in each series.
        ends: Each series' last observed period.
        counts: Each series' number of rows up to then.
        values: For each column that a step looks back on, a row of each series' latest values.
        constants: For each predictor that never changes within a series, its value in each.
        fills: Those of `values` of which a model never met a missing one, so that its forecasts
            need them filled. For each, whether a series that has only some of them does too.
    """

    index: TimeIndex
    frequency: Frequency
    keys: Mapping[str, tuple[Any, ...]]
    ends: Ints
    counts: Ints
    values: Mapping[str, Floats] = field(default_factory=dict)
    constants: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    fills: Mapping[str, bool] = field(default_factory=dict)

    @classmethod
    def start(cls, index: TimeIndex, table: Columns, reach: int) -> tuple["History", Timeline]:
        """A history of no series yet, with a training table's frequency, and its rows' places."""
        times = read_times(index.time, table[index.time])
        frequency, none = Frequency.learn(index.time, times, index.period), np.zeros(0, np.int64)
        history = cls(index, frequency, dict.fromkeys(index.by, ()), none, none)
        series, periods = history.locate(table)
        gaps = history.require_distinct(table, series, periods)
        if index.period is None and len(gaps) and (gaps == 1).mean() < _MIN_ADJACENT:
            first, second = frequency.times(np.arange(2))
            raise DataError(
                f"The times in {index.time!r} are not regular. The longest period that fits them "
                f"all is from {first} to {second}, and hardly any row follows another by that. "
                "Round each time to its period, or give set_time() a `period`."
            )
        return history, Timeline.of(series, periods, reach)

    def after_loading(self) -> Self:
        """Check that every part has an entry for each series."""
        parts = *self.keys.values(), *self.constants.values(), *self.values.values(), self.counts
        ranks = [self.ends.ndim, self.counts.ndim, *(v.ndim - 1 for v in self.values.values())]
        sizes = {len(self.ends), *map(len, parts)}
        if set(ranks) != {1} or len(sizes) > 1 or tuple(self.keys) != self.index.by:
            raise ValueError("the history's parts disagree about its series")
        if self.fills.keys() - self.values.keys():
            raise ValueError("the history fills values that it does not have")
        return self

    def locate(self, table: Columns) -> tuple[Ints, Ints]:
        """Each row's series and period. New series are numbered after the known ones."""
        time, known = self.index.time, len(self.ends)
        periods = self.frequency.periods(time, read_times(time, table[time]))
        series = np.zeros(known + len(periods), np.int64)
        for name, (own, levels) in self._key_codes.items():
            codes = np.append(own, _codes(name, levels, table[name]))
            series = pd.factorize(series * (codes.max(initial=0) + 1) + codes)[0]
        return series[known:], periods

    @cached_property
    def _key_codes(self) -> dict[str, tuple[Ints, Any]]:
        """For each column of keys, each series' position in an index of its distinct values."""
        return {name: pd.Series(keys).factorize() for name, keys in self.keys.items()}

    def require_distinct(self, table: Columns, series: Ints, periods: Ints) -> Ints:
        """Raise if a series has a time twice. Return the gaps between the rows of each series."""
        order, gaps = _in_order(series, periods)
        if len(repeated := order[gaps == 0]):
            remedy = "Combine those rows, or name every column that tells series apart in `by`."
            raise DataError(
                f"A series has one row for each time, but {self.describe(table, repeated[0])} is "
                f"there more than once ({counted(len(repeated), 'repeat')} in all). {remedy}"
            )
        return gaps[gaps > 0]

    def describe(self, table: Columns, row: int) -> str:
        """A row's series and time, for a message."""
        parts = (f"{name} {canonical(table[name][row])}" for name in self.index.columns)
        return ", ".join(parts).removesuffix(" 00:00:00")

    def timeline(self, series: Ints, periods: Ints, reach: int) -> Timeline:
        """Lay rows out after the latest values of their series."""
        known = np.flatnonzero(np.bincount(series, minlength=len(self.ends))[: len(self.ends)])
        both = Timeline.of(np.append(known, series), np.append(self.ends[known], periods), reach)
        for key, latest in self.values.items():
            cells = _cells_until(both.cells[: len(known)], latest.shape[1])
            both.column(key)[cells] = latest[known]
        return both.take(slice(len(known), None))

    def filled_timeline(self, series: Ints, periods: Ints, reach: int) -> Timeline:
        """Lay rows out to be predicted, with `fills` filled in before each series' first.

        A missing value becomes the median of its series' latest ones, or else that of all series.
        """
        timeline = self.timeline(series, periods, reach)
        if not self.fills:
            return timeline
        order, gaps = _in_order(series, periods)
        first = order[gaps < 0]
        # The latest values are in the future of a row of the past.
        first = first[periods[first] > self.origins(series, periods)[series[first]]]
        for key, partly_known in self.fills.items():
            latest, column = self.values[key], timeline.column(key)
            cells = _cells_until(timeline.cells[first] - 1, latest.shape[1])
            missing = np.isnan(column[cells])
            lacking = missing.any(axis=1) & (partly_known | missing.all(axis=1))
            if len(cells := cells[lacking]):
                own = _low_medians(column[cells])[:, None]
                medians = np.where(np.isnan(own), _low_medians(latest.T), own)
                column[cells] = np.where(missing[lacking], medians, column[cells])
        return timeline

    def origins(self, series: Ints, periods: Ints) -> Ints:
        """Each series' last known period. A new one starts where others end, or at its first."""
        known = len(self.ends)
        origins = np.full(max(series.max(initial=0) + 1, known), self.ends.max())
        np.minimum.at(origins, series[series >= known], periods[series >= known] - 1)
        origins[:known] = self.ends
        return origins

    def advanced(
        self, table: Columns, timeline: Timeline, observed: Values, reaches: Mapping[str, int]
    ) -> "History":
        """Take in later rows, whose values `timeline` has recorded, as far as each step `reaches`.

        A series ends at the last row in which the column `observed` has a value.
        """
        rows = np.flatnonzero(~missing_mask(observed))
        rows = rows[np.argsort(timeline.cells[rows], kind="stable")]
        last = rows[np.diff(timeline.series[rows], append=-1) != 0]
        series, known = timeline.series[last], len(self.ends)
        new = last[series >= known]
        at = np.where(series < known, series, known + np.cumsum(series >= known) - 1)

        def updated(old: NDArray[Any], latest: NDArray[Any]) -> NDArray[Any]:
            both = np.concatenate([old, latest[series >= known]])
            both[at] = latest
            return both

        def extended(old: Mapping[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
            return {name: (*each, *_plain(table[name][new])) for name, each in old.items()}

        values = {
            key: updated(
                self.values.get(key, np.zeros((0, reach))),
                timeline.column(key)[_cells_until(timeline.cells[last], reach)],
            )
            for key, reach in reaches.items()
        }
        ends = np.full(timeline.series.max(initial=0) + 1, np.iinfo(np.int64).min)
        ends[series] = timeline.periods[last]
        added = np.bincount(timeline.series, timeline.periods <= ends[timeline.series])
        counts = np.append(self.counts, np.zeros(len(new), np.int64))
        counts[at] += added[series].astype(np.int64)
        return replace(
            self,
            keys=extended(self.keys),
            ends=updated(self.ends, ends[series]),
            counts=counts,
            values=values,
            constants=extended(self.constants),
        )

    def with_constants_of(self, table: Columns) -> "History":
        """Stop counting as constant any predictor that has another value in some of these rows."""
        series = self.locate(table)[0] if self.constants else self.ends[:0]
        rows = np.flatnonzero(series < len(self.ends))

        def agrees(name: str) -> bool:
            pairs = zip(series[rows].tolist(), _plain(table[name][rows]), strict=True)
            return all(value in (None, self.constants[name][at]) for at, value in pairs)

        return replace(self, constants={n: each for n, each in self.constants.items() if agrees(n)})


def constant_columns(table: Columns, names: Iterable[str], series: Ints) -> list[str]:
    """Those of the named columns that never change within a series."""
    one = np.zeros(series.max() + 1, np.intp)
    one[series] = np.arange(len(series))
    if len(one) == len(series):  # which shows nothing
        return []
    columns = dense_only({name: table[name] for name in names})
    return [n for n, x in columns.items() if pd.Series(x).equals(pd.Series(x[one[series]]))]


def _in_order(series: Ints, periods: Ints) -> tuple[Ints, Ints]:
    """The order by series and time, and each row's periods since the last, or -1 for a first."""
    low, high = int(periods.min(initial=0)), int(periods.max(initial=0))
    order = np.argsort(series * (high - low + 1) + (periods - low), kind="stable")
    first = np.diff(series[order], prepend=-1) != 0
    return order, np.where(first, -1, np.diff(periods[order], prepend=0))


def _cells_until(cells: Ints, count: int) -> Ints:
    return cells[:, None] + np.arange(1 - count, 1)


def _low_medians(rows: Floats) -> Floats:
    """Each row's median, as one of its own values, since they may be the codes of levels."""
    middle = ((~np.isnan(rows)).sum(axis=1) - 1) // 2
    return np.asarray(np.sort(rows)[np.arange(len(rows)), middle])


def _codes(name: str, levels: "pd.Index[Any]", values: Values) -> Ints:
    """Each value's position among the known levels. Other values are numbered after those."""
    codes, distinct = pd.factorize(exact(values))
    if missing := int((codes < 0).sum()):
        raise DataError(
            f"Every row needs a series, but {name!r} is missing in {counted(missing, 'row')}. Fill "
            "it in, or drop those rows."
        )
    found = levels.get_indexer(pd.Index(np.asarray(distinct)))
    if len(levels) and (unmatched := found < 0).any():  # which may only be spelled in another way
        found[unmatched] = locate(distinct[unmatched].tolist(), levels.tolist())
    return np.where(found < 0, len(levels) + np.arange(len(found)), found)[codes]


def _plain(values: Values) -> list[Any]:
    """A column's values as plain Python ones, with None for missing."""
    labels = as_levels(values)
    levels = [*levels_of(labels), None]
    return [levels[code] for code in labels.codes.tolist()]
