"""The rules of growth, and the memory that it uses. Kernels allocate nothing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import DataError
from tidyboost.grower.nodes import NODE, Store
from tidyboost.grower.table import GAP, Table
from tidyboost.grower.traversal import Router

UNLIMITED = 2**31 - 1

# A tally is a short vector of sums over rows. Its lanes are the weight, each target times the
# weight, and last the number of rows, unless that equals the weight.
WEIGHT, TARGET = 0, 1

SPAN = np.dtype([("start", "i8"), ("stop", "i8"), ("depth", "i8"), ("seed", "u8")], align=True)
"""What a node needs while its tree grows. Its rows are `rows[start:stop]`."""


class TreeParams(NamedTuple):
    """How a tree grows.

    Attributes:
        mtry: How many columns, drawn afresh, a node may choose from.
        min_split: The fewest rows in a node that is split.
        min_leaf: The fewest rows on either side of a split.
        max_depth: The most splits on the way to a leaf.
        max_splits: The most splits in a tree. With a limit, the best are made first.
        min_impurity: A node with no more impurity than this is a leaf.
        random_cuts: If above 0, try this many random cuts of a column, in place of all.
        level_sets: Split levels into any two sets, in place of cutting their order.
        missing_branch: Give missing values a third branch, in place of the better side.
        skip_missing: Score a split on the rows that have a value, and leave the rest to surrogates.
    """

    mtry: int = UNLIMITED
    min_split: int = 2
    min_leaf: int = 1
    max_depth: int = UNLIMITED
    max_splits: int = UNLIMITED
    min_impurity: float = 0.0
    random_cuts: int = 0
    level_sets: bool = True
    missing_branch: bool = False
    skip_missing: bool = False

    def within(self, table: Table) -> "TreeParams":
        """The rules in the types and ranges that the kernels rely on."""
        return TreeParams(
            _clip(self.mtry, 1, table.n_columns),
            _clip(max(self.min_split, 2 * self.min_leaf), 2),
            _clip(self.min_leaf, 1),
            _clip(self.max_depth, 0),
            _clip(self.max_splits, 0),
            max(float(self.min_impurity), 0.0),
            _clip(self.random_cuts, 0),
            bool(self.level_sets),
            bool(self.missing_branch),
            bool(self.skip_missing),
        )


class Histograms(NamedTuple):
    """Memory for summing one node's rows by rank. `by_rank` and the bit sets rest at zero.

    `wide` is empty for the usual tally of two lanes. A tuple's length is part of its type, so that
    case is compiled by itself, with no loops over lanes.
    """

    wide: tuple[bool, ...]
    weighted: bool
    by_row: Floats
    by_rank: Floats
    total: Floats
    picked: Ints
    rank_bits: Ints
    word_bits: Ints
    present: Ints

    @classmethod
    def of(cls, table: Table, lanes: int, weighted: bool) -> "Histograms":
        """Room for any node and column of a table."""
        ranks = int(np.diff(table.starts).max())
        return cls(
            wide=(True,) if lanes > 2 else (),
            weighted=weighted,
            by_row=np.ones((table.n_rows, lanes)),
            by_rank=np.zeros((ranks, lanes)),
            total=np.empty(lanes),
            picked=np.empty(table.n_rows, np.uint32),
            rank_bits=np.zeros(ranks // 64 + 1, np.uint64),
            word_bits=np.zeros(ranks // 4096 + 1, np.uint64),
            present=np.full(ranks + 1, GAP, np.uint32),
        )


class Search(NamedTuple):
    """Memory for finding one node's split. `columns` rests in order."""

    columns: Ints
    order: Ints
    keys: Floats
    whole: Floats
    left: Floats


class Workspace(NamedTuple):
    """All the memory that one thread grows trees with.

    Attributes:
        spans: A `SPAN` for each node of the current tree.
        buds: Its leaves that have a split in hand.
        used: How many nodes and levels of the store are taken.
    """

    tallies: Histograms
    search: Search
    router: Router
    rows: Ints
    spans: NDArray[Any]
    buds: Ints
    used: Ints

    @classmethod
    def of(cls, table: Table, n_targets: int, weighted: bool) -> "Workspace":
        """Room for any tree on a table. `weighted` says that weights are not counts of rows."""
        tallies = Histograms.of(table, 1 + n_targets + weighted, weighted)
        n, (ranks, lanes) = table.n_rows, tallies.by_rank.shape
        search = Search(
            columns=np.arange(table.n_columns),
            order=np.empty(ranks, np.uint32),
            keys=np.empty(ranks),
            whole=np.empty(lanes),
            left=np.empty(lanes),
        )
        router, rows, buds = new_router(table), np.empty(n, np.uint32), np.empty(n, np.int64)
        return cls(
            tallies, search, router, rows, np.empty(2 * n, SPAN), buds, np.zeros(2, np.int64)
        )


def new_router(table: Table) -> Router:
    """Room to route a table's own rows."""
    top_level = table.distinct[table.starts[1:][table.nominal] - 1]
    return Router.of(table.n_rows, int(np.nanmax(top_level, initial=0)))


def new_store(table: Table, rules: TreeParams, n_trees: int, n_targets: int, drawn: int) -> Store:
    """Room for the largest trees that the rules allow, each on `drawn` rows."""
    nodes = min(2 * min(drawn, table.n_rows), 3 * rules.max_splits + 1)
    levels = nodes * int(np.diff(table.starts)[table.nominal].max(initial=0)) * rules.level_sets
    if rules.skip_missing:
        # Surrogates can make either side the larger. A row lists one level at each depth at most.
        levels = min(levels, drawn * (rules.max_depth + 1))
    elif not rules.missing_branch and rules.max_splits == UNLIMITED:
        # Each split lists its smaller side, which a row can be on only log2(drawn) times.
        levels = min(levels, drawn * math.ceil(math.log2(drawn) + 2))
    if n_trees * max(nodes, levels) > UNLIMITED:  # Nodes hold 32-bit positions.
        raise DataError("A column has too many levels for trees this large. Pool its rare levels.")
    return Store(
        np.empty(n_trees * nodes, NODE),
        np.empty((n_trees * nodes, n_targets)),
        np.empty(n_trees * levels, np.uint32),
    )


def _clip(value: int, minimum: int, maximum: int = UNLIMITED) -> int:
    return max(minimum, min(int(value), maximum))
