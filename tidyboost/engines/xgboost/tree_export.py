"""Read one tree of a fitted xgboost model."""

import json
from typing import Any

from tidyboost.errors import SpecError
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure


def read_tree(model: Any, tree: int) -> TreeStructure:
    """A tree, counted from 0, of a `Booster` or of its scikit-learn wrapper."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    booster = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    if booster["name"] == "gblinear":
        raise SpecError("The gblinear booster has no tree to draw. Use booster='gbtree'.")
    forest = booster.get("gbtree", booster)["model"]
    nodes, outputs = forest["trees"][tree], forest["tree_info"]

    def read(index: int) -> Node:
        facts, number = {"cover": nodes["sum_hessian"][index]}, nodes["split_conditions"][index]
        if nodes["left_children"][index] < 0:
            return Node([number], facts)
        children = nodes["left_children"][index], nodes["right_children"][index]
        missing = 0 if nodes["default_left"][index] else 1
        split = Split(children, nodes["split_indices"][index], number, missing_child=missing)
        return Node((), facts | {"gain": nodes["loss_changes"][index]}, split)

    return TreeStructure(0, read, boosted=True, output=outputs[tree] if any(outputs) else None)
