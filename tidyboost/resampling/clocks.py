"""Calendar arithmetic on times whose clocks go forward and back."""

from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

_BEFORE = np.timedelta64(2, "D")  # longer than any clock has jumped
_ELAPSED = {"hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"}
_CALENDAR = {"years", "months", "weeks", "days"}


def on_the_clock(times: Any) -> Any:
    """Times as their clock shows them. An index without a zone is returned as it is."""
    return times.tz_localize(None) if getattr(times, "tz", None) else times


def in_zone(clock: pd.DatetimeIndex, zone: tzinfo | None, *, last: bool = False) -> Any:
    """The first, or `last`, moment at which a zone's clock shows each time.

    A time that the clock skips is read as if it had not yet changed, so 02:30 becomes 03:30.
    """
    if zone is None:
        return clock

    def localized(times: pd.DatetimeIndex, summer: bool) -> Any:
        return times.tz_localize(zone, ambiguous=np.full(len(times), summer), nonexistent="NaT")

    one, other = localized(clock, True), localized(clock, False)
    moments = one.where((one > other) == last, other)
    return moments.where(moments.notna(), localized(clock - _BEFORE, True) + _BEFORE)


def as_days(times: Any) -> Any:
    """Times that each start a day, as dates with no zone. Any others are returned as they are."""
    if not getattr(times, "tz", None):
        return times
    days = on_the_clock(times).normalize()
    return days if (in_zone(days, times.tz) == times).all() else times


def shifted(times: Any, span: Any, *, last: bool = False) -> Any:
    """Times plus a span. Days and longer units follow the clock, and shorter ones elapse."""
    calendar = isinstance(span, pd.offsets.BaseOffset) and not isinstance(span, pd.offsets.Tick)
    if not calendar or not times.tz:
        return times + span
    elapsed = pd.Timedelta(0, "s")
    plain = type(span) is pd.DateOffset
    if plain and not span.normalize and {*span.kwds} <= _ELAPSED | _CALENDAR:
        units: dict[str, Any] = span.kwds or {"days": 1}
        elapsed = span.n * pd.Timedelta(**{unit: units.get(unit, 0) for unit in _ELAPSED})
        span = pd.DateOffset(n=span.n, **{unit: units.get(unit, 0) for unit in _CALENDAR})
    clock = on_the_clock(times)
    target = clock + span
    wanted, other = (in_zone(target, times.tz, last=which) for which in (last, not last))
    # Within an hour that repeats, only one of the two lies on the right side of the start.
    right = ((wanted > times) == (target > clock)) & ((wanted < times) == (target < clock))
    return wanted.where(right, other) + elapsed
