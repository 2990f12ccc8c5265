"""The hyperparameters of a tree, and the buffers that it grows in. Kernels allocate nothing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import DataError
from tidyboost.grower.nodes import NODE, TreeArrays
from tidyboost.grower.table import MISSING_RANK, Table
from tidyboost.grower.traversal import Router

UNLIMITED = 2**31 - 1

# A histogram bin is a short vector of statistics, each summed over rows: the weight, each target
# times the weight, and last the number of rows, unless that equals the weight.
WEIGHT, TARGET = 0, 1

SPAN = np.dtype([("start", "i8"), ("stop", "i8"), ("depth", "i8"), ("seed", "u8")], align=True)
"""What a node needs while its tree grows. Its rows are `rows[start:stop]`."""


class TreeParams(NamedTuple):
    """The hyperparameters of one tree.

    Attributes:
        mtry: The number of columns that are sampled at each node.
        min_split: The minimum number of rows in a node that is split.
        min_leaf: The minimum number of rows on either side of a split.
        max_depth: The maximum number of splits on the way to a leaf.
        max_splits: The maximum number of splits. With a limit, the tree grows best first.
        min_impurity: A node with no more impurity than this is a leaf.
        random_cuts: If above 0, try this many random cuts of a column, instead of all.
        level_sets: Split levels into any two sets, instead of cutting their order.
        missing_branch: Give missing values a third branch, instead of the better side.
        skip_missing: Score a split on the rows that have a value; surrogates place the rest.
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
        """The parameters, cast and clipped to the types and ranges that the kernels rely on."""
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
    """Buffers for summing one node's rows into bins, one for each rank of a column.

    Attributes:
        wide: Empty for the usual bin of two statistics. A tuple's length is part of its type, so
            that case is compiled by itself, with no loops over statistics.
        weighted: Whether the number of rows is a statistic of its own.
        by_row: The statistics of each of the node's rows.
        by_rank: The bins, which are all zero between uses.
        total: The sum over the node.
        picked: The rows that do not have the column's most common value.
        rank_bits: A bit set of the bins that have rows, which is all zero between uses.
        word_bits: A bit set of the nonzero words of `rank_bits`, likewise.
        present: The ranks whose bins have rows.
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
    def of(cls, table: Table, width: int, weighted: bool) -> "Histograms":
        """Allocate bins of `width` statistics, for any node and column of a table."""
        ranks = int(np.diff(table.starts).max())
        return cls(
            wide=(True,) if width > 2 else (),
            weighted=weighted,
            by_row=np.ones((table.n_rows, width)),
            by_rank=np.zeros((ranks, width)),
            total=np.empty(width),
            picked=np.empty(table.n_rows, np.uint32),
            rank_bits=np.zeros(ranks // 64 + 1, np.uint64),
            word_bits=np.zeros(ranks // 4096 + 1, np.uint64),
            present=np.full(ranks + 1, MISSING_RANK, np.uint32),
        )


class SplitBuffers(NamedTuple):
    """Buffers for finding one node's split. `columns` is in order between uses."""

    columns: Ints
    order: Ints
    keys: Floats
    whole: Floats
    left: Floats


class Workspace(NamedTuple):
    """All the memory that one thread grows trees with.

    Attributes:
        spans: A `SPAN` for each node of the current tree.
        frontier: Its leaves whose best split has been found, but not yet made.
        used: How many nodes and levels of the `TreeArrays` are filled.
    """

    hist: Histograms
    search: SplitBuffers
    router: Router
    rows: Ints
    spans: NDArray[Any]
    frontier: Ints
    used: Ints

    @classmethod
    def of(cls, table: Table, n_targets: int, weighted: bool) -> "Workspace":
        """Allocate buffers for any tree on a table. `weighted`: weights are not counts of rows."""
        hist = Histograms.of(table, 1 + n_targets + weighted, weighted)
        n, (ranks, width) = table.n_rows, hist.by_rank.shape
        search = SplitBuffers(
            columns=np.arange(table.n_columns),
            order=np.empty(ranks, np.uint32),
            keys=np.empty(ranks),
            whole=np.empty(width),
            left=np.empty(width),
        )
        router, rows, frontier = new_router(table), np.empty(n, np.uint32), np.empty(n, np.int64)
        return cls(
            hist, search, router, rows, np.empty(2 * n, SPAN), frontier, np.zeros(2, np.int64)
        )


def new_router(table: Table) -> Router:
    """Allocate the buffers for routing a table's own rows."""
    top_level = table.distinct[table.starts[1:][table.nominal] - 1]
    return Router.of(table.n_rows, int(np.nanmax(top_level, initial=0)))


def allocate_trees(
    table: Table, params: TreeParams, n_trees: int, n_targets: int, drawn: int
) -> TreeArrays:
    """Allocate arrays for the largest trees that the parameters allow, each on `drawn` rows."""
    nodes = min(2 * min(drawn, table.n_rows), 3 * params.max_splits + 1)
    levels = nodes * int(np.diff(table.starts)[table.nominal].max(initial=0)) * params.level_sets
    if params.skip_missing:
        # Surrogates can make either side the larger. A row lists one level at each depth at most.
        levels = min(levels, drawn * (params.max_depth + 1))
    elif not params.missing_branch and params.max_splits == UNLIMITED:
        # Each split lists its smaller side, which a row can be on only log2(drawn) times.
        levels = min(levels, drawn * math.ceil(math.log2(drawn) + 2))
    if n_trees * max(nodes, levels) > UNLIMITED:  # Nodes hold 32-bit positions.
        raise DataError("A column has too many levels for trees this large. Pool its rare levels.")
    return TreeArrays(
        np.empty(n_trees * nodes, NODE),
        np.empty((n_trees * nodes, n_targets)),
        np.empty(n_trees * levels, np.uint32),
    )


def _clip(value: int, minimum: int, maximum: int = UNLIMITED) -> int:
    return max(minimum, min(int(value), maximum))
