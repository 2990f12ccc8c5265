"""Export the engines whose trees are the grower's arrays, which include scikit-learn's."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tidyboost.engines.scikit.tree_arrays import TreeEnsembleState
from tidyboost.engines.trees.ranger import RangerState
from tidyboost.engines.trees.rpart import RpartState
from tidyboost.grower import nodes
from tidyboost.grower.boosting import Boosted
from tidyboost.grower.forest import Forest
from tidyboost.grower.trees import Trees
from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import INT64, Tensor, op, refuse
from tidyboost.onnx.numeric import argmax, argsort, cumsum, expit, float32, of_event, softmax
from tidyboost.onnx.trees import LEAF, Tree, tree_sum, tree_values


def rpart(state: RpartState, rows: Design) -> Tensor:
    """A decision tree that follows no surrogate splits."""
    fitted = state.tree
    primary = fitted.splits[np.unique(fitted.splits["node"], return_index=True)[1]]
    if fitted.use_surrogates and len(primary) < len(fitted.splits):
        refuse(
            "rpart's surrogate splits",
            "Fit decision_tree().set_engine('rpart', usesurrogate=0), in bagging() for a bag",
        )
    (tree,) = _read([fitted.tree])
    for split in primary[primary["n_left"] + primary["n_right"] > 0]:
        levels = fitted.levels[split["first_level"] :][: split["n_left"] + split["n_right"]]
        tree.sets[split["node"]] = levels[: split["n_left"]], levels[split["n_left"] :]
    values = tree_sum(rows.x, [tree], rows.encoder.level_counts)
    return of_event(values) if fitted.n_classes == 2 else values


def forest(state: RangerState, rows: Design) -> Tensor:
    """The ranger and randomForest engines."""
    if not isinstance(state.forest, Forest):
        refuse("a quantile forest, which holds its training outcomes", "Use a booster")
    means = tree_sum(rows.x, _read(state.forest.blocks), rows.encoder.level_counts) / len(
        state.forest
    )
    return of_event(means) if state.forest.n_classes == 2 else means


def gbm(state: Boosted, rows: Design) -> Tensor:
    """The gbm engine."""
    trees = _read(state.blocks, len(state.start))
    scores = tree_sum(rows.x, trees, rows.encoder.level_counts) + state.start
    if state.loss in ("gaussian", "multinomial"):
        return scores if state.loss == "gaussian" else softmax(scores)
    log_odds = scores * 2 if state.loss == "adaboost" else scores
    return of_event(expit(log_odds), rows.outcome.event or 0)


def sklearn_trees(state: TreeEnsembleState, rows: Design) -> Tensor:
    """The sklearn and adaboost engines."""
    x, trees = float32(rows.x), _read(state.blocks, state.per_round)
    if state.rule == "median":
        values = tree_values(x, trees)
        order = argsort(values)
        totals = cumsum(op("Gather", state.tree_weights, order, axis=0))
        middle = argmax((totals >= totals.take(-1) / 2).cast()).cast(INT64)
        position = op("GatherElements", order, middle, width=1, axis=1)
        return op("GatherElements", values, position, width=1, axis=1)
    sums = tree_sum(x, trees) + state.start
    if state.rule == "mean":
        return sums / len(trees)
    if state.rule == "vote":
        sums = sums / sum(state.tree_weights) * state.classes / (state.classes - 1) ** 2
    if not state.classes:
        return sums
    return of_event(expit(sums), state.event) if sums.width == 1 else softmax(sums)


def _read(blocks: Iterable[Trees], per_round: int = 1) -> list[Tree]:
    """Each tree of some blocks. The trees of a round take the outputs in turn."""
    trees = []
    for block in blocks:
        for start, stop in pairwise([*block.roots, len(block.nodes)]):
            own = block.nodes[start:stop]
            is_leaf = own["left"] == nodes.LEAF
            left = np.where(is_leaf, LEAF, own["left"] - start)
            sets = {
                int(at): (block.levels[own["first_level"][at] :][: own["n_levels"][at]], None)
                for at in np.flatnonzero(~is_leaf & (own["n_levels"] > 0))
            }
            links = left, left + 1, own["gap"] - start
            values = block.values[start:stop]
            trees.append(Tree(*links, own["column"], own["threshold"], values, sets=sets))
    return [replace(tree, output=at % per_round) for at, tree in enumerate(trees)]
