"""The kinds of column, and the standard representation of each inside tidyboost.

| Kind | Representation |
|---|---|
| numeric | a float64 array, with NaN for a missing value. A duration is a number of days |
| nominal | a `pd.Categorical` |
| logical | a pandas `boolean` array |
| date | a pandas datetime array |
| tokens | `Tokens`, which exist only between the steps of a recipe |

A table (`Columns`) is a dict of these, which is much faster to take rows from than a data frame.
"""

from datetime import timedelta, tzinfo
from typing import Any, Literal, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from tidyboost.data.integers import LongIntegers, has_long
from tidyboost.data.levels import as_levels, declares_levels, is_categorical
from tidyboost.data.tokens import Tokens
from tidyboost.errors import DataError, listing

Kind: TypeAlias = Literal["numeric", "nominal", "logical", "date", "tokens"]
Values: TypeAlias = Any
Columns: TypeAlias = dict[str, Values]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]

FLOAT32 = np.dtype(np.float32)

_DAY = np.timedelta64(1, "D")
_MINUTE = timedelta(minutes=1)
_DURATIONS = ("timedelta", "timedelta64")
_BY_DTYPE: dict[str, Kind] = {**dict.fromkeys("iufm", "numeric"), "M": "date", "b": "logical"}
_BY_CONTENT: dict[str, Kind] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "empty"), "numeric"),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "date"),
    **dict.fromkeys(_DURATIONS, "numeric"),
    "boolean": "logical",
}

_ISO_8601 = (
    r"^(?P<day>\d{4}-\d\d-\d\d)"
    r"(?:(?P<time>[T ]\d\d(?::\d\d(?::\d\d(?:\.\d+)?)?)?)"
    r"(?P<offset> ?(?:Z|[-+]\d\d(?::?\d\d)?))?)?$"
)


def kind_of(values: Values) -> Kind:
    """The kind of a column, whichever dtype holds it."""
    dtype = values.dtype
    if isinstance(dtype, pd.StringDtype) or is_categorical(dtype):
        return "nominal"
    if dtype.kind in _BY_DTYPE:
        return _BY_DTYPE[dtype.kind]
    if isinstance(values, Tokens):
        return "tokens"
    return _BY_CONTENT.get(_content(values), "nominal")


def is_text(values: Values) -> bool:
    """Whether a column is nominal without declared levels, as a column of strings is."""
    return not declares_levels(values) and kind_of(values) == "nominal"


def is_duration(values: Values) -> bool:
    """Whether a column holds lengths of time."""
    kind = values.dtype.kind
    return bool(kind == "m") or (kind == "O" and _content(values) in _DURATIONS)


def standardize(name: str, values: Values) -> Values:
    """Convert a column to the standard representation of its kind."""
    kind = kind_of(values)
    try:
        if kind == "numeric":
            return as_numbers(values)
        if kind == "logical":
            return pd.array(values, dtype="boolean")
        return as_levels(values) if kind == "nominal" else as_dates(values)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"Column {name!r} holds values that are not numbers, labels or dates ({error}). "
            "Convert it or leave it out."
        ) from error


def as_numbers(values: Values) -> NDArray[np.float64]:
    """Convert a numeric or logical column to float64, keeping the digits of long integers."""
    floats = as_floats(values)
    return LongIntegers.of(floats, values) if has_long(floats) else floats


def as_floats(values: Values) -> NDArray[np.float64]:
    """Convert a numeric or logical column to float64, without a copy if it already is."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufb":
        return np.asarray(values, dtype=np.float64)
    if is_duration(values):
        return np.asarray(as_durations(values) / _DAY)
    return pd.Series(values, copy=False).to_numpy(dtype=np.float64, na_value=np.nan)


def as_durations(values: Values) -> Values:
    """Convert a column of durations to a pandas timedelta array."""
    durations: Values = pd.to_timedelta(pd.Series(values, copy=False))
    return durations.astype(getattr(durations.dtype, "numpy_dtype", durations.dtype)).array


def as_dates(values: Values, *, utc: bool = False) -> Values:
    """Convert a column to a pandas datetime array. `utc` allows times of several zones."""
    series: Values = pd.Series(values, copy=False)
    if isinstance(series.dtype, pd.PeriodDtype):
        return series.dt.to_timestamp().array
    if isinstance(series.dtype, pd.ArrowDtype):
        series = series.astype(object)
    converted: Values = pd.to_datetime(series, utc=utc)
    return converted.array


def parse_iso_dates(name: str, values: Values, *, zoned: bool | None = None) -> Values:
    """Parse ISO 8601 text as dates. Blank text is a missing value.

    By default each value is read as local time and its UTC offset is ignored, so it never depends
    on the other values. With `zoned=True` each must have an offset, and is converted to UTC. With
    `zoned=False` none may have one.
    """
    codes, distinct = pd.factorize(values)
    text = pd.Series([str(value).strip() for value in distinct], dtype="str")
    parts = text.str.extract(_ISO_8601).fillna("")
    written = parts["day"] + parts["time"] + (parts["offset"] if zoned else "")
    dates = pd.to_datetime(written, format="ISO8601", utc=bool(zoned), errors="coerce")
    if unparsed := text[dates.isna() & (text != "")].tolist():
        raise DataError(
            f"Column {name!r} should hold dates, but has {listing(unparsed, 3)}. Write them as "
            "2024-03-11 or 2024-03-11T14:30:00, or convert them with pd.to_datetime(format=...)."
        )
    has_offset = parts["offset"] != ""
    if zoned is not None and (mismatched := text[dates.notna() & (has_offset != zoned)].tolist()):
        raise DataError(
            f"Column {name!r} had {'a' if zoned else 'no'} time zone in training, but now has "
            f"{listing(mismatched, 3)}. Write each time {'with' if zoned else 'without'} an "
            "offset, such as +01:00 or Z."
        )
    return dates.array.take(codes, allow_fill=True)


def zone_name(zone: tzinfo | None) -> str | None:
    """A portable name for a time zone of any library, or None if it has no name.

    `str(zone)` is not that: a fixed offset may be called "CET", which is also the name of a zone
    with summer time.
    """
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None and not offset % _MINUTE:
        hours, minutes = divmod(abs(offset) // _MINUTE, 60)
        sign = "-" if offset < timedelta(0) else "+"
        return f"UTC{sign}{hours:02}:{minutes:02}" if offset else "UTC"
    # zoneinfo, pytz and dateutil each keep the name in a place of their own.
    for attribute in ("key", "zone", "_filename"):
        if isinstance(name := getattr(zone, attribute, None), str):
            try:
                return ZoneInfo(name.rpartition("zoneinfo/")[2]).key
            except (ZoneInfoNotFoundError, ValueError, OSError):
                return None
    return None


def missing_mask(values: Values) -> NDArray[np.bool_]:
    """A boolean mask of the missing values."""
    return np.asarray(pd.isna(values))


def _content(values: Values) -> str:
    """The type of the values of an object or Arrow column, as `infer_dtype` names it."""
    if isinstance(values.dtype, pd.ArrowDtype):
        if types.is_string_dtype(values.dtype):
            return "string"
        values = np.asarray(values, dtype=object)
    content = types.infer_dtype(values, skipna=True)
    # pandas calls numbers "mixed" if they include two sorts of missing value (None and pd.NA).
    mixed = "mixed" in content or "-na" in content
    return types.infer_dtype(values[~missing_mask(values)]) if mixed else content
