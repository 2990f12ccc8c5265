"""Read one tree out of any library's fitted model. No library is imported here."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tidyboost.errors import SpecError
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure


def tree_structure_of(model: Any, tree: int) -> TreeStructure:
    """A tree, counted from 0, of what `extract_fit_engine` gives. `IndexError` if there is none."""
    library = type(model).__module__.partition(".")[0]
    return _READERS.get(library, _own)(model, tree)


def _own(model: Any, tree: int) -> TreeStructure:
    if not hasattr(model, "outline"):
        raise _no_trees(model)
    outline: TreeStructure = model.outline(tree)
    return outline


def _no_trees(model: Any) -> SpecError:
    return SpecError(
        f"This model, a {type(model).__name__}, has no tree to draw. plot_tree() takes a fitted "
        "decision_tree(), rand_forest() or boost_tree()."
    )


def _xgboost(model: Any, tree: int) -> TreeStructure:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    booster = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    if booster["name"] == "gblinear":
        raise _no_trees(model)
    forest = booster.get("gbtree", booster)["model"]
    nodes, outputs = forest["trees"][tree], forest["tree_info"]

    def read(at: int) -> Node:
        facts, number = {"cover": nodes["sum_hessian"][at]}, nodes["split_conditions"][at]
        if nodes["left_children"][at] < 0:
            return Node([number], facts)
        children = nodes["left_children"][at], nodes["right_children"][at]
        gap = 0 if nodes["default_left"][at] else 1
        split = Split(children, nodes["split_indices"][at], number, missing_child=gap)
        return Node((), facts | {"gain": nodes["loss_changes"][at]}, split)

    return TreeStructure(0, read, boosted=True, output=outputs[tree] if any(outputs) else None)


def _lightgbm(model: Any, tree: int) -> TreeStructure:
    dump = getattr(model, "booster_", model).dump_model()

    def read(node: dict[str, Any]) -> Node:
        if "leaf_value" in node:
            return Node([node["leaf_value"]], {"n": node["leaf_count"]})
        children, column = (node["left_child"], node["right_child"]), node["split_feature"]
        if node["decision_type"] == "==":
            levels = [int(code) for code in str(node["threshold"]).split("||")]
            split = Split(children, column, levels=levels, missing_child=1)
        else:
            # With no gap in training, lightgbm reads a gap as zero.
            zero_if_missing = node["missing_type"] == "None"
            left = node["threshold"] >= 0 if zero_if_missing else node["default_left"]
            split = Split(
                children, column, node["threshold"], inclusive=True, missing_child=int(not left)
            )
        facts = {"n": node["internal_count"], "gain": node["split_gain"]}
        return Node([node["internal_value"]], facts, split)

    outputs = dump["num_tree_per_iteration"]
    root = dump["tree_info"][tree]["tree_structure"]
    return TreeStructure(root, read, boosted=True, output=tree % outputs if outputs > 1 else None)


def _catboost(model: Any, tree: int) -> TreeStructure:
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        dump = json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))
    info = dump["features_info"]
    numbers, nominal = (
        [feature["flat_feature_index"] for feature in info.get(kind, ())]
        for kind in ("float_features", "categorical_features")
    )

    def columns_of(part: dict[str, Any]) -> int:
        at: int = part.get("float_feature_index", -1)
        return int(numbers[at] if at >= 0 else nominal[part["cat_feature_index"]])

    # Splits are numbered through the numbers' borders, the single levels, then the statistics'.
    statistics = [ctr["elements"] for ctr in info.get("ctrs", ()) for _ in ctr["borders"]]
    earlier = sum(len(feature["borders"] or ()) for feature in info.get("float_features", ()))
    earlier += sum(len(each.get("values", ())) for each in info.get("categorical_features", ()))

    def read(node: dict[str, Any]) -> Node:
        if "split" not in node:
            return Node(np.ravel(node["value"]).tolist(), {"n": node["weight"]})
        test, children = node["split"], (node["left"], node["right"])
        column: int | tuple[int, ...]
        if test["split_type"] == "FloatFeature":
            column = columns_of(test)
        else:  # catboost keeps only hashes of levels, so these cannot be named
            parts = [test] if "border" not in test else statistics[test["split_index"] - earlier]
            column = tuple(map(columns_of, parts))
        split = Split(children, column, test.get("border", 0.5), inclusive=True)
        return Node((), {"n": _catboost_weight(node)}, split)

    root = dump["trees"][tree] if "trees" in dump else _unfold(dump["oblivious_trees"][tree])
    return TreeStructure(root, read, boosted=True)


def _catboost_weight(node: dict[str, Any]) -> float:
    if "split" in node:
        return _catboost_weight(node["left"]) + _catboost_weight(node["right"])
    return float(node["weight"])


def _unfold(tree: dict[str, Any]) -> dict[str, Any]:
    """A symmetric tree as nested nodes. Its first split decides a leaf's lowest bit."""
    values = np.reshape(tree["leaf_values"], (len(tree["leaf_weights"]), -1))
    nodes = [{"value": v, "weight": w} for v, w in zip(values, tree["leaf_weights"], strict=True)]
    for split in reversed(tree["splits"] or ()):
        halves = zip(nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :], strict=True)
        nodes = [{"split": split, "left": left, "right": right} for left, right in halves]
    return nodes[0]


def _sklearn(model: Any, tree: int) -> TreeStructure:
    if hasattr(model, "_predictors"):
        return _sklearn_histogram(model, tree)
    members: Any = getattr(model, "estimators_", [model])
    # Gradient boosting alone keeps an array of them, by round and class.
    boosted = isinstance(members, np.ndarray)
    member = members.flat[tree] if boosted else members[tree]
    if not hasattr(member, "tree_"):
        raise _no_trees(model)
    nodes, scale = member.tree_, model.learning_rate if boosted else 1
    columns = getattr(model, "estimators_features_", {tree: range(nodes.n_features)})[tree]
    measure = {"gini": "Gini", "squared_error": "MSE", "friedman_mse": "MSE"}

    def read(at: int) -> Node:
        value = (scale * nodes.value[at, 0]).tolist()
        impurity = {measure.get(member.criterion, "impurity"): nodes.impurity[at]}
        facts = {"n": nodes.n_node_samples[at], **impurity}
        if nodes.children_left[at] < 0:
            return Node(value, facts)
        children, column = (nodes.children_left[at], nodes.children_right[at]), nodes.feature[at]
        gap = int(not nodes.missing_go_to_left[at])
        split = Split(
            children, int(columns[column]), nodes.threshold[at], inclusive=True, missing_child=gap
        )
        return Node(value, facts, split)

    outputs = members.shape[1] if boosted else 1
    return TreeStructure(0, read, boosted, tree % outputs if outputs > 1 else None)


def _sklearn_histogram(model: Any, tree: int) -> TreeStructure:
    outputs = model.n_trees_per_iteration_
    nodes = model._predictors[tree // outputs][tree % outputs].nodes
    if model.is_categorical_ is not None:
        raise SpecError("A histogram booster's splits on levels cannot be drawn. Use step_dummy().")

    def read(at: int) -> Node:
        node = nodes[at]
        if node["is_leaf"]:
            return Node([node["value"]], {"n": node["count"]})
        children, gap = (node["left"], node["right"]), int(not node["missing_go_to_left"])
        split = Split(
            children, int(node["feature_idx"]), node["num_threshold"], True, missing_child=gap
        )
        return Node((), {"n": node["count"], "gain": node["gain"]}, split)

    return TreeStructure(0, read, boosted=True, output=tree % outputs if outputs > 1 else None)


_READERS: dict[str, Callable[[Any, int], TreeStructure]] = {
    "catboost": _catboost,
    "lightgbm": _lightgbm,
    "sklearn": _sklearn,
    "xgboost": _xgboost,
}
