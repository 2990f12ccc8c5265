"""Number the periods of a regular series of times, and give the time of any period."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timezone, tzinfo
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of, positive
from tidyboost.data.columns import (
    Ints,
    Values,
    kind_of,
    missing_mask,
    parse_iso_dates,
    standardize,
)
from tidyboost.errors import DataError, counted, listing

PeriodName: TypeAlias = Literal[
    "year", "quarter", "month", "week", "business day", "day", "hour", "minute", "second"
]
Period: TypeAlias = PeriodName | float | None
Unit: TypeAlias = Literal["number", "month", "weekday", "clock", "elapsed"]
Roll: TypeAlias = Literal["forward", "backward"] | None

PERIOD_ARG = """The time between rows: "year", "quarter", "month", "week", "business day",
    "day", "hour", "minute" or "second", or a number if the times are numbers. Default: the
    longest period that fits all the times."""

_SECOND = 10**6
_DAY = 86_400 * _SECOND
_NAMED: dict[str, tuple[Unit, int]] = {
    "year": ("month", 12),
    "quarter": ("month", 3),
    "month": ("month", 1),
    "week": ("clock", 7 * _DAY),
    "business day": ("weekday", 1),
    "day": ("clock", _DAY),
    "hour": ("elapsed", 3600 * _SECOND),
    "minute": ("elapsed", 60 * _SECOND),
    "second": ("elapsed", _SECOND),
}
_ROUNDING = 0.05  # of a period, since a decimal year is written with few digits
_MAX_PERIODS = 2**40
_MONDAY_TO_FRIDAY = "1111100"
_WEEKS_TO_TELL_WEEKDAYS = 4
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d([1-4]|(0[1-9]|[1-4]\d|5[0-3])(0[1-9]|[12]\d|3[01])?)")


@dataclass(frozen=True)
class Frequency:
    """A regular sequence of times, whose periods are numbered from 0 at `origin`.

    Attributes:
        unit: What `step` counts: plain numbers, months, weekdays, or microseconds, either on the
            local clock or as they elapse. Those two differ when the clock changes.
        step: The length of a period.
        origin: A number, or microseconds since 1970, which are local unless they elapse.
        day: For months, the day. A month that is too short has its last.
        roll: For months, which way a date that falls on a weekend moves, if it does.
        weekmask: For weekdays, a 1 for each day from Monday that counts, as in numpy.
    """

    unit: Unit
    step: float
    origin: float
    day: int = 1
    roll: Roll = None
    weekmask: str = _MONDAY_TO_FRIDAY

    @classmethod
    def learn(cls, name: str, times: Values, period: Period = None) -> "Frequency":
        """Find the longest period that fits some times, or fit the one that is given."""
        distinct = pd.Index(times).unique().sort_values()
        dated = isinstance(distinct, pd.DatetimeIndex)
        if period is None and len(distinct) < 2:
            raise DataError(f"{name!r} has one time, which tells no period. Give `period`.")
        if period is not None and isinstance(period, str) != dated:
            wanted = 'a name, such as "month"' if dated else "a number"
            raise DataError(f"For the times in {name!r}, `period` must be {wanted}.")
        if period is None and not dated:
            _refuse_dates_as_numbers(name, distinct)
        found = list((_of_dates if dated else _of_numbers)(distinct, period))
        fitting = next((each for each in found if each._holds(distinct).all()), found[0])
        fitting.periods(name, distinct)  # which raises if none fits
        return fitting

    def after_loading(self) -> Self:
        """Check that a loaded period has a length, and a week has days."""
        positive("step", self.step)
        np.busdaycalendar(self.weekmask)
        return self

    def periods(self, name: str, times: Values) -> Ints:
        """Each time's period. Raise if one lies between two periods."""
        codes, found = pd.factorize(times)
        distinct = pd.Index(found)
        if not (held := self._holds(distinct)).all():
            near = self.times(self._nearest(distinct[~held])[:1], getattr(distinct, "tz", None))
            raise DataError(
                f"{name!r} has {listing(map(str, distinct[~held]), 3)}, between the regular times "
                f"of the series, such as {near[0]}. Round each time to its period, or give a "
                "shorter `period`."
            )
        return self._nearest(distinct)[codes]

    def times(self, periods: Ints, zone: str | tzinfo | None = None) -> Values:
        """The time of each period."""
        if self.unit == "number":
            return self.origin + self.step * periods.astype(float)
        steps, origin = periods * int(self.step), np.datetime64(int(self.origin), "us")
        first = origin.astype("M8[D]")
        if self.unit == "month":
            months = first.astype("M8[M]") + steps.astype("m8[M]")
            ends = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
            days = np.minimum(months.astype("M8[D]") + np.timedelta64(self.day - 1, "D"), ends)
            if self.roll:
                days = np.busday_offset(days, 0, self.roll)
        elif self.unit == "weekday":
            days = np.busday_offset(first, steps, "forward", self.weekmask)
        else:
            days = first + steps.astype("m8[us]")
        times = pd.DatetimeIndex(days + (origin - first))
        if zone is None:
            return times.array
        if self.unit == "elapsed":
            return times.tz_localize("UTC").tz_convert(zone).array
        return times.tz_localize(zone, np.ones(len(times), bool), "shift_forward").array

    def _nearest(self, times: Values) -> Ints:
        if self.unit == "number":
            steps = ((times.to_numpy(float) - self.origin) / self.step).round()
            return np.asarray(steps.clip(-_MAX_PERIODS, _MAX_PERIODS), np.int64)
        moments = _microseconds(times, local=self.unit != "elapsed")
        dates, origin = moments.astype("M8[us]"), np.datetime64(int(self.origin), "us")
        if self.unit == "month":
            counts = (dates.astype("M8[M]") - origin.astype("M8[M]")).astype(np.int64)
        elif self.unit == "weekday":
            counts = np.busday_count(origin.astype("M8[D]"), dates.astype("M8[D]"), self.weekmask)
        else:
            counts = moments - int(self.origin)
        return np.asarray(counts // int(self.step))

    def _holds(self, times: Values) -> Values:
        own = self.times(self._nearest(times), getattr(times, "tz", None))
        if self.unit == "number":
            return abs(own - times.to_numpy(float)) <= _ROUNDING * self.step
        return np.asarray(own == times.array)


def checked_period(period: object) -> Period:
    """Validate a user's `period`."""
    if isinstance(period, str):
        name: PeriodName = one_of("period", period, get_args(PeriodName))
        return name
    return None if period is None else positive("period", period)


def read_times(name: str, values: Values) -> Values:
    """A column as dates or numbers, none of them missing. Text must be in ISO 8601 form."""
    times = _parsed(name, values) if kind_of(values) == "nominal" else values
    times = standardize(name, times)
    if kind_of(times) == "logical":
        raise DataError(f"{name!r} must hold dates or numbers, not True and False.")
    unusable = missing_mask(times) if kind_of(times) == "date" else ~np.isfinite(times)
    if count := int(unusable.sum()):
        raise DataError(
            f"Every row needs a time, but {name!r} is missing in {counted(count, 'row')}. Fill it "
            "in, or drop those rows."
        )
    return times


def time_ranks(name: str, values: Values) -> Ints:
    """Each row's position among the distinct times of a column, from the earliest."""
    return pd.factorize(read_times(name, values), sort=True)[0]


def _parsed(name: str, text: Values) -> Values:
    """Text as times, which have a zone if all of it has offsets from UTC."""
    local = pd.DatetimeIndex(parse_iso_dates(name, text))
    try:
        utc = pd.DatetimeIndex(parse_iso_dates(name, text, zoned=True))
    except DataError:
        return local.array
    if len(offsets := (local - utc.tz_localize(None)).unique()) == 1 and not offsets.hasnans:
        return utc.tz_convert(timezone(offsets[0])).array
    # When the clocks change, days stay regular in local time, and hours in UTC.
    return (local if (local - local.normalize()).nunique() == 1 else utc).array


def _refuse_dates_as_numbers(name: str, numbers: Values) -> None:
    """Raise if sorted numbers spell dates, as 202401 does, since they jump after December."""
    gaps, digits = np.diff(numbers), (f"{each:.10g}" for each in numbers)
    if gaps.max() > gaps.min() and all(map(_DATE_AS_NUMBER.fullmatch, digits)):
        raise DataError(
            f"{name!r} seems to hold dates written as numbers, such as {numbers[-1]:.0f}, which "
            "jump at the end of a year or a month. Convert them to dates, as with "
            'pd.to_datetime(..., format="%Y%m"). If they are plain numbers, give `period`.'
        )


def _weekmask(days: Ints) -> str:
    """The days of a working week: those that occur, if several weeks show five or six of them."""
    occurs = np.bincount((days + 3) % 7, minlength=7) > 0
    shown = days[-1] - days[0] >= 7 * _WEEKS_TO_TELL_WEEKDAYS and occurs.sum() in (5, 6)
    return "".join(map(str, occurs.astype(int))) if shown else _MONDAY_TO_FRIDAY


def _microseconds(times: Values, *, local: bool) -> Ints:
    return np.asarray((times.tz_localize(None) if local else times).as_unit("us").asi8)


def _of_numbers(times: Values, period: Period) -> Iterator[Frequency]:
    numbers = times.to_numpy(float)
    if period is None:
        gaps = np.diff(numbers)
        if (gaps % 1 == 0).all():
            period = float(np.gcd.reduce(gaps.astype(np.int64)))
        else:
            period = float(gaps.sum() / (gaps / gaps.min()).round().sum())
    yield Frequency("number", float(period), float(numbers[0]))


def _of_dates(times: Values, period: Period) -> Iterator[Frequency]:
    """The frequencies that sorted dates might have, with the longest first."""
    clock, elapsed = _microseconds(times, local=True), _microseconds(times, local=False)
    # A time that the clock skipped is not the usual time of day, which the origin must have.
    usual = int(pd.Series(clock % _DAY).mode()[0])
    origin = int(clock[0] - clock[0] % _DAY) + usual
    if isinstance(period, str):
        steps = dict([_NAMED[period]])
    else:
        days, dates = clock // _DAY, clock.astype("M8[us]")
        months = dates.astype("M8[M]").astype(np.int64)
        by_day, by_clock, by_elapsed = (_divisor(each) for each in (days, clock, elapsed))
        weeks = (days + 3) // 7
        steps = {
            "month": _divisor(months),
            "weekday": int(by_day == 1 and weeks[-1] > weeks[0]),
            "clock": by_day * _DAY,
            "elapsed": by_elapsed,
        }
        if by_elapsed < by_clock < _DAY:  # every few hours on a clock that has changed
            steps = {"clock": by_clock, "elapsed": by_elapsed}
    for unit, step in steps.items():
        if step and unit == "month":
            yield Frequency(unit, step, origin, 31)
            yield Frequency(unit, step, origin, int(times.day.max()))
            yield Frequency(unit, step, origin, 1, "forward")
            yield Frequency(unit, step, origin, 31, "backward")
        elif step and unit == "weekday":
            yield Frequency(unit, step, origin, weekmask=_weekmask(clock // _DAY))
        elif step:
            yield Frequency(unit, step, int(elapsed[0]) if unit == "elapsed" else origin)


def _divisor(values: Ints) -> int:
    """The greatest common divisor of the gaps between values."""
    return int(np.gcd.reduce(np.diff(values)))
