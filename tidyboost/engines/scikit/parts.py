"""Look inside a scikit-learn estimator, to find what input it accepts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags, get_tags

_BOX, _SPARSE_BOX = ".boxed", ".sparse"
_TREES = ("Tree", "Forest", "GradientBoosting", "AdaBoost", "Bagging")
_BOOSTERS = ("xgboost", "lightgbm", "catboost")
_SQUARED_ERROR = (
    *(None, "reg:squarederror", "regression", "RMSE", "squared_error", "friedman_mse"),
    "deprecated",  # a criterion that gradient boosting no longer reads
)
_LOSSES = ("objective", "loss_function", "loss", "criterion")
_IN_OUTCOME_UNITS = (
    *("base_score", "gamma", "min_split_loss", "min_split_gain", "min_gain_to_split"),
    *("alpha", "reg_alpha", "lambda_l1", "max_delta_step", "langevin", "posterior_sampling"),
    *("ccp_alpha", "min_impurity_decrease", "init", "n_iter_no_change"),
)
_WRAPPERS = ("Voting", "Stacking", "SearchCV", "OneVs", "OutputCode", "ThresholdClassifier")


def cloned(value: Any) -> Any:
    """An unfitted copy. `clone` alone refuses CatBoost's models, which copy their lists."""
    try:
        return clone(value, safe=False)
    except RuntimeError:
        if isinstance(value, list | tuple):
            return type(value)(map(cloned, value))
        return type(value)(**{k: cloned(v) for k, v in value.get_params(deep=False).items()})


def boxed(estimator: Any, *, sparse: bool = False) -> Any:
    """Wrap a foreign estimator in a `Pipeline`, since only scikit-learn's kind can be saved.

    An estimator that was fitted on a sparse matrix is wrapped too, by a name that records it.
    """
    if sparse or not isinstance(estimator, BaseEstimator):
        return Pipeline([(_SPARSE_BOX if sparse else _BOX, estimator)])
    return estimator


def unboxed(estimator: Any) -> Any:
    """The estimator that `boxed` was given."""
    return estimator.steps[0][1] if _box_name(estimator) in (_BOX, _SPARSE_BOX) else estimator


def was_fitted_sparse(estimator: Any) -> bool:
    """Whether `boxed` was told so."""
    return _box_name(estimator) == _SPARSE_BOX


def _box_name(estimator: Any) -> str | None:
    steps = estimator.steps if isinstance(estimator, Pipeline) else []
    return steps[0][0] if len(steps) == 1 else None


def tags_of(part: Any) -> Tags:
    """An estimator's tags, or the default ones if it has none."""
    return get_tags(part if hasattr(part, "__sklearn_tags__") else BaseEstimator())


def library_of(part: Any) -> str:
    """The name of the package that defines an estimator's `fit`."""
    return str(getattr(getattr(part, "fit", None), "__module__", "")).partition(".")[0]


def parts_of(estimator: Any) -> Iterator[Any]:
    """An estimator and all those in its parameters, at any depth."""
    yield estimator
    for child in _children(estimator):
        yield from parts_of(child)


def nested_objects(root: Any) -> Iterator[Any]:
    """Each estimator or other object of the library in a fitted estimator, once."""
    pending, seen = [root], {}
    while pending:
        each = pending.pop()
        if isinstance(each, str | int | float | None) or id(each) in seen:
            continue
        seen[id(each)] = each
        if isinstance(each, list | tuple | dict):
            pending.extend(each.values() if isinstance(each, dict) else each)
        elif isinstance(each, np.ndarray):
            pending.extend(each.flat if each.dtype == object else ())
        elif isinstance(each, BaseEstimator) or type(each).__module__.startswith("sklearn."):
            yield each
            pending.extend(getattr(each, "__dict__", {}).values())


def learners_of(part: Any) -> list[Any]:
    """The estimators whose predictions a pipeline or another wrapper passes on or combines."""
    inner = _estimators_in(part.steps[-1]) if isinstance(part, Pipeline) else _children(part)
    return [each for each in inner if predicts(each)]


def predicts(part: Any) -> bool:
    """Whether it will predict once it is fitted. A stack has the method only then."""
    if isinstance(part, Pipeline):
        return bool(learners_of(part))
    return hasattr(type(part), "predict") or hasattr(part, "predict")


def last_step(estimator: Any) -> tuple[str, Any]:
    """A pipeline's final estimator, after the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, last = last_step(step)
    return f"{name}__{prefix}", last


def first_steps(part: Any) -> list[Any]:
    """The parts that are given the predictors as they come."""
    if isinstance(part, Pipeline):
        inner = list(_estimators_in(part.steps))[:1]
    elif hasattr(part, "transformer_list"):
        inner = list(_children(part))
    else:
        inner = _given_predictors(part) if _only_wraps(part) else []
    return [first for each in inner for first in first_steps(each)] or [part]


def takes_missing(part: Any) -> bool:
    """Whether it has an imputer, or what predicts in it accepts missing values."""
    if isinstance(part, Pipeline):
        before = (each for step in _estimators_in(part.steps[:-1]) for each in parts_of(step))
        imputes = any(type(each).__name__.endswith("Imputer") for each in before)
        return imputes or all(map(takes_missing, learners_of(part)))
    if _only_wraps(part) and (inner := _given_predictors(part)):
        return all(map(takes_missing, inner))
    return bool(tags_of(part).input_tags.allow_nan)


def takes_sparse(estimator: Any) -> bool:
    """Whether its tags allow a sparse matrix, and no part would misread one.

    xgboost takes absent cells for missing values, and a user's function may look for names.
    """
    misreads = any(
        library_of(part) == "xgboost" or isinstance(part, FunctionTransformer)
        for part in parts_of(estimator)
    )
    return not misreads and bool(tags_of(estimator).input_tags.sparse)


def takes_sparse_missing(estimator: Any) -> bool:
    """Whether a sparse matrix may hold NaN. scikit-learn's own models take it only if dense."""
    imputes = any(type(part).__name__.endswith("Imputer") for part in parts_of(estimator))
    return imputes or library_of(estimator) in _BOOSTERS


def rounds_to_float32(estimator: Any) -> bool:
    """Whether some part holds the predictors in 32 bits, and no scaler comes first."""
    scaled = all(type(each).__name__.endswith("Scaler") for each in first_steps(estimator))
    return not scaled and any(map(_holds_float32, parts_of(estimator)))


def fits_trees_by_squared_error(part: Any) -> bool:
    """Whether it is such a tree, forest or booster, with no argument in the outcome's units."""
    if isinstance(part, Pipeline) or _only_wraps(part) or not is_only_trees(part):
        return False
    params = {name.rpartition("__")[2]: value for name, value in part.get_params().items()}
    squared = all(params.get(name) in _SQUARED_ERROR for name in _LOSSES)
    if library_of(part) == "sklearn":
        params.pop("alpha", None)  # which is a quantile there
    return squared and not any(np.any(params.get(name)) for name in _IN_OUTCOME_UNITS)


def _holds_float32(part: Any) -> bool:
    name = type(part).__name__
    if library_of(part) in _BOOSTERS:
        return library_of(part) != "lightgbm"
    return any(kind in name for kind in _TREES) and not name.startswith("Hist")


def is_only_trees(part: Any) -> bool:
    """Whether nothing but splits reads the predictors, so that their units cannot matter."""
    if isinstance(part, Pipeline):
        return len(steps := list(_estimators_in(part.steps))) == 1 and is_only_trees(steps[0])
    if _only_wraps(part):
        return bool(inner := _given_predictors(part)) and all(map(is_only_trees, inner))
    if library_of(part) in _BOOSTERS:
        params = part.get_params()
        linear = params.get("booster") == "gblinear" or params.get("linear_tree")
        # These name values of the predictors, or make labels of them.
        uses_values = params.get("missing") == params.get("missing") is not None
        uses_values = uses_values or any(params.get(n) for n in ("cat_features", "zero_as_missing"))
        return not (linear or uses_values)
    own = library_of(part) == "sklearn" and any(kind in type(part).__name__ for kind in _TREES)
    return own and all(map(is_only_trees, _children(part)))


def _only_wraps(part: Any) -> bool:
    """Whether it hands the predictors on without reading them."""
    named = any(kind in type(part).__name__ for kind in _WRAPPERS)
    wraps = named or isinstance(part, CalibratedClassifierCV | TransformedTargetRegressor)
    return wraps and library_of(part) == "sklearn"


def _given_predictors(wrapper: Any) -> list[Any]:
    """A wrapper's learners, with a stack's final estimator only if the predictors reach it."""
    if not hasattr(wrapper, "final_estimator"):
        return learners_of(wrapper)
    # The default final estimator is linear, and so like one of which nothing is known.
    final = BaseEstimator() if wrapper.final_estimator is None else wrapper.final_estimator
    return [*_estimators_in(wrapper.estimators), *[final] * bool(wrapper.passthrough)]


def _children(part: Any) -> Iterator[Any]:
    """The estimators among an estimator's own parameters."""
    # get_params takes a while, which adds up over a bag's small fits.
    plain = all(isinstance(value, str | int | float | None) for value in vars(part).values())
    if not (plain or isinstance(part, FrozenEstimator)):
        yield from _estimators_in(part.get_params(deep=False))


def _estimators_in(value: Any) -> Iterator[Any]:
    """The estimators in a value, which may be a nest of lists and dicts."""
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _estimators_in(each)
    elif hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type):
        yield value
