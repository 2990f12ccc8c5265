"""Keep xgboost's Newton steps sound, whatever the size of a numeric outcome.

xgboost measures a leaf by its sum of hessians, and compares that with 1. Some losses are so flat
at some sizes that it then finds no split, or steps far past the outcome. Such a loss is multiplied
by a constant, which leaves its minimum where it was, and gets a hessian that cannot overshoot.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import xgboost as xgb

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.rescaling import Rescaling, power_of_two
from tidyboost.engines.intercepts import net_outcome
from tidyboost.engines.xgboost.objectives import HUBER, SQUARED_LOG, invariance, objective_of
from tidyboost.errors import DataError
from tidyboost.protocols.engine import Args

Objective: TypeAlias = Callable[[Floats, xgb.DMatrix], tuple[Floats, Floats]]

# Under these links the hessian is the mean to the power of (2 - this value).
_VARIANCE_POWERS = {"count:poisson": 1, "reg:logistic": 1, "binary:logistic": 1, "reg:gamma": 2}
# xgboost ignores a gain under 1e-6, and a 32-bit outcome needs some digits for its variation.
_MIN_GAIN, _MIN_VARIATION = 2.0**-20, 2.0**-16


def loss_factor(train: DesignMatrix, args: Args) -> float:
    """The constant by which the weights multiply the loss. It is 1 unless the loss is too flat."""
    objective, y = args.get("objective"), train.y
    if train.mode != "regression" or not isinstance(objective, str):
        return 1.0
    if objective == HUBER:
        return power_of_two(max(float(np.std(net_outcome(train))) / huber_slope(train, args), 1))
    if objective == SQUARED_LOG:
        return power_of_two(max(float(np.exp(np.mean(np.log1p(y)))) / 2, 1)) ** 2
    return float(min(Rescaling.of_outcome(y, "scale").scale, 1) ** (variance_power(args) - 2))


def huber_slope(train: DesignMatrix, args: Args) -> float:
    """`huber_slope`, in the engine's units."""
    return float(args.get("huber_slope", 1) / train.rescaling.scale)


def custom_objective(train: DesignMatrix, args: Args) -> Objective | None:
    """The function that gives each round's gradients and hessians, or None to use xgboost's."""
    given, rescaling = args.get("objective"), train.rescaling
    if callable(given):

        def in_user_units(margin: Floats, matrix: xgb.DMatrix) -> tuple[Floats, Floats]:
            gradient, hessian = given(rescaling.backward(margin), matrix)
            return np.asarray(gradient) / rescaling.scale, hessian

        return in_user_units if rescaling else given
    flat = given in (HUBER, SQUARED_LOG) and loss_factor(train, args) > 1
    return _damped(train, args) if flat else None


def python_objective(train: DesignMatrix, args: Args) -> Objective | None:
    """The gradients of an objective whose best constant has no formula, or None if it has one."""
    replaced = custom_objective(train, args)
    own = args.get("objective") in (HUBER, SQUARED_LOG)
    return replaced or (_damped(train, args) if own else None)


def initial_score(train: DesignMatrix, args: Args, matrix: xgb.DMatrix) -> float | None:
    """The constant prediction with the lowest loss, if xgboost would start far from it.

    It starts a user's objective at 0.5, and two of its own at one Newton step from 0.
    """
    from scipy.optimize import brentq

    given, y = args.get("objective"), train.y
    if train.mode != "regression" or not (function := python_objective(train, args)):
        return None

    def slope(constant: float) -> float:
        return float(np.sum(function(np.full(len(y), constant), matrix)[0], dtype=float))

    low, high, spread = float(y.min()), float(y.max()), float(np.std(y))
    if low == high:
        return low
    with np.errstate(all="ignore"):
        if not -np.inf < slope(low) <= 0 <= slope(high) < np.inf:
            return None  # the function's margins are not on the outcome's scale
        best = float(brentq(slope, low, high, xtol=spread / 1000, disp=False))
    if callable(given):
        return best if abs(best - 0.5) > spread else None
    return best if custom_objective(train, args) or abs(best) > spread else None


def check_variation(train: DesignMatrix, args: Args) -> None:
    """Raise if a numeric outcome varies too little for an objective that allows it no shift."""
    additive = invariance(args) == "shift_and_scale"
    y = net_outcome(train) if additive else train.y
    if (additive and train.offset is None) or not np.ptp(y):  # it has been rescaled, if need be
        return
    objective = objective_of(args, "regression")
    mean, spread = abs(np.mean(train.y)), np.std(y)
    if callable(args.get("objective")):
        gain = np.inf
    elif additive:
        gain = spread**2
    elif "squaredlog" in objective:
        gain = np.var(np.log1p(train.y))
    else:
        gain = spread**2 / (mean or spread) ** variance_power(args)
    if spread < _MIN_VARIATION * mean or gain * loss_factor(train, args) < _MIN_GAIN:
        mean, spread = (train.rescaling.scale * size for size in (mean, spread))
        remedy = "Leave the objective out: the default one works in any units."
        if train.offset is not None:
            remedy = "With an offset it is not rescaled, so change its units."
        raise DataError(
            f"The outcome {train.outcome.name!r} has a standard deviation of {spread:.3g} around "
            f"{mean:.3g}, which is too little for xgboost's 32-bit arithmetic under this "
            f"`objective`. {remedy}"
        )


def variance_power(args: Args) -> float:
    """The power of the mean to which the objective's variance is proportional."""
    objective = objective_of(args, "regression")
    if objective == "reg:tweedie":
        return float(args.get("tweedie_variance_power", 1.5))
    return _VARIANCE_POWERS.get(objective, 2)


def _damped(train: DesignMatrix, args: Args) -> Objective:
    """The loss's exact gradient, with a hessian under which no row steps past its outcome."""
    y, slope = train.y, huber_slope(train, args)

    def pseudo_huber(margin: Floats) -> tuple[Floats, Floats]:
        residual = margin - y
        # Without the floor, the few rows that are fitted exactly would hold their leaves still.
        size = np.maximum(np.abs(residual), np.median(np.abs(residual)))
        return slope * residual / np.hypot(slope, residual), slope / np.hypot(slope, size)

    def squared_log(margin: Floats) -> tuple[Floats, Floats]:
        shifted = 1 + np.maximum(margin, y.min())
        residual = np.log(shifted) - np.log1p(y)
        return residual / shifted, np.maximum(residual, 1) / shifted**2

    derivatives = pseudo_huber if args["objective"] == HUBER else squared_log

    def weighted(margin: Floats, matrix: xgb.DMatrix) -> tuple[Floats, Floats]:
        weights = matrix.get_weight()
        both = np.array(derivatives(margin)) * (weights if len(weights) else 1)
        return both[0], both[1]

    return weighted
