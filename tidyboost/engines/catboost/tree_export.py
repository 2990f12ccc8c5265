"""Read one tree of a fitted CatBoost model."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tidyboost.protocols.tree_structure import Node, Split, TreeStructure


def read_tree(model: Any, tree: int) -> TreeStructure:
    """A tree, counted from 0, read from the model's JSON dump."""
    return tree_of(dump_model(model), tree)


def dump_model(model: Any) -> Any:
    """The model's JSON, parsed."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        return json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))


def tree_of(dump: dict[str, Any], tree: int) -> TreeStructure:
    """A tree, counted from 0, of the result of `dump_model`."""
    info = dump["features_info"]
    numeric, nominal = (
        [feature["flat_feature_index"] for feature in info.get(kind, ())]
        for kind in ("float_features", "categorical_features")
    )

    def column_of(part: dict[str, Any]) -> int:
        at: int = part.get("float_feature_index", -1)
        return int(numeric[at] if at >= 0 else nominal[part["cat_feature_index"]])

    # Splits are numbered through numeric borders, then one-hot levels, then target statistics.
    statistics = [ctr["elements"] for ctr in info.get("ctrs", ()) for _ in ctr["borders"]]
    earlier = sum(len(feature["borders"] or ()) for feature in info.get("float_features", ()))
    earlier += sum(len(each.get("values", ())) for each in info.get("categorical_features", ()))

    def read(node: dict[str, Any]) -> Node:
        if "split" not in node:
            return Node(np.ravel(node["value"]).tolist(), {"n": node["weight"]})
        test, children = node["split"], (node["left"], node["right"])
        column: int | tuple[int, ...]
        if test["split_type"] == "FloatFeature":
            column = column_of(test)
        else:  # catboost keeps only hashes of levels, so these cannot be named
            parts = [test] if "border" not in test else statistics[test["split_index"] - earlier]
            column = tuple(map(column_of, parts))
        split = Split(children, column, test.get("border", 0.5), inclusive=True)
        return Node((), {"n": _weight(node)}, split)

    root = dump["trees"][tree] if "trees" in dump else _unfold(dump["oblivious_trees"][tree])
    return TreeStructure(root, read, boosted=True)


def _weight(node: dict[str, Any]) -> float:
    """The total weight of the training rows under a node."""
    if "split" in node:
        return _weight(node["left"]) + _weight(node["right"])
    return float(node["weight"])


def _unfold(tree: dict[str, Any]) -> dict[str, Any]:
    """A symmetric tree as nested nodes. Its first split decides a leaf's lowest bit."""
    values = np.reshape(tree["leaf_values"], (len(tree["leaf_weights"]), -1))
    nodes = [{"value": v, "weight": w} for v, w in zip(values, tree["leaf_weights"], strict=True)]
    for split in reversed(tree["splits"] or ()):
        halves = zip(nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :], strict=True)
        nodes = [{"split": split, "left": left, "right": right} for left, right in halves]
    return nodes[0]
