"""A quantile regression forest (Meinshausen, 2006), made from a regression forest.

Each tree shares a weight of 1 among the rows of its bag that are in a new row's leaf. The
prediction is a quantile of the training outcomes under those weights. Case weights have already
acted, in the drawing of the bags.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.engines.trees.quantiles.kernels import BUCKET_SIZE, find_quantiles, group_rows
from tidyboost.grower.forest import ROWS_PER_THREAD, ForestParams, draw_block, grow_forest
from tidyboost.grower.parallel import CancelFlag, in_threads
from tidyboost.grower.table import Table, Targets, by_column
from tidyboost.grower.trees import (
    Trees,
    check_blocks,
    immutable_copy,
    importance,
    require_intact,
    slice_blocks,
    tree_structure,
)
from tidyboost.grower.workspace import TreeParams
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import CancelledError, FitContext
from tidyboost.runtime.jit import is_compiled

_MAX_LEAVES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class QuantileForest:
    """A forest that knows the training outcomes in each node. The constructor checks every index.

    Attributes:
        blocks: The trees. A node's two values are the start and stop of its rows in `members`.
        members: Each tree's bag, as positions in `outcomes`.
        outcomes: The training outcomes, in order.
        permutation: As in `Forest`.
    """

    blocks: tuple[Trees, ...]
    members: Ints
    outcomes: Floats
    permutation: Floats | None = None

    def __post_init__(self) -> None:
        check_blocks(self.blocks, 2)
        for name, form in {"members": ("u4", 2), "outcomes": ("f8", 1)}.items():
            object.__setattr__(self, name, immutable_copy(getattr(self, name), *form, name))
        trees, size = self.members.shape
        require_intact((self.outcomes[:-1] <= self.outcomes[1:]).all(), "outcomes")
        require_intact(trees == len(self), "members")
        require_intact(self.members.max(initial=0) < len(self.outcomes), "members")
        for start, stop in (block.values.T for block in self.blocks):
            require_intact(((start >= 0) & (start + 1 <= stop) & (stop <= size)).all(), "values")

    @classmethod
    def grow(
        cls, table: Table, targets: Targets, params: TreeParams, settings: ForestParams,
        context: FitContext,
    ) -> "QuantileForest":  # fmt: skip
        """Grow a regression forest, and then send each tree's bag down it again."""
        forest = grow_forest(table, targets, params, settings._replace(out_of_bag=False), context)
        firsts = np.cumsum([0, *map(len, forest.blocks)]).tolist()
        rows = np.flatnonzero(targets.weights)
        rows = rows[np.argsort(targets.y[rows, 0], kind="stable")]
        x = table.x.take(rows, axis=1)

        def index(at: int, cancelled: CancelFlag) -> tuple[Trees, Ints]:
            bags, _, _ = draw_block(targets, settings, context.seed, firsts[at])
            return _with_members(forest.blocks[at], x, bags.take(rows, axis=1))

        blocks, members = zip(*in_threads(index, range(len(forest.blocks)), context), strict=True)
        return cls(blocks, np.concatenate(members), targets.y[rows, 0], forest.permutation)

    def __reduce__(self) -> tuple[Any, ...]:
        return QuantileForest, (self.blocks, self.members, self.outcomes, self.permutation)

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def __repr__(self) -> str:
        return f"<QuantileForest: {len(self):,} trees>"

    def predict_path(
        self, x: Floats, points: Sequence[tuple[int, int]], levels: Sequence[float],
        context: FitContext,
    ) -> list[Floats]:  # fmt: skip
        """The quantiles, at ascending levels, of the smaller forest of each (trees, min_split)."""
        # Few distinct rows make large leaves, which are slow to sum.
        x, copies = np.unique(x, axis=0, return_inverse=True)

        def predict(rows: Floats, cancelled: CancelFlag) -> Floats:
            columns = by_column(rows, self.blocks[0].n_columns)
            found: dict[tuple[int, int], Floats] = {}
            for min_split in {min_split for _, min_split in points}:
                sizes = sorted({trees for trees, own in points if own == min_split})
                quantiles = self._quantiles(columns, sizes, min_split, levels, cancelled)
                found |= {(trees, min_split): quantiles[at] for at, trees in enumerate(sizes)}
            return np.array([found[point] for point in points])

        threads = min(context.threads, len(x) // ROWS_PER_THREAD)
        parts = np.array_split(x, max(threads, len(x) * len(self) // _MAX_LEAVES_AT_ONCE + 1))
        return list(np.concatenate(list(in_threads(predict, parts, context)), axis=1)[:, copies])

    def importance(self) -> Floats:
        """The importance of each column for the mean, as in the regression forest."""
        return importance(self.blocks) / len(self) if self.permutation is None else self.permutation

    def tree_structure(self, tree: int) -> TreeStructure:
        """Describe one tree, counted from 0, with the mean of each node's training outcomes."""
        sums = np.append(0, np.cumsum(self.outcomes[self.members[tree]]))
        block, which = next(slice_blocks(self.blocks, tree, tree + 1))
        start, stop = block.values.T.astype(np.int64)
        means = (sums[stop] - sums[start]) / (stop - start)
        return tree_structure([replace(block, values=means[:, None])], which.start, 0)

    def _quantiles(
        self, x: Floats, sizes: Sequence[int], min_split: int, levels: Sequence[float],
        cancelled: CancelFlag,
    ) -> Floats:  # fmt: skip
        """The quantiles, by number of trees, row and level."""
        require_intact(0 < sizes[0] <= sizes[-1] <= len(self), "trees")
        spans = self._spans(x, sizes[-1], min_split, cancelled)
        n, found = len(self.outcomes), np.zeros((len(sizes), x.shape[1], len(levels)), np.int64)
        find_quantiles(
            spans, self.members, np.array(sizes), np.array(levels, np.float64),
            np.zeros(n), np.zeros(-(-n // BUCKET_SIZE)), np.empty(n + 1, np.uint32),
            cancelled, found,
        )  # fmt: skip
        return self.outcomes[found]

    def _spans(self, x: Floats, trees: int, min_split: int, cancelled: CancelFlag) -> Ints:
        """By row and tree, the start and stop in `members` of the row's leaf."""
        values, done = np.zeros((1, 2 * trees, x.shape[1])), 0
        for block, which in slice_blocks(self.blocks, 0, trees):
            if cancelled[0]:
                raise CancelledError
            outputs = 2 * np.arange(done, done + which.stop)
            block.add_predictions(x, values, which, outputs=outputs, min_splits=[min_split])
            done += which.stop
        return np.asarray(values[0].T, np.uint32, order="C").reshape(x.shape[1], trees, 2)


def quantile_seconds() -> float:
    """The wait for a quantile forest's own kernels to compile, beyond a regression forest's."""
    return 0.5 * sum(not is_compiled(kernel) for kernel in (group_rows, find_quantiles))


def _with_members(block: Trees, x: Floats, bags: Floats) -> tuple[Trees, Ints]:
    """A block's trees with spans as their values, and the lists of rows that the spans are in."""
    size, sums = len(block.nodes), np.zeros((1, *bags.shape))
    numbered = replace(block, values=np.arange(size, dtype=np.float64)[:, None])
    # Trees predict only the rows that are outside the bags that they are given.
    numbered.add_predictions(x, sums, outputs=np.arange(len(block)), bags=1.0 * (bags == 0))
    ends, copies = sums[0].astype(np.int64), bags.astype(np.int64)
    counts = np.bincount(ends.ravel(), bags.ravel(), size).astype(np.int64)
    spans = np.zeros((size, 2), np.int64)
    members = np.zeros((len(block), copies.sum(axis=1).max()), np.uint32)
    group_rows(block.nodes, ends, copies, counts, spans, members)
    return replace(block, values=spans.astype(np.float64)), members
