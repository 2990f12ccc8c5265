"""Convert the tables that users pass to pandas data frames, and look up columns in them."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.data.integers import has_long
from tidyboost.data.levels import without_order
from tidyboost.errors import DataError, did_you_mean, listing


class Convertible(Protocol):
    """A table of another library, such as polars or Arrow."""

    def to_pandas(self) -> pd.DataFrame:
        """Convert the table to a pandas data frame."""


class ScipyMatrix(Protocol):
    """A scipy sparse matrix or array."""

    def tocsr(self) -> Any:
        """Convert the matrix to CSR format."""


Table: TypeAlias = pd.DataFrame | Convertible
NewData: TypeAlias = (
    Table | np.ndarray[Any, Any] | ScipyMatrix | Mapping[str, Any] | Sequence[Mapping[str, Any]]
)

_NAMES = (str, Hashable)  # the first is much quicker to test


def to_pandas(given: Any) -> Any:
    """Convert another library's table or column to pandas. Return anything else as it is."""
    if isinstance(given, pd.DataFrame | pd.Series) or not hasattr(given, "to_pandas"):
        return given
    converted = given.to_pandas()
    if type(given).__module__.partition(".")[0] not in ("polars", "pyarrow"):
        return converted
    if isinstance(converted, pd.Series):
        return _repair_conversion(converted, given)
    for name, dtype in converted.dtypes.items() if converted.columns.is_unique else ():
        if isinstance(dtype, pd.CategoricalDtype) or dtype == np.float64:
            values = converted[name]
            if (repaired := _repair_conversion(values, given[str(name)])) is not values:
                converted[name] = repaired
    return converted


def from_records(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """Make a frame with a row for each dict. A key that a dict lacks is a missing value."""
    names = dict.fromkeys(name for record in records for name in record)
    return from_columns({name: [record.get(name) for record in records] for name in names})


def from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """Make a frame from a dict of columns."""
    return pd.DataFrame({name: _column(values) for name, values in columns.items()})


def as_frame(data: object, argument: str = "data") -> pd.DataFrame:
    """Convert a table to a pandas frame that later changes to the original do not affect."""
    data = to_pandas(data)
    if not isinstance(data, pd.DataFrame):
        hint = " Read files with pandas first." if isinstance(data, str) else ""
        if hasattr(data, "tocsr"):
            hint = " Use fit_xy(), or convert it with pd.DataFrame.sparse.from_spmatrix()."
        raise DataError(f"`{argument}` must be a data frame, not {type(data).__name__}.{hint}")
    if not data.columns.is_unique:
        _refuse_repeats(data.columns)
    return data.copy(deep=False)


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert every column name to a string, which is how tidyboost refers to columns."""
    if frame.columns.inferred_type == "string":
        return frame
    names = pd.Index([str(name) for name in frame.columns])
    if not names.is_unique:
        _refuse_repeats(names)
    return frame.set_axis(names, axis="columns")


def require_columns(present: Collection[Any], wanted: Iterable[Hashable], purpose: str) -> None:
    """Raise unless every wanted column is present. `purpose` says who wants them."""
    absent = [n for n in wanted if not isinstance(n, _NAMES) or n not in present]
    if absent:
        raise DataError(
            f"The data has no column {listing(absent)}, which {purpose} needs."
            f"{did_you_mean(absent[0], present)} Its columns are {listing(present)}."
            f"{_reading_advice([str(name) for name in present])}"
        )


def column(frame: pd.DataFrame, name: Hashable, argument: str) -> "pd.Series[Any]":
    """Get the column that an argument names, or raise an error that names the argument."""
    if not isinstance(name, Hashable):
        raise DataError(f"`{argument}` must be the name of a column, not {type(name).__name__}.")
    require_columns(frame.columns, [name], f"`{argument}`")
    values: pd.Series[Any] = frame[name]
    return values


def free_name(name: str, taken: Collection[Any]) -> str:
    """Append underscores to a name until it is not among those `taken`."""
    while name in taken:
        name += "_"
    return name


def numbered(prefix: str, count: int) -> list[str]:
    """Make zero-padded names that sort in order, such as `Fold01` to `Fold10`."""
    return list(_numbered(prefix, count))


@lru_cache(maxsize=8)  # a hashing step asks for the same thousands of names at every prediction
def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    width = len(str(count))
    return tuple(prefix + str(number).zfill(width) for number in range(1, count + 1))


def _column(values: Any) -> Any:
    """Keep long integers exact: beside a missing value, pandas would round them to floats."""
    if isinstance(values, list) and any(type(v) is int and abs(v) >= 2**53 for v in values):
        return np.array(values, dtype=object)
    return to_pandas(values)


def _repair_conversion(values: "pd.Series[Any]", source: Any) -> "pd.Series[Any]":
    """Undo what `to_pandas()` does to a column: it invents level orders and rounds integers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        is_enum = type(getattr(source, "dtype", None)).__name__ == "Enum"
        return values if values.dtype.ordered or is_enum else without_order(values)
    if values.dtype == np.float64 and has_long(values.to_numpy()):
        listed = source.to_pylist() if hasattr(source, "to_pylist") else source.to_list()
        if not any(isinstance(value, float) for value in listed):
            return pd.Series(pd.array(listed), values.index, name=values.name)
    return values


def _reading_advice(names: list[str]) -> str:
    if len(names) == 1 and (separators := [sep for sep in ";\t|" if sep in names[0]]):
        return f" Read the file with sep={separators[0]!r}."
    if sum(name.startswith("Unnamed: ") for name in names) > len(names) / 2:
        return " If the file has lines above its header, read it with skiprows=."
    return ""


def _refuse_repeats(names: "pd.Index[Any]") -> None:
    raise DataError(
        f"The column name {listing(names[names.duplicated()].unique())} is used more than once. "
        "Rename or drop the repeats."
    )
