"""Hashes of a model's training rows, which show whether other rows were among them."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Ints
from tidyboost.data.dataset import Dataset

_MAX_COLUMNS, _MAX_HASHES = 8, 10_000
_MULTIPLIER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_SIGNIFICANCE = 1e-6


@dataclass(frozen=True, eq=False)
class RowHashes:
    """A sample of the hashes of some rows, from their outcome and first numeric predictors.

    The sample is the lowest hashes, so that it has all the copies of a row or none.

    Attributes:
        columns: The predictors that were hashed.
        hashes: The sample.
        rows: The number of rows that it was taken from.
    """

    columns: tuple[str, ...]
    hashes: NDArray[np.uint64]
    rows: int

    @classmethod
    def of(cls, table: Dataset, rows: Ints | slice = slice(None)) -> "RowHashes | None":
        """Hash some rows of a table, unless its outcome is not a number."""
        if not _is_floats(table.y):
            return None
        columns = tuple(islice((n for n, x in table.x.items() if _is_floats(x)), _MAX_COLUMNS))
        hashes = _hashes(table, columns)[rows]
        return cls(columns, np.sort(hashes)[:_MAX_HASHES].copy(), len(hashes))

    def overlaps(self, other: Dataset) -> bool:
        """Whether other rows repeat these more often than chance can explain.

        Tables do have duplicates. But if the two sets were split at random, a pair of duplicates
        would fall within these rows, or across the sets, with known odds. This tests those odds.
        """
        if not (_is_floats(other.y) and all(_is_floats(other.x.get(n)) for n in self.columns)):
            return False
        distinct, copies = np.unique(self.hashes, return_counts=True)
        across = int(np.isin(distinct[copies == 1], _hashes(other, self.columns)).sum())
        if not across:
            return False
        from scipy.special import bdtrc

        within, odds = int((copies == 2).sum()), 2 * len(other) / self.rows
        return bool(bdtrc(across - 1, across + within, odds / (1 + odds)) < _SIGNIFICANCE)


def _is_floats(values: object) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind == "f"


def _hashes(table: Dataset, columns: tuple[str, ...]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(table), np.uint64)
    for values in (table.y, *(table.x[name] for name in columns)):
        hashes ^= np.asarray(values, np.float64).view(np.uint64)
        hashes ^= hashes >> _HALF
        hashes *= _MULTIPLIER
    return hashes
