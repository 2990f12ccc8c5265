"""The function that exports each engine, which is imported only when a model needs it.

It takes the engine's state and a `Design`. It returns a column of numbers, or one for each quantile
level or class. Without probabilities, the predicted class is that of the highest score.
"""

from importlib import import_module
from typing import Any

from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import Tensor
from tidyboost.protocols.engine import Engine

ENGINES = {
    "Rpart": "grower:rpart",
    "Gbm": "grower:gbm",
    **dict.fromkeys(("Ranger", "RandomForest"), "grower:forest"),
    **dict.fromkeys(
        ("SklearnTree", "SklearnForest", "GradientBoosting", "AdaBoost"), "grower:sklearn_trees"
    ),
    "XGBoost": "xgboost:xgboost",
    "LightGBM": "lightgbm:lightgbm",
    "CatBoost": "catboost:catboost",
    **dict.fromkeys(("Lm", "Glm", "PoissonGlm"), "linear:glm"),
    **dict.fromkeys(("Glmnet", "TwoClassGlmnet", "PoissonGlmnet"), "linear:glmnet"),
    "Nnet": "linear:multinomial",
    "Quantreg": "linear:quantreg",
    "Liblinear": "linear:linear_svm",
    "LiblinearLogistic": "linear:liblinear_logistic",
    "Null": "linear:null",
    **dict.fromkeys(("NnetNetwork", "MinibatchNetwork"), "networks:network"),
}
"""By the name of the engine's class."""


def is_supported(engine: Engine[Any, Any]) -> bool:
    """Whether an engine has an exporter. A user's subclass of one may predict differently."""
    return type(engine).__module__.startswith("tidyboost.") and type(engine).__name__ in ENGINES


def engine_scores(engine: Engine[Any, Any], state: Any, rows: Design) -> Tensor:
    """What an engine predicts."""
    module, _, name = ENGINES[type(engine).__name__].partition(":")
    scores: Tensor = getattr(import_module(f"{__name__}.{module}"), name)(state, rows)
    return scores
