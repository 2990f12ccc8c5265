"""Random forests: trees on random draws of the rows, averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.errors import SpecError
from tidyboost.grower.nodes import LEAF
from tidyboost.grower.parallel import Halt, in_threads, plant
from tidyboost.grower.table import (
    Table,
    Targets,
    as_shares,
    by_column,
    count_targets,
    impurity_scale,
)
from tidyboost.grower.tree_export import outline
from tidyboost.grower.trees import Trees, across, check_blocks, importance
from tidyboost.grower.workspace import TreeParams
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext

ROWS_PER_BLOCK = 2**16
"""Trees are grown in blocks of about this many rows in all, whatever the number of threads."""
ROWS_PER_THREAD = 256
MOST_ROWS_AT_ONCE = 2**16


class Bagging(NamedTuple):
    """How a forest draws rows for each tree, and what it does with the trees.

    Attributes:
        trees: How many.
        fraction: A bag's size, as a share of the rows.
        replace: Whether a row can be drawn again. Case weights are its chance of being drawn.
        vote: Whether a tree gives its likeliest class, in place of the classes' shares.
        out_of_bag: Whether to predict each training row from the trees that never saw it.
        permute: Whether to measure importance by shuffling each column among such rows.
    """

    trees: int
    fraction: float = 1.0
    replace: bool = True
    vote: bool = False
    out_of_bag: bool = False
    permute: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """A grown forest. Its predictions have a column for each class, or one in regression.

    Attributes:
        blocks: The trees.
        n_classes: 0 in regression.
        out_of_bag: Each training row's prediction from the trees that never saw it, or NaN.
        permutation: How much shuffling each column raises a tree's out-of-bag error, on average.
    """

    blocks: tuple[Trees, ...]
    n_classes: int
    out_of_bag: Floats | None = None
    permutation: Floats | None = None

    def __post_init__(self) -> None:
        check_blocks(self.blocks, count_targets(self.n_classes))

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def __repr__(self) -> str:
        return f"<Forest: {len(self):,} trees>"

    def predict(self, x: Floats) -> Floats:
        """The mean of the trees' predictions."""
        return self.predict_path(x, [(len(self), 0)], FitContext())[0]

    def predict_path(
        self, x: Floats, points: Sequence[tuple[int, int]], context: FitContext
    ) -> list[Floats]:
        """The predictions of the smaller forest of each (trees, min_split), in one pass."""
        min_splits = sorted({min_split for _, min_split in points}, reverse=True)

        def predict(rows: Floats, halt: Halt) -> Floats:
            columns = by_column(rows, self.blocks[0].n_columns)
            sums = np.zeros((len(min_splits), self.blocks[0].n_targets, len(rows)))
            means, done = np.empty((len(points), len(rows), sums.shape[1])), 0
            for at, (trees, min_split) in sorted(enumerate(points), key=lambda point: point[1]):
                for block, which in across(self.blocks, done, trees):
                    if not halt[0]:
                        block.add_predictions(columns, sums, which, min_splits=min_splits)
                means[at], done = sums[min_splits.index(min_split)].T / trees, trees
            return means

        n_parts = max(
            min(context.threads, len(x) // ROWS_PER_THREAD), len(x) // MOST_ROWS_AT_ONCE, 1
        )
        means = np.concatenate(
            list(in_threads(predict, np.array_split(x, n_parts), context)), axis=1
        )
        return list(as_shares(means, self.n_classes))

    def importance(self) -> Floats:
        """By permutation, if that was measured; else the impurity removed in a tree, on average."""
        if self.permutation is not None:
            return self.permutation
        return importance(self.blocks) * impurity_scale(self.n_classes) / len(self)

    def outline(self, tree: int) -> TreeStructure:
        """One tree, counted from 0."""
        return outline(self.blocks, tree, self.n_classes)


def grow_forest(
    table: Table, targets: Targets, rules: TreeParams, bagging: Bagging, context: FitContext
) -> Forest:
    """Grow a forest. Its first trees, and their upper nodes, are those of any smaller forest."""
    targets.require_rows(table)
    n, n_targets = targets.y.shape
    size = max(int(n * min(bagging.fraction, 1)), 1)
    chances = targets.weights / targets.weights.sum() if targets.weighted else None
    if not bagging.replace and size > np.count_nonzero(targets.weights):
        raise SpecError(
            f"Each tree is to draw {size:,} different rows, but fewer have a weight above 0. "
            "Draw with `replace=True`, or lower `sample_fraction`."
        )
    per_block = min(ROWS_PER_BLOCK // n + 1, 64)

    def grow_block(first: int, halt: Halt) -> tuple[Trees, Floats, Floats]:
        rng = np.random.default_rng([context.seed, first])
        seeds = rng.integers(2**63, size=per_block, dtype=np.uint64)
        bags = _draw_bags(
            rng, min(per_block, bagging.trees - first), n, size, bagging.replace, chances
        )
        block, _ = plant(table, targets.y, bags, seeds, rules, halt, weighted=False)
        if bagging.vote and targets.n_classes:
            block = replace(block, values=_votes(block.values, targets.n_classes))
        # The targets' sums over the trees that left each row out, and then the number of those.
        left_out = np.zeros((1, n_targets + 1, n))
        if bagging.out_of_bag:
            block.add_predictions(table.x, left_out, bags=bags)
            left_out[0, -1] = (bags == 0).sum(axis=0)
        harm = np.zeros(table.n_columns)
        for tree in range(len(bags) if bagging.permute else 0):
            harm += _harm_of_shuffling(block, tree, table, targets, bags[tree], rng)
        return block, left_out[0], harm

    blocks, left_out, harm = [], np.zeros((n_targets + 1, n)), np.zeros(table.n_columns)
    for block, sums, more in in_threads(grow_block, range(0, bagging.trees, per_block), context):
        blocks.append(block)
        left_out += sums
        harm += more
    means = (left_out[:-1] / np.where(left_out[-1], left_out[-1], np.nan)).T
    return Forest(
        tuple(blocks),
        targets.n_classes,
        out_of_bag=as_shares(means, targets.n_classes) if bagging.out_of_bag else None,
        permutation=harm / bagging.trees if bagging.permute else None,
    )


def _draw_bags(
    rng: np.random.Generator, count: int, n: int, size: int, again: bool, chances: Floats | None
) -> Floats:
    """How many copies of each of `n` rows are in each bag."""
    if again:
        draws = rng.choice(n, (count, size), p=chances)
    else:
        draws = np.array([rng.choice(n, size, False, chances) for _ in range(count)])
    cells = draws + n * np.arange(count)[:, None]
    return np.bincount(cells.ravel(), minlength=count * n).reshape(count, n).astype(np.float64)


def _votes(values: Floats, n_classes: int) -> Floats:
    """One vote for each node's likeliest class, shared on a tie."""
    shares = as_shares(values, n_classes)
    likeliest = shares == shares.max(axis=1, keepdims=True)
    votes: Floats = likeliest / likeliest.sum(axis=1, keepdims=True)
    return votes[:, -values.shape[1] :]


def _harm_of_shuffling(
    block: Trees,
    tree: int,
    table: Table,
    targets: Targets,
    bag: Floats,
    rng: np.random.Generator,
) -> Floats:
    """The rise in one tree's error on its unseen rows when each column is shuffled among them."""
    x, y = table.x.compress(bag == 0, axis=1), targets.y[bag == 0].T

    def error() -> float:
        sums = np.zeros((1, *y.shape))
        block.add_predictions(x, sums, slice(tree, tree + 1))
        # Of several classes, only the share given to the true one counts, as in ranger.
        return float(((y - sums[0]) ** 2 * (y if len(y) > 1 else 1)).sum()) / max(y.shape[1], 1)

    nodes = np.split(block.nodes, block.roots[1:])[tree]
    harm, before = np.zeros(table.n_columns), error()
    for column in np.unique(nodes["column"][nodes["left"] != LEAF]):
        original = x[column].copy()
        rng.shuffle(x[column])
        harm[column], x[column] = error() - before, original
    return harm
