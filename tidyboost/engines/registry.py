"""Which engines each model has. An engine's file is imported on first use."""

from functools import cache
from importlib import import_module
from typing import Any

from tidyboost.errors import MissingExtraError, SpecError, did_you_mean, listing
from tidyboost.protocols.engine import Engine

Place = str | type[Engine[Any, Any]]

ENGINES: dict[str, dict[str, Place]] = {
    "boost_tree": {
        "xgboost": "tidyboost.engines.xgboost.engine:XGBoost",
        "gbm": "tidyboost.engines.trees.gbm:Gbm",
        "lightgbm": "tidyboost.engines.lightgbm.engine:LightGBM",
        "catboost": "tidyboost.engines.catboost.engine:CatBoost",
        "adaboost": "tidyboost.engines.scikit.adaboost:AdaBoost",
        "sklearn": "tidyboost.engines.scikit.boosting:GradientBoosting",
    },
    "rand_forest": {
        "ranger": "tidyboost.engines.trees.ranger:Ranger",
        "randomForest": "tidyboost.engines.trees.ranger:RandomForest",
        "sklearn": "tidyboost.engines.scikit.forest:SklearnForest",
    },
    "decision_tree": {
        "rpart": "tidyboost.engines.trees.rpart:Rpart",
        "sklearn": "tidyboost.engines.scikit.tree:SklearnTree",
    },
    "bag_tree": {"rpart": "tidyboost.ensembles._bagging:BaggedTrees"},
    "linear_reg": {
        "lm": "tidyboost.engines.linear.lm:Lm",
        "glm": "tidyboost.engines.linear.glm:Glm",
        "glmnet": "tidyboost.engines.linear.glmnet:Glmnet",
    },
    "logistic_reg": {
        "glm": "tidyboost.engines.linear.glm:Glm",
        "glmnet": "tidyboost.engines.linear.glmnet:TwoClassGlmnet",
    },
    "multinom_reg": {
        "nnet": "tidyboost.engines.linear.nnet:Nnet",
        "glmnet": "tidyboost.engines.linear.glmnet:Glmnet",
    },
    "nearest_neighbor": {"kknn": "tidyboost.engines.kknn:Kknn"},
    "svm_rbf": {"kernlab": "tidyboost.engines.svm.kernlab:Radial"},
    "svm_poly": {"kernlab": "tidyboost.engines.svm.kernlab:Polynomial"},
    "svm_linear": {
        "LiblineaR": "tidyboost.engines.svm.liblinear:Liblinear",
        "kernlab": "tidyboost.engines.svm.kernlab:Linear",
    },
}
_EXTRAS = ("lightgbm", "catboost")


def register_engine(model: str, name: str, engine: Place) -> None:
    """Give a model another engine, in this process.

    Args:
        model: The model's function, such as `"boost_tree"`.
        name: The name to use in `set_engine`.
        engine: Its class, or `"package.module:Class"` to import that on first use.
    """
    if model not in ENGINES:
        raise SpecError(f"There is no model {model!r}.{did_you_mean(model, ENGINES)}")
    named = isinstance(engine, str) and ":" in engine
    if not named and not (isinstance(engine, type) and issubclass(engine, Engine)):
        raise SpecError(f"`engine` must be a subclass of Engine, or its path, not {engine!r}.")
    ENGINES[model][name] = engine


def engine_path(model: str, name: str) -> Place:
    """Where a model's engine is."""
    engines = ENGINES[model]
    if not isinstance(name, str) or name not in engines:
        raise SpecError(
            f"{model}() has no engine {name!r}.{did_you_mean(name, engines)} "
            f"Its engines are {listing(engines)}."
        )
    return engines[name]


@cache
def load_engine(path: Place) -> Engine[Any, Any]:
    """Import an engine, and with it its library."""
    if not isinstance(path, str):
        return path()
    module, _, name = path.partition(":")
    try:
        engine: Engine[Any, Any] = getattr(import_module(module), name)()
    except ModuleNotFoundError as error:
        if error.name in _EXTRAS:
            raise MissingExtraError.of(error.name, f"The {error.name} engine") from error
        raise
    return engine
