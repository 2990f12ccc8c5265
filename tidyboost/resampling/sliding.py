"""Windows that slide over the rows, over the values of an index, or over calendar periods."""

import datetime as dt
from collections.abc import Hashable, Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, is_endless, number, one_of, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError
from tidyboost.resampling.related import time_column
from tidyboost.resampling.splits import Plan, Source
from tidyboost.resampling.time_splits import in_row_order

Span: TypeAlias = float | dt.timedelta | np.timedelta64 | pd.offsets.BaseOffset
Period: TypeAlias = Literal["year", "quarter", "month", "week", "day", "hour", "minute", "second"]

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DAYS = {"week": 7, "day": 1}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
_SPANS = ("lookback", "assess_start", "assess_stop")
_MAX_CLOCK_JUMP = np.timedelta64(2, "D")  # longer than any clock has jumped
_ELAPSED = {"hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"}
_CALENDAR = {"years", "months", "weeks", "days"}

_ARGS = {
    "data": "The data frame to split, sorted by time.",
    "complete": """Whether to leave out the first splits, whose analysis windows reach back before
        the start of the data. Default: {default}.""",
    "step": "Keep every `step`-th split. Default: {default}.",
    "skip": "Number of splits to drop from the start, before `step` applies. Default: {default}.",
}


@shared_args(_ARGS)
def sliding_window(
    data: Table,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Plan:
    """Make a plan of sliding windows that are measured in rows.

    For each row in turn, the analysis set is a window that ends with it, and the assessment set
    is a window of later rows.

    Args:
        lookback: Number of earlier rows that join the current one in the analysis set, or
            `math.inf` for all. Default: 0.
        assess_start: Number of rows after the current one at which the assessment set starts.
            Default: 1.
        assess_stop: Number of rows after the current one at which it ends, inclusive, or
            `math.inf` for no limit. Default: 1.

    Returns:
        A `Plan` with a split for each window.

    Examples:
        >>> for split in tb.sliding_window(pd.DataFrame({"x": range(5)}), lookback=2):
        ...     print(split.analysis_rows, split.assessment_rows)
        [0 1 2] [3]
        [1 2 3] [4]
    """
    source, spans = in_row_order(data), _counts(lookback, assess_start, assess_stop)
    rows = pd.Index(np.arange(len(source)))
    sides = _slide(rows, rows, spans, complete, step, skip)
    return Plan.numbered(source, sides, "Slice", "Sliding window resampling")


@shared_args(_ARGS)
def sliding_index(
    data: Table,
    index: Hashable,
    *,
    lookback: Span = 0,
    assess_start: Span = 1,
    assess_stop: Span = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Plan:
    """Make a plan of sliding windows that are measured on a column of times or numbers.

    Unlike `sliding_window`, it allows for irregular spacing. On times, each span is a `timedelta`
    or a `pd.DateOffset`. On dates and durations, a number counts days. Across a clock change, the
    days of a `pd.DateOffset` keep the time of day.

    Args:
        index: Name of the sorted column.
        lookback: How far before the current row's value the analysis set starts, or `math.inf`
            for no limit. Default: 0.
        assess_start: How far after that value the assessment set starts. Default: 1.
        assess_stop: How far after that value it ends, inclusive, or `math.inf`. Default: 1.

    Returns:
        A `Plan` with a split for each window.

    Examples:
        >>> data = pd.DataFrame({"day": [1, 2, 4, 5, 7]})
        >>> for split in tb.sliding_index(data, "day", lookback=2, assess_stop=2):
        ...     print(split.analysis()["day"].tolist(), split.assessment()["day"].tolist())
        [2, 4] [5]
        [4, 5] [7]
    """
    source, times = _indexed(data, index)
    times = _as_days(times)
    given = zip(_SPANS, (lookback, assess_start, assess_stop), strict=True)
    spans = [_span(name, span, times) for name, span in given]
    sides = _slide(times, times, spans, complete, step, skip)
    return Plan.numbered(source, sides, "Slice", "Sliding index resampling")


@shared_args(_ARGS)
def sliding_period(
    data: Table,
    index: Hashable,
    period: Period,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: dt.date | np.datetime64 | str | None = None,
) -> Plan:
    """Make a plan of sliding windows that are measured in calendar periods, such as months.

    For each period in turn, the analysis set is a window that ends with it, and the assessment
    set is a window of later periods.

    Args:
        index: Name of a sorted column of dates or times.
        period: "year", "quarter", "month", "week", "day", "hour", "minute" or "second".
        lookback: Number of earlier periods that join the current one in the analysis set, or
            `math.inf` for all. Default: 0.
        assess_start: Number of periods after the current one at which the assessment set starts.
            Default: 1.
        assess_stop: Number of periods after the current one at which it ends, inclusive, or
            `math.inf` for no limit. Default: 1.
        every: Number of periods to join into one, such as 2 for two weeks. Default: 1.
        origin: The date from which periods are counted. Default: 1 January 1970, so that weeks
            start on a Thursday.

    Returns:
        A `Plan` with a split for each window.

    Examples:
        >>> data = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-03-31")})
        >>> tb.sliding_period(data, "date", "month")
        Sliding period resampling, on 90 rows
          Slice1: 31 analysis, 28 assessment
          Slice2: 28 analysis, 31 assessment
    """
    (source, times), spans = _indexed(data, index), _counts(lookback, assess_start, assess_stop)
    if not isinstance(times, pd.DatetimeIndex):
        raise DataError(
            f"Periods need dates or times, which column {index!r} does not hold. Convert it with "
            "pd.to_datetime(), or use sliding_index()."
        )
    unit = one_of("period", period, [*_MONTHS, *_DAYS, *_SECONDS])
    # A clock that goes back across midnight does not reopen the day before.
    counts = np.maximum.accumulate(_periods(times, unit, _origin(origin, times)))
    periods = pd.Index(counts // whole("every", every, maximum=2**31))
    sides = _slide(periods, periods.unique(), spans, complete, step, skip)
    return Plan.numbered(source, sides, "Slice", "Sliding period resampling")


def _slide(
    times: Any, anchors: Any, spans: list[Any], complete: bool, step: int, skip: int
) -> Iterable[tuple[range, range]]:
    """The analysis and assessment rows at each of the `anchors`. A span of None is endless."""
    _, assess_start, assess_stop = spans
    if assess_start is None:
        raise SpecError("`assess_start` must be finite.")
    try:
        starts, firsts, lasts = _windows(times, anchors, spans)
        # Spans of different kinds can swap their order on the day of a clock change.
        clock = _wall_time(anchors)
        first, last = (firsts, lasts) if clock is anchors else _windows(clock, clock, spans)[1:]
    except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta) as error:
        raise SpecError(f"A window is too long ({error}). For no limit, give math.inf.") from error
    if not ((starts <= anchors) & (anchors < firsts) & (first <= last)).all():
        raise SpecError(
            "The assessment window must follow the analysis window. Give `lookback` at least 0, "
            "`assess_start` above 0, and `assess_stop` at least `assess_start`."
        )
    fits = (lasts <= times[-1]) | (assess_stop is None)
    if flag("complete", complete):
        fits &= starts >= times[0]
    chosen = np.flatnonzero(fits)[whole("skip", skip, 0) :: whole("step", step)]
    if not len(chosen):
        raise DataError(
            "The data is too short for any split. Lower `lookback`, `assess_stop` or `skip`."
        )

    def rows(first: Any, last: Any) -> Iterable[range]:
        begins = times.astype(first.dtype).searchsorted(first[chosen], "left")
        ends = times.astype(last.dtype).searchsorted(last[chosen], "right")
        return map(range, begins.tolist(), ends.tolist())

    return zip(rows(starts, anchors), rows(firsts, lasts), strict=True)


def _windows(times: Any, anchors: Any, spans: list[Any]) -> tuple[Any, Any, Any]:
    """Where each analysis window starts, and each assessment window starts and ends."""
    lookback, assess_start, assess_stop = spans
    starts = times[:1].repeat(len(anchors)) if lookback is None else _shift(anchors, -lookback)
    firsts = _shift(anchors, assess_start)
    if assess_stop is None:
        return starts, firsts, firsts.where(firsts > times[-1], times[-1])
    return starts, firsts, _shift(anchors, assess_stop, last=True)


def _indexed(data: Table, index: Hashable) -> tuple[Source, "pd.Index[Any]"]:
    source = Source.of(data)
    times = time_column(source.data, index, "index")
    if not times.is_monotonic_increasing:
        raise DataError(f"The rows must be in time order. Use data.sort_values({index!r}).")
    order = pd.factorize(times)[0]
    return source.with_metadata(order=order), times


def _counts(*spans: float) -> list[int | None]:
    given = zip(_SPANS, spans, strict=True)
    return [None if is_endless(span) else whole(name, span, 0) for name, span in given]


def _span(name: str, span: Span, times: "pd.Index[Any]") -> Any:
    """A span as something that can be added to the index."""
    if is_endless(span):
        return None
    if times.dtype.kind not in "mM":
        amount = number(name, span)
        return int(amount) if amount.is_integer() else amount
    if isinstance(span, dt.timedelta | np.timedelta64):
        return pd.Timedelta(span)
    if isinstance(times, pd.DatetimeIndex):
        if isinstance(span, pd.offsets.BaseOffset):
            return span
        if times.is_normalized and not isinstance(span, str):
            return pd.DateOffset(days=whole(name, span, 0))
    elif not isinstance(span, str | pd.offsets.BaseOffset):
        return pd.Timedelta(days=number(name, span))
    if span == 0:
        return pd.Timedelta(0)
    raise SpecError(
        f"Column {times.name!r} holds times, so `{name}` must be a duration, such as "
        f"timedelta(hours=1), not {span!r}."
    )


def _origin(origin: Any, times: pd.DatetimeIndex) -> pd.Timestamp:
    """The origin in the index's time zone."""
    try:
        start = pd.Timestamp("1970-01-01" if origin is None else origin)
        if pd.isna(start):
            raise ValueError("It is missing.")
        if start.tz and times.tz:
            return start.tz_convert(times.tz)
        moment: pd.Timestamp = _in_zone(_wall_time(pd.DatetimeIndex([start])), times.tz)[0]
        return moment
    except (TypeError, ValueError) as error:
        raise SpecError(f"`origin` must be a date or a time, not {origin!r}.") from error


def _periods(times: pd.DatetimeIndex, period: str, origin: pd.Timestamp) -> Ints:
    """How many whole periods lie between the origin and each time."""
    if period in _MONTHS:
        months = np.asarray((times.year - origin.year) * 12 + times.month, dtype=np.int64)
        return (months - (1 if period == "year" else origin.month)) // _MONTHS[period]
    if period in _DAYS:
        days = (times.tz_localize(None) - origin.tz_localize(None).normalize()).days
        return np.asarray(days // _DAYS[period])
    return np.asarray((times - origin) // pd.Timedelta(seconds=_SECONDS[period]))


def _wall_time(times: Any) -> Any:
    """Times as their local clock shows them. An index without a zone is returned as it is."""
    return times.tz_localize(None) if getattr(times, "tz", None) else times


def _in_zone(clock: pd.DatetimeIndex, zone: dt.tzinfo | None, *, last: bool = False) -> Any:
    """The first, or `last`, moment at which a zone's clock shows each time.

    A time that the clock skips is read as if it had not yet changed, so 02:30 becomes 03:30.
    """
    if zone is None:
        return clock

    def localized(times: pd.DatetimeIndex, summer: bool) -> Any:
        return times.tz_localize(zone, ambiguous=np.full(len(times), summer), nonexistent="NaT")

    one, other = localized(clock, True), localized(clock, False)
    moments = one.where((one > other) == last, other)
    skipped = localized(clock - _MAX_CLOCK_JUMP, True) + _MAX_CLOCK_JUMP
    return moments.where(moments.notna(), skipped)


def _as_days(times: Any) -> Any:
    """Times that each start a day, as dates with no zone. Any others are returned as they are."""
    if not getattr(times, "tz", None):
        return times
    days = _wall_time(times).normalize()
    return days if (_in_zone(days, times.tz) == times).all() else times


def _shift(times: Any, span: Any, *, last: bool = False) -> Any:
    """Add a span to times. Days and longer units follow the clock, and shorter ones elapse."""
    calendar = isinstance(span, pd.offsets.BaseOffset) and not isinstance(span, pd.offsets.Tick)
    if not calendar or not times.tz:
        return times + span
    elapsed = pd.Timedelta(0, "s")
    plain = type(span) is pd.DateOffset
    if plain and not span.normalize and {*span.kwds} <= _ELAPSED | _CALENDAR:
        units: dict[str, Any] = span.kwds or {"days": 1}
        elapsed = span.n * pd.Timedelta(**{unit: units.get(unit, 0) for unit in _ELAPSED})
        span = pd.DateOffset(n=span.n, **{unit: units.get(unit, 0) for unit in _CALENDAR})
    clock = _wall_time(times)
    target = clock + span
    wanted, other = (_in_zone(target, times.tz, last=which) for which in (last, not last))
    # Within an hour that repeats, only one of the two lies on the right side of the start.
    right = ((wanted > times) == (target > clock)) & ((wanted < times) == (target < clock))
    return wanted.where(right, other) + elapsed
