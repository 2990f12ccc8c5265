"""Export LightGBM's trees."""

import numpy as np

from tidyboost.engines.lightgbm.objectives import BINARY, LOG_LINK
from tidyboost.engines.lightgbm.state import LightGBMState, State, members
from tidyboost.engines.lightgbm.tree_export import tree_of
from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import Tensor, hstack, refuse
from tidyboost.onnx.numeric import exp, expit, normalize, of_event, softmax, where
from tidyboost.onnx.trees import Tree, tree_sum

_ZERO = float(np.float32(1e-35))
"""LightGBM reads any smaller number as 0."""


def lightgbm(state: State, rows: Design) -> Tensor:
    """The lightgbm engine, which has a booster for each quantile level."""
    return hstack(_booster(each, rows) for each in members(state))


def _booster(state: LightGBMState, rows: Design) -> Tensor:
    dump, params = state.booster.dump_model(), state.booster.params
    if params.get("linear_tree"):
        refuse("LightGBM's `linear_tree`", "Leave it out")
    zero_is_missing = params.get("zero_as_missing", False) & np.equal(rows.encoder.level_counts, 0)
    x = where(abs(rows.x) <= _ZERO, np.where(zero_is_missing, np.nan, 0), rows.x)
    trees = [Tree.of(tree_of(dump, at)) for at in range(len(dump["tree_info"]))]
    scores = tree_sum(x, trees, rows.encoder.level_counts)
    if dump["average_output"]:
        scores = scores / state.booster.current_iteration()
    scores = rows.with_offset(scores + (state.intercepts or 0), state.event)
    objective, *options = dump["objective"].split()
    slope = float(dict(each.partition(":")[::2] for each in options).get("sigmoid", 1))
    if objective in BINARY:
        return of_event(expit(scores * slope), state.event or 0)
    if objective == "multiclassova":
        return normalize(expit(scores * slope))
    if objective == "multiclass":
        return softmax(scores)
    if objective in LOG_LINK:
        return exp(scores)
    return scores * abs(scores) if "sqrt" in options else scores
