"""Find a node's best split.

Every kind of split is a cut in some ordering of a column's ranks. Numbers have their own order,
with missing values first or last. Levels are put in order of their mean, or in several orders.
So one scan, `_best_cut`, serves them all.
"""

from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.compiling import inline
from tidyboost.grower.histograms import clear, count_lane, n_lanes, n_targets, tally_column
from tidyboost.grower.rng import below, spawn, uniform
from tidyboost.grower.table import GAP, Table
from tidyboost.grower.workspace import TARGET, WEIGHT, Histograms, Search, TreeParams

TIE = 1e-12
"""Gains closer than this share of the node's impurity are equal, and the first one found wins."""
MOST_LEVELS_TO_ENUMERATE = 12

# While a node is a leaf, its `gap` says which branch would take missing values.
LEFT, RIGHT, THIRD, STAY = range(4)


@inline
def find_split(
    table: Table, rules: TreeParams, tallies: Histograms, search: Search,
    rows: Ints, seed: Any, node: Any, levels: Ints,
) -> None:  # fmt: skip
    """Write the best split of the tallied rows into `node` and `levels`, if any has a gain."""
    columns = search.columns
    _draw_columns(columns, rules.mtry, seed)
    for at in range(rules.mtry):
        found = tally_column(tallies, table, columns[at], rows)
        _try_column(table, rules, tallies, search, columns[at], found, seed, node, levels)
        clear(tallies, found)
    _restore_columns(columns, rules.mtry)


@inline
def _draw_columns(columns: Ints, mtry: int, seed: Any) -> None:
    """Shuffle `mtry` columns to the front. If that is all of them, they keep their order."""
    for at in range(mtry if mtry < len(columns) else 0):
        other = at + below(len(columns) - at, seed, at)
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
    table: Table, rules: TreeParams, tallies: Histograms, search: Search,
    column: int, found: int, seed: Any, node: Any, levels: Ints,
) -> None:  # fmt: skip
    """Scan each ordering of a tallied column, and keep any split that beats the node's."""
    gaps = tallies.by_rank[GAP, count_lane(tallies)]
    ranked_gaps = gaps > 0 and not (rules.missing_branch or rules.skip_missing)
    size = found + ranked_gaps
    if size < 2:
        return
    distinct = table.distinct[table.starts[column] :]
    as_sets = rules.level_sets and table.nominal[column]
    column_seed = spawn(seed, ~column)  # Negative draws cannot meet those that chose the columns.
    whole, head_start = tallies.total, 0.0
    if gaps > 0 and not ranked_gaps:
        parting = _set_gaps_aside(tallies, search.whole)
        whole, head_start = search.whole, parting if rules.missing_branch else 0.0

    for trial in range(_count_trials(rules, tallies, as_sets, ranked_gaps, size)):
        gaps_first = ranked_gaps and (as_sets or trial % 2 == 0)
        start = 0 if gaps_first else 1  # `present` has the gaps at both ends.
        order = tallies.present[start : start + size]
        if as_sets:
            _order_levels(rules, tallies, search, order, trial, column_seed)
            order = search.order[:size]
        first, last, threshold = 1, size - 1, np.nan
        if rules.random_cuts:
            luck = uniform(column_seed, ~(trial // 2 if ranked_gaps else trial))
            first, threshold = _random_cut(tallies, order, distinct, as_sets, found, luck)
            last = min(first, last)

        tie = TIE * node.impurity
        cut, gain, count = _best_cut(
            tallies, order, whole, search.left, first, last, rules.min_leaf,
            node.gain - head_start, tie,
        )  # fmt: skip
        if not cut:
            continue
        node.column, node.gain, node.n_levels = column, gain + head_start, 0
        left_is_larger = 2 * count >= node.count
        if as_sets:
            # A level that the node never saw goes right, which in a forest is the larger side.
            flip = left_is_larger and not rules.missing_branch
            _list_levels(order[cut:] if flip else order[:cut], distinct, node, levels)
        else:
            halfway = between(distinct[order[cut - 1]], distinct[order[cut]])
            node.threshold = threshold if rules.random_cuts else halfway
            node.gap = LEFT if (gaps_first if ranked_gaps else left_is_larger) else RIGHT
        if rules.missing_branch:
            node.gap = THIRD if gaps >= rules.min_leaf else STAY


@inline
def _best_cut(
    tallies: Histograms, order: Ints, whole: Floats, left: Floats,
    first: int, last: int, min_leaf: int, best: float, tie: float,
) -> Any:  # fmt: skip
    """The best cut from `first` to `last`, its gain, and the number of rows before it.

    Cut `c` sends `order[:c]` left, and 0 means that none beats `best`. `whole` tallies `order`.
    """
    by_rank, rows_lane = tallies.by_rank, count_lane(tallies)
    more_targets = range(TARGET + 1, TARGET + n_targets(tallies))
    all_weight, all_moment, maximum = whole[WEIGHT], whole[TARGET], whole[rows_lane] - min_leaf
    for lane in more_targets:
        left[lane] = 0.0
    weight = moment = count = best_count = 0.0
    best_cut, bar, skip = 0, best + tie, first - 1
    for at in range(last):
        rank = order[at]
        weight += by_rank[rank, WEIGHT]
        moment += by_rank[rank, TARGET]
        count += by_rank[rank, rows_lane]
        contrast = (moment * all_weight - weight * all_moment) ** 2
        for lane in more_targets:
            left[lane] += by_rank[rank, lane]
            contrast += (left[lane] * all_weight - weight * whole[lane]) ** 2
        balance = weight * (all_weight - weight) * all_weight
        # The gain is contrast / balance. Few cuts beat the bar, so few pay for the division.
        if contrast > bar * balance and balance > 0 and min_leaf <= count <= maximum and at >= skip:
            best_cut, best, best_count = at + 1, contrast / balance, count
            bar = best + tie
    return best_cut, best, best_count


@inline
def _set_gaps_aside(tallies: Histograms, known: Floats) -> Any:
    """Tally the rows that have a value into `known`. Return the gain of parting the rest."""
    gaps, total = tallies.by_rank[GAP], tallies.total
    for lane in range(n_lanes(tallies)):
        known[lane] = total[lane] - gaps[lane]
    contrast = 0.0
    for lane in range(TARGET, TARGET + n_targets(tallies)):
        contrast += (gaps[lane] * total[WEIGHT] - gaps[WEIGHT] * total[lane]) ** 2
    balance = gaps[WEIGHT] * known[WEIGHT] * total[WEIGHT]
    return contrast / balance if balance > 0 else 0.0


@inline
def _count_trials(
    rules: TreeParams, tallies: Histograms, as_sets: bool, gaps: bool, size: int
) -> Any:
    """How many orderings, or random cuts of one, a column has to try."""
    if not as_sets:
        return max(rules.random_cuts, 1) * (2 if gaps else 1)
    if rules.random_cuts:
        return rules.random_cuts
    if n_targets(tallies) > 1 and size <= MOST_LEVELS_TO_ENUMERATE:
        return (1 << (size - 1)) - 1
    return n_targets(tallies)


@inline
def _order_levels(
    rules: TreeParams, tallies: Histograms, search: Search, ranks: Ints, trial: int, seed: Any
) -> None:
    """Fill `search.order`: at random, with one subset first, or by the mean of one target."""
    order, keys = search.order[: len(ranks)], search.keys
    for at in range(len(ranks)):
        rank = order[at] = ranks[at]
        if rules.random_cuts:
            keys[rank] = uniform(spawn(seed, trial), at)
        elif n_targets(tallies) > 1 and len(ranks) <= MOST_LEVELS_TO_ENUMERATE:
            keys[rank] = -((trial + 1) >> at & 1)
        else:
            keys[rank] = tallies.by_rank[rank, TARGET + trial] / tallies.by_rank[rank, WEIGHT]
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
    tallies: Histograms, order: Ints, distinct: Floats, as_sets: bool, found: int, luck: float
) -> Any:
    """A cut anywhere among levels, or at a threshold anywhere in the range of the numbers."""
    if as_sets:
        return 1 + int(luck * (len(order) - 1)), np.nan
    minimum, greatest = distinct[tallies.present[1]], distinct[tallies.present[found]]
    threshold = min(minimum * luck + greatest * (1 - luck), greatest)
    cut = 0
    while not distinct[order[cut]] >= threshold:
        cut += 1
    return cut, threshold


@inline
def between(low: float, high: float) -> Any:
    """A threshold above `low`, and not above `high`. Either is NaN if it stands for the gaps."""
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
        if ranks[at] == GAP:
            node.gap = LEFT
        else:
            levels[node.first_level + node.n_levels] = distinct[ranks[at]]
            node.n_levels += 1
