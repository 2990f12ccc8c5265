"""Numeric columns that are mostly zeros, stored together in one scipy matrix.

A table is still a dict with an entry for each name. A sparse column is a view of a `SparseBlock`,
which it shares with the columns that were made with it. Any code can read one with `np.asarray`.
Code that may meet thousands of them takes them a block at a time, with `runs`.
"""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby, repeat
from operator import attrgetter, countOf, is_not
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from tidyboost.data.columns import Columns, Floats, Ints, Values, as_floats
from tidyboost.data.memory import require_memory

SparseMatrix: TypeAlias = Any
"""A scipy `csr_array` or `csc_array` with sorted indices, no duplicates and no stored zeros."""
Format: TypeAlias = Literal["csr", "csc"]
Rows: TypeAlias = Ints | slice
Test: TypeAlias = Callable[[Floats], NDArray[np.bool_]]

ALL_ROWS = slice(None)
MIN_SPARSE_COLUMNS = 100
"""With fewer columns than this, sparse storage saves too little to pay for itself."""
MAX_SPARSE_COLUMNS = 2**20
"""The most columns that a hash or an interaction may make. Each has a name, even if it is empty."""
STORED_CELL_BYTES = 12
_FEW_COLUMNS = 50


class SparseBlock:
    """The matrix behind some sparse columns, which is never modified."""

    def __init__(self, matrix: SparseMatrix) -> None:
        self.matrix = matrix

    def __reduce__(self) -> Any:
        return SparseBlock, (self.matrix,)

    @cached_property
    def by_column(self) -> SparseMatrix:
        """The matrix in CSC format, from which one column is quick to read."""
        return self.matrix.tocsc()

    @cached_property
    def counts(self) -> Ints:
        """The number of stored cells in each column."""
        if self.matrix.format == "csc":
            return np.asarray(np.diff(self.matrix.indptr))
        counts = np.zeros(self.matrix.shape[1], np.intp)
        np.add.at(counts, self.matrix.indices, 1)  # bincount would copy the indices
        return counts

    @cached_property
    def stored_range(self) -> tuple[Floats, Floats]:
        """The lowest and highest stored number of each column, or NaN if it has none."""
        columns, data = cell_columns(self.matrix), self.matrix.data
        low, high = np.full(len(self.counts), np.inf), np.full(len(self.counts), -np.inf)
        if np.isnan(data).any():
            columns, data = columns[~np.isnan(data)], data[~np.isnan(data)]
        np.minimum.at(low, columns, data)
        np.maximum.at(high, columns, data)
        return np.where(low > high, np.nan, low), np.where(low > high, np.nan, high)

    def count(self, cells: NDArray[np.bool_]) -> Ints:
        """For each column, how many of its stored cells a mask of `matrix.data` selects."""
        found = cell_columns(self.matrix)[cells] if cells.any() else np.zeros(0, np.intp)
        return np.bincount(found, minlength=self.matrix.shape[1])

    def columns(self, positions: Iterable[int] | None = None) -> list["SparseColumn"]:
        """A view of each column, or of those at some positions.

        The garbage collector is paused, or this many new objects would make it search the whole
        process, which takes longer than the rest of a prediction.
        """
        positions = range(self.matrix.shape[1]) if positions is None else positions
        if collecting := gc.isenabled():
            gc.disable()
        try:
            return list(map(SparseColumn, repeat(self), positions))
        finally:
            if collecting:
                gc.enable()


class SparseColumn(NDArrayOperatorsMixin):
    """One column of a `SparseBlock`. Indexing it, or calculating with it, gives a dense array."""

    __slots__ = ("block", "position")
    dtype = np.dtype(np.float64)
    ndim = 1

    def __init__(self, block: SparseBlock, position: int) -> None:
        self.block = block
        self.position = position

    def __reduce__(self) -> Any:
        return SparseColumn, (self.block, self.position)

    def __len__(self) -> int:
        return int(self.block.matrix.shape[0])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        matrix, dense = self.block.by_column, np.zeros(len(self), dtype or self.dtype)
        cells = slice(matrix.indptr[self.position], matrix.indptr[self.position + 1])
        dense[matrix.indices[cells]] = matrix.data[cells]
        return dense

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        dense = (np.asarray(x) if isinstance(x, SparseColumn) else x for x in inputs)
        return getattr(ufunc, method)(*dense, **options)

    def __getitem__(self, rows: Any) -> Any:
        return np.asarray(self)[rows]

    def __iter__(self) -> Iterator[float]:
        return iter(np.asarray(self))

    @property
    def shape(self) -> tuple[int]:
        """The number of rows, as an array gives it."""
        return (len(self),)

    @property
    def nbytes(self) -> int:
        """The size of its stored cells."""
        return int(self.block.counts[self.position]) * STORED_CELL_BYTES


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive columns of a table that are all dense, or all views of one block.

    Attributes:
        names: Their names.
        values: The columns.
        block: Their block, or None if they are dense.
    """

    names: list[str]
    values: list[Values]
    block: SparseBlock | None

    @cached_property
    def positions(self) -> Ints:
        """The position of each sparse column in its block."""
        return np.fromiter(map(attrgetter("position"), self.values), np.intp, len(self.values))

    def items(self) -> Iterator[tuple[str, Values]]:
        """Each name with its column."""
        return zip(self.names, self.values, strict=True)

    def named(self, mask: NDArray[np.bool_]) -> list[str]:
        """The names of its sparse columns for which a mask of the block's columns is True."""
        return [self.names[at] for at in np.flatnonzero(mask[self.positions])]

    def range(self) -> tuple[Floats, Floats]:
        """The lowest and highest number of each sparse column, zeros included."""
        assert self.block is not None
        low, high = (ends[self.positions] for ends in self.block.stored_range)
        zero = np.where(self.block.counts[self.positions] < len(self.values[0]), 0, np.nan)
        return np.fmin(low, zero), np.fmax(high, zero)

    def matrix(self, rows: Rows = ALL_ROWS) -> SparseMatrix:
        """Some rows of these numeric columns. The result may be the block's own matrix."""
        if self.block is None:
            return from_dense(np.array([as_floats(x[rows]) for x in self.values]).T)
        matrix, positions = self.block.matrix, self.positions
        height, width = matrix.shape
        if len(positions) * _FEW_COLUMNS < width:  # a table may have thousands of such runs
            matrix, positions = self.block.by_column[:, positions], np.arange(len(positions))
        if not (isinstance(rows, slice) and rows.indices(height) == (0, height, 1)):
            matrix = matrix[rows]
        if len(positions) != matrix.shape[1] or (np.diff(positions) != 1).any():
            matrix = matrix[:, positions]
        matrix.sort_indices()
        return matrix


def runs(columns: Columns) -> list[Run]:
    """Split a table into its runs of columns, in order."""
    names, found, start = list(columns), [], 0
    if not has_sparse(columns):
        return [Run(names, list(columns.values()), None)] if names else []
    blocks = map(getattr, columns.values(), repeat("block"), repeat(None))
    values = list(columns.values())
    for block, group in groupby(blocks):
        part = slice(start, start := start + len(list(group)))
        found.append(Run(names[part], values[part], block))
    return found


def sparse_runs(columns: Columns) -> list[tuple[Run, SparseBlock]]:
    """A table's sparse columns as one run for each block, whatever lies between them."""
    joined: dict[SparseBlock, Run] = {}
    for run in runs(columns) if has_sparse(columns) else ():
        if run.block and (first := joined.setdefault(run.block, run)) is not run:
            first.names.extend(run.names)
            first.values.extend(run.values)
    return [(run, block) for block, run in joined.items()]


def columns_with(columns: Columns, test: Test) -> list[str]:
    """The sparse columns in which a stored cell passes a test, such as `np.isnan`."""
    found = []
    for run, block in sparse_runs(columns):
        if (cells := test(block.matrix.data)).any():
            found += run.named(block.count(cells) > 0)
    return found


def rows_with(columns: Columns, test: Test) -> Ints:
    """The rows in which a stored cell of a sparse column passes a test. They may repeat."""
    found: list[Ints] = [np.zeros(0, np.intp)]
    for run, block in sparse_runs(columns):
        if test(block.matrix.data).any():
            matrix = run.matrix()
            found.append(cell_rows(matrix)[test(matrix.data)])
    return np.concatenate(found)


def has_sparse(columns: Columns) -> bool:
    """Whether any column of a table is sparse."""
    return SparseColumn in map(type, columns.values())


def dense_only(columns: Columns) -> Columns:
    """The columns of a table that are not sparse."""
    if not has_sparse(columns):
        return dict(columns)
    if countOf(map(type, columns.values()), SparseColumn) == len(columns):
        return {}  # which is found in a third of the time
    dense = map(is_not, map(type, columns.values()), repeat(SparseColumn))
    return dict(compress(columns.items(), dense))


def sparse_columns(names: Iterable[str], matrix: Any) -> Iterator[tuple[str, SparseColumn]]:
    """Pair each name with a column of a scipy matrix, which must not be modified afterwards."""
    # A list of 50,000 pairs would wake the garbage collector, which doubles the time.
    return zip(names, SparseBlock(canonical(matrix)).columns(), strict=True)


def as_sparse_matrix(
    columns: Columns | Iterable[Values], rows: Rows | int = ALL_ROWS, format: Format = "csr"
) -> SparseMatrix:
    """Gather numeric columns, dense or sparse, in a matrix that may share their memory.

    `rows` selects rows. A number stands for that many first rows, and is also the height of a
    matrix with no columns.
    """
    table: Any = columns if isinstance(columns, dict) else dict(enumerate(columns))
    selected = slice(rows) if isinstance(rows, int) else rows
    height = rows if isinstance(rows, int) else 0
    return hstack([run.matrix(selected) for run in runs(table)], height, format)


def take_rows(columns: Columns, rows: Rows) -> Columns:
    """Select rows of a table by position. Sparse columns stay sparse."""
    taken: Columns = {}
    views: dict[SparseBlock, SparseBlock] = {}
    for run in runs(columns):
        if run.block is None:
            taken.update((name, values[rows]) for name, values in run.items())
            continue
        if run.block not in views:
            views[run.block] = SparseBlock(canonical(run.block.matrix[rows]))
        made = views[run.block].columns(run.positions.tolist())
        taken.update(zip(run.names, made, strict=True))
    return taken


def densify(columns: Columns, user: str, remedy: str) -> Columns:
    """Make a table's sparse columns dense, or raise if `user`, who needs that, has no room."""
    if not (sparse := [run for run, _ in sparse_runs(columns)]):
        return columns
    count = sum(len(run.names) for run in sparse)
    subject = f"{user} needs {count:,} sparse columns to be dense, and so"
    require_memory(subject, count * len(sparse[0].values[0]), remedy)
    dense = dict(columns)
    for run in sparse:
        dense.update(zip(run.names, run.matrix().toarray(order="F").T, strict=True))
    return dense


def without_repeated_zeros(values: Values) -> Values:
    """A sparse column's stored values, and one zero if it has any. Others are unchanged."""
    if type(values) is not SparseColumn:
        return values
    matrix = values.block.by_column
    stored = matrix.data[matrix.indptr[values.position] : matrix.indptr[values.position + 1]]
    return np.append(stored, 0.0) if len(stored) < len(values) else stored


def stored_cells(columns: Columns) -> int:
    """The number of cells that a table stores: all those of a dense column, zeros included."""
    return sum(
        int(run.block.counts[run.positions].sum()) if run.block else sum(map(len, run.values))
        for run in runs(columns)
    )


def canonical(matrix: Any) -> SparseMatrix:
    """Convert any scipy matrix to a float64 `SparseMatrix`, without changing the original."""
    from scipy.sparse import csc_array, csr_array

    matrix = (csc_array if matrix.format == "csc" else csr_array)(matrix)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if matrix.dtype != np.float64:
        cells = matrix.data.astype(np.float64), matrix.indices, matrix.indptr
        matrix = type(matrix)(cells, matrix.shape)
    return _with_short_indices(matrix)


def from_dense(array: Floats) -> SparseMatrix:
    """Convert a 2-D array to CSR format."""
    from scipy.sparse import csr_array

    height, width = array.shape
    index = np.int32 if array.size < 2**31 else np.int64
    columns = np.tile(np.arange(width, dtype=index), height)
    starts = np.arange(height + 1, dtype=index) * width
    cells: Any = array.flatten(), columns, starts
    matrix = csr_array(cells, array.shape)
    matrix.eliminate_zeros()
    return matrix


def indicator_matrix(columns: Ints, width: int, values: Floats | None = None) -> SparseMatrix:
    """A CSR matrix with one cell in each row: 1, or its value. A negative column stores none."""
    from scipy.sparse import csr_array

    stored = columns >= 0 if values is None else (columns >= 0) & (values != 0)
    starts = np.zeros(len(columns) + 1, np.int32)
    np.cumsum(stored, out=starts[1:])
    data = np.ones(starts[-1]) if values is None else values[stored].astype(np.float64)
    return csr_array((data, columns[stored].astype(np.int32), starts), (len(columns), width))


def with_rows(matrix: SparseMatrix, rows: Ints, new: SparseMatrix) -> SparseMatrix:
    """Replace some rows of a CSR matrix with those of `new`, or each with its only row."""
    from scipy.sparse import vstack

    order = np.arange(matrix.shape[0])
    order[rows] = len(order) + np.arange(new.shape[0])
    return vstack([matrix, new], format="csr")[order]


def hstack(parts: Sequence[SparseMatrix], height: int, format: Format) -> SparseMatrix:
    """Join matrices side by side. `height` is the number of rows if there are no matrices."""
    from scipy import sparse

    converted = [part.asformat(format) for part in parts or [sparse.csr_array((height, 0))]]
    joined = converted[0] if len(converted) == 1 else sparse.hstack(converted, format=format)
    return _with_short_indices(joined)


def cell_columns(matrix: SparseMatrix) -> Ints:
    """The column of each stored cell."""
    return matrix.indices if matrix.format == "csr" else _major_indices(matrix)


def cell_rows(matrix: SparseMatrix) -> Ints:
    """The row of each stored cell."""
    return matrix.indices if matrix.format == "csc" else _major_indices(matrix)


def select_columns(columns: Columns, names: Collection[str]) -> Columns:
    """The columns with these names, in that order."""
    if len(names) == len(columns) and list(names) == list(columns):
        return dict(columns)  # which is ten times as fast
    return dict(zip(names, map(columns.__getitem__, names), strict=True))


def _major_indices(matrix: SparseMatrix) -> Ints:
    counts = np.diff(matrix.indptr)
    return np.repeat(np.arange(len(counts), dtype=matrix.indices.dtype), counts)


def _with_short_indices(matrix: SparseMatrix) -> SparseMatrix:
    """Use 32-bit indices where they suffice. Many of scikit-learn's estimators take no others."""
    if matrix.indices.dtype == matrix.indptr.dtype == np.int32 or matrix.nnz >= 2**31:
        return matrix
    arrays = matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return type(matrix)(arrays, matrix.shape)
