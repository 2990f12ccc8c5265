"""Read one tree of a fitted LightGBM model."""

from typing import Any

from tidyboost.protocols.tree_structure import Node, Split, TreeStructure


def read_tree(model: Any, tree: int) -> TreeStructure:
    """A tree, counted from 0, of a `Booster` or of its scikit-learn wrapper."""
    return tree_of(getattr(model, "booster_", model).dump_model(), tree)


def tree_of(dump: dict[str, Any], tree: int) -> TreeStructure:
    """A tree, counted from 0, of the result of `dump_model`."""

    def read(node: dict[str, Any]) -> Node:
        if "leaf_value" in node:
            return Node([node["leaf_value"]], {"n": node["leaf_count"]})
        children, column = (node["left_child"], node["right_child"]), node["split_feature"]
        if node["decision_type"] == "==":
            levels = [int(code) for code in str(node["threshold"]).split("||")]
            split = Split(children, column, levels=levels, missing_child=1)
        else:
            # If training had no missing values, LightGBM reads one as zero.
            threshold = node["threshold"]
            left = threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
            split = Split(children, column, threshold, inclusive=True, missing_child=int(not left))
        facts = {"n": node["internal_count"], "gain": node["split_gain"]}
        return Node([node["internal_value"]], facts, split)

    outputs = dump["num_tree_per_iteration"]
    root = dump["tree_info"][tree]["tree_structure"]
    return TreeStructure(root, read, boosted=True, output=tree % outputs if outputs > 1 else None)
