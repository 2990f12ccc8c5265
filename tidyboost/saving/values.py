"""Convert the values that JSON lacks: arrays, containers, dates and pandas objects.

Arrays become little-endian bytes, one after another in one member of the zip. Every other type is
packed into simpler values.
"""

import datetime as dt
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import zone_name

ARRAYS_MEMBER = "arrays.bin"

_PLAIN_DTYPES = r"\|b1|[<|][iu][1248]|<f[248]|<[mM]8\[[a-zA-Z]+\]"
_NAMED_DTYPES = r"object|str|string|boolean|(U?Int|Float)\d\d?"
_MAX_EMPTY_SHAPE = 2**20


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether a dtype holds only numbers, booleans or times, alone or in records."""
    parts = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    return all(re.fullmatch(_PLAIN_DTYPES, part.str) for part in parts)


class ArrayWriter:
    """Collects the bytes of arrays, without copying those that are contiguous."""

    def __init__(self) -> None:
        self.parts: list[memoryview] = []
        self._size = 0

    def add(self, array: NDArray[Any]) -> list[Any]:
        """Append an array, and return its dtype, shape, memory order and offset.

        The order is kept because it affects how matrix products are rounded.
        """
        by_column = array.ndim > 1 and array.strides[0] < array.strides[-1]
        description = _describe_dtype(array.dtype)
        flat = (
            (array.T if by_column else array).astype(_parse_dtype(description), copy=False).ravel()
        )
        self.parts.append(flat.view(np.uint8).data)
        self._size += flat.nbytes
        return [description, list(array.shape), "F" if by_column else "C", self._size - flat.nbytes]


class ArrayReader:
    """Reads copies of arrays, and no more bytes in total than the member has."""

    def __init__(self, data: bytes) -> None:
        self._data, self._remaining = data, len(data)

    def get(self, description: Any, shape: list[int], order: Any, offset: int) -> NDArray[Any]:
        """Read the array that `ArrayWriter.add` described."""
        dtype = _parse_dtype(description)
        if len(shape) > 8 or not all(type(n) is int and n >= 0 for n in [*shape, offset]):
            raise ValueError("an array has no shape")
        count = math.prod(shape)
        self._remaining -= count * dtype.itemsize
        if self._remaining < 0 or (not count and math.prod(filter(None, shape)) > _MAX_EMPTY_SHAPE):
            raise ValueError("an array is larger than its data")
        return np.frombuffer(self._data, dtype, count, offset).copy().reshape(shape, order=order)


def _describe_dtype(dtype: np.dtype[Any]) -> Any:
    return [[name, dtype[name].str] for name in dtype.names] if dtype.names else dtype.str


def _parse_dtype(description: Any) -> np.dtype[Any]:
    if isinstance(description, list) and description:
        return np.dtype([(name, _parse_dtype(str(part))) for name, part in description], align=True)
    if not re.fullmatch(_PLAIN_DTYPES, description):
        raise ValueError("an array is not of numbers")
    return np.dtype(str(description))


class Converter(NamedTuple):
    """A type, with a function that packs it into simpler values and one that unpacks it."""

    type: type
    pack: Callable[[Any], Any]
    unpack: Callable[[Any], Any]


def _pack_time(time: pd.Timestamp) -> tuple[str, str | None]:
    # The text has the offset. Only a zone with a name knows of daylight saving.
    return time.isoformat(), zone_name(time.tz)


def _unpack_time(packed: tuple[str, str | None]) -> pd.Timestamp:
    text, zone = packed
    return pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(zone)


def _sorted(members: Any) -> tuple[Any, ...]:
    return tuple(sorted(members, key=repr))


BASIC_TYPES = {
    "float": Converter(float, repr, float),
    "list": Converter(list, tuple, list),
    "dict": Converter(dict, lambda mapping: tuple(mapping.items()), dict),
    "set": Converter(set, _sorted, set),
    "frozenset": Converter(frozenset, _sorted, frozenset),
    "bytes": Converter(bytes, bytes.hex, bytes.fromhex),
    "decimal": Converter(Decimal, str, Decimal),
    "date": Converter(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": Converter(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "datetime": Converter(dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "timestamp": Converter(pd.Timestamp, _pack_time, _unpack_time),
    "duration": Converter(pd.Timedelta, pd.Timedelta.to_timedelta64, pd.Timedelta),
    "period": Converter(
        pd.Period, lambda p: (p.ordinal, p.freqstr), lambda p: pd.Period(ordinal=p[0], freq=p[1])
    ),
    "interval": Converter(
        pd.Interval, lambda i: (i.left, i.right, i.closed), lambda i: pd.Interval(*i)
    ),
}
"""The containers, and the values that can be levels or arguments."""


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


def _unpack_index(packed: Any) -> Any:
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
    "index": Converter(pd.Index, _pack_index, _unpack_index),
    "series": Converter(
        pd.Series,
        lambda series: (_pack_column(series), series.index, series.name),
        lambda packed: _unpack_column(packed[0]).set_axis(packed[1]).rename(packed[2]),
    ),
    "data_frame": Converter(pd.DataFrame, _pack_frame, _unpack_frame),
}
"""What a user's step or engine is likely to learn. None of our own classes saves one."""

VALUE_TYPES = BASIC_TYPES | PANDAS_TYPES
