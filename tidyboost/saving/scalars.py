"""The containers, and the values that can be levels or arguments, which JSON lacks."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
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

_NAMED_DTYPES = r"object|str|string|boolean|(U?Int|Float)\d\d?"


def _pack_column(column: "pd.Series[Any] | pd.Index[Any]") -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = pd.Categorical(column).codes
        return "category", (codes, column.dtype.categories, column.dtype.ordered)
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return "array", column.to_numpy()
    values = (None if value is pd.NA or value is pd.NaT else value for value in column.tolist())
    return str(column.dtype), tuple(values)


def _unpack_column(packed: Any) -> "pd.Series[Any]":
    dtype, values = packed
    if dtype == "category":
        return pd.Series(pd.Categorical.from_codes(*values))
    # Intervals, periods and times with a zone are inferred from their values.
    return pd.Series(values, dtype=dtype if re.fullmatch(_NAMED_DTYPES, dtype) else None)


def _pack_index(index: "pd.Index[Any]") -> Any:
    levels = (_pack_column(index.get_level_values(n)) for n in range(index.nlevels))
    return tuple(levels), tuple(index.names)


def _unpack_index(packed: Any) -> "pd.Index[Any]":
    levels, names = [_unpack_column(level) for level in packed[0]], packed[1]
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    return pd.Index(levels[0], dtype=levels[0].dtype, name=names[0])


def _pack_frame(frame: pd.DataFrame) -> Any:
    return tuple(_pack_column(column) for _, column in frame.items()), frame.index, frame.columns


def _unpack_frame(packed: Any) -> pd.DataFrame:
    columns, index, names = packed
    frame = pd.DataFrame(dict(enumerate(map(_unpack_column, columns))), index=range(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)


PANDAS_TYPES = {
    "index": Scalar(pd.Index, _pack_index, _unpack_index),
    "series": Scalar(
        pd.Series,
        lambda series: (_pack_column(series), series.index, series.name),
        lambda packed: _unpack_column(packed[0]).set_axis(packed[1]).rename(packed[2]),
    ),
    "data_frame": Scalar(pd.DataFrame, _pack_frame, _unpack_frame),
}
"""What a user's step or engine is likely to learn. None of our own classes saves one."""

VALUE_TYPES = SCALARS | PANDAS_TYPES
