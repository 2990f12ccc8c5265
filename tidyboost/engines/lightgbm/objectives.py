"""LightGBM's objectives and stopping metrics: the outcomes that they suit, and their units."""

from typing import Any

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Invariance
from tidyboost.engines.boosting import (
    Task,
    refuse_own_level,
    refuse_ranking,
    require_suitable,
    task_of,
)
from tidyboost.engines.intercepts import net_outcome
from tidyboost.errors import DataError, SpecError
from tidyboost.protocols.engine import Args

LOG_LINK = ("poisson", "gamma", "tweedie")
BY_QUANTILES = ("l1", "quantile", "mape")
"""The objectives that replace each leaf's value with a quantile of its rows' errors."""
BINARY = ("binary", "cross_entropy")
MULTICLASS = ("multiclass", "multiclassova")
MAXIMIZED = ("auc", "average_precision", "auc_mu", "r2")
POWERS = {"l2": 2, "huber": 2, "fair": 2, "rmse": 1, "l1": 1, "quantile": 1, "r2": 0}
"""For each loss that ignores a shift of the outcome, the power of the outcome's units in it."""

_NUMERIC = ("l2", "huber", "fair", *BY_QUANTILES, *LOG_LINK)
_OBJECTIVES = {"regression": _NUMERIC, "binary": BINARY + MULTICLASS, "multiclass": MULTICLASS}
_RANKING = ("lambdarank", "rank_xendcg", "ndcg", "map")
_NUMERIC_METRICS = (*_NUMERIC, "rmse", "r2", "gamma_deviance")
_BINARY_METRICS = (
    *("binary_logloss", "binary_error", "auc", "average_precision", "cross_entropy"),
    *("kullback_leibler", "l2", "rmse", "l1", "r2"),
)
_MULTICLASS_METRICS = ("multi_logloss", "multi_error", "auc_mu")
_LOG_LOSSES = {"binary": "binary_logloss"} | dict.fromkeys(MULTICLASS, "multi_logloss")
_SPELLINGS = {
    "l2": ("regression", "regression_l2", "mean_squared_error", "mse"),
    "rmse": ("l2_root", "root_mean_squared_error"),
    "l1": ("regression_l1", "mean_absolute_error", "mae"),
    "mape": ("mean_absolute_percentage_error",),
    "multiclass": ("softmax",),
    "multiclassova": ("multiclass_ova", "ova", "ovr"),
    "cross_entropy": ("xentropy",),
    "kullback_leibler": ("kldiv",),
    "rank_xendcg": ("xendcg", "xe_ndcg", "xe_ndcg_mart", "xendcg_mart"),
    "map": ("mean_average_precision",),
    "none": ("na", "null", "custom"),
}
_NAMES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases}
# For the losses that are quadratic only near zero: the argument for how near, and its default.
_WIDTHS = {"huber": ("alpha", 0.9), "fair": ("fair_c", 1.0)}
_ORDINARY_WIDTHS = 4
_MIN_HESSIAN, _ORDINARY_HESSIAN = 1e-3, 2.0**-10


def objective_of(args: Args, task: Task) -> str:
    """The objective, under its canonical name."""
    name = _canonical_name(args.get("objective", "l2" if task == "regression" else task))
    return "l2" if name == "rmse" else name


def metrics_of(args: Args, task: Task) -> list[str]:
    """The metrics, under their canonical names. Early stopping uses the first."""
    given = args.get("metric", ())
    several = given if isinstance(given, list | tuple) else str(given).split(",")
    names = [name for name in map(_canonical_name, several) if name] or [objective_of(args, task)]
    return [_LOG_LOSSES.get(name, name) for name in names]


def check_objective(args: Args, outcome: Outcome, *, validated: bool) -> None:
    """Raise unless the objective suits the outcome, and each metric the objective."""
    task = task_of(outcome)
    if not isinstance(given := args.get("objective", ""), str):
        raise SpecError(f"`objective` must name one of LightGBM's, not {given!r}.")
    if isinstance(args.get("metric"), set | frozenset):
        raise SpecError("`metric` must be a name, or a list whose first is the one to stop by.")
    name, scores = objective_of(args, task), metrics_of(args, task)
    if task == "quantile":
        for kind, each in (("objective", name), *(("`metric`", score) for score in scores)):
            require_suitable(kind, each, ["quantile"], outcome.mode)
        if "alpha" in args:
            refuse_own_level("`alpha`")
        return
    if ranking := [each for each in (name, *scores) if each in _RANKING]:
        refuse_ranking(ranking[0])
    require_suitable("objective", name, _OBJECTIVES[task], repr(outcome.name))
    by_classes = _BINARY_METRICS if name in BINARY else _MULTICLASS_METRICS
    suitable = _NUMERIC_METRICS if task == "regression" else by_classes
    for score in scores:
        if validated or score != "none":
            require_suitable("`metric`", score, suitable, f"the objective {name!r}")
    if {name, scores[0]} == {"huber", "quantile"}:
        raise SpecError(
            "`alpha` cannot be both a quantile and the width of Huber's loss. "
            "Choose another `metric`."
        )


def check_domain(loss: str, rows: DesignMatrix) -> None:
    """Raise if the outcome has values at which an objective or a metric is not defined."""
    if loss.removesuffix("_deviance") in LOG_LINK:
        low, positive = rows.y.min(), loss.startswith("gamma")
        if low < 0 or (positive and low == 0):
            raise DataError(
                f"The outcome {rows.outcome.name!r} goes down to {low:g}, but {loss!r} needs "
                f"values {'above 0' if positive else 'of 0 or more'}. Choose another loss."
            )


def invariance(args: Args, *, validated: bool) -> Invariance:
    """How a numeric outcome may be rescaled with no change to the model or its validation loss."""
    losses = [objective_of(args, "regression"), *metrics_of(args, "regression")[:validated]]
    if args.get("reg_sqrt") or not set(losses) <= POWERS.keys():
        return "none"
    return "shift_and_scale" if args.get("boost_from_average", True) else "scale"


def in_engine_units(args: Args, train: DesignMatrix) -> dict[str, float]:
    """The parameters that have the outcome's units, converted to those of the engine."""
    name, scale = objective_of(args, task_of(train.outcome)), train.rescaling.scale
    found: dict[str, float] = {}
    for loss in _WIDTHS.keys() & {name, metrics_of(args, task_of(train.outcome))[0]}:
        key, default = _WIDTHS[loss]
        found[key] = _width(args, train) if loss == name else args.get(key, default) / scale
    if scale != 1 and POWERS[name] == 2:  # the others' gradients have no units
        powers = {"lambda_l1": 1, "max_delta_step": 1, "min_gain_to_split": 2, "cegb_tradeoff": 2}
        given = {"min_gain_to_split": args.get("loss_reduction", 0), **args}
        if any(key.startswith("cegb") for key in args):
            given.setdefault("cegb_tradeoff", 1)
        found |= {key: given[key] / scale**power for key, power in powers.items() if key in given}
    if name in ("poisson", "tweedie") and "min_sum_hessian_in_leaf" not in args:
        hessian = float(train.y.mean()) ** (2 - variance_power(name, args))
        if hessian < _ORDINARY_HESSIAN:
            found["min_sum_hessian_in_leaf"] = _MIN_HESSIAN * hessian
    return found


def labels(rows: DesignMatrix, args: Args) -> Floats:
    """The outcome as the library is given it. Under a binary objective, the event is 1."""
    binary = objective_of(args, task_of(rows.outcome)) in BINARY
    return (rows.y == rows.event if binary else rows.y).astype(np.float32)


def link_of(name: str, args: Args) -> str | None:
    """The link of an objective, named for the simplest one that has it, unless it is unusual."""
    if name == "multiclassova" or args.keys() & {"sigmoid", "reg_sqrt"}:
        return None
    if name in BINARY + MULTICLASS:
        return "binary" if name in BINARY else "multiclass"
    return "poisson" if name in LOG_LINK else "regression"


def variance_power(name: str, args: Args) -> float:
    """The power of the mean to which the variance is proportional, under a log link."""
    if name == "tweedie":
        return float(args.get("tweedie_variance_power", 1.5))
    return 1.0 if name == "poisson" else 2.0


def class_weights(train: DesignMatrix, args: Args) -> Floats:
    """How much each class counts in training, apart from the case weights."""
    weights = np.ones(train.classes)
    if args.get("is_unbalance"):
        counts = np.bincount(train.y, minlength=train.classes)
        weights = counts.max() / counts
    if train.classes == 2:
        weights[train.event] *= args.get("scale_pos_weight", 1)
        weights[train.event] *= args.get("pos_bagging_fraction", 1)
        weights[1 - train.event] *= args.get("neg_bagging_fraction", 1)
    return weights


def _width(args: Args, train: DesignMatrix) -> float:
    """The width of the Huber or Fair loss. Far below the outcome's spread, neither converges."""
    name, scale = objective_of(args, "regression"), train.rescaling.scale
    key, default = _WIDTHS[name]
    y = net_outcome(train)
    deviations = np.abs(y - np.median(y))
    spread = float(1.4826 * np.median(deviations) or deviations.mean()) * scale
    if key not in args:
        return default * (spread if spread > _ORDINARY_WIDTHS else 1) / scale
    rate = args.get("learn_rate", 0.1)
    needed = 2 * spread / max(args["trees"] * rate, 10) if name == "huber" else spread * rate / 1.5
    if args[key] < needed:
        raise SpecError(
            f"`{key}={args[key]}` is in the units of {train.outcome.name!r}, whose spread is about "
            f"{spread:.3g}, so LightGBM's {name!r} objective would not converge. Raise it to at "
            f"least {needed:.2g}, leave it out, or use objective='l1'."
        )
    return float(args[key] / scale)


def _canonical_name(given: Any) -> str:
    name = str(given).strip().lower()
    return _NAMES.get(name, name)
