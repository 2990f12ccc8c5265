"""The registry of engines: which engines each model has, and the models that users add.

A built-in engine is listed by its import path, so its library is imported on first use.
"""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeAlias, get_args

import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.encoding import Encoding
from tidyboost.data.outcome import MODES, Mode
from tidyboost.errors import (
    MissingExtraError,
    NotRegisteredError,
    SpecError,
    did_you_mean,
    listing,
)
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.r_names import nearest_engine
from tidyboost.runtime.extras import import_extra
from tidyboost.saving.registry import register_external

EngineSource: TypeAlias = str | type[Engine[Any, Any]]
"""An engine's class, or its import path as `"package.module:Class"`."""

ENGINES: dict[str, dict[str, EngineSource]] = {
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
        "quantreg": "tidyboost.engines.linear.quantreg:Quantreg",
    },
    "logistic_reg": {
        "glm": "tidyboost.engines.linear.glm:Glm",
        "glmnet": "tidyboost.engines.linear.glmnet:TwoClassGlmnet",
        "LiblineaR": "tidyboost.engines.svm.logistic:LiblinearLogistic",
    },
    "multinom_reg": {
        "nnet": "tidyboost.engines.linear.nnet:Nnet",
        "glmnet": "tidyboost.engines.linear.glmnet:Glmnet",
    },
    "poisson_reg": {
        "glm": "tidyboost.engines.linear.glm:PoissonGlm",
        "glmnet": "tidyboost.engines.linear.glmnet:PoissonGlmnet",
    },
    "nearest_neighbor": {"kknn": "tidyboost.engines.kknn:Kknn"},
    "discrim_linear": {
        "MASS": "tidyboost.engines.discriminant.linear:Lda",
        "mda": "tidyboost.engines.discriminant.linear:PenalizedLda",
    },
    "discrim_quad": {"MASS": "tidyboost.engines.discriminant.quadratic:Qda"},
    "discrim_regularized": {"klaR": "tidyboost.engines.discriminant.quadratic:Rda"},
    "naive_Bayes": {
        "klaR": "tidyboost.engines.discriminant.naive_bayes:Klar",
        "naivebayes": "tidyboost.engines.discriminant.naive_bayes:Naivebayes",
    },
    "cubist_rules": {"Cubist": "tidyboost.engines.cubist.engine:Cubist"},
    "svm_rbf": {"kernlab": "tidyboost.engines.svm.kernlab:Radial"},
    "svm_poly": {"kernlab": "tidyboost.engines.svm.kernlab:Polynomial"},
    "svm_linear": {
        "LiblineaR": "tidyboost.engines.svm.liblinear:Liblinear",
        "kernlab": "tidyboost.engines.svm.kernlab:Linear",
    },
    "mlp": {
        "nnet": "tidyboost.engines.networks.nnet:NnetNetwork",
        "sklearn": "tidyboost.engines.networks.minibatch:MinibatchNetwork",
    },
    "bag_mlp": {"nnet": "tidyboost.ensembles._bagging:BaggedNetworks"},
    "mars": {"earth": "tidyboost.engines.mars.engine:Earth"},
    "bag_mars": {"earth": "tidyboost.ensembles._bagging:BaggedMars"},
    "discrim_flexible": {"earth": "tidyboost.engines.mars.engine:FlexibleDiscriminant"},
    "null_model": {"parsnip": "tidyboost.engines.null:Null"},
    "proportional_hazards": {"survival": "tidyboost.engines.survival.cox:Cox"},
    "survival_reg": {"survival": "tidyboost.engines.survival.parametric:Parametric"},
}
# An engine may have modes that these models lack.
_MODEL_MODES: Mapping[str, tuple[Mode, ...]] = {
    "linear_reg": ("regression", "quantile regression"),
    "logistic_reg": ("classification",),
    "multinom_reg": ("classification",),
    "discrim_flexible": ("classification",),
    "poisson_reg": ("regression",),
    "cubist_rules": ("regression",),
    "proportional_hazards": ("censored regression",),
    "survival_reg": ("censored regression",),
}


@dataclass(frozen=True)
class ModelDefinition:
    """What `register_model` was told about a model: its modes and its arguments' tuning ranges."""

    modes: tuple[Mode, ...]
    ranges: Mapping[str, Parameter]


USER_MODELS: dict[str, ModelDefinition] = {}


@dataclass(frozen=True)
class Registrations:
    """A copy of the registry, which a search sends to its worker processes."""

    engines: Mapping[str, Mapping[str, EngineSource]]
    models: Mapping[str, ModelDefinition]


def registrations() -> Registrations:
    """Copy the registry. It needs cloudpickle if an engine's class was defined in a script."""
    engines = {model: dict(own) for model, own in ENGINES.items()}
    return Registrations(engines, dict(USER_MODELS))


def restore_registrations(snapshot: Registrations) -> None:
    """Add another process's registrations to this one's. Nothing is removed."""
    USER_MODELS.update(snapshot.models)
    for model, engines in snapshot.engines.items():
        ENGINES.setdefault(model, {}).update(engines)


def register_engine(
    model: str, name: str, engine: EngineSource, *, state_classes: Collection[type] = ()
) -> None:
    """Add an engine to a model, so that `set_engine(name)` selects it.

    The registration lasts until Python exits, and searches pass it on to their workers. Register
    the engine again before you `load` a model that uses it. Registering a name a second time
    replaces the first engine.

    Args:
        model: The name of the model's function, such as "boost_tree", or of a model that
            `register_model` added.
        name: The name to give to `set_engine`. Saved models record it.
        engine: A subclass of `Engine`, which is checked now. Or its import path, as
            "package.module:Class", which is imported and checked on first use.
        state_classes: The dataclasses that the engine's fitted state is made of, if any, so that
            `save` can write them. A file records each by the engine's name and its own.

    Examples:
        >>> class Mean(tb.extend.Engine):
        ...     name, modes, takes_weights = "mean", ("regression",), False
        ...
        ...     def prepare(self, train, args, context):
        ...         return train.y
        ...
        ...     def fit(self, data, train, args, context):
        ...         return data.mean()
        ...
        ...     def predict(self, state, rows, context):
        ...         return tb.extend.Prediction(np.full(len(rows), state))
        >>> tb.register_engine("linear_reg", "mean", Mean)
        >>> data = pd.DataFrame({"x": [1, 2, 3], "y": [1.0, 2.0, 6.0]})
        >>> tb.linear_reg(engine="mean").fit("y ~ x", data).predict(data)[".pred"].tolist()
        [3.0, 3.0, 3.0]
    """
    if not isinstance(model, str):
        example = getattr(model, "model", getattr(model, "__name__", "boost_tree"))
        raise SpecError(f"`model` must be the model's name as text, such as {example!r}.")
    engines = _engines_of(model)
    if not isinstance(name, str) or not name:
        raise SpecError(f"`name` must be the name to give to set_engine(), not {name!r}.")
    if not (isinstance(engine, str) and ":" in engine):
        modes = _checked_engine(engine).modes
        if not any(_has_mode(model, mode) for mode in modes):
            raise SpecError(f"The engine's `modes` has only {listing(modes)}, which {model} lacks.")
    is_listed = isinstance(state_classes, list | tuple | set)
    if not (is_listed and all(isinstance(c, type) and is_dataclass(c) for c in state_classes)):
        raise SpecError(f"`state_classes` must be a list of dataclasses, not {state_classes!r}.")
    for cls in state_classes:
        register_external("engine", f"{name}.{cls.__name__}", cls)
    engines[name] = engine


def show_engines(x: str) -> pd.DataFrame:
    """List the engines of a model, and the modes of each.

    Args:
        x: The name of the model's function, such as "boost_tree".

    Returns:
        A data frame with the columns `engine` and `mode`, and a row for each combination.

    Examples:
        >>> tb.show_engines("linear_reg")
             engine                 mode
        0        lm           regression
        1       glm           regression
        2    glmnet           regression
        3  quantreg  quantile regression
    """
    rows = []
    for name, source in ENGINES[one_of("x", x, ENGINES)].items():
        try:
            modes = load_engine(source).modes
        except MissingExtraError:
            modes = Engine.modes
        rows += [(name, mode) for mode in modes if _has_mode(x, mode)]
    return pd.DataFrame(rows, columns=["engine", "mode"])


def engines_for(model: str, mode: Mode) -> list[str]:
    """List a model's engines that have this mode. It imports them all, so keep it for errors."""
    if model not in ENGINES:
        return []
    table = show_engines(model)
    return list(table["engine"][table["mode"] == mode])


def engine_source(model: str, name: str) -> EngineSource:
    """Look up one of a model's engines, without importing it."""
    engines = _engines_of(model)
    if not isinstance(name, str) or name not in engines:
        advice = nearest_engine(name, engines) or did_you_mean(name, engines)
        raise NotRegisteredError(
            f"{model}() has no engine {name!r}.{advice} "
            f"Its engines are {listing(engines)}. To use an engine of your own, first call "
            f"register_engine({model!r}, {name!r}, ...)."
        )
    return engines[name]


@cache
def load_engine(source: EngineSource) -> Engine[Any, Any]:
    """Import an engine, and with it its library. Each process has one instance of it."""
    if not isinstance(source, str):
        return source()
    module, _, name = source.partition(":")
    return _checked_engine(getattr(import_extra(module, "This engine"), name))


def _engines_of(model: str) -> dict[str, EngineSource]:
    if not isinstance(model, str) or model not in ENGINES:
        raise NotRegisteredError(
            f"There is no model {model!r}.{did_you_mean(model, ENGINES)} To use a model of your "
            f"own, first call tidyboost.extend.register_model({model!r}, ...)."
        )
    return ENGINES[model]


def _has_mode(model: str, mode: Mode) -> bool:
    if model in USER_MODELS:
        return mode in USER_MODELS[model].modes
    return mode in _MODEL_MODES.get(model, MODES)


def checked_modes(name: str, modes: Any) -> tuple[Mode, ...]:
    """The `modes` of an engine or a model as a tuple, or an error that says what to write."""
    if not (isinstance(modes, tuple | list | set) and modes and all(m in [*MODES] for m in modes)):
        raise SpecError(
            f"`{name}` must be a tuple of one or more of {listing(MODES)}, such as "
            f"('regression',), not {modes!r}."
        )
    return tuple(mode for mode in MODES if mode in modes)


def _checked_engine(cls: object) -> Engine[Any, Any]:
    """An instance of an engine's class, or an error that says what the class lacks."""
    if not (isinstance(cls, type) and issubclass(cls, Engine)):
        hint = " Give the class itself, without ()." if isinstance(cls, Engine) else ""
        raise SpecError(f"`engine` must be a subclass of Engine, or its path, not {cls!r}.{hint}")
    title = cls.__name__
    _refuse_misspellings(cls)
    if missing := sorted(cls.__abstractmethods__):
        methods = (f"{name}({', '.join(_parameters(getattr(cls, name)))})" for name in missing)
        raise SpecError(f"The engine {title} must define {' and '.join(methods)}.")
    try:
        inspect.signature(cls).bind()
    except TypeError:
        raise SpecError(
            f"{title}() must take no arguments. An engine gets its settings in `args`."
        ) from None
    engine = cls()
    if not isinstance(getattr(engine, "name", None), str):
        raise SpecError(f"The engine {title} needs a name. Add: name = {title.lower()!r}.")
    checked_modes(f"{title}.modes", engine.modes)
    if not isinstance(engine, MetaEngine):
        encodings = [each for each in get_args(Encoding) if each != MetaEngine.encoding]
        one_of(f"{title}.encoding", engine.encoding, encodings)
    if cls.path_params is not Engine.path_params and cls.predict_path is Engine.predict_path:
        raise SpecError(f"The engine {title} defines path_params(), so it needs predict_path().")
    return engine


def _refuse_misspellings(cls: type) -> None:
    """Raise if a user's class has a name that is nearly one of ours, and so would be ignored."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("tidyboost.")]
    known = {"name", *(name for base in ours for name in vars(base))}
    for name in dir(cls):
        is_new = name not in known and not name.startswith("_")
        if is_new and (close := get_close_matches(name, known, n=1, cutoff=0.85)):
            raise SpecError(
                f"The engine {cls.__name__} defines {name!r}, which tidyboost does not read. Did "
                f"you mean {close[0]!r}? If not, start its name with an underscore."
            )


def _parameters(method: Any) -> list[str]:
    return list(inspect.signature(method).parameters)
