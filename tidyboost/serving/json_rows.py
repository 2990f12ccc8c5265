"""Read the rows of a request and write those of an answer, as vetiver's clients have them in JSON.

R's client writes a missing value as "NA", and a time without its offset. Python's writes a date as
milliseconds since 1970. Each value is read by itself, so no other row can change its meaning.
"""

import codecs
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from tidyboost.data.columns import Values
from tidyboost.data.schema import Field
from tidyboost.data.sparse_tables import SparseTable
from tidyboost.errors import DataError
from tidyboost.serving.inputs import type_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = 86_400_000
# A smaller number is more likely to be seconds, or 20240311, than a time early in 1970.
_MIN_MILLISECONDS = 1e10
_EXAMPLE = 'Send a JSON array with an object for each row, as in [{"x": 1.5, "group": "a"}].'


class RowError(DataError):
    """A request's row is at fault. Rows count from 0, and the column may be unknown."""

    def __init__(self, row: int, column: str | None, fault: str) -> None:
        place = f"Row {row} (counting from 0)" + ("" if column is None else f", column {column!r}")
        super().__init__(f"{place}: {fault}")
        self.row, self.column = row, column


def read_rows(body: bytes, fields: Mapping[str, Field]) -> SparseTable:
    """Read the columns that a model needs. A data frame would take longer to make than to score."""
    try:
        rows = from_json(body.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise DataError(f"The body is not JSON ({error}). {_EXAMPLE}") from None
    if not isinstance(rows, list):
        raise DataError(f"The body is not an array. {_EXAMPLE}")
    for position, row in enumerate(rows):
        if not isinstance(row, dict):
            raise RowError(position, None, f"it is not an object. {_EXAMPLE}")
    columns = {name: _column(rows, name, field) for name, field in fields.items()}
    return SparseTable(columns, pd.RangeIndex(len(rows)))


def write_rows(predictions: pd.DataFrame) -> bytes:
    """Write an object for each row, with null for what is missing and R's "Inf" for infinity."""
    names, values = predictions.columns.tolist(), predictions.to_numpy(object).tolist()
    rows = [dict(zip(names, map(_as_json, row), strict=True)) for row in values]
    return to_json(rows, inf_nan_mode="null", fallback=str)


def _as_json(value: object) -> object:
    if isinstance(value, float) and math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return None if value is pd.NaT or value is pd.NA else value


def _column(rows: list[dict[str, Any]], name: str, field: Field) -> Values:
    kind = type_of(field)
    (read, wanted), values = _READERS[kind], list[object]()
    for position, row in enumerate(rows):
        if name not in row:
            raise RowError(position, name, "it is absent. Send null for a missing value.")
        value = row[name]
        missing = value is None or value != value or (value == "NA" and "NA" not in field.levels)
        try:
            values.append(None if missing else read(value, field))
        except (ValueError, TypeError, OverflowError, NotImplementedError):  # of year 10000
            raise RowError(position, name, f"{value!r:.60} is not {wanted}.") from None
    return np.array(values, float if kind == "numeric" and not field.long_integers else object)


def _number(value: Any, field: Field) -> float:
    if isinstance(value, str) and "_" in value:  # which only Python takes for part of a number
        raise ValueError
    number = float(value)
    whole = field.long_integers and not isinstance(value, float) and number.is_integer()
    return int(value) if whole else number


def _level(value: Any, field: Field) -> object:
    if isinstance(value, list | dict):
        raise TypeError
    return value


def _logical(value: Any, field: Field) -> bool:
    truths = ("false", "0", "0.0"), ("true", "1", "1.0")
    return bool([str(value).casefold() in spellings for spellings in truths].index(True))


def _date(value: Any, field: Field) -> datetime:
    if isinstance(value, str):
        time = datetime.fromisoformat(value)
    elif abs(value) >= _MIN_MILLISECONDS or (type(value) is int and not value % _DAY):
        time = _EPOCH + timedelta(milliseconds=value)
        time = time.replace(tzinfo=None) if field.zone is None else time
    else:
        raise ValueError
    if field.zone is None:
        if time.tzinfo:
            raise ValueError
        return time
    if time.tzinfo:  # which overflows if the local year is 10000
        return time.astimezone(pd.DatetimeTZDtype(tz=field.zone).tz).astimezone(UTC)
    # pandas refuses a local time that a change of the clocks skips or repeats.
    return pd.Timestamp(time).tz_localize(field.zone).to_pydatetime().astimezone(UTC)


def _duration(value: Any, field: Field) -> object:
    # A bare number has no unit: to `predict` it is days, and to vetiver's client milliseconds.
    if not re.search("[A-Za-z:]", value):
        raise ValueError
    return pd.Timedelta(value)


_READERS: dict[str, tuple[Callable[[Any, Field], object], str]] = {
    "numeric": (_number, "a number"),
    "nominal": (_level, "a level: a string, a number, true or false"),
    "text": (_level, "a string"),
    "logical": (_logical, "true or false"),
    "date": (
        _date,
        "one clear date or time. Write it as 2024-03-11 or 2024-03-11T14:30:00, with an offset "
        "such as +01:00 if, and only if, the column has a time zone",
    ),
    "duration": (_duration, 'a duration with its unit, such as "3 days" or "PT90M"'),
}
