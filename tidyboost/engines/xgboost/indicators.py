"""Leave the common value of two-valued columns out of the matrix.

A learner that sends missing values down one side of a split grows the same trees from it, and
on one-hot data it reads far fewer cells.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder, Term

# With fewer cells left out than this, a dense matrix's simpler layout is faster.
_WORTHWHILE = 0.55
_MANY_LEVELS = 8


@dataclass(frozen=True)
class Indicators:
    """How rows become a sparse matrix. The arrays have an entry for each column of `compact`.

    Attributes:
        compact: The rows' encoder, but with one column of codes for a variable of many levels,
            whose zeros then never have to be written.
        widths: How many of the matrix's columns each stands for.
        two_valued: Whether it has two values and no gap.
        high: Its highest value.
        high_is_rare: Whether that is the rarer of the two.
    """

    compact: Encoder
    widths: Ints
    two_valued: NDArray[np.bool_]
    high: Floats
    high_is_rare: NDArray[np.bool_]

    @classmethod
    def find(cls, train: DesignMatrix) -> "Indicators | None":
        """The layout of these rows, or None if too few cells would be left out."""
        compact, widths = _compacted(train.encoder)
        rows, enough = replace(train, encoder=compact), _WORTHWHILE * train.width
        zeros, first = train.width - rows.width, next(rows.blocks(np.float32))
        if zeros + _ends(first, first.min(axis=0), first.max(axis=0))[0].sum() < enough:
            return None
        extremes = [(block.min(axis=0), block.max(axis=0)) for block in rows.blocks(np.float32)]
        low, high = np.min(extremes, axis=(0, 1)), np.max(extremes, axis=(0, 1))
        two_valued, highs = widths == 1, np.zeros(rows.width)
        for block in rows.blocks(np.float32):
            only_ends, at_high = _ends(block, low, high)
            two_valued &= only_ends
            highs += at_high
        share = highs / len(train)
        if zeros + (np.maximum(share, 1 - share) * two_valued).sum() < enough:
            return None
        return cls(compact, widths, two_valued, high, share <= 0.5)

    def parts(self, rows: DesignMatrix) -> list[DesignMatrix]:
        """`rows.parts()`, each as long as the cells that are stored allow."""
        return replace(rows, encoder=self.compact).parts()

    def matrix(self, rows: DesignMatrix) -> "csr_matrix[np.float32]":
        """The rows, with a 1 for each level or rare value, and every cell of the other columns."""
        coded, starts = self.widths > 1, np.cumsum(self.widths) - self.widths
        minimum, ones = np.where(coded, 0, -np.inf).astype(np.float32), coded | self.two_valued
        # Byte arrays grow in place, where joining the blocks at the end would double the memory.
        values, columns, counts = bytearray(), bytearray(), [np.zeros(1, np.intp)]
        for block in replace(rows, encoder=self.compact).blocks(np.float32):
            # A dense fit splits just below the higher value, and sends a new gap with it.
            rare = (block < self.high) != self.high_is_rare
            stored = np.where(self.two_valued, rare, block >= minimum)
            found, column = block[stored], np.flatnonzero(stored) % len(coded)
            values += np.where(ones[column], np.float32(1), found).data
            columns += (starts[column] + np.where(coded[column], found, 0)).astype(np.int32).data
            counts.append(stored.sum(axis=1))
        cells = np.frombuffer(values, np.float32), np.frombuffer(columns, np.int32)
        return csr_matrix((*cells, np.concatenate(counts).cumsum()), (len(rows), self.widths.sum()))


def _compacted(encoder: Encoder) -> tuple[Encoder, Ints]:
    terms, widths = list[Term](), []
    for term, width in zip(encoder.terms, encoder.widths, strict=True):
        name = term[0][0]
        coded = width >= _MANY_LEVELS and len(term) == 1 and name in encoder.zero_if_missing
        terms.append(((name, "codes"),) if coded else term)
        widths += [width] if coded else [1] * width
    return replace(encoder, terms=tuple(terms)), np.array(widths)


def _ends(block: Floats, low: Floats, high: Floats) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which columns hold nothing but their two ends, and how often each holds the higher."""
    at_high = block == high
    return (at_high | (block == low)).all(axis=0), at_high.sum(axis=0)
