"""Leave the common value of two-valued columns out of the matrix.

A learner that sends missing values down one side of a split grows the same trees from it, and
on one-hot data it reads far fewer cells.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design

# With fewer cells left out than this, a dense matrix's simpler layout is faster.
_WORTHWHILE = 0.55


@dataclass(frozen=True)
class Indicators:
    """For each column: whether it is two-valued, its higher value, and whether that is rarer."""

    two_valued: NDArray[np.bool_]
    high: Floats
    high_is_rare: NDArray[np.bool_]

    @classmethod
    def find(cls, train: Design) -> "Indicators | None":
        """The two-valued columns with no gap, or None if too few cells would be left out."""
        first = next(train.blocks(np.float32))
        if _ends(first, first.min(axis=0), first.max(axis=0))[0].mean() < _WORTHWHILE:
            return None
        extremes = [(block.min(axis=0), block.max(axis=0)) for block in train.blocks(np.float32)]
        low, high = np.min(extremes, axis=(0, 1)), np.max(extremes, axis=(0, 1))
        two_valued, highs = np.ones(train.width, bool), np.zeros(train.width)
        for block in train.blocks(np.float32):
            only_ends, at_high = _ends(block, low, high)
            two_valued &= only_ends
            highs += at_high
        share = highs / len(train)
        if (np.maximum(share, 1 - share) * two_valued).mean() < _WORTHWHILE:
            return None
        return cls(two_valued, high, share <= 0.5)

    def matrix(self, rows: Design) -> "csr_matrix[np.float32]":
        """The rows, with a 1 for each rare value and every cell of the other columns."""
        # Byte arrays grow in place, where joining the blocks at the end would double the memory.
        values, columns, counts = bytearray(), bytearray(), [np.zeros(1, np.intp)]
        for block in rows.blocks(np.float32):
            # A dense fit splits just below the higher value, and sends a new gap with it.
            rare = (block < self.high) != self.high_is_rare
            cells = np.flatnonzero(np.where(self.two_valued, rare, ~np.isnan(block)))
            row, column = np.divmod(cells, rows.width)
            values += np.where(self.two_valued[column], np.float32(1), block.ravel()[cells]).data
            columns += column.astype(np.int32).data
            counts.append(np.bincount(row, minlength=len(block)))
        stored = np.frombuffer(values, np.float32), np.frombuffer(columns, np.int32)
        return csr_matrix((*stored, np.concatenate(counts).cumsum()), (len(rows), rows.width))


def _ends(block: Floats, low: Floats, high: Floats) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which columns hold nothing but their two ends, and how often each holds the higher."""
    at_high = block == high
    return (at_high | (block == low)).all(axis=0), at_high.sum(axis=0)
