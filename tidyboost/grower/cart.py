"""Grow a decision tree as rpart does, and give it its surrogate splits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.grower.nodes import LEAF, TreeArrays
from tidyboost.grower.parallel import CancelFlag, grow_tree, in_threads
from tidyboost.grower.pruning import DecisionTree
from tidyboost.grower.surrogate_search import SurrogateParams, SurrogateSearch, list_splits
from tidyboost.grower.surrogates import SPLIT
from tidyboost.grower.table import (
    MISSING_RANK,
    Table,
    Targets,
    as_proportions,
    by_column,
    impurity_scale,
)
from tidyboost.grower.traversal import Router
from tidyboost.grower.trees import Trees
from tidyboost.grower.workspace import TreeParams
from tidyboost.runtime.context import FitContext


@dataclass(frozen=True, eq=False, repr=False)
class TrainingData:
    """The training rows of a grown tree, kept to find its surrogates later.

    That costs about as much as growing it, and on complete data a search seldom needs any.

    Attributes:
        ordered: Which columns hold the codes of ordered levels.
        rows: The table's rows, in an order that keeps each node's together.
        spans: Each node's `SPAN` of them.
    """

    table: Table
    targets: Targets
    ordered: NDArray[np.bool_]
    params: SurrogateParams
    rows: Ints
    spans: NDArray[Any]

    def with_surrogates(
        self, grown: DecisionTree, context: FitContext, x: Floats | None = None
    ) -> DecisionTree:
        """The tree with all its surrogates, or with only those that the rows of `x` need."""
        table, tree = self.table, grown.tree
        parents = tree.nodes[tree.nodes["left"] != LEAF]
        if x is not None and not (parents["n_levels"].any() or np.isnan(x).any()):
            return grown
        columns = np.empty((table.n_columns, 0)) if x is None else by_column(x, table.n_columns)
        search = SurrogateSearch.of(table, self.targets, self.params)
        router = Router.of(columns.shape[1], 0)
        router.rows[:] = np.arange(len(router.rows))
        parts = np.zeros((len(tree.nodes), 2), np.int64)
        parts[0, 1] = len(router.rows)
        widest = np.sort(np.diff(table.starts)[table.nominal])[-len(search.chosen) :]
        splits = np.empty(len(parents) * len(search.chosen), SPLIT)
        levels = np.empty(np.minimum.outer(parents["count"], widest).sum(), np.uint32)

        def find(arrays: TreeArrays, cancelled: CancelFlag) -> Any:
            return list_splits(
                table, self.rows, self.spans, arrays, search,
                columns, router, parts, splits, levels, cancelled,
            )  # fmt: skip

        arrays = TreeArrays(tree.nodes, tree.values, tree.levels)
        ((n_splits, n_levels),) = in_threads(find, [arrays], context)
        splits = _between_levels(splits[:n_splits], self.ordered)
        return replace(grown, splits=splits, levels=levels[:n_levels])


def grow_decision_tree(
    table: Table, targets: Targets, ordered: NDArray[np.bool_],
    params: TreeParams, surrogates: SurrogateParams, cost_complexity: float, context: FitContext,
) -> tuple[DecisionTree, TrainingData]:  # fmt: skip
    """A tree that holds every split that pruning at `cost_complexity` or above could keep.

    It has no surrogates yet.
    """
    search = None
    if table.ranks.min() == MISSING_RANK:
        # rpart leaves out a row that lacks every predictor, unless there are case weights.
        if (known := table.ranks.any(axis=0)).any() and not np.ptp(targets.weights):
            targets = targets._replace(weights=targets.weights * known)
        search = SurrogateSearch.of(table, targets, surrogates)
    # A node's risk is at most its impurity, and one that risks less than alpha is pruned.
    alpha = cost_complexity * _root_risk(targets) / impurity_scale(targets.n_classes)
    params = params._replace(min_impurity=0.999 * alpha, skip_missing=True)
    tree, work = grow_tree(table, targets, params, context, search)
    nodes = _between_levels(tree.nodes, ordered)
    nodes["gap"] = _defaults(tree, majority=surrogates.use == 2)
    grown = DecisionTree(
        replace(tree, nodes=nodes), targets.n_classes, use_surrogates=surrogates.use > 0
    )
    spans = work.spans[: len(nodes)].copy()
    return grown, TrainingData(table, targets, ordered, surrogates, work.rows, spans)


def _root_risk(targets: Targets) -> float:
    y, weights = targets.y, targets.weights
    mean = np.average(y, axis=0, weights=weights)
    if targets.n_classes:
        return float(weights.sum() * (1 - as_proportions(mean, targets.n_classes).max()))
    return float(weights @ (y[:, 0] - mean) ** 2)


def _defaults(tree: Trees, majority: bool) -> Ints:
    """Where each node sends a row that no split places: to its child with more rows, or nowhere."""
    lefts, counts = tree.nodes["left"], tree.nodes["count"]
    parents, defaults = np.flatnonzero(lefts != LEAF), np.zeros(len(lefts), np.int64)
    left = lefts[parents]
    lead = counts[left + 1] - counts[left]
    defaults[parents] = np.where(majority & (lead != 0), left + (lead > 0), parents)
    return defaults


def _between_levels(splits: NDArray[Any], ordered: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy of nodes or splits in which an ordered level at the threshold itself is below it."""
    splits, moved = splits.copy(), ordered[splits["column"]]
    splits["threshold"][moved] = np.floor(splits["threshold"][moved]) + 0.5
    return splits
