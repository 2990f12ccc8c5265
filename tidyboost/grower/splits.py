"""Find a node's best split.

Every kind of split is a cut in some ordering of a column's ranks. Numbers have their own order,
with missing values first or last. Levels are put in order of their mean, or in several orders.
So one scan, `_best_cut`, serves them all.
"""

from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.histograms import build_histogram, clear, count_stat, n_stats, n_targets
from tidyboost.grower.rng import randint, spawn, uniform
from tidyboost.grower.table import MISSING_RANK, Table
from tidyboost.grower.workspace import TARGET, WEIGHT, Histograms, SplitBuffers, TreeParams
from tidyboost.runtime.jit import inline

TIE = 1e-12
"""Gains closer than this fraction of the node's impurity are equal, and the first found wins."""
MAX_LEVELS_TO_ENUMERATE = 12

# While a node is a leaf, its `gap` field says which branch would take missing values.
LEFT, RIGHT, THIRD, STAY = range(4)


@inline
def find_split(
    table: Table, params: TreeParams, hist: Histograms, search: SplitBuffers,
    rows: Ints, seed: Any, node: Any, levels: Ints,
) -> None:  # fmt: skip
    """Write the best split of the summed rows into `node` and `levels`, if any has a gain."""
    columns = search.columns
    _draw_columns(columns, params.mtry, seed)
    for at in range(params.mtry):
        found = build_histogram(hist, table, columns[at], rows)
        _try_column(table, params, hist, search, columns[at], found, seed, node, levels)
        clear(hist, found)
    _restore_columns(columns, params.mtry)


@inline
def _draw_columns(columns: Ints, mtry: int, seed: Any) -> None:
    """Shuffle `mtry` columns to the front. If that is all of them, they keep their order."""
    for at in range(mtry if mtry < len(columns) else 0):
        other = at + randint(len(columns) - at, seed, at)
        columns[at], columns[other] = columns[other], columns[at]


@inline
def _restore_columns(columns: Ints, mtry: int) -> None:
    """Put the columns back in order, so that no node's draw depends on an earlier one's."""
    for at in range(mtry):
        if columns[at] >= mtry:
            columns[columns[at]] = columns[at]
        columns[at] = at


@inline
def _try_column(
    table: Table, params: TreeParams, hist: Histograms, search: SplitBuffers,
    column: int, found: int, seed: Any, node: Any, levels: Ints,
) -> None:  # fmt: skip
    """Scan each ordering of a column's histogram, and keep any split that beats the node's."""
    missing = hist.by_rank[MISSING_RANK, count_stat(hist)]
    rank_missing = missing > 0 and not (params.missing_branch or params.skip_missing)
    size = found + rank_missing
    if size < 2:
        return
    distinct = table.distinct[table.starts[column] :]
    as_sets = params.level_sets and table.nominal[column]
    column_seed = spawn(seed, ~column)  # Negative draws cannot meet those that chose the columns.
    whole, missing_gain = hist.total, 0.0
    if missing > 0 and not rank_missing:
        gain = _set_missing_aside(hist, search.whole)
        whole, missing_gain = search.whole, gain if params.missing_branch else 0.0

    for trial in range(_count_trials(params, hist, as_sets, rank_missing, size)):
        missing_first = rank_missing and (as_sets or trial % 2 == 0)
        start = 0 if missing_first else 1  # `present` has the missing rank at both ends.
        order = hist.present[start : start + size]
        if as_sets:
            _order_levels(params, hist, search, order, trial, column_seed)
            order = search.order[:size]
        first, last, threshold = 1, size - 1, np.nan
        if params.random_cuts:
            position = uniform(column_seed, ~(trial // 2 if rank_missing else trial))
            first, threshold = _random_cut(hist, order, distinct, as_sets, found, position)
            last = min(first, last)

        tie = TIE * node.impurity
        cut, gain, count = _best_cut(
            hist, order, whole, search.left, first, last, params.min_leaf,
            node.gain - missing_gain, tie,
        )  # fmt: skip
        if not cut:
            continue
        node.column, node.gain, node.n_levels = column, gain + missing_gain, 0
        left_is_larger = 2 * count >= node.count
        if as_sets:
            # A level that the node never saw goes right, which in a forest is the larger side.
            flip = left_is_larger and not params.missing_branch
            _list_levels(order[cut:] if flip else order[:cut], distinct, node, levels)
        else:
            halfway = between(distinct[order[cut - 1]], distinct[order[cut]])
            node.threshold = threshold if params.random_cuts else halfway
            node.gap = LEFT if (missing_first if rank_missing else left_is_larger) else RIGHT
        if params.missing_branch:
            node.gap = THIRD if missing >= params.min_leaf else STAY


@inline
def _best_cut(
    hist: Histograms, order: Ints, whole: Floats, left: Floats,
    first: int, last: int, min_leaf: int, best: float, tie: float,
) -> Any:  # fmt: skip
    """The best cut from `first` to `last`, its gain, and the number of rows before it.

    Cut `c` sends `order[:c]` left, and 0 means that none beats `best`. `whole` is the sum
    of the bins in `order`.
    """
    by_rank, rows_stat = hist.by_rank, count_stat(hist)
    more_targets = range(TARGET + 1, TARGET + n_targets(hist))
    all_weight, all_moment, maximum = whole[WEIGHT], whole[TARGET], whole[rows_stat] - min_leaf
    for stat in more_targets:
        left[stat] = 0.0
    weight = moment = count = best_count = 0.0
    best_cut, to_beat, skip = 0, best + tie, first - 1
    for at in range(last):
        rank = order[at]
        weight += by_rank[rank, WEIGHT]
        moment += by_rank[rank, TARGET]
        count += by_rank[rank, rows_stat]
        contrast = _square(moment * all_weight - weight * all_moment)
        for stat in more_targets:
            left[stat] += by_rank[rank, stat]
            contrast += _square(left[stat] * all_weight - weight * whole[stat])
        balance = weight * (all_weight - weight) * all_weight
        # The gain is contrast / balance. Few cuts beat the best, so few pay for the division.
        if (
            contrast > to_beat * balance
            and balance > 0
            and min_leaf <= count <= maximum
            and at >= skip
        ):
            best_cut, best, best_count = at + 1, contrast / balance, count
            to_beat = best + tie
    return best_cut, best, best_count


@inline
def _square(value: float) -> float:
    """For `** 2`, numba would compile a general power."""
    return value * value


@inline
def _set_missing_aside(hist: Histograms, known: Floats) -> Any:
    """Sum the rows that have a value into `known`. Return the gain of splitting off the rest."""
    missing, total = hist.by_rank[MISSING_RANK], hist.total
    for stat in range(n_stats(hist)):
        known[stat] = total[stat] - missing[stat]
    contrast = 0.0
    for stat in range(TARGET, TARGET + n_targets(hist)):
        contrast += _square(missing[stat] * total[WEIGHT] - missing[WEIGHT] * total[stat])
    balance = missing[WEIGHT] * known[WEIGHT] * total[WEIGHT]
    return contrast / balance if balance > 0 else 0.0


@inline
def _count_trials(
    params: TreeParams, hist: Histograms, as_sets: bool, missing: bool, size: int
) -> Any:
    """How many orderings, or random cuts of one, a column has to try."""
    if not as_sets:
        return (params.random_cuts or 1) * (2 if missing else 1)
    if params.random_cuts:
        return params.random_cuts
    if n_targets(hist) > 1 and size <= MAX_LEVELS_TO_ENUMERATE:
        return (1 << (size - 1)) - 1
    return n_targets(hist)


@inline
def _order_levels(
    params: TreeParams, hist: Histograms, search: SplitBuffers, ranks: Ints, trial: int, seed: Any
) -> None:
    """Fill `search.order`: at random, with one subset first, or by the mean of one target."""
    order, keys = search.order[: len(ranks)], search.keys
    for at in range(len(ranks)):
        rank = order[at] = ranks[at]
        if params.random_cuts:
            keys[rank] = uniform(spawn(seed, trial), at)
        elif n_targets(hist) > 1 and len(ranks) <= MAX_LEVELS_TO_ENUMERATE:
            keys[rank] = -((trial + 1) >> at & 1)
        else:
            keys[rank] = hist.by_rank[rank, TARGET + trial] / hist.by_rank[rank, WEIGHT]
    _sort(order, keys)


@inline
def _sort(order: Ints, keys: Floats) -> None:
    """Shell sort, since numpy's sorts allocate."""
    stride = 1
    while 9 * stride < len(order):
        stride = 3 * stride + 1
    while stride:
        for start in range(stride, len(order)):
            at, rank = start, order[start]
            while at >= stride and keys[order[at - stride]] > keys[rank]:
                order[at] = order[at - stride]
                at -= stride
            order[at] = rank
        stride //= 3


@inline
def _random_cut(
    hist: Histograms, order: Ints, distinct: Floats, as_sets: bool, found: int, position: float
) -> Any:
    """A cut anywhere among levels, or at a threshold anywhere in the range of the numbers."""
    if as_sets:
        return 1 + int(position * (len(order) - 1)), np.nan
    minimum, maximum = distinct[hist.present[1]], distinct[hist.present[found]]
    threshold = min(minimum * position + maximum * (1 - position), maximum)
    cut = 0
    while not distinct[order[cut]] >= threshold:
        cut += 1
    return cut, threshold


@inline
def between(low: float, high: float) -> Any:
    """A threshold above `low`, and not above `high`. Either is NaN for the missing values."""
    if np.isnan(low) or np.isnan(high):
        return -np.inf if np.isnan(low) else np.inf
    halfway = low / 2 + high / 2
    return halfway if low < halfway <= high else high


@inline
def _list_levels(ranks: Ints, distinct: Floats, node: Any, levels: Ints) -> None:
    """Send these ranks left, and all others right."""
    # With no level listed, the threshold is what keeps them all right.
    node.gap, node.threshold = RIGHT, -np.inf
    for at in range(len(ranks)):
        if ranks[at] == MISSING_RANK:
            node.gap = LEFT
        else:
            levels[node.first_level + node.n_levels] = distinct[ranks[at]]
            node.n_levels += 1
