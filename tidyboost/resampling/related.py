"""Read from a table's columns which rows are related: by group, or in time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import (
    Ints,
    as_dates,
    as_durations,
    as_floats,
    as_numbers,
    is_duration,
    kind_of,
    missing_mask,
)
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.frames import column
from tidyboost.data.integers import exact, has_long, rounded
from tidyboost.data.levels import as_levels, declares_levels
from tidyboost.errors import DataError, counted


def row_metadata_of(
    frame: pd.DataFrame, group: Hashable = None, ordered: Hashable = None
) -> RowMetadata:
    """Read the groups and the time order that `fit(group=, ordered=)` describes.

    Args:
        frame: The table.
        group: Name of the column that identifies the groups.
        ordered: True if the rows are in time order, or the name of a column of times or numbers.
    """
    rows, order = np.arange(len(frame)), None
    if isinstance(ordered, bool | np.bool_):
        order = rows if ordered else None
    elif ordered is not None:
        order = pd.factorize(time_column(frame, ordered, "ordered"), sort=True)[0]
    groups = None if group is None else group_codes(column(frame, group, "group"))
    return RowMetadata(rows, groups, order)


def group_codes(values: pd.Series) -> Ints:
    """Each row's group, numbered by first appearance."""
    _refuse_missing(values, "group")
    if values.dtype.kind == "f" and has_long(floats := as_floats(values)):
        raise rounded(f"Column {values.name!r}", floats)
    return pd.factorize(values)[0]


def time_column(frame: pd.DataFrame, name: Hashable, argument: str) -> "pd.Index[Any]":
    """A column that puts rows in time order, as times or numbers."""
    values = column(frame, name, argument)
    _refuse_missing(values, "place in time")
    kind = kind_of(values)
    if kind == "date":
        return pd.Index(as_dates(values), name=name)
    if kind == "numeric" and is_duration(values):
        return pd.Index(as_durations(values), name=name)
    if kind == "numeric":
        # Floats would merge large integers, such as times in nanoseconds.
        numbers = np.asarray(exact(as_numbers(values)))
        unsigned = numbers.max(initial=0) >= 2**63  # from which a span could not be subtracted
        index: pd.Index[Any] = pd.Index(numbers, dtype=object if unsigned else numbers.dtype)
        return index
    if declares_levels(values) and (levels := as_levels(values)).ordered:
        return pd.Index(levels.codes.astype(np.int64))
    raise DataError(
        f"`{argument}` needs times or numbers, and column {name!r} holds labels, which have no "
        "order. Convert it with pd.to_datetime() or pd.to_numeric()."
    )


def _refuse_missing(values: pd.Series, role: str) -> None:
    if missing := int(missing_mask(values).sum()):
        raise DataError(
            f"Every row needs a {role}, but {values.name!r} is missing in "
            f"{counted(missing, 'row')}. Fill it in, or drop those rows."
        )
