"""Decision trees, which predict and are pruned as rpart's are."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.nodes import LEAF
from tidyboost.grower.surrogates import SPLIT, descend, validate_splits
from tidyboost.grower.table import as_proportions, by_column, count_targets, impurity_scale
from tidyboost.grower.trees import Trees, check_blocks, immutable_copy, importance, tree_structure
from tidyboost.protocols.tree_structure import Node, TreeStructure


@dataclass(frozen=True, eq=False, repr=False)
class DecisionTree:
    """One tree. Its predictions have a column for each class, or one in regression.

    Attributes:
        tree: The nodes.
        n_classes: 0 in regression.
        splits: `SPLIT` records: each node's primary split and its surrogates. If there are none,
            rows follow the nodes alone.
        levels: The level codes that those list.
        use_surrogates: Whether rows follow the surrogates, which always count in importance.
    """

    tree: Trees
    n_classes: int
    splits: NDArray[Any] = field(default_factory=lambda: np.empty(0, SPLIT))
    levels: Ints = field(default_factory=lambda: np.empty(0, np.uint32))
    use_surrogates: bool = True

    def __post_init__(self) -> None:
        check_blocks([self.tree], count_targets(self.n_classes))
        object.__setattr__(self, "splits", immutable_copy(self.splits, SPLIT, 1, "splits"))
        object.__setattr__(self, "levels", immutable_copy(self.levels, "u4", 1, "levels"))
        if len(self.splits):
            validate_splits(self.splits, self.levels, self.tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return DecisionTree, tuple(vars(self).values())

    def __repr__(self) -> str:
        return f"<DecisionTree: {(self.tree.nodes['left'] == LEAF).sum():,} leaves>"

    def predict(self, x: Floats) -> Floats:
        """Predict the values of the nodes at which the rows end."""
        columns, nodes = by_column(x, self.tree.n_columns), self.tree.nodes
        if not len(self.splits):
            sums = np.zeros((1, self.tree.n_targets, len(x)))
            self.tree.add_predictions(columns, sums, slice(1))
            return as_proportions(sums[0].T, self.n_classes)
        bounds = np.searchsorted(self.splits["node"], np.arange(len(nodes) + 1))
        starts, stops, ends = bounds[:-1], bounds[1:], np.empty(len(x), np.int64)
        if not self.use_surrogates:
            stops = np.minimum(stops, starts + 1)
        descend(nodes, self.splits, self.levels, starts, stops, columns, ends)
        return as_proportions(self.tree.values[ends], self.n_classes)

    def importance(self) -> Floats:
        """The impurity that each column's splits remove.

        A surrogate gets the gain of the split that it mimics, times its adjusted agreement.
        """
        surrogates = self._surrogates()
        credit = self.tree.nodes["gain"][surrogates["node"]] * surrogates["adjusted"]
        gains = np.bincount(surrogates["column"], credit, self.tree.n_columns)
        return (importance([self.tree]) + gains) * impurity_scale(self.n_classes)

    def tree_structure(self, tree: int) -> TreeStructure:
        """Describe the tree, numbered 0. Where surrogates decide, no side takes missing values."""
        plain = tree_structure([self.tree], tree, self.n_classes)
        with_surrogates = set(self._surrogates()["node"].tolist() if self.use_surrogates else ())

        def read(at: int) -> Node:
            node = plain.read(at)
            if node.split and at in with_surrogates:
                return replace(node, split=replace(node.split, missing_child=None))
            return node

        return replace(plain, read=read)

    def pruned(self, cost_complexity: float, max_depth: int) -> "DecisionTree":
        """The tree whose every split saves `cost_complexity` of the root's risk, on average."""
        nodes, proportions = self.tree.nodes, as_proportions(self.tree.values, self.n_classes)
        risks, means = nodes["impurity"], proportions[:, 0]
        if self.n_classes:
            # Rounding recovers whole counts from proportions, so that equal risks compare as equal.
            risks = nodes["weight"] * (1 - proportions.max(axis=1))
            whole = np.round(risks)
            risks = np.where(np.isclose(risks, whole, rtol=1e-9, atol=0), whole, risks)
            means = proportions @ np.arange(self.n_classes)
        pruner = _Pruner(nodes["left"].tolist(), risks.tolist(), means.tolist(), cost_complexity)
        kept = pruner.visit(0, risks[0], max_depth).kept
        tree, splits = self.tree.cut(kept), self.splits
        if len(splits):
            places = np.full(len(nodes), -1)
            places[sorted(kept)] = np.flatnonzero(tree.nodes["left"] != LEAF)
            splits = splits.compress(places[splits["node"]] >= 0)
            splits["node"] = places[splits["node"]]
        return replace(self, tree=tree, splits=splits)

    def _surrogates(self) -> NDArray[Any]:
        surrogates: NDArray[Any] = self.splits[1:][np.diff(self.splits["node"]) == 0]
        return surrogates


class _Subtree(NamedTuple):
    """A pruned subtree. `risk` and `splits` leave out any branch weaker than its own root."""

    complexity: float
    risk: float
    splits: int
    kept: list[int]


class _Pruner:
    """rpart's pruning, which is close to the optimal one, but bounds each node from above.

    Risk is the squared error, or the weight of the misclassified rows. A node's complexity is
    the risk that its subtree saves for each split, and must be above `alpha`.
    """

    def __init__(self, lefts: list[int], risks: list[float], means: list[float], cost: float):
        self.lefts, self.risks, self.means, self.alpha = lefts, risks, means, cost * risks[0]

    def visit(self, at: int, bound: float, depth: int) -> _Subtree:
        """Prune below a node, whose complexity is at most `bound`, to at most `depth` levels."""
        risk, left, alpha = self.risks[at], self.lefts[at], self.alpha
        leaf = _Subtree(alpha, risk, 0, [])
        if left == LEAF or depth == 0 or min(risk, bound) <= alpha:
            return leaf

        low, high = sorted((left, left + 1), key=self.means.__getitem__)
        first = self.visit(low, min(risk, bound) - alpha, depth - 1)
        saved = max((risk - first.risk) / (first.splits + 1), risk - self.risks[low])
        second = self.visit(high, min(saved, bound) - alpha, depth - 1)

        below, splits = first.risk + second.risk, first.splits + second.splits + 1
        for branch, child in sorted([(second, high), (first, low)], key=lambda b: b[0].complexity):
            if branch.complexity >= (risk - below) / splits:
                break
            below, splits = below - branch.risk + self.risks[child], splits - branch.splits
        complexity = (risk - below) / splits
        if complexity <= alpha:
            return leaf
        return _Subtree(complexity, below, splits, [at, *first.kept, *second.kept])
