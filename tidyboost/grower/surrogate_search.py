"""Find a node's surrogate splits, by rpart's rules, and divide rows with them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.histograms import build_histogram, clear
from tidyboost.grower.nodes import LEAF, TreeArrays
from tidyboost.grower.splits import TIE, between
from tidyboost.grower.surrogates import LEFT, NEITHER, RIGHT, SPLIT, choose_side
from tidyboost.grower.table import MISSING_RANK, Table, Targets
from tidyboost.grower.traversal import Router, any_missing
from tidyboost.grower.workspace import Histograms, new_router
from tidyboost.runtime.jit import inline, kernel

# A bin has five statistics: the weight on each side of the primary split, the count on each side,
# and the count of all rows, those on neither side included.
WEIGHTS, COUNTS, ALL_ROWS = 0, 2, 4
MIN_ROWS = 2
"""The minimum number of rows on each side of a surrogate, so that trimming an end is not one."""
MIN_ADJUSTED = 1e-10


class SurrogateParams(NamedTuple):
    """rpart's `maxsurrogate`, `usesurrogate` and `surrogatestyle`.

    Attributes:
        limit: The maximum number of surrogates that a node keeps.
        use: What happens to a row that the primary split cannot place. At 0 it stays in the node.
            At 1 it follows the surrogates. At 2 it follows them, and failing those the majority.
        style: Agreement is a fraction of all the node's rows at 0, and at 1 of those that have a
            value in the surrogate's column.
    """

    limit: int = 5
    use: int = 2
    style: int = 0


class SurrogateSearch(NamedTuple):
    """The parameters and buffers for finding one node's surrogates.

    Attributes:
        weights: Each row's case weight.
        outcomes: Each row's outcome or class code, which breaks ties between the sides.
        candidates: Each column's best `SPLIT`.
        agreements: The fraction of the weight that each sends the same way as the primary split.
        chosen: The primary split, and then its surrogates.
        levels: The levels that they list. A column's start where its distinct values do.
    """

    params: SurrogateParams
    weights: Floats
    outcomes: Floats
    hist: Histograms
    router: Router
    candidates: NDArray[Any]
    agreements: Floats
    chosen: NDArray[Any]
    levels: Ints

    @classmethod
    def of(cls, table: Table, targets: Targets, params: SurrogateParams) -> "SurrogateSearch":
        """Allocate buffers for any node of a tree on this table."""
        targets.require_rows(table)
        limit = max(min(int(params.limit), table.n_columns - 1), 0)
        return cls(
            SurrogateParams(limit, int(params.use), int(params.style)),
            targets.weights,
            targets.y.argmax(axis=1) * 1.0 if targets.n_classes > 2 else targets.y[:, 0].copy(),
            Histograms.of(table, ALL_ROWS + 1, weighted=True),
            new_router(table),
            np.zeros(table.n_columns, SPLIT),
            np.empty(table.n_columns),
            np.zeros(limit + 1, SPLIT),
            np.empty(len(table.distinct), np.uint32),
        )


@inline
def divide_by_surrogates(
    table: Table, search: SurrogateSearch, node: Any, levels: Ints, rows: Ints
) -> Any:
    """Divide rows as `traversal.divide` does, by surrogates. The third part stays in the node."""
    params, total = search.params, search.hist.total
    _choose_primary(table, search, node, levels, rows)
    count, default = 1, NEITHER
    if params.use and any_missing(table.x[node.column], rows):
        count = _choose_surrogates(table, search, node, levels, rows)
        # Without a search for surrogates, rpart finds no majority either.
        if params.use == 2 and params.limit:
            default = _heavier_side(
                total[WEIGHTS + LEFT] - total[WEIGHTS + RIGHT], TIE * node.weight
            )
    return _partition(search, count, table.x, rows, search.router.spare, default)


@kernel
def list_splits(
    table: Table, rows: Ints, spans: Any, tree: TreeArrays, search: SurrogateSearch,
    x: Floats, router: Router, parts: Ints, splits: Any, levels: Ints, cancelled: NDArray[np.bool_],
) -> Any:  # fmt: skip
    """Write the splits that the rows of `x` need on their way down a tree, or all if it has none.

    A node's training rows are its span of `rows`. `router.rows` starts in order, and `parts` has
    each node's start and stop in it. Returns how much of `splits` and `levels` is filled.
    """
    n_splits = n_levels = 0
    everywhere = x.shape[1] == 0
    for at in range(len(tree.nodes)):
        node, start, stop = tree.nodes[at], parts[at, 0], parts[at, 1]
        if node.left == LEAF or not (everywhere or start < stop) or cancelled[0]:
            continue
        own, new = rows[spans[at].start : spans[at].stop], router.rows[start:stop]
        _choose_primary(table, search, node, tree.levels, own)
        count, default = 1, NEITHER if node.gap == at else node.gap - node.left
        middle, end = _partition(search, count, x, new, router.spare, NEITHER)
        if everywhere or (end < len(new) and search.params.use):
            count = _choose_surrogates(table, search, node, tree.levels, own)
            middle, end = _partition(search, count, x, new, router.spare, default)
        parts[node.left, 0], parts[node.left, 1] = start, start + middle
        parts[node.left + 1, 0], parts[node.left + 1, 1] = start + middle, start + end

        for rank in range(count):
            split = search.chosen[rank]
            splits[n_splits] = split
            splits[n_splits].node, splits[n_splits].first_level = at, n_levels
            n_splits += 1
            for i in range(split.n_left + split.n_right):
                levels[n_levels] = search.levels[split.first_level + i]
                n_levels += 1
    return n_splits, n_levels


@inline
def _choose_primary(
    table: Table, search: SurrogateSearch, node: Any, levels: Ints, rows: Ints
) -> None:
    """Make the primary split the first chosen one. A node lists only the levels that go left."""
    split = search.chosen[0]
    split.column, split.threshold, split.low_side = node.column, node.threshold, LEFT
    split.n_left = split.n_right = split.first_level = 0
    split.adjusted = 1.0
    if node.n_levels:
        _sum_sides(table, search, node, levels, rows)
        found = build_histogram(search.hist, table, node.column, rows)
        _match_levels(table, search, found, split, LEFT, 0.0)
        clear(search.hist, found)


@inline
def _sum_sides(table: Table, search: SurrogateSearch, node: Any, levels: Ints, rows: Ints) -> None:
    """Fill `by_row` and `total` with each row's side of the primary split."""
    hist, listed, values = search.hist, search.router.listed, table.x[node.column]
    own = levels[node.first_level : node.first_level + node.n_levels]
    for at in range(len(own)):
        listed[own[at]] = True
    for stat in range(ALL_ROWS):
        hist.total[stat] = 0.0
    hist.total[ALL_ROWS] = len(rows)
    for i in range(len(rows)):
        value = values[rows[i]]
        for stat in range(ALL_ROWS):
            hist.by_row[i, stat] = 0.0
        if not np.isnan(value):
            side = LEFT if (listed[int(value)] if len(own) else value < node.threshold) else RIGHT
            hist.by_row[i, WEIGHTS + side] = search.weights[rows[i]]
            hist.by_row[i, COUNTS + side] = 1.0
            hist.total[WEIGHTS + side] += search.weights[rows[i]]
            hist.total[COUNTS + side] += 1.0
    for at in range(len(own)):
        listed[own[at]] = False


@inline
def _choose_surrogates(
    table: Table, search: SurrogateSearch, node: Any, levels: Ints, rows: Ints
) -> Any:
    """Put the best surrogates after the primary split. Returns the count of chosen splits."""
    _sum_sides(table, search, node, levels, rows)
    agreements, higher, tie = search.agreements, _higher_side(search, rows), TIE * node.weight
    for column in range(len(agreements) if search.params.limit else 0):
        agreements[column] = 0.0
        if column != node.column:
            found = build_histogram(search.hist, table, column, rows)
            if found > 1:
                agreements[column] = _try_column(table, search, column, found, higher, tie)
            clear(search.hist, found)
    for count in range(1, len(search.chosen)):
        best = 0
        for column in range(len(agreements)):
            if agreements[column] > agreements[best] + TIE:
                best = column
        if agreements[best] == 0:
            return count
        search.chosen[count], agreements[best] = search.candidates[best], 0.0
    return len(search.chosen)


@inline
def _try_column(
    table: Table, search: SurrogateSearch, column: int, found: int, higher: int, tie: float
) -> Any:
    """Fill a binned column's candidate. Returns its agreement, or 0 if the majority is as good."""
    total, missing = search.hist.total, search.hist.by_rank[MISSING_RANK]
    split = search.candidates[column]
    split.column, split.n_left, split.n_right, split.first_level = column, 0, 0, 0
    left = total[WEIGHTS + LEFT] - missing[WEIGHTS + LEFT]
    right = total[WEIGHTS + RIGHT] - missing[WEIGHTS + RIGHT]
    if table.nominal[column]:
        heavier = _heavier_side(left - right, tie)
        default = higher if heavier == NEITHER else heavier
        agreeing = _match_levels(table, search, found, split, default, tie)
    else:
        agreeing = _match_cut(table, search.hist, found, split, left, right, tie)
    if not search.params.style:
        left, right = total[WEIGHTS + LEFT], total[WEIGHTS + RIGHT]
    if agreeing <= max(left, right) + max(MIN_ADJUSTED * min(left, right), tie):
        return 0.0
    split.adjusted = min((agreeing - max(left, right)) / min(left, right), 1.0)
    return agreeing / (left + right)


@inline
def _match_cut(
    table: Table, hist: Histograms, found: int, split: Any, left: float, right: float, tie: float
) -> Any:
    """Cut a binned column where it agrees most. Returns the agreeing weight, or 0."""
    by_rank, present = hist.by_rank, hist.present
    distinct = table.distinct[table.starts[split.column] :]
    all_rows = _placed(hist.total) - _placed(by_rank[MISSING_RANK])
    best, best_at, lead, count = max(left, right), 0, 0.0, 0.0
    for at in range(1, found):
        stats = by_rank[present[at]]
        lead += stats[WEIGHTS + LEFT] - stats[WEIGHTS + RIGHT]
        count += _placed(stats)
        agreeing = max(right + lead, left - lead)
        if agreeing > best + tie and MIN_ROWS <= count <= all_rows - MIN_ROWS:
            best, best_at = agreeing, at
            split.low_side = LEFT if right + lead > left - lead else RIGHT
    if not best_at:
        return 0.0
    split.threshold = between(distinct[present[best_at]], distinct[present[best_at + 1]])
    return best


@inline
def _match_levels(
    table: Table, search: SurrogateSearch, found: int, split: Any, default: int, tie: float
) -> Any:
    """Send each binned level to its heavier side. Returns the agreeing weight, or 0."""
    hist, start = search.hist, table.starts[split.column]
    agreeing = agree = disagree = 0.0
    split.first_level = end = start
    for side in (LEFT, RIGHT):
        for at in range(1, found + 1):
            rank = hist.present[at]
            stats = hist.by_rank[rank]
            heavier = _heavier_side(stats[WEIGHTS + LEFT] - stats[WEIGHTS + RIGHT], tie)
            # The counts are exact, and a weight that was found by subtraction is not.
            if not (stats[COUNTS + LEFT] and stats[COUNTS + RIGHT]):
                heavier = LEFT if stats[COUNTS + LEFT] else RIGHT
            if _placed(stats) and side == (default if heavier == NEITHER else heavier):
                search.levels[end] = table.distinct[start + rank]
                end += 1
                agreeing += stats[WEIGHTS + side]
                agree += stats[COUNTS + side]
                disagree += stats[COUNTS + 1 - side]
        if side == LEFT:
            split.n_left = end - start
    split.n_right = end - start - split.n_left
    # For levels, rpart applies its minimum to the rows that agree and to those that do not.
    return agreeing if min(agree, disagree) >= MIN_ROWS else 0.0


@inline
def _placed(stats: Floats) -> Any:
    """How many of a bin's rows the primary split places."""
    return stats[COUNTS + LEFT] + stats[COUNTS + RIGHT]


@inline
def _higher_side(search: SurrogateSearch, rows: Ints) -> Any:
    """The side of the primary split that has the higher mean outcome."""
    by_row, total, lead = search.hist.by_row, search.hist.total, 0.0
    for i in range(len(rows)):
        left = by_row[i, WEIGHTS + LEFT] / total[WEIGHTS + LEFT]
        right = by_row[i, WEIGHTS + RIGHT] / total[WEIGHTS + RIGHT]
        lead += (left - right) * (search.outcomes[rows[i]] - search.outcomes[rows[0]])
    return LEFT if lead > 0 else RIGHT


@inline
def _heavier_side(lead: float, tie: float) -> Any:
    return LEFT if lead > tie else RIGHT if lead < -tie else NEITHER


@inline
def _partition(
    search: SurrogateSearch, count: int, x: Floats, rows: Ints, spare: Ints, default: int
) -> Any:
    """Order rows as left, right and neither, by the first `count` chosen splits, or the default."""
    middle = n_right = n_neither = 0
    for i in range(len(rows)):
        row = rows[i]
        side = choose_side(search.chosen[:count], search.levels, x, row)
        side = default if side == NEITHER else side
        if side == LEFT:
            rows[middle] = row
            middle += 1
        elif side == RIGHT:
            spare[n_right] = row
            n_right += 1
        else:
            n_neither += 1
            spare[len(rows) - n_neither] = row
    for i in range(n_right):
        rows[middle + i] = spare[i]
    for i in range(n_neither):
        rows[middle + n_right + i] = spare[len(rows) - 1 - i]
    return middle, middle + n_right
