"""Read sparse columns from the user's scipy matrices and pandas frames, and give them back."""

import sys
from collections.abc import Iterable, KeysView, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Values
from tidyboost.data.frames import as_frame, with_text_names
from tidyboost.data.integers import has_long
from tidyboost.data.sparse import (
    MIN_SPARSE_COLUMNS,
    SparseColumn,
    SparseMatrix,
    as_sparse_matrix,
    dense_only,
    densify,
    select_columns,
    sparse_columns,
    take_rows,
)
from tidyboost.errors import DataError

MAX_DENSE_RESULT = 2**25
"""The most cells of sparse columns that a result shows as ordinary ones. They take 268 MB."""


@dataclass(frozen=True, eq=False)
class SparseTable:
    """Stands in for a data frame whose columns may be sparse, while those columns are read.

    pandas takes seconds to build and read 50,000 sparse columns, even of one row. This has only
    the members that reading needs, and `to_pandas` for everything else.

    Attributes:
        data: The columns, by name.
        index: The labels of the rows.
    """

    data: Columns
    index: "pd.Index[Any]"

    @classmethod
    def of(cls, matrix: Any, names: Sequence[str] | None = None) -> "SparseTable":
        """Read a scipy matrix of any format. By default its columns are named by position."""
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise DataError(
                "A sparse matrix must have rows and columns of real numbers, but this one has the "
                f"shape {matrix.shape} and holds {matrix.dtype}. Select one row as x[[0]]."
            )
        given = map(str, range(matrix.shape[1])) if names is None else names
        return cls(dict(sparse_columns(given, matrix)), pd.RangeIndex(matrix.shape[0]))

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, name: object) -> bool:
        return name in self.data

    def __getitem__(self, name: str) -> Values:
        return self.data[name]

    def keys(self) -> KeysView[str]:
        """The names of the columns."""
        return self.data.keys()

    @cached_property
    def columns(self) -> "pd.Index[str]":
        """The names of the columns, as a frame has them."""
        return pd.Index(list(self.data), dtype=object)

    def head(self, rows: int) -> "SparseTable":
        """The first rows."""
        return SparseTable(take_rows(self.data, slice(rows)), self.index[:rows])

    def to_pandas(self) -> pd.DataFrame:
        """Convert the table to a data frame."""
        return to_frame(self.data, self.index)


AnyFrame: TypeAlias = pd.DataFrame | SparseTable


def as_any_frame(data: object, argument: str = "data") -> AnyFrame:
    """Like `as_frame`, but leave a `SparseTable` as it is."""
    return data if isinstance(data, SparseTable) else as_frame(data, argument)


def for_reading(table: AnyFrame) -> pd.DataFrame:
    """A table with text for names, for code that only lists its columns and reads them."""
    return cast(pd.DataFrame, table) if isinstance(table, SparseTable) else with_text_names(table)


def with_columns(table: AnyFrame, columns: Mapping[str, "pd.Series[Any]"]) -> AnyFrame:
    """Copy a table, and add or replace columns that have its index."""
    if isinstance(table, SparseTable):
        return SparseTable({**table.data, **columns}, table.index)
    table = table.copy(deep=False)
    for name, values in columns.items():
        table[name] = values
    return table


def is_scipy_matrix(given: object) -> bool:
    """Whether something is a scipy sparse matrix or array. This does not import scipy."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(given))


def sparse_among(table: Any, names: Iterable[str]) -> Columns:
    """Those of the named columns of a frame, a `SparseTable` or a dict that are sparse numbers."""
    if isinstance(table, pd.DataFrame):
        return _read_pandas(table, names)
    columns = table.data if isinstance(table, SparseTable) else table
    return {name: x for name in names if type(x := columns[name]) is SparseColumn}


def to_frame(columns: Mapping[str, Values], index: "pd.Index[Any]") -> pd.DataFrame:
    """Make a data frame. Sparse columns become ordinary ones, unless those would be huge."""
    columns = dict(columns)
    dense = dense_only(columns)
    if (len(columns) - len(dense)) * len(index) <= MAX_DENSE_RESULT:
        return pd.DataFrame(densify(columns, "A data frame", ""), index=index)
    names = [name for name in columns if name not in dense]
    matrix = as_sparse_matrix(select_columns(columns, names), format="csc")
    parts = [pd.DataFrame(dense, index=index), sparse_frame(matrix, index, names)]
    return pd.concat(parts, axis="columns")[list(columns)]


def sparse_frame(
    matrix: SparseMatrix, index: "pd.Index[Any]", names: Sequence[str]
) -> pd.DataFrame:
    """Make a frame of pandas sparse columns, whose absent cells are zeros."""
    frame: pd.DataFrame = pd.DataFrame.sparse.from_spmatrix(  # type: ignore[attr-defined]
        matrix.tocsc(copy=True), index, names
    )
    if frame.dtypes.iloc[0].fill_value == 0:
        return frame
    # pandas 3.0 takes the absent cells of a float matrix to be missing.
    arrays: dict[Any, Any] = {name: values.array for name, values in frame.items()}
    zeros = {
        name: pd.arrays.SparseArray(x.sp_values, sparse_index=x.sp_index, fill_value=0.0)
        for name, x in arrays.items()
    }
    return pd.DataFrame(zeros, index=index)


def _read_pandas(frame: pd.DataFrame, names: Iterable[str]) -> Columns:
    """Gather pandas sparse columns in one block, if their absent cells are zeros.

    A few columns of True and False stay logical. Many are indicators, as from `pd.get_dummies`.
    """
    dtypes = frame.dtypes.tolist()
    if pd.SparseDtype not in map(type, dtypes):
        return {}
    from scipy.sparse import csc_array

    wanted = set(names)
    kinds: dict[Any, str] = {
        name: dtype.kind
        for name, dtype in zip(frame.columns.tolist(), dtypes, strict=True)
        if name in wanted and isinstance(dtype, pd.SparseDtype) and _fills_with_zero(dtype)
    }
    taken = "biuf" if list(kinds.values()).count("b") >= MIN_SPARSE_COLUMNS else "iuf"
    arrays: Columns = {str(n): x.array for n, x in frame.items() if kinds.get(n, "?") in taken}
    if arrays and has_long(np.concatenate([x.sp_values for x in arrays.values()], dtype=float)):
        arrays = {name: x for name, x in arrays.items() if not has_long(x.sp_values * 1.0)}
    if not arrays:
        return {}
    data = np.concatenate([x.sp_values for x in arrays.values()], dtype=float)
    rows = [x.sp_index.to_int_index().indices for x in arrays.values()]
    cells = data, np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return dict(sparse_columns(arrays, csc_array(cells, (len(frame), len(arrays)))))


def _fills_with_zero(dtype: pd.SparseDtype) -> bool:
    fill: Any = dtype.fill_value
    return bool(fill is not pd.NA and fill == 0)
