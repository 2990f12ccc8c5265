"""Place the rows to forecast after their series' history, with any periods that lie between."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.memory import require_memory
from tidyboost.data.sparse import densify
from tidyboost.errors import DataError
from tidyboost.recipes.history import History, Timeline
from tidyboost.recipes.learned import LearnedSteps

MAX_HORIZON = 10_000
_MAX_SKIPPED, _MAX_SKIPPED_BY_ROW = 1_000_000, 10


@dataclass(frozen=True, eq=False)
class Future:
    """The periods to predict for some rows of a table, and what is known before them.

    Attributes:
        timeline: Each period's place, among the values that are known before it.
        horizon: How many periods after the last known outcome of its series each one is.
        source: Its row in the table. One that has no row there has the next of its series.
        absent: Whether it has none, and is predicted only for the sake of later ones.
        asked: The positions of the periods that were asked for, in the order asked.
    """

    timeline: Timeline
    horizon: Ints
    source: Ints
    absent: NDArray[np.bool_]
    asked: Ints

    @classmethod
    def of(cls, steps: LearnedSteps, rows: Dataset, *, one_step: bool = False) -> "Future":
        """Place a table's rows. Past ones, or all with `one_step`, see its earlier outcomes."""
        history, lead = steps.require_history(), steps.lead(rows.outcome)
        series, periods = history.locate(rows.x)
        horizon = periods - history.origins(series, periods)[series]
        if steps.reach:
            history.require_distinct(rows.x, series, periods)
        past = np.flatnonzero(horizon < 1)
        if steps.reach and len(past):
            _require_whole_past(history, rows, series, past, outcome=lead < math.inf)
        if one_step and rows.y is None and lead < math.inf:
            raise DataError(f"Predicting one step ahead needs the column {rows.outcome!r}. Add it.")
        if one_step or lead == math.inf:
            whole = cls._observed(steps, rows, np.arange(len(rows)), series, periods)
            return whole if one_step else replace(whole, horizon=np.maximum(horizon, 1))
        later = np.flatnonzero(horizon > 0)
        if horizon.max(initial=0) > MAX_HORIZON:
            raise DataError(
                f"The row of {history.describe(rows.x, int(horizon.argmax()))} is "
                f"{horizon.max():,} periods after its series ends, and a forecast reaches "
                f"{MAX_HORIZON:,}. Correct its time, or add the newer rows with update_history()."
            )
        ahead = cls._ahead(steps, later, series[later], periods[later], horizon[later])
        if not len(past):
            return ahead
        both = cls.concatenate([cls._observed(steps, rows, past, series, periods), ahead])
        return replace(both, asked=both.asked[np.argsort(both.source[both.asked])])

    @classmethod
    def concatenate(cls, parts: Sequence["Future"]) -> "Future":
        """Join futures of one table, each of which goes on from what it knows."""
        starts = np.cumsum([0, *(len(part.source) for part in parts)])
        return cls(
            Timeline.concatenate([part.timeline for part in parts]),
            np.concatenate([part.horizon for part in parts]),
            np.concatenate([part.source for part in parts]),
            np.concatenate([part.absent for part in parts]),
            np.concatenate([part.asked + starts[at] for at, part in enumerate(parts)]),
        )

    def rows(self, steps: LearnedSteps, table: Dataset) -> Dataset:
        """A row for each period, with no outcome.

        An absent one has the predictors of the next. Those that are looked back on are missing
        instead, unless the model never met a missing one.
        """
        history, rows = steps.require_history(), replace(table, y=None).take(self.source)
        if not self.absent.any():
            return rows
        kept = np.where(self.absent, -1, np.arange(len(rows)))
        time, x = history.index.time, densify(rows.x, "The forecast", "")
        lagged = () if history.fills else filter(steps.is_recorded, x)
        changed: Columns = {
            name: pd.api.extensions.take(x[name], kept, allow_fill=True)
            for name in lagged
            if name not in (*history.keys, *history.constants)
        }
        regular = history.frequency.times(self.timeline.periods, getattr(x[time], "tz", None))
        changed[time] = regular.copy()
        changed[time][~self.absent] = x[time][~self.absent]
        return replace(rows, x=x | changed)

    @classmethod
    def _observed(
        cls, steps: LearnedSteps, rows: Dataset, chosen: Ints, series: Ints, periods: Ints
    ) -> "Future":
        """Rows that each come one period after outcomes that are known."""
        history = steps.require_history()
        timeline = history.filled_timeline(series[chosen], periods[chosen], steps.reach)
        if rows.y is not None:
            steps.record(rows.take(chosen), timeline)
        count = len(chosen)
        return cls(timeline, np.ones(count, int), chosen, np.zeros(count, bool), np.arange(count))

    @classmethod
    def _ahead(
        cls, steps: LearnedSteps, chosen: Ints, series: Ints, periods: Ints, horizon: Ints
    ) -> "Future":
        """Every period of each series, from the end of its history to its last row."""
        lengths = np.zeros(series.max(initial=-1) + 1, np.int64)
        history, origins = steps.require_history(), lengths.copy()
        np.maximum.at(lengths, series, horizon)
        skipped = int(lengths.sum()) - len(chosen)
        if skipped > max(_MAX_SKIPPED, _MAX_SKIPPED_BY_ROW * len(chosen)):
            raise DataError(
                "These rows skip too many periods, which would all have to be forecast on the way. "
                "Give every period's row, or forecast less far."
            )
        require_memory("The forecast", 8 * int(lengths.sum()), "Forecast fewer series at once.")
        origins[series] = periods - horizon
        starts, every = lengths.cumsum() - lengths, np.repeat(np.arange(len(lengths)), lengths)
        ahead, asked = np.arange(len(every)) - starts[every] + 1, starts[series] + horizon - 1
        absent = np.bincount(asked, minlength=len(every)) == 0
        source = chosen[np.argsort(asked)][(~absent).cumsum() - ~absent]
        timeline = history.filled_timeline(every, origins[every] + ahead, steps.reach)
        return cls(timeline, ahead, source, absent, asked)


def _require_whole_past(
    history: History, rows: Dataset, series: Ints, past: Ints, *, outcome: bool
) -> None:
    """Raise unless a table has the earlier rows that its rows of the past look back on."""
    given = np.bincount(series[past], minlength=len(history.counts))
    lacking = past if outcome and rows.y is None else past[(given < history.counts)[series[past]]]
    if len(lacking):
        raise DataError(
            f"The row of {history.describe(rows.x, lacking[0])} is not later than the model's "
            "history, which keeps too little to look back from there. Give only later rows, or "
            f"give the whole of each past series{f' with its {rows.outcome!r}' * outcome}."
        )
