"""Read one tree of a fitted scikit-learn model."""

from typing import Any

import numpy as np

from tidyboost.errors import SpecError
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure


def read_tree(model: Any, tree: int) -> TreeStructure:
    """A tree, counted from 0, of a decision tree or of an ensemble of them."""
    if hasattr(model, "_predictors"):
        return _read_histogram_tree(model, tree)
    members: Any = getattr(model, "estimators_", [model])
    # Gradient boosting alone keeps an array of them, by round and class.
    boosted = isinstance(members, np.ndarray)
    member = members.flat[tree] if boosted else members[tree]
    if not hasattr(member, "tree_"):
        raise SpecError(
            f"This model, a {type(model).__name__}, has no tree to draw. plot_tree() takes a "
            "fitted decision tree, forest or booster."
        )
    nodes, scale = member.tree_, model.learning_rate if boosted else 1
    columns = getattr(model, "estimators_features_", {tree: range(nodes.n_features)})[tree]
    measure = {"gini": "Gini", "squared_error": "MSE", "friedman_mse": "MSE"}

    def read(index: int) -> Node:
        value = (scale * nodes.value[index, 0]).tolist()
        impurity = {measure.get(member.criterion, "impurity"): nodes.impurity[index]}
        facts = {"n": nodes.n_node_samples[index], **impurity}
        if nodes.children_left[index] < 0:
            return Node(value, facts)
        children = nodes.children_left[index], nodes.children_right[index]
        column, threshold = int(columns[nodes.feature[index]]), nodes.threshold[index]
        missing = int(not nodes.missing_go_to_left[index])
        split = Split(children, column, threshold, inclusive=True, missing_child=missing)
        return Node(value, facts, split)

    outputs = members.shape[1] if boosted else 1
    return TreeStructure(0, read, boosted, tree % outputs if outputs > 1 else None)


def _read_histogram_tree(model: Any, tree: int) -> TreeStructure:
    """A tree of `HistGradientBoosting*`, which has no public way to give its trees."""
    outputs = model.n_trees_per_iteration_
    nodes = model._predictors[tree // outputs][tree % outputs].nodes
    if model.is_categorical_ is not None:
        raise SpecError("A histogram booster's splits on levels cannot be drawn. Use step_dummy().")

    def read(index: int) -> Node:
        node = nodes[index]
        if node["is_leaf"]:
            return Node([node["value"]], {"n": node["count"]})
        children, missing = (node["left"], node["right"]), int(not node["missing_go_to_left"])
        column, threshold = int(node["feature_idx"]), node["num_threshold"]
        split = Split(children, column, threshold, inclusive=True, missing_child=missing)
        return Node((), {"n": node["count"], "gain": node["gain"]}, split)

    return TreeStructure(0, read, boosted=True, output=tree % outputs if outputs > 1 else None)
