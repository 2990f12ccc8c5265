"""The statistics of `statistics.py` for a run of sparse columns, from their stored cells alone."""

from typing import NamedTuple

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.sparse import Run, cell_columns, cell_rows
from tidyboost.recipes.statistics import safe_scale, trimmed_mean


class _Cells(NamedTuple):
    """The stored numbers of some columns, with how often each occurs, and the columns' zeros."""

    values: Floats
    columns: Ints
    counts: Floats | None
    zeros: Floats

    @classmethod
    def of(cls, run: Run, counts: Floats | None) -> "_Cells":
        matrix = run.matrix()
        values, columns = matrix.data, cell_columns(matrix)
        rows = matrix.shape[0] if counts is None else counts.sum()
        counts = None if counts is None else counts[cell_rows(matrix)]
        zeros = rows - np.bincount(columns, counts, matrix.shape[1]).astype(float)
        kept = ~np.isnan(values) if counts is None else ~np.isnan(values) & (counts > 0)
        if kept.all():
            return cls(values, columns, counts, zeros)
        return cls(values[kept], columns[kept], None if counts is None else counts[kept], zeros)

    def total(self, values: Floats | None = None) -> Floats:
        """Each column's sum of a number for each cell, or its count of cells."""
        if self.counts is not None:
            values = self.counts if values is None else values * self.counts
        return np.bincount(self.columns, values, len(self.zeros)).astype(float)


def sparse_moments(run: Run, counts: Floats | None) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation."""
    cells = _Cells.of(run, counts)
    rows = cells.total() + cells.zeros
    mean = cells.total(cells.values) / rows
    # In units of a column's largest value, no square leaves the range of floats.
    unit = np.nan_to_num(np.abs(run.range()).max(axis=0))
    unit[unit == 0] = 1
    centered = (cells.values - mean[cells.columns]) / unit[cells.columns]
    squares = cells.total(centered**2) + cells.zeros * (mean / unit) ** 2
    return mean, safe_scale(unit * np.sqrt(squares / np.maximum(rows - 1, 1)), mean)


def sparse_trimmed_means(run: Run, trim: float, counts: Floats | None) -> Floats:
    """Each column's trimmed mean. It is 0 if all its other values are trimmed, as most are."""
    cells = _Cells.of(run, counts)
    rows = cells.total() + cells.zeros
    if not trim:
        return cells.total(cells.values) / rows
    cut = np.minimum(np.floor(rows * trim), (rows - 1) // 2)
    above = cells.total((cells.values > 0) * 1.0)
    means = np.zeros(len(rows))
    for at in np.flatnonzero(np.maximum(above, cells.total() - above) > cut):
        means[at] = trimmed_mean(np.asarray(run.values[at]), trim, counts)
    return means


def sparse_frequencies(run: Run, counts: Floats | None) -> tuple[Ints, Floats, Floats]:
    """Each column's number of distinct values, and how often the two commonest occur."""
    cells = _Cells.of(run, counts)
    width, order = len(cells.zeros), np.lexsort((cells.values, cells.columns))
    values, columns = cells.values[order], cells.columns[order]
    new = np.ones(len(order), bool)
    new[1:] = (values[1:] != values[:-1]) | (columns[1:] != columns[:-1])
    sizes = np.bincount(new.cumsum() - 1, None if cells.counts is None else cells.counts[order])
    # Each column also has its zeros, and a value of no rows in case they are all that it has.
    sizes = np.concatenate([sizes, cells.zeros, np.zeros(width)])
    columns = np.concatenate([columns[new], np.arange(width), np.arange(width)])
    ranked, ends = sizes[np.lexsort((sizes, columns))], np.bincount(columns).cumsum()
    return np.bincount(columns[sizes > 0], minlength=width), ranked[ends - 1], ranked[ends - 2]
