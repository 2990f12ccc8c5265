"""Sum a node's rows: all together, then by their rank in one column."""

from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.compiling import inline
from tidyboost.grower.instructions import add_pair, lowest_bit
from tidyboost.grower.table import GAP, NO_RANK, Table
from tidyboost.grower.workspace import TARGET, WEIGHT, Histograms

_ONE = np.uint64(1)


@inline
def n_lanes(tallies: Histograms) -> int:
    """The length of a tally."""
    return len(tallies.total) if len(tallies.wide) else 2


@inline
def n_targets(tallies: Histograms) -> int:
    """How many lanes, from `TARGET` on, hold targets."""
    return len(tallies.total) - 1 - tallies.weighted if len(tallies.wide) else 1


@inline
def count_lane(tallies: Histograms) -> Any:
    """The lane that holds the number of rows."""
    return np.uint64(len(tallies.total) - 1 if len(tallies.wide) and tallies.weighted else WEIGHT)


@inline
def tally_node(tallies: Histograms, rows: Ints, y: Floats, weights: Floats, means: Floats) -> Any:
    """Fill `by_row`, `total` and the targets' `means`, and return the node's impurity."""
    by_row, total = tallies.by_row, tallies.total
    impurity = 0.0
    for target in range(n_targets(tallies)):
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
        total[count_lane(tallies)] = len(rows)
        total[WEIGHT], total[TARGET + target] = weight, moment
        means[target] = (origin * weight + moment) / weight
        impurity += squares - moment * moment / weight
    return impurity if impurity > 0 else 0.0


@inline
def tally_column(tallies: Histograms, table: Table, column: int, rows: Ints) -> Any:
    """Fill `by_rank`. List the ranks with rows from `present[1]` on, and return their number.

    `present` has `MISSING` at both ends of that list, whether or not any value is missing.
    """
    ranks, common = table.ranks[column], table.common[column]
    n_ranks = table.starts[column + 1] - table.starts[column]
    crowded = n_ranks <= 2 * len(rows) + 16
    if common == NO_RANK:
        for i in range(len(rows)):
            _deposit(tallies, ranks[rows[i]], i, crowded)
    elif not _tally_around(tallies, ranks, rows, np.uint32(common), crowded):
        return 0
    found = _list_by_looking(tallies, n_ranks) if crowded else _list_by_bits(tallies, n_ranks)
    tallies.present[found + 1] = GAP
    return found


@inline
def clear(tallies: Histograms, found: int) -> None:
    """Put `by_rank` back to zero."""
    by_rank = tallies.by_rank
    for at in range(found + 1):
        rank = tallies.present[at]
        for lane in range(n_lanes(tallies)):
            by_rank[rank, lane] = 0.0


@inline
def _deposit(tallies: Histograms, rank: Any, i: Any, crowded: bool) -> None:
    by_rank, by_row = tallies.by_rank, tallies.by_row
    add_pair(by_rank[rank], by_row[i])
    for lane in range(2, n_lanes(tallies)):
        by_rank[rank, lane] += by_row[i, lane]
    if not crowded:
        _mark(tallies, rank)


@inline
def _mark(tallies: Histograms, rank: Any) -> None:
    """Set a rank's bit, and the bit that says which word holds it."""
    word = np.uint64(rank >> 6)
    tallies.rank_bits[word] |= _ONE << np.uint64(rank & 63)
    tallies.word_bits[word >> np.uint64(6)] |= _ONE << (word & np.uint64(63))


@inline
def _tally_around(tallies: Histograms, ranks: Ints, rows: Ints, common: Any, crowded: bool) -> Any:
    """Skip the rows that have the column's common value, and find their sums by subtraction.

    Return whether there are others. If not, nothing is tallied, as there is nothing to split.
    """
    picked, others = tallies.picked, np.uint64(0)
    for i in range(len(rows)):
        picked[others] = i
        others += np.uint64(ranks[rows[i]] != common)
    for at in range(others):
        _deposit(tallies, ranks[rows[picked[at]]], picked[at], crowded)
    if 0 < others < len(rows):
        for lane in range(n_lanes(tallies)):
            rest = tallies.total[lane]
            for at in range(others):
                rest -= tallies.by_row[picked[at], lane]
            tallies.by_rank[common, lane] = rest
        if not crowded:
            _mark(tallies, common)
    return others > 0


@inline
def _list_by_looking(tallies: Histograms, n_ranks: int) -> Any:
    end = _ONE
    for rank in range(GAP + 1, n_ranks):
        tallies.present[end] = rank
        end += np.uint64(tallies.by_rank[rank, count_lane(tallies)] > 0)
    return np.int64(end) - 1


@inline
def _list_by_bits(tallies: Histograms, n_ranks: int) -> Any:
    rank_bits, word_bits, end = tallies.rank_bits, tallies.word_bits, _ONE
    rank_bits[0] &= ~_ONE
    for block in range((n_ranks >> 12) + 1):
        words, word_bits[block] = word_bits[block], 0
        while words:
            word = np.uint64(64 * block) + lowest_bit(words)
            bits, rank_bits[word] = rank_bits[word], 0
            while bits:
                tallies.present[end] = np.uint64(64) * word + lowest_bit(bits)
                end += _ONE
                bits &= bits - _ONE
            words &= words - _ONE
    return np.int64(end) - 1
