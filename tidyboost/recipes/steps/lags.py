"""Steps that look back in time: lags, differences and moving windows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from tidyboost.arguments import flag, one_of, whole
from tidyboost.data.columns import Columns, Floats, Ints, Kind, Values, as_floats, kind_of
from tidyboost.data.levels import from_codes, levels_of, match_levels
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.params import ranges
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import (
    KEEP_ORIGINAL,
    ColumnCreatorOptions,
    listed,
    optional,
    single,
    text,
)
from tidyboost.recipes.base import ColumnCreator, NewColumns, R, State, step_args
from tidyboost.recipes.history import Timeline
from tidyboost.recipes.training import TrainingData

_MAX_PERIODS = 100_000
_BLOCK_CELLS = 2**20
_STATISTICS = {  # with numpy's names
    name: "std" if name == "sd" else name
    for name in ("mean", "median", "sd", "var", "sum", "prod", "min", "max")
}
_LAG_RANGE = ranges.ranged("lag", "Lag", (1, 12), None, whole=True)


def _periods(name: str, given: Any) -> tuple[int, ...]:
    return tuple(whole(name, each, 1, _MAX_PERIODS) for each in listed(name, given))


def _statistics(name: str, given: Any) -> tuple[str, ...]:
    return tuple(one_of(name, each, _STATISTICS) for each in listed(name, given))


class Span(NamedTuple):
    """A new column, made from the values of `source` from `far` to `near` periods before a row."""

    name: str
    source: str
    near: int
    far: int
    statistic: str = ""


class LookBack(ColumnCreator):
    """The base class of steps that make a row's columns from earlier periods of its series.

    Under `set_time` the recipe calls `record` and `look_back` in place of `apply`. For each column,
    the state has its levels (None for numbers), whether they are ordered, and whether it is an
    outcome, of which a row may not see its own.
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("numeric", "logical")
    options = KEEP_ORIGINAL

    def spans_of(self, name: str, *, outcome: bool) -> Iterator[Span]:
        """The new columns of one selected column."""
        raise NotImplementedError

    def compute(self, span: Span, past: Floats, cells: Ints) -> Floats:
        """One new column, for the rows at these cells of the recorded values."""
        raise NotImplementedError

    def spans(self, state: State) -> list[Span]:
        """All the new columns, in order."""
        return [s for name in state for s in self.spans_of(name, outcome=state[name][2])]

    def key(self, name: str) -> str:
        """The name under which a column's values are recorded."""
        return f"{self.id}: {name}"

    def learn(self, x: Columns, train: TrainingData) -> State:
        return {
            name: (
                levels_of(values) if isinstance(values, pd.Categorical) else None,
                bool(getattr(values, "ordered", False)),
                "outcome" in train.roles[name],
            )
            for name, values in x.items()
        }

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        state, timeline = self.learn(x, train), train.timeline
        if timeline is None:
            self.require_row_order(state)
            return state, self.apply(x, state, len(train))
        if dates := [name for name, values in x.items() if kind_of(values) == "date"]:
            raise DataError(
                f"{self.call} cannot lag the dates in {listing(dates)}. Leave them out."
            )
        self.record(x if train.every_row is None else train.every_row, state, timeline)
        if train.positions is not None:
            timeline = timeline.take(train.positions)
        made = self.look_back(x, state, timeline)
        return state, zip((span.name for span in self.spans(state)), made, strict=True)

    def require_row_order(self, state: State) -> None:
        """Raise unless the step can go by the order of the rows, in a recipe with no time."""
        raise SpecError(f"{self.call} counts periods. Name the column of times with set_time().")

    def record(self, table: Columns, state: State, timeline: Timeline) -> None:
        """Write the rows' values into their cells. An infinite one counts as missing."""
        for name in state.keys() & table.keys():
            values: Values
            if (levels := state[name][0]) is None:
                values = as_floats(self.dense({name: table[name]})[name])
                known = np.isfinite(values)
            else:
                values = match_levels(table[name], levels)[0]
                known = values >= 0
            timeline.column(self.key(name))[timeline.cells] = np.where(known, values, np.nan)

    def look_back(self, x: Columns, state: State, timeline: Timeline) -> Iterator[Values]:
        """Yield each new column, or None if it needs the row's own value and `x` lacks that."""
        for span in self.spans(state):
            if not (span.near or span.source in x):
                yield None
                continue
            past = timeline.column(self.key(span.source))
            values: Values = self.compute(span, past, timeline.cells)
            levels, ordered, _ = state[span.source]
            if levels is not None:
                codes = np.where((values >= 0) & (values < len(levels)), values, -1)
                values = from_codes(codes.astype(np.int32), levels, ordered)
            yield self.finished(span.source, values)

    def finished(self, name: str, values: Values) -> Values:
        """A new column as the recipe gets it."""
        return values

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        spans = [(span.source, span.name, span.near, span.far) for span in self.spans(state)]
        return pd.DataFrame(spans, columns=["terms", "column", "nearest", "farthest"])


class Lag(LookBack):
    """Earlier values."""

    name = "lag"
    kinds = ()
    checks: ClassVar = {"lag": _periods, "prefix": text, "default": optional(single)}
    ranges: ClassVar = {"lag": _LAG_RANGE}

    def spans_of(self, name: str, *, outcome: bool) -> Iterator[Span]:
        for lag in self.args["lag"]:
            yield Span(f"{self.args['prefix']}{lag}_{name}", name, lag, lag)

    def compute(self, span: Span, past: Floats, cells: Ints) -> Floats:
        return past[cells - span.near]

    def require_row_order(self, state: State) -> None:
        if outcomes := [name for name in state if state[name][2]]:
            raise SpecError(
                f"A lag of the outcome {listing(outcomes)} needs set_time(), so that future rows "
                "are predicted from forecasts and not from outcomes that no one would know yet."
            )

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        for span in self.spans(state):
            earlier = np.maximum(np.arange(rows) - span.near, -1)
            values = pd.api.extensions.take(x[span.source], earlier, allow_fill=True)
            filled = self.finished(span.source, values)
            values[: span.near] = filled[: span.near]  # a value that is missing stays so
            yield span.name, values

    def finished(self, name: str, values: Values) -> Values:
        if (default := self.args["default"]) is None:
            return values
        try:
            filled = pd.Series(values).fillna(default).astype(values.dtype)
        except (TypeError, ValueError):
            raise DataError(f"`default` must be a value that {name!r} can hold.") from None
        return filled.to_numpy() if isinstance(values, np.ndarray) else filled.array


class Difference(LookBack):
    """Changes over some periods."""

    name = "diff"
    checks: ClassVar = {"lag": _periods, "prefix": text}
    ranges: ClassVar = {"lag": _LAG_RANGE}

    def spans_of(self, name: str, *, outcome: bool) -> Iterator[Span]:
        for lag in self.args["lag"]:
            yield Span(f"{self.args['prefix']}{lag}_{name}", name, int(outcome), outcome + lag)

    def compute(self, span: Span, past: Floats, cells: Ints) -> Floats:
        return np.asarray(past[cells - span.near] - past[cells - span.far])


class Window(LookBack):
    """Statistics of the latest periods."""

    name = "window"
    checks: ClassVar = {
        "size": _periods,
        "statistic": _statistics,
        "lag": optional(partial(whole, minimum=0, maximum=_MAX_PERIODS)),
        "na_rm": flag,
    }
    ranges: ClassVar = {
        "size": ranges.ranged("window_size", "Window Size", (3, 11), None, whole=True),
        "statistic": ranges.listed("summary_stat", "Rolling Summary Statistic", [*_STATISTICS]),
        "lag": _LAG_RANGE,
    }

    def spans_of(self, name: str, *, outcome: bool) -> Iterator[Span]:
        lag = self.args["lag"]
        if outcome and lag == 0:
            raise SpecError(f"With lag=0, a row's window would hold its own {name!r}. Raise it.")
        near, start = (int(outcome), "") if lag is None else (lag, f"lag_{lag}_")
        for statistic in self.args["statistic"]:
            for size in self.args["size"]:
                made = f"{start}{statistic}_{size}_{name}"
                yield Span(made, name, near, near + size - 1, statistic)

    def compute(self, span: Span, past: Floats, cells: Ints) -> Floats:
        size, result = span.far - span.near + 1, np.empty(len(cells))
        step = max(_BLOCK_CELLS // size, 1)
        for start in range(0, len(cells), step):
            windows = sliding_window_view(past, size)[cells[start : start + step] - span.far]
            result[start : start + step] = self._summary(span.statistic, windows)
        return result

    def _summary(self, statistic: str, windows: Floats) -> Floats:
        function, ddof = _STATISTICS[statistic], int(statistic in ("sd", "var"))
        options = {"ddof": ddof} if ddof else {}
        if windows.shape[1] > ddof and not self.args["na_rm"]:
            return np.asarray(getattr(np, function)(windows, axis=1, **options))
        usable, summary = (~np.isnan(windows)).sum(axis=1) > ddof, np.full(len(windows), np.nan)
        if usable.any():  # numpy would warn of the others
            summary[usable] = getattr(np, f"nan{function}")(windows[usable], axis=1, **options)
        return summary


@step_args(Lag)
def step_lag(
    recipe: R,
    /,
    *columns: Selection,
    lag: int | Sequence[int] | Tune = 1,
    prefix: str = "lag_",
    default: Any = None,
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add the values that columns had in earlier periods, as `lag_<lag>_<column>`.

    After `set_time`, a lag counts periods within a series, and is missing if that period has no
    row. Lags of the outcome make a model forecast recursively. Without `set_time`, a lag counts
    the rows of whichever table is given, as in R, and the outcome cannot be lagged.

    Args:
        lag: How many periods to go back, or several such numbers. Default: 1.
        prefix: The start of the new names. Default: "lag_".
        default: The value to use where there is no earlier one. Default: a missing value.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"day": [1, 2, 4, 5], "y": [10, 20, 40, 50]})
        >>> tb.recipe("y ~ day", train).set_time("day").step_lag("y").prep().juice()
           day     y  lag_1_y
        0  1.0  10.0      NaN
        1  2.0  20.0     10.0
        2  4.0  40.0      NaN
        3  5.0  50.0     40.0
    """
    return recipe.with_step(Lag.of(columns, options, lag=lag, prefix=prefix, default=default))


@step_args(Difference)
def step_diff(
    recipe: R,
    /,
    *columns: Selection,
    lag: int | Sequence[int] | Tune = 1,
    prefix: str = "diff_",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add the changes in columns over some periods, as `diff_<lag>_<column>`.

    The recipe needs `set_time`. A predictor's change ends at the row itself, and the outcome's at
    the period before it.

    Args:
        lag: The number of periods that a change spans, or several such numbers. Default: 1.
        prefix: The start of the new names. Default: "diff_".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"day": [1, 2, 3], "x": [1, 3, 7], "y": [10, 20, 40]})
        >>> tb.recipe("y ~ x", train).set_time("day").step_diff("x", "y").prep().juice()
           day    x     y  diff_1_x  diff_1_y
        0  1.0  1.0  10.0       NaN       NaN
        1  2.0  3.0  20.0       2.0       NaN
        2  3.0  7.0  40.0       4.0      10.0
    """
    return recipe.with_step(Difference.of(columns, options, lag=lag, prefix=prefix))


@step_args(Window)
def step_window(
    recipe: R,
    /,
    *columns: Selection,
    size: int | Sequence[int] | Tune = 3,
    statistic: str | Sequence[str] | Tune = "mean",
    lag: int | Tune | None = None,
    na_rm: bool = False,
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add statistics of the latest periods of columns, as `<statistic>_<size>_<column>`.

    The recipe needs `set_time`. A window looks only backwards, where R's is centred on the row.

    Args:
        size: The number of periods in a window, or several such numbers. Default: 3.
        statistic: Any of "mean", "median", "sd", "var", "sum", "prod", "min" and "max". Default:
            "mean".
        lag: How many periods before the row its window ends. The names then start with
            `lag_<lag>_`. Default: 0 for a predictor, and 1 for the outcome.
        na_rm: If True, use the values that a window has. If False, a window with a missing value
            or period gives a missing value. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"day": [1, 2, 3, 4], "y": [10, 20, 40, 50]})
        >>> tb.recipe("y ~ day", train).set_time("day").step_window("y", size=2).prep().juice()
           day     y  mean_2_y
        0  1.0  10.0       NaN
        1  2.0  20.0       NaN
        2  3.0  40.0      15.0
        3  4.0  50.0      30.0
    """
    step = Window.of(columns, options, size=size, statistic=statistic, lag=lag, na_rm=na_rm)
    return recipe.with_step(step)
