"""Rewrite the trees of a sparse fit, so that they read any matrix as their layout does.

Such a tree finds a zero by its absence, and would misread a dense array. The new one compares zero
with its thresholds, and sends an absent cell the same way. Where a split sent zero with the high
values and the small ones apart, that takes two splits, and a copy of the branch that they share.
"""

import json
from itertools import groupby
from typing import Any

import numpy as np
import xgboost as xgb

from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.errors import SpecError

_ABOVE_ZERO = np.finfo(np.float32).tiny
_ABOVE_ALL = float(np.finfo(np.float32).max)
_MAX_NODES = 2**20
_NO_PARENT = 2**31 - 1


def for_any_matrix(
    booster: xgb.Booster, layout: SparseLayout, trees: slice = slice(None)
) -> xgb.Booster:
    """A copy of a booster, in which these trees no longer need the layout."""
    content = json.loads(booster.save_raw("json"))
    model = content["learner"]["gradient_booster"]
    for tree in model.get("gbtree", model)["model"].get("trees", [])[trees]:
        tree.update(_rewritten(tree, layout))
    return xgb.Booster(model_file=bytearray(json.dumps(content).encode()))


def _intervals(tree: dict[str, Any], layout: SparseLayout) -> list[list[tuple[float, int]]]:
    """For each node, the intervals of its column in order: each one's start, and its child."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    columns = np.where(left < 0, 0, tree["split_indices"])[:, None]
    thresholds = np.array(tree["split_conditions"], np.float32)[:, None]
    fixed = np.tile(np.array([-np.inf, 0, _ABOVE_ZERO], np.float32), (len(left), 1))
    starts = np.sort(np.hstack([fixed, thresholds, layout.high[columns]]))
    read = layout.stored(starts, columns)
    by_default = np.array(tree["default_left"], bool)[:, None]
    goes_left = np.where(np.isnan(read), by_default, read < thresholds)
    children = np.where(goes_left, left[:, None], right[:, None])
    return [
        [next(run) for _, run in groupby(zip(*each, strict=True), lambda pair: pair[1])]
        for each in zip(starts.tolist(), children.tolist(), strict=True)
    ]


def _rewritten(tree: dict[str, Any], layout: SparseLayout) -> dict[str, Any]:
    """A tree's new arrays. Copies share their cover and gain, which keeps the SHAP values."""
    intervals, old_cover = _intervals(tree, layout), tree["sum_hessian"]
    # Each new node: the old one, how many of its intervals are behind it, its share, its parent.
    nodes, rows = [(0, 0, 1.0, _NO_PARENT)], []
    for at, (old, done, share, _) in enumerate(nodes):
        threshold, default_left = tree["split_conditions"][old], tree["default_left"][old]
        if tree["left_children"][old] < 0:
            rows.append((-1, threshold, default_left, share * old_cover[old], 0.0))
            continue
        children = [tree["left_children"][old], tree["right_children"][old]]
        if layout.codes_missing[column := tree["split_indices"][old]]:
            if_missing = children[int(layout.fill[column] >= threshold)]
            (_, low), (threshold, high) = [*intervals[old], (_ABOVE_ALL, if_missing)][:2]
            children, default_left = [low, high], int(if_missing == low)
        elif layout.fill[column] == 0:
            children, threshold = [pair[1] for pair in intervals[old]], intervals[old][done + 1][0]
            default_left = int(threshold > 0)
        branches = [(child, 0, share / children.count(child), at) for child in children[done:]]
        cover = sum(old_cover[child] * part for child, _, part, _ in branches)
        gain = 0.0 if done else share * tree["loss_changes"][old]
        rows.append((len(nodes), threshold, default_left, cover, gain))
        nodes += branches if len(branches) == 2 else [branches[0], (old, done + 1, share, at)]
        if len(nodes) > _MAX_NODES:
            raise SpecError(
                "These trees were grown on sparse columns, and are too deep to rewrite for a dense "
                "array. Predict with the fitted model itself, or fit it with a lower `tree_depth`."
            )
    names = ("left_children", "split_conditions", "default_left", "sum_hessian", "loss_changes")
    arrays = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    parents = [_NO_PARENT if tree["parents"][0] != -1 else -1, *(node[3] for node in nodes[1:])]
    sizes = tree["tree_param"] | {"num_nodes": str(len(nodes)), "num_deleted": "0"}
    copied = _copied(tree, np.array([node[0] for node in nodes]), np.array(arrays["left_children"]))
    return arrays | copied | {"parents": parents, "tree_param": sizes}


def _copied(tree: dict[str, Any], sources: Any, left: Any) -> dict[str, Any]:
    """The arrays in which each new node has the entries of its old one, and the right children."""
    count, is_leaf = len(tree["left_children"]), left < 0
    arrays = {
        name: np.reshape(tree[name], (count, -1))[sources].ravel()
        for name in ("split_indices", "split_type", "base_weights")
    }
    arrays["right_children"] = np.where(is_leaf, -1, left + 1)
    if "leaf_weights" in tree:  # a leaf with several outputs has their place as its right child
        weights = np.reshape(
            tree["leaf_weights"], (-1, int(tree["tree_param"]["size_leaf_vector"]))
        )
        arrays["leaf_weights"] = weights[np.array(tree["right_children"])[sources[is_leaf]]].ravel()
        arrays["right_children"][is_leaf] = np.arange(is_leaf.sum())
    return {name: array.tolist() for name, array in arrays.items()}
