"""Encode the levels of a categorical column as numbers."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Ints, Values
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.design_matrix import FEWER_CELLS
from tidyboost.data.encoding import MAX_COLUMNS, polynomial_contrasts, too_many_columns
from tidyboost.data.levels import Level, match_levels
from tidyboost.data.memory import require_memory
from tidyboost.data.sparse import (
    MAX_SPARSE_COLUMNS,
    MIN_SPARSE_COLUMNS,
    STORED_CELL_BYTES,
    SparseMatrix,
    as_sparse_matrix,
    from_dense,
    sparse_columns,
    with_rows,
)
from tidyboost.errors import DataError

_MIN_SPARSE_LEVELS = 10


def map_levels(values: pd.Categorical, by_level: Floats, missing: float = np.nan) -> Floats:
    """Give each row the number for its category, or `missing` if it has none."""
    return np.append(by_level, missing).take(values.codes)


def contrasts(values: pd.Categorical, levels: Sequence[Level], one_hot: bool = False) -> Floats:
    """R's contrasts, one in each row. A missing value, or a level not in `levels`, gives NaN."""
    codes = match_levels(values, levels)[0]
    if values.ordered and not one_hot and levels:
        block = polynomial_contrasts(len(levels)).T.take(codes, axis=1, mode="clip")
    else:
        first = int(not one_hot)
        block, rows = np.zeros((len(levels[first:]), len(codes))), np.flatnonzero(codes >= first)
        block[codes[rows] - first, rows] = 1
    block[:, codes < 0] = np.nan
    return block


def filled(
    made: Iterable[tuple[str, Floats]], fills: Floats | None
) -> Iterable[tuple[str, Floats]]:
    """Replace missing values in the columns that encode a categorical, with a fill for each."""
    columns = list(made)
    if fills is None or not columns or not (unknown := np.isnan(columns[0][1])).any():
        return columns
    pairs = zip(columns, fills, strict=True)
    return [(name, np.where(unknown, fill, values)) for (name, values), fill in pairs]


def stores_sparse(choice: str, width: int, total: int) -> bool:
    """Whether the `width` indicators of one column, among a step's `total`, are to be sparse."""
    many = width >= _MIN_SPARSE_LEVELS and total >= MIN_SPARSE_COLUMNS
    return choice == "yes" or (choice == "auto" and many)


def sparse_indicators(
    names: Sequence[str], cells: SparseMatrix, unknown: Ints, fill: Floats | None, user: str
) -> Iterable[tuple[str, Values]]:
    """Name a matrix's columns, and give its `unknown` rows the numbers `fill`, or else NaN."""
    if len(unknown) and names:
        row = from_dense((np.full(len(names), np.nan) if fill is None else fill)[None])
        require_memory(user, len(unknown) * row.nnz, FEWER_CELLS, STORED_CELL_BYTES)
        cells = with_rows(cells, unknown, row)
    return sparse_columns(names, cells)


def as_stored(made: Iterable[tuple[str, Values]], choice: str) -> Iterable[tuple[str, Values]]:
    """Make some indicators sparse if the user chose that, or if they are many and mostly zeros."""
    pairs = list(made)
    if not pairs or not stores_sparse(choice, len(pairs), len(pairs)):
        return pairs
    matrix = as_sparse_matrix(values for _, values in pairs)
    if choice == "auto" and matrix.nnz * _MIN_SPARSE_LEVELS > math.prod(matrix.shape):
        return pairs
    return sparse_columns((name for name, _ in pairs), matrix)


def check_column_count(widths: Mapping[str, int], rows: RowMetadata, user: str) -> None:
    """Raise before a step makes too many columns. `widths` counts them by their source."""
    count = sum(widths.values())
    if count > MAX_SPARSE_COLUMNS or too_many_columns(widths.values(), rows):
        widest = max(widths, key=widths.__getitem__)
        limit = MAX_SPARSE_COLUMNS if count > MAX_SPARSE_COLUMNS else MAX_COLUMNS
        raise DataError(
            f"{user} would make {count:,} columns for {len(rows):,} rows, and the limit is "
            f"{limit:,}; {widest!r} makes the most. If it is an ID, give it that role with "
            "update_role(). Otherwise use step_other(), step_dummy_hash() or step_lencode_glm()."
        )


def check_dense_size(columns: int, rows: int, user: str) -> None:
    """Raise before a step makes more dense columns than fit in memory."""
    subject = f"{user} would make {columns:,} dense columns, which"
    require_memory(subject, columns * rows, "Pool rare levels with step_other(), or select fewer.")
