"""Decision trees, grown once and pruned as rpart prunes them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.grower.nodes import LEAF
from tidyboost.grower.outlining import outline
from tidyboost.grower.planting import grow_tree
from tidyboost.grower.table import (
    Table,
    Targets,
    as_shares,
    by_column,
    count_targets,
    impurity_scale,
)
from tidyboost.grower.trees import Trees, check_blocks, importance
from tidyboost.grower.workspace import Rules
from tidyboost.protocols.outline import Outline
from tidyboost.running.run import Run


@dataclass(frozen=True, eq=False, repr=False)
class DecisionTree:
    """One tree. Its predictions have a column for each class, or one in regression."""

    tree: Trees
    n_classes: int

    def __post_init__(self) -> None:
        check_blocks([self.tree], count_targets(self.n_classes))

    def __repr__(self) -> str:
        return f"<DecisionTree: {(self.tree.nodes['left'] == LEAF).sum():,} leaves>"

    def predict(self, x: Floats) -> Floats:
        """The values of the leaves that the rows reach."""
        sums = np.zeros((1, self.tree.n_targets, len(x)))
        self.tree.add_predictions(by_column(x, self.tree.n_columns), sums, slice(1))
        return as_shares(sums[0].T, self.n_classes)

    def importance(self) -> Floats:
        """The impurity that each column's splits remove."""
        return importance([self.tree]) * impurity_scale(self.n_classes)

    def outline(self, tree: int) -> Outline:
        """The tree, whose number is 0."""
        return outline([self.tree], tree, self.n_classes)

    def pruned(self, cost_complexity: float, max_depth: int) -> "DecisionTree":
        """The tree whose every split saves `cost_complexity` of the root's risk, on average."""
        nodes, shares = self.tree.nodes, as_shares(self.tree.values, self.n_classes)
        risks, means = nodes["impurity"], shares[:, 0]
        if self.n_classes:
            # Rounding recovers whole counts from shares, so that equal risks compare as equal.
            risks = nodes["weight"] * (1 - shares.max(axis=1))
            whole = np.round(risks)
            risks = np.where(np.isclose(risks, whole, rtol=1e-9, atol=0), whole, risks)
            means = shares @ np.arange(self.n_classes)
        pruner = _Pruner(nodes["left"].tolist(), risks.tolist(), means.tolist(), cost_complexity)
        kept = pruner.visit(0, risks[0], max_depth).kept
        return DecisionTree(self.tree.cut(kept), self.n_classes)


def grow_decision_tree(
    table: Table, targets: Targets, rules: Rules, cost_complexity: float, run: Run
) -> DecisionTree:
    """A tree that holds every split that pruning at `cost_complexity` or above could keep."""
    y, weights = targets.y, targets.weights
    mean = np.average(y, axis=0, weights=weights)
    if targets.n_classes:
        root_risk = weights.sum() * (1 - as_shares(mean, targets.n_classes).max())
    else:
        root_risk = weights @ (y[:, 0] - mean) ** 2
    # A node's risk is at most its impurity, and one that risks less than the price is pruned.
    price = cost_complexity * root_risk / impurity_scale(targets.n_classes)
    rules = rules._replace(min_impurity=0.999 * price)
    return DecisionTree(grow_tree(table, targets, rules, run), targets.n_classes)


class _Subtree(NamedTuple):
    """A pruned subtree. `risk` and `splits` leave out any branch weaker than its own root."""

    complexity: float
    risk: float
    splits: int
    kept: list[int]


class _Pruner:
    """rpart's pruning, which is close to the optimal one, but bounds each node from above.

    Risk is the squared error, or the weight of the misclassified rows. A node's complexity is
    the risk that its subtree saves for each split, and must be above `price`.
    """

    def __init__(self, lefts: list[int], risks: list[float], means: list[float], cost: float):
        self.lefts, self.risks, self.means, self.price = lefts, risks, means, cost * risks[0]

    def visit(self, at: int, bound: float, depth: int) -> _Subtree:
        """Prune below a node, whose complexity is at most `bound`, to at most `depth` levels."""
        risk, left, price = self.risks[at], self.lefts[at], self.price
        leaf = _Subtree(price, risk, 0, [])
        if left == LEAF or depth == 0 or min(risk, bound) <= price:
            return leaf

        low, high = sorted((left, left + 1), key=self.means.__getitem__)
        first = self.visit(low, min(risk, bound) - price, depth - 1)
        saved = max((risk - first.risk) / (first.splits + 1), risk - self.risks[low])
        second = self.visit(high, min(saved, bound) - price, depth - 1)

        below, splits = first.risk + second.risk, first.splits + second.splits + 1
        for branch, child in sorted([(second, high), (first, low)], key=lambda b: b[0].complexity):
            if branch.complexity >= (risk - below) / splits:
                break
            below, splits = below - branch.risk + self.risks[child], splits - branch.splits
        complexity = (risk - below) / splits
        if complexity <= price:
            return leaf
        return _Subtree(complexity, below, splits, [at, *first.kept, *second.kept])
