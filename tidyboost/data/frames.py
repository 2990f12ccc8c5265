"""Turn what a user passes into a pandas frame, and find columns in it."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.data.integers import has_long
from tidyboost.data.levels import without_order
from tidyboost.errors import DataError, did_you_mean, listing


class Convertible(Protocol):
    """A table of another library, such as polars or Arrow."""

    def to_pandas(self) -> pd.DataFrame:
        """The table as a pandas frame."""


Table: TypeAlias = pd.DataFrame | Convertible
NewData: TypeAlias = Table | np.ndarray[Any, Any] | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def to_pandas(given: Any) -> Any:
    """Another library's table or column as pandas'. Anything else is returned as it is."""
    if isinstance(given, pd.DataFrame | pd.Series) or not hasattr(given, "to_pandas"):
        return given
    converted = given.to_pandas()
    if type(given).__module__.partition(".")[0] not in ("polars", "pyarrow"):
        return converted
    if isinstance(converted, pd.Series):
        return _faithful(converted, given)
    for name, dtype in converted.dtypes.items() if converted.columns.is_unique else ():
        if isinstance(dtype, pd.CategoricalDtype) or dtype == np.float64:
            values = converted[name]
            if (faithful := _faithful(values, given[str(name)])) is not values:
                converted[name] = faithful
    return converted


def from_records(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """Dicts as the rows of a frame. A key that some rows lack is a missing value there."""
    names = dict.fromkeys(name for record in records for name in record)
    return from_columns({name: [record.get(name) for record in records] for name in names})


def from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """A dict of columns as a frame."""
    return pd.DataFrame({name: _column(values) for name, values in columns.items()})


def as_frame(data: object, argument: str = "data") -> pd.DataFrame:
    """The table as a pandas frame that later changes to the original cannot reach."""
    data = to_pandas(data)
    if not isinstance(data, pd.DataFrame):
        hint = " Read files with pandas first." if isinstance(data, str) else ""
        raise DataError(f"`{argument}` must be a data frame, not {type(data).__name__}.{hint}")
    if not data.columns.is_unique:
        _refuse_repeats(data.columns)
    return data.copy(deep=False)


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with every column name as text, which is how tidyboost refers to columns."""
    if frame.columns.inferred_type == "string":
        return frame
    names = pd.Index([str(name) for name in frame.columns])
    if not names.is_unique:
        _refuse_repeats(names)
    return frame.set_axis(names, axis="columns")


def require_columns(present: Collection[Any], wanted: Iterable[Hashable], purpose: str) -> None:
    """Raise unless every wanted column is present. `purpose` says who wants them."""
    absent = [name for name in wanted if not isinstance(name, Hashable) or name not in present]
    if absent:
        raise DataError(
            f"The data has no column {listing(absent)}, which {purpose} needs."
            f"{did_you_mean(absent[0], present)} Its columns are {listing(present)}."
            f"{_reading_advice([str(name) for name in present])}"
        )


def column(frame: pd.DataFrame, name: Hashable, argument: str) -> "pd.Series[Any]":
    """The column that an argument names."""
    if not isinstance(name, Hashable):
        raise DataError(f"`{argument}` must be the name of a column, not {type(name).__name__}.")
    require_columns(frame.columns, [name], f"`{argument}`")
    values: pd.Series[Any] = frame[name]
    return values


def free_name(name: str, taken: Collection[Any]) -> str:
    """A name for a column of ours that clashes with none of the user's."""
    while name in taken:
        name += "_"
    return name


def numbered(prefix: str, count: int) -> list[str]:
    """Names that sort in their order: `Fold01` to `Fold10`."""
    width = len(str(count))
    return [prefix + str(number).zfill(width) for number in range(1, count + 1)]


def _column(values: Any) -> Any:
    """Beside a missing value, pandas would round long integers to floats."""
    if isinstance(values, list) and any(type(v) is int and abs(v) >= 2**53 for v in values):
        return np.array(values, dtype=object)
    return to_pandas(values)


def _faithful(values: "pd.Series[Any]", source: Any) -> "pd.Series[Any]":
    """A converted column, with no order that its source lacks and every digit that it has."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        is_enum = type(getattr(source, "dtype", None)).__name__ == "Enum"
        return values if values.dtype.ordered or is_enum else without_order(values)
    if values.dtype == np.float64 and has_long(values.to_numpy()):
        listed = source.to_pylist() if hasattr(source, "to_pylist") else source.to_list()
        if not any(isinstance(value, float) for value in listed):
            return pd.Series(pd.array(listed), values.index, name=values.name)
    return values


def _reading_advice(names: list[str]) -> str:
    if len(names) == 1 and (marks := [mark for mark in ";\t|" if mark in names[0]]):
        return f" Read the file with sep={marks[0]!r}."
    if sum(name.startswith("Unnamed: ") for name in names) > len(names) / 2:
        return " If the file has lines above its header, read it with skiprows=."
    return ""


def _refuse_repeats(names: "pd.Index[Any]") -> None:
    raise DataError(
        f"The column name {listing(names[names.duplicated()].unique())} is used more than once. "
        "Rename or drop the repeats."
    )
