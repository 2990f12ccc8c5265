"""Offsets for xgboost. Its `base_margin` replaces `base_score`, so it must hold the intercept."""

import numpy as np
import xgboost as xgb
from scipy.special import expit, logit

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.engines.boosting import refuse_with_offset, task_of
from tidyboost.engines.intercepts import (
    log_intercept,
    logit_intercept,
    net_outcome,
    offset_of,
    weighted_quantile,
)
from tidyboost.engines.xgboost.gradients import Objective, python_objective, variance_power
from tidyboost.engines.xgboost.objectives import (
    LOG_LINK,
    LOGIT_LINK,
    QUANTILES,
    RESIDUAL_OBJECTIVES,
    SQUARED_LOG,
    labels,
    objective_of,
)
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args

_MAX_DOUBLINGS = 64
_MAX_LOG, _MAX_LOGIT = 80, 13
"""The margins beyond which xgboost cannot hold `base_score`."""


def check_offset(args: Args) -> None:
    """Raise unless a named objective has one margin for each row, under a known link."""
    name = objective_of(args, "regression")
    if name not in (*RESIDUAL_OBJECTIVES, SQUARED_LOG, *LOG_LINK, *LOGIT_LINK):
        refuse_with_offset(f"the objective {name!r}", "has no identity, log or logit link")


def intercept(train: DesignMatrix, args: Args, matrix: xgb.DMatrix) -> float:
    """The margin that is added to each row's offset: the user's, or that of the lowest loss."""
    name = _objective_name(train, args)
    if "base_score" in args:
        return _margin_of(
            args["base_score"], "" if args["objective"] == "binary:logitraw" else name
        )
    if not args.get("boost_from_average", True):
        return 0.0
    if name in LOG_LINK:
        return log_intercept(train, variance_power(args))
    if name in LOGIT_LINK:
        return logit_intercept(train, labels(train, args))
    if function := python_objective(train, args):
        return _lowest_point(function, train, matrix)
    if name in QUANTILES:
        level = np.ravel(args["quantile_alpha"])[0] if name == "reg:quantileerror" else 0.5
        return weighted_quantile(net_outcome(train), level, train.weights)
    return float(np.average(net_outcome(train), weights=train.weights))


def base_score(train: DesignMatrix, args: Args, intercept: float) -> float:
    """The intercept as a `base_score`, so that an extracted booster predicts at an offset of 0."""
    if (name := _objective_name(train, args)) in LOG_LINK:
        return float(np.exp(np.clip(intercept, -_MAX_LOG, _MAX_LOG)))
    if name in LOGIT_LINK or train.mode == "classification":
        return float(expit(np.clip(intercept, -_MAX_LOGIT, _MAX_LOGIT)))
    return intercept


def _objective_name(train: DesignMatrix, args: Args) -> str:
    return "custom" if callable(args["objective"]) else objective_of(args, task_of(train.outcome))


def _margin_of(score: float, name: str) -> float:
    with np.errstate(all="ignore"):
        margin = (
            np.log(score) if name in LOG_LINK else logit(score) if name in LOGIT_LINK else score
        )
    if not np.isfinite(margin):
        raise SpecError(
            f"The objective {name!r} cannot predict `base_score={score}`. Leave it out."
        )
    return float(margin)


@np.errstate(all="ignore")
def _lowest_point(function: Objective, train: DesignMatrix, matrix: xgb.DMatrix) -> float:
    """The intercept at which the gradients sum to 0. The link is unknown, so the search widens."""
    from scipy.optimize import brentq

    offset = offset_of(train)
    assert offset is not None

    def slope(constant: float) -> float:
        return float(np.sum(function(constant + offset, matrix)[0], dtype=float))

    near = -float(offset.mean())
    step = 1.0 if slope(near) < 0 else -1.0
    for _ in range(_MAX_DOUBLINGS):
        if slope(near) * slope(far := near + step) <= 0:
            return float(brentq(slope, near, far, disp=False))
        near, step = far, 2 * step
    raise SpecError(
        "With this offset, no intercept makes the gradients of `objective` sum to 0. Give the "
        "intercept as `base_score`."
    )
