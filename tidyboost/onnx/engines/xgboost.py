"""Export xgboost's trees. It computes in 32 bits, so the graph rounds wherever it does.

Otherwise a prediction near 0, or the complement of a probability near 1, would lose its digits.
"""

import json
from typing import Any

import numpy as np

from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.engines.xgboost.objectives import LOG_LINK, LOGIT_LINK
from tidyboost.engines.xgboost.state import XGBoostState
from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import FLOAT, Tensor, hstack, refuse
from tidyboost.onnx.numeric import (
    clip,
    cumsum,
    equal,
    exp,
    float32,
    isnan,
    of_event,
    row_max,
    row_sum,
    where,
)
from tidyboost.onnx.trees import Tree, tree_values

_TREES_AT_ONCE = 64
_MAX_EXPONENT = float(np.float32(88.7))


def xgboost(state: XGBoostState, rows: Design) -> Tensor:
    """The xgboost engine."""
    learner = json.loads(state.booster.save_raw("json"))["learner"]
    x = float32(rows.x)
    if not np.isnan(state.missing):
        x = where(equal(x, np.float32(state.missing)), np.nan, x)
    x = _as_stored(x, state.layout) if state.layout else x
    trees = _read(learner["gradient_booster"])
    zeros = isnan(x.take(0)).cast() * 0
    starts = np.resize(_base_margins(learner), max(tree.output for tree in trees) + 1)
    margins = []
    for output, start in enumerate(starts):
        total = rows.with_offset(zeros, state.event) + (
            start if rows.offset is None else state.intercept
        )
        total, own = total.cast(FLOAT), [tree for tree in trees if tree.output == output]
        for first in range(0, len(own), _TREES_AT_ONCE):
            leaves = tree_values(x, own[first : first + _TREES_AT_ONCE]).cast(FLOAT)
            total = cumsum(hstack([total, leaves])).take(-1)
        margins.append(total.cast())
    return _from_margins(hstack(margins), state)


def _from_margins(scores: Tensor, state: XGBoostState) -> Tensor:
    if state.objective in LOG_LINK:
        scores = float32(exp(scores))
    elif state.objective in LOGIT_LINK:
        scores = float32(1 / float32(float32(exp(clip(-scores, -np.inf, _MAX_EXPONENT))) + 1))
    elif state.objective == "multi:softprob":
        odds = float32(exp(float32(scores - row_max(scores))))
        scores = float32(odds / float32(row_sum(odds)))
    elif state.objective == "binary:hinge":
        scores = where(scores > 0, 1, -1)
    if state.event is None:
        return scores
    if state.objective in LOGIT_LINK:
        return of_event(scores, state.event)
    return scores * ([-1, 1] if state.event else [1, -1])


def _base_margins(learner: dict[str, Any]) -> Any:
    scores = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32, ndmin=1)
    objective = learner["objective"]["name"]
    if objective in LOGIT_LINK:
        return -np.log(1 / scores - 1, dtype=float).astype(np.float32)
    return np.log(scores, dtype=float).astype(np.float32) if objective in LOG_LINK else scores


def _as_stored(x: Tensor, layout: SparseLayout) -> Tensor:
    """The values that a sparse layout gives xgboost, with NaN for a cell that it leaves out."""
    read = clip(x, layout.low, layout.high)
    read = where(read < np.where(layout.two_valued, layout.high, -np.inf), layout.low, read)
    if_missing = layout.stored(np.full(x.width, np.nan, np.float32), np.arange(x.width))
    return where(isnan(x), if_missing, where(equal(read, layout.omitted), np.nan, read))


def _read(booster: dict[str, Any]) -> list[Tree]:
    if booster["name"] == "gblinear":
        refuse("xgboost's gblinear booster", "Use the glmnet engine")
    forest, trees = booster.get("gbtree", booster)["model"], []
    # Dropout's weights are in the forest from xgboost 3.4, and beside it before.
    weights = forest.get("weight_drop") or booster.get("weight_drop") or [1] * len(forest["trees"])
    for tree, output, weight in zip(forest["trees"], forest["tree_info"], weights, strict=True):
        if int(tree["tree_param"]["size_leaf_vector"]) > 1:
            refuse("xgboost's multi_output_tree", "Leave `multi_strategy` out")
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        numbers = np.array(tree["split_conditions"], np.float32)
        missing, column = (
            np.where(tree["default_left"], left, right),
            np.array(tree["split_indices"]),
        )
        trees.append(Tree(left, right, missing, column, numbers, weight * numbers[:, None], output))
    return trees
