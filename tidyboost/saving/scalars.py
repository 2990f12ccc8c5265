"""The containers, and the values that can be levels or arguments, which JSON lacks."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import pandas as pd

from tidyboost.data.zones import zone_name


class Scalar(NamedTuple):
    """A type, a function to simpler values, and the function back."""

    type: type
    pack: Callable[[Any], Any]
    unpack: Callable[[Any], Any]


def _pack_time(time: pd.Timestamp) -> tuple[str, str | None]:
    # The text has the offset. Only a zone with a name knows of daylight saving.
    return time.isoformat(), zone_name(time.tz)


def _unpack_time(packed: tuple[str, str | None]) -> pd.Timestamp:
    text, zone = packed
    return pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(zone)


def _in_order(members: Any) -> tuple[Any, ...]:
    return tuple(sorted(members, key=repr))


SCALARS = {
    "float": Scalar(float, repr, float),
    "list": Scalar(list, tuple, list),
    "dict": Scalar(dict, lambda mapping: tuple(mapping.items()), dict),
    "set": Scalar(set, _in_order, set),
    "frozenset": Scalar(frozenset, _in_order, frozenset),
    "bytes": Scalar(bytes, bytes.hex, bytes.fromhex),
    "decimal": Scalar(Decimal, str, Decimal),
    "date": Scalar(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": Scalar(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "datetime": Scalar(dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "timestamp": Scalar(pd.Timestamp, _pack_time, _unpack_time),
    "duration": Scalar(pd.Timedelta, pd.Timedelta.to_timedelta64, pd.Timedelta),
    "period": Scalar(
        pd.Period, lambda p: (p.ordinal, p.freqstr), lambda p: pd.Period(ordinal=p[0], freq=p[1])
    ),
    "interval": Scalar(
        pd.Interval, lambda i: (i.left, i.right, i.closed), lambda i: pd.Interval(*i)
    ),
}
