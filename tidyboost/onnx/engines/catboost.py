"""Export CatBoost's trees on numeric predictors."""

import numpy as np

from tidyboost.engines.catboost.engine import CatBoostState
from tidyboost.engines.catboost.objectives import BINARY, LOG_LINK
from tidyboost.engines.catboost.tree_export import dump_model, tree_of
from tidyboost.errors import listing
from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import Tensor, refuse
from tidyboost.onnx.numeric import exp, expit, fill, float32, normalize, of_event, softmax
from tidyboost.onnx.trees import Tree, tree_sum


def catboost(state: CatBoostState, rows: Design) -> Tensor:
    """The catboost engine."""
    columns = zip(rows.encoder.names, rows.encoder.level_counts, strict=True)
    if nominal := [name for name, count in columns if count]:
        refuse(
            f"CatBoost's categories, in {listing(nominal)}",
            "Encode them with step_dummy() or step_lencode_mixed()",
        )
    dump = dump_model(state.model)
    features = dump["features_info"]["float_features"]
    is_highest = [each["nan_value_treatment"] == "AsTrue" for each in features]
    x = fill(float32(rows.x), np.where(is_highest, np.inf, -np.inf))
    trees = [Tree.of(tree_of(dump, at)) for at in range(state.model.tree_count_)]
    scale, bias = state.model.get_scale_and_bias()
    scores = rows.with_offset(tree_sum(x, trees) * scale + bias, state.event)
    if state.loss in BINARY:
        return of_event(expit(scores), state.event or 0)
    if state.loss == "MultiClassOneVsAll":
        return normalize(expit(scores))
    if state.loss == "MultiClass":
        return softmax(scores)
    return exp(scores) if state.loss in LOG_LINK else scores
