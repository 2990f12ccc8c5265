"""Get case weights to every part of an estimator that predicts.

Transformers get none. Where a wrapper cannot pass them on by itself, the library's metadata
routing does.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from tidyboost.data.columns import Floats
from tidyboost.engines.scikit.parts import held_by, last_step, learners_of, library_of, parts_of

_WEIGHT = "sample_weight"
_DRAW_BY_WEIGHT = ("Bagging", "AdaBoostRegressor")
_PASS_ON = ("Voting", "Stacking", "SearchCV", "Calibrated", "Transformed", "RANSAC", "Boost")


def without_weights(estimator: Any) -> Any:
    """The first part that needs case weights and cannot be given them, or None."""
    learners = list(_weighted(estimator))
    routed = _needs_routing(estimator)
    for part in learners:
        explicit, wraps = has_fit_parameter(part, _WEIGHT), bool(_inner(part))
        if not (explicit or wraps) or (routed and not hasattr(part, "get_metadata_routing")):
            return part
        if "AdaBoost" in type(part).__name__:  # which asks its learner for the parameter by name
            for each in _inner(part):
                if not has_fit_parameter(each, _WEIGHT):
                    return each
    return None


def fit_weighted(estimator: Any, x: Any, y: Any, weights: Floats) -> None:
    """Fit an estimator, of which the caller has its own copy."""
    with config_context(enable_metadata_routing=(routed := _needs_routing(estimator))):
        if routed:
            _request_weights(estimator)
        estimator.fit(x, y, **{_WEIGHT if routed else last_step(estimator)[0] + _WEIGHT: weights})
    for part in held_by(estimator) if routed else ():
        # A request refers back to its owner, and skops cannot save such a loop.
        getattr(part, "__dict__", {}).pop("_metadata_request", None)


def _inner(part: Any) -> list[Any]:
    """The learners to which a part must pass the weights."""
    draws = any(kind in type(part).__name__ for kind in _DRAW_BY_WEIGHT)
    if draws or not (isinstance(part, Pipeline) or library_of(part) == "sklearn"):
        return []
    return [each for each in learners_of(part) if not isinstance(each, FrozenEstimator)]


def _weighted(part: Any) -> Iterator[Any]:
    yield part
    for each in _inner(part):
        yield from _weighted(each)


def _needs_routing(estimator: Any) -> bool:
    last = last_step(estimator)[1]
    passes = any(kind in type(last).__name__ for kind in _PASS_ON)
    return any(
        not (passes and has_fit_parameter(each, _WEIGHT)) or _needs_routing(each)
        for each in _inner(last)
    )


def _request_weights(estimator: Any) -> None:
    weighted = {id(part) for part in _weighted(estimator)}
    for part in parts_of(estimator):
        wanted = id(part) in weighted
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and _WEIGHT in inspect.signature(request).parameters:
                request(sample_weight=wanted)
        if isinstance(part, RFECV) and part.scoring is None:  # whose default asks for nothing
            part.scoring = "accuracy" if is_classifier(part) else "r2"
        if hasattr(part, "cv") and getattr(part, "scoring", None) not in (None, "warn"):
            part.scoring = _requesting(part.scoring, wanted=wanted)


def _requesting(scoring: Any, *, wanted: bool) -> Any:
    """An inner search's scorers, which without routing would be given the weights too."""
    if isinstance(scoring, list | tuple | set | dict):
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {name: _requesting(each, wanted=wanted) for name, each in named.items()}
    scorer = get_scorer(scoring)
    request = getattr(scorer, "set_score_request", None)
    return request(sample_weight=wanted) if request else scorer
