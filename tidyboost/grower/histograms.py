"""Sum a node's rows: all together, and into a histogram with a bin for each rank of a column."""

from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.instructions import add_pair, lowest_bit
from tidyboost.grower.table import MISSING_RANK, NO_RANK, Table
from tidyboost.grower.workspace import TARGET, WEIGHT, Histograms
from tidyboost.runtime.jit import inline

_ONE = np.uint64(1)


@inline
def n_stats(hist: Histograms) -> int:
    """The number of statistics in a bin."""
    return len(hist.total) if len(hist.wide) else 2


@inline
def n_targets(hist: Histograms) -> int:
    """How many statistics, from `TARGET` on, are sums of targets."""
    return len(hist.total) - 1 - hist.weighted if len(hist.wide) else 1


@inline
def count_stat(hist: Histograms) -> Any:
    """The position of the statistic that counts rows."""
    return np.uint64(len(hist.total) - 1 if len(hist.wide) and hist.weighted else WEIGHT)


@inline
def sum_node(hist: Histograms, rows: Ints, y: Floats, weights: Floats, means: Floats) -> Any:
    """Fill `by_row`, `total` and the targets' `means`, and return the node's impurity."""
    by_row, total = hist.by_row, hist.total
    impurity = 0.0
    for target in range(n_targets(hist)):
        # Measured from one of the node's own values, sums keep their precision, sums of indicators
        # stay whole, and a pure node's impurity is exactly 0.
        origin = y[rows[0], target]
        weight = moment = squares = 0.0
        for i in range(len(rows)):
            row_weight, offset = weights[rows[i]], y[rows[i], target] - origin
            by_row[i, WEIGHT], by_row[i, TARGET + target] = row_weight, row_weight * offset
            weight += row_weight
            moment += row_weight * offset
            squares += row_weight * offset * offset
        total[count_stat(hist)] = len(rows)
        total[WEIGHT], total[TARGET + target] = weight, moment
        means[target] = (origin * weight + moment) / weight
        impurity += squares - moment * moment / weight
    return impurity if impurity > 0 else 0.0


@inline
def build_histogram(hist: Histograms, table: Table, column: int, rows: Ints) -> Any:
    """Fill `by_rank`. List the ranks with rows from `present[1]` on, and return their number.

    `present` has `MISSING_RANK` at both ends of that list, whether or not any value is missing.
    A dense histogram is scanned for those ranks, and a sparse one finds them in its bit sets.
    """
    ranks, common = table.ranks[column], table.common[column]
    n_ranks = table.starts[column + 1] - table.starts[column]
    dense = n_ranks <= 2 * len(rows) + 16
    if common == NO_RANK and dense:  # In a kernel this large, LLVM leaves the test in the loop.
        for i in range(len(rows)):
            _add_row(hist, ranks[rows[i]], i, True)
    elif common == NO_RANK:
        for i in range(len(rows)):
            _add_row(hist, ranks[rows[i]], i, False)
    elif not _build_by_subtraction(hist, ranks, rows, np.uint32(common), dense):
        return 0
    found = _list_by_scanning(hist, n_ranks) if dense else _list_by_bits(hist, n_ranks)
    hist.present[found + 1] = MISSING_RANK
    return found


@inline
def clear(hist: Histograms, found: int) -> None:
    """Put `by_rank` back to zero."""
    by_rank = hist.by_rank
    for at in range(found + 1):
        rank = hist.present[at]
        for stat in range(n_stats(hist)):
            by_rank[rank, stat] = 0.0


@inline
def _add_row(hist: Histograms, rank: Any, i: Any, dense: bool) -> None:
    by_rank, by_row = hist.by_rank, hist.by_row
    add_pair(by_rank[rank], by_row[i])
    for stat in range(2, n_stats(hist)):
        by_rank[rank, stat] += by_row[i, stat]
    if not dense:
        _flag_rank(hist, rank)


@inline
def _flag_rank(hist: Histograms, rank: Any) -> None:
    """Set a rank's bit, and the bit that says which word holds it."""
    word = np.uint64(rank >> 6)
    hist.rank_bits[word] |= _ONE << np.uint64(rank & 63)
    hist.word_bits[word >> np.uint64(6)] |= _ONE << (word & np.uint64(63))


@inline
def _build_by_subtraction(
    hist: Histograms, ranks: Ints, rows: Ints, common: Any, dense: bool
) -> Any:
    """Skip the rows that have the column's common value, and find their sums by subtraction.

    Return whether there are others. If not, no bin is filled, as there is nothing to split.
    """
    picked, others = hist.picked, np.uint64(0)
    for i in range(len(rows)):
        picked[others] = i
        others += np.uint64(ranks[rows[i]] != common)
    for at in range(others):
        _add_row(hist, ranks[rows[picked[at]]], picked[at], dense)
    if 0 < others < len(rows):
        for stat in range(n_stats(hist)):
            rest = hist.total[stat]
            for at in range(others):
                rest -= hist.by_row[picked[at], stat]
            hist.by_rank[common, stat] = rest
        if not dense:
            _flag_rank(hist, common)
    return others > 0


@inline
def _list_by_scanning(hist: Histograms, n_ranks: int) -> Any:
    end = _ONE
    for rank in range(MISSING_RANK + 1, n_ranks):
        hist.present[end] = rank
        end += np.uint64(hist.by_rank[rank, count_stat(hist)] > 0)
    return np.int64(end) - 1


@inline
def _list_by_bits(hist: Histograms, n_ranks: int) -> Any:
    rank_bits, word_bits, end = hist.rank_bits, hist.word_bits, _ONE
    rank_bits[0] &= ~_ONE
    for block in range((n_ranks >> 12) + 1):
        words, word_bits[block] = word_bits[block], 0
        while words:
            word = np.uint64(64 * block) + lowest_bit(words)
            bits, rank_bits[word] = rank_bits[word], 0
            while bits:
                hist.present[end] = np.uint64(64) * word + lowest_bit(bits)
                end += _ONE
                bits &= bits - _ONE
            words &= words - _ONE
    return np.int64(end) - 1
