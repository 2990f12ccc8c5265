"""Turn what a user passes into a pandas frame, and find columns in it."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.errors import DataError, did_you_mean, listing


class Convertible(Protocol):
    """A table of another library, such as polars or Arrow."""

    def to_pandas(self) -> pd.DataFrame:
        """The table as a pandas frame."""


Table: TypeAlias = pd.DataFrame | Convertible
NewData: TypeAlias = Table | np.ndarray[Any, Any] | Mapping[str, Any]


def as_frame(data: object, argument: str = "data") -> pd.DataFrame:
    """The table as a pandas frame that later changes to the original cannot reach."""
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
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
