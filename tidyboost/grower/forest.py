"""Random forests: trees on random draws of the rows, averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import SpecError
from tidyboost.grower.nodes import LEAF
from tidyboost.grower.parallel import CancelFlag, grow_trees, in_threads
from tidyboost.grower.table import (
    Table,
    Targets,
    as_proportions,
    by_column,
    count_targets,
    impurity_scale,
)
from tidyboost.grower.trees import Trees, check_blocks, importance, slice_blocks, tree_structure
from tidyboost.grower.workspace import TreeParams
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import CancelledError, FitContext

ROWS_PER_BLOCK = 2**16
"""Trees are grown in blocks of about this many rows in all, whatever the number of threads."""
ROWS_PER_THREAD = 256
MAX_ROWS_AT_ONCE = 2**16


class ForestParams(NamedTuple):
    """How a forest samples rows for each tree, and how it combines and scores the trees.

    Attributes:
        trees: The number of trees.
        fraction: A bag's size, as a fraction of the rows.
        replace: Whether a row can be drawn again. Case weights are sampling probabilities.
        vote: Whether a tree gives its most likely class, instead of the class proportions.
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

        def predict(rows: Floats, cancelled: CancelFlag) -> Floats:
            columns = by_column(rows, self.blocks[0].n_columns)
            sums = np.zeros((len(min_splits), self.blocks[0].n_targets, len(rows)))
            means, done = np.empty((len(points), len(rows), sums.shape[1])), 0
            for at, (trees, min_split) in sorted(enumerate(points), key=lambda point: point[1]):
                for block, which in slice_blocks(self.blocks, done, trees):
                    if not cancelled[0]:
                        block.add_predictions(columns, sums, which, min_splits=min_splits)
                means[at], done = sums[min_splits.index(min_split)].T / trees, trees
            return means

        threads = min(context.threads, len(x) // ROWS_PER_THREAD)
        parts = np.array_split(x, max(threads, len(x) // MAX_ROWS_AT_ONCE, 1))
        means = np.concatenate(list(in_threads(predict, parts, context)), axis=1)
        return list(as_proportions(means, self.n_classes))

    def importance(self) -> Floats:
        """Permutation importance if it was measured, or else the mean decrease in impurity."""
        if self.permutation is not None:
            return self.permutation
        return importance(self.blocks) * impurity_scale(self.n_classes) / len(self)

    def tree_structure(self, tree: int) -> TreeStructure:
        """Describe one tree, counted from 0."""
        return tree_structure(self.blocks, tree, self.n_classes)


def grow_forest(
    table: Table, targets: Targets, params: TreeParams, settings: ForestParams, context: FitContext
) -> Forest:
    """Grow a forest. Its first trees, and their upper nodes, are those of any smaller forest."""
    targets.require_rows(table)
    n, n_targets = targets.y.shape
    if not settings.replace and _bag_size(n, settings) > np.count_nonzero(targets.weights):
        raise SpecError(
            f"Each tree is to draw {_bag_size(n, settings):,} different rows, but fewer have a "
            "weight above 0. Draw with `replace=True`, or lower `sample_fraction`."
        )

    def grow_block(first: int, cancelled: CancelFlag) -> tuple[Trees, Floats, Floats]:
        bags, seeds, rng = draw_block(targets, settings, context.seed, first)
        block, _ = grow_trees(table, targets.y, bags, seeds, params, cancelled, weighted=False)
        if settings.vote and targets.n_classes:
            block = replace(block, values=_votes(block.values, targets.n_classes))
        # The targets' sums over the trees that left each row out, and then the number of those.
        left_out = np.zeros((1, n_targets + 1, n))
        if settings.out_of_bag:
            block.add_predictions(table.x, left_out, bags=bags)
            left_out[0, -1] = (bags == 0).sum(axis=0)
        increase = np.zeros(table.n_columns)
        for tree in range(len(bags) if settings.permute else 0):
            increase += _permutation_importance(
                block, tree, table, targets, bags[tree], rng, cancelled
            )
        return block, left_out[0], increase

    blocks, left_out, increase = [], np.zeros((n_targets + 1, n)), np.zeros(table.n_columns)
    firsts = range(0, settings.trees, _block_size(n))
    for block, sums, more in in_threads(grow_block, firsts, context):
        blocks.append(block)
        left_out += sums
        increase += more
    means = (left_out[:-1] / np.where(left_out[-1], left_out[-1], np.nan)).T
    return Forest(
        tuple(blocks),
        targets.n_classes,
        out_of_bag=as_proportions(means, targets.n_classes) if settings.out_of_bag else None,
        permutation=increase / settings.trees if settings.permute else None,
    )


def draw_block(
    targets: Targets, settings: ForestParams, seed: int, first: int
) -> tuple[Floats, Ints, np.random.Generator]:
    """The draws of the block of trees that starts at `first`, which are the same each time.

    Returns:
        How many copies of each row are in each tree's bag, the trees' seeds, and the generator.
    """
    n, rng = len(targets.y), np.random.default_rng([seed, first])
    seeds = rng.integers(2**63, size=_block_size(n), dtype=np.uint64)
    count, size = min(len(seeds), settings.trees - first), _bag_size(n, settings)
    prob = targets.weights / targets.weights.sum() if targets.weighted else None
    if settings.replace:
        draws = rng.choice(n, (count, size), p=prob)
    else:
        draws = np.array([rng.choice(n, size, False, prob) for _ in range(count)])
    cells = draws + n * np.arange(count)[:, None]
    bags = np.bincount(cells.ravel(), minlength=count * n).reshape(count, n)
    return bags.astype(np.float64), seeds, rng


def _block_size(n: int) -> int:
    return min(ROWS_PER_BLOCK // n + 1, 64)


def _bag_size(n: int, settings: ForestParams) -> int:
    return max(int(n * min(settings.fraction, 1)), 1)


def _votes(values: Floats, n_classes: int) -> Floats:
    """One vote for each node's most likely class, shared on a tie."""
    proportions = as_proportions(values, n_classes)
    most_likely = proportions == proportions.max(axis=1, keepdims=True)
    votes: Floats = most_likely / most_likely.sum(axis=1, keepdims=True)
    return votes[:, -values.shape[1] :]


def _permutation_importance(
    block: Trees, tree: int, table: Table, targets: Targets,
    bag: Floats, rng: np.random.Generator, cancelled: CancelFlag,
) -> Floats:  # fmt: skip
    """The rise in one tree's error on its unseen rows when each column is shuffled among them."""
    x, y = table.x.compress(bag == 0, axis=1), targets.y[bag == 0].T

    def error() -> float:
        sums = np.zeros((1, *y.shape))
        block.add_predictions(x, sums, slice(tree, tree + 1))
        # Of several classes, only the probability given to the true one counts, as in ranger.
        return float(((y - sums[0]) ** 2 * (y if len(y) > 1 else 1)).sum()) / max(y.shape[1], 1)

    nodes = np.split(block.nodes, block.roots[1:])[tree]
    increase, before = np.zeros(table.n_columns), error()
    for column in np.unique(nodes["column"][nodes["left"] != LEAF]):
        if cancelled[0]:
            raise CancelledError
        original = x[column].copy()
        rng.shuffle(x[column])
        increase[column], x[column] = error() - before, original
    return increase
