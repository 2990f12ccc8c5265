"""Get case weights to every part of an estimator that predicts. Transformers get none.

Most wrappers pass `sample_weight` on by themselves. The rest need the library's metadata routing,
which is the last resort, since some estimators fail under it.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from tidyboost.data.columns import Floats
from tidyboost.engines.scikit import parts
from tidyboost.engines.scikit.parts import last_step, learners_of, library_of

_WEIGHT = "sample_weight"
_DRAW_BY_WEIGHT = ("Bagging", "AdaBoostRegressor")
_PASS_ON = ("Voting", "Stacking", "SearchCV", "Calibrated", "Transformed", "RANSAC", "Boost")


class _WeightedPipeline(Pipeline):  # type: ignore[misc]
    """A pipeline that takes `sample_weight`, for a wrapper that does not know its steps' names."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return super().fit(X, y, **{last_step(self)[0] + _WEIGHT: sample_weight})


def without_weights(estimator: Any) -> Any:
    """The first part that needs case weights and cannot be given them, or None."""
    routed = _needs_routing(estimator)
    for part in _weighted_parts(estimator):
        routes = hasattr(part, "get_metadata_routing") and not _is_kind(part, "AdaBoost")
        accepts = has_fit_parameter(part, _WEIGHT) or _inner_learners(part)
        if not accepts or (routed and not routes):
            return part
    return None


def fit_weighted(estimator: Any, x: Any, y: Any, weights: Floats) -> None:
    """Fit an estimator with case weights. It is modified, so the caller must own it."""
    prefix, last = last_step(estimator)
    wraps = bool(_inner_learners(last))
    with config_context(enable_metadata_routing=(routed := wraps and _needs_routing(estimator))):
        if routed:
            _request_weights(estimator)
        for part in _weighted_parts(last) if wraps and not routed else ():
            if type(part) is Pipeline:
                part.__class__ = _WeightedPipeline
        estimator.fit(x, y, **{_WEIGHT if routed else prefix + _WEIGHT: weights})
    # Neither can be saved: one class is ours, and a request refers back to its owner.
    for part in parts.nested_objects(estimator) if wraps else ():
        if type(part) is _WeightedPipeline:
            part.__class__ = Pipeline
        getattr(part, "__dict__", {}).pop("_metadata_request", None)


def _is_kind(part: Any, *kinds: str) -> bool:
    return any(kind in base.__name__ for base in type(part).__mro__ for kind in kinds)


def _inner_learners(part: Any) -> list[Any]:
    """The learners to which a part must pass the weights."""
    known = isinstance(part, Pipeline) or library_of(part) == "sklearn"
    if not known or _is_kind(part, *_DRAW_BY_WEIGHT):
        return []
    return [each for each in learners_of(part) if not isinstance(each, FrozenEstimator)]


def _weighted_parts(part: Any) -> Iterator[Any]:
    """A part, and all the learners in it that must get the weights."""
    yield part
    for each in _inner_learners(part):
        yield from _weighted_parts(each)


def _needs_routing(estimator: Any) -> bool:
    """Whether some wrapper passes weights on only under metadata routing."""
    wrappers = filter(_inner_learners, _weighted_parts(last_step(estimator)[1]))
    return not all(type(part) is Pipeline or _is_kind(part, *_PASS_ON) for part in wrappers)


def _request_weights(estimator: Any) -> None:
    """Set each part's metadata request, so that only the learners get the weights."""
    weighted = {id(part) for part in _weighted_parts(estimator)}
    for part in parts.parts_of(estimator):
        wanted = id(part) in weighted
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and _WEIGHT in inspect.signature(request).parameters:
                request(sample_weight=wanted)
        # The default scorers of these two cannot be reached, to make their request.
        if isinstance(part, RFECV | LogisticRegressionCV) and part.scoring in (None, "warn"):
            part.scoring = "accuracy" if is_classifier(part) else "r2"
        if hasattr(part, "cv") and getattr(part, "scoring", None) is not None:
            part.scoring = _requesting(part.scoring, wanted=wanted)


def _requesting(scoring: Any, *, wanted: bool) -> Any:
    """An inner search's scorers, which without routing would be given the weights too."""
    if isinstance(scoring, list | tuple | set | dict):
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {name: _requesting(each, wanted=wanted) for name, each in named.items()}
    scorer = get_scorer(scoring)
    request = getattr(scorer, "set_score_request", None)
    return request(sample_weight=wanted) if request else scorer
