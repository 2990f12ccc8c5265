"""A quantile regression forest (Meinshausen, 2006), made from a regression forest.

Each tree shares a weight of 1 among the training rows that are in a new row's leaf, in proportion
to their case weights. The prediction is a quantile of the training outcomes under those weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.engines.trees.quantiles.kernels import BUCKET_SIZE, find_quantiles, group_rows
from tidyboost.grower.forest import ROWS_PER_THREAD, Forest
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
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import CancelledError, FitContext
from tidyboost.runtime.jit import is_compiled

_MAX_LEAVES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class QuantileForest:
    """A forest that knows the training outcomes in each node. The constructor checks every index.

    Attributes:
        blocks: The trees. A node's two values are the start and stop of its rows in `members`.
        members: For each tree, the training rows, as positions in `outcomes`.
        outcomes: The training outcomes, in order.
        weights: Their case weights, all above 0.
        permutation: As in `Forest`.
    """

    blocks: tuple[Trees, ...]
    members: Ints
    outcomes: Floats
    weights: Floats
    permutation: Floats | None = None

    def __post_init__(self) -> None:
        check_blocks(self.blocks, 2)
        for name, form in {
            "members": ("u4", 2),
            "outcomes": ("f8", 1),
            "weights": ("f8", 1),
        }.items():
            object.__setattr__(self, name, immutable_copy(getattr(self, name), *form, name))
        n = len(self.outcomes)
        require_intact((self.outcomes[:-1] <= self.outcomes[1:]).all(), "outcomes")
        require_intact(len(self.weights) == n and (self.weights > 0).all(), "weights")
        require_intact(self.members.shape == (len(self), n), "members")
        require_intact(self.members.max(initial=0) < n, "members")
        for start, stop in (block.values.T for block in self.blocks):
            require_intact(((start >= 0) & (start + 1 <= stop) & (stop <= n)).all(), "values")

    @classmethod
    def of(
        cls, forest: Forest, table: Table, targets: Targets, context: FitContext
    ) -> "QuantileForest":
        """Send all the training rows down each tree, whether or not it was grown on them."""
        rows = np.flatnonzero(targets.weights)
        rows = rows[np.argsort(targets.y[rows, 0], kind="stable")]
        x = table.x.take(rows, axis=1)

        def index(block: Trees, cancelled: CancelFlag) -> tuple[Trees, Ints]:
            numbers = np.arange(len(block.nodes), dtype=np.float64)[:, None]
            ends = _leaf_values([replace(block, values=numbers)], x, len(block), 0, cancelled)
            ends = ends.astype(np.int64)
            counts = np.bincount(ends.ravel(), minlength=len(numbers))
            spans, members = np.zeros((len(numbers), 2), np.int64), np.empty(ends.shape, np.uint32)
            group_rows(block.nodes, ends, counts, spans, members)
            return replace(block, values=spans.astype(np.float64)), members

        blocks, members = zip(*in_threads(index, forest.blocks, context), strict=True)
        outcomes, weights = targets.y[rows, 0], targets.weights[rows]
        return cls(blocks, np.concatenate(members), outcomes, weights, forest.permutation)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.blocks, self.members, self.outcomes, self.weights, self.permutation
        return QuantileForest, fields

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
            columns, found = by_column(rows, self.blocks[0].n_columns), {}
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
        rows = self.members[tree]
        block, which = next(slice_blocks(self.blocks, tree, tree + 1))
        weights = self.weights[rows]
        sums = np.pad(np.cumsum([weights * self.outcomes[rows], weights], axis=1), [(0, 0), (1, 0)])
        start, stop = block.values.T.astype(np.int64)
        totals, sizes = sums[:, stop] - sums[:, start]
        means = np.divide(totals, sizes, out=np.zeros_like(totals), where=sizes > 0)
        return tree_structure([replace(block, values=means[:, None])], which.start, 0)

    def _quantiles(
        self, x: Floats, sizes: Sequence[int], min_split: int, levels: Sequence[float],
        cancelled: CancelFlag,
    ) -> Floats:  # fmt: skip
        """The quantiles, by number of trees, row and level."""
        require_intact(0 < sizes[0] <= sizes[-1] <= len(self), "trees")
        spans = _leaf_values(self.blocks, x, sizes[-1], min_split, cancelled)
        spans = spans.T.astype(np.uint32, order="C").reshape(x.shape[1], sizes[-1], 2)
        n, found = len(self.outcomes), np.zeros((len(sizes), x.shape[1], len(levels)), np.int64)
        find_quantiles(
            spans, self.members, self.weights, np.array(sizes), np.array(levels, np.float64),
            np.zeros(n), np.zeros(-(-n // BUCKET_SIZE)), np.empty(n + 1, np.uint32),
            cancelled, found,
        )  # fmt: skip
        return self.outcomes[found]


def quantile_seconds() -> float:
    """The wait for a quantile forest's own kernels to compile, beyond a regression forest's."""
    return 0.5 * sum(not is_compiled(kernel) for kernel in (group_rows, find_quantiles))


def _leaf_values(
    blocks: Sequence[Trees], x: Floats, trees: int, min_split: int, cancelled: CancelFlag
) -> Floats:
    """The values that the first trees give the rows: a row for each value of each tree in turn."""
    width, done = blocks[0].n_targets, 0
    values = np.zeros((1, width * trees, x.shape[1]))
    for block, which in slice_blocks(blocks, 0, trees):
        if cancelled[0]:
            raise CancelledError
        outputs = width * np.arange(done, done + which.stop)
        block.add_predictions(x, values, which, outputs=outputs, min_splits=[min_split])
        done += which.stop
    return np.asarray(values[0])
