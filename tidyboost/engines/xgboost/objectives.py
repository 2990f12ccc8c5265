"""xgboost's objectives and stopping metrics: the outcomes that they suit, and their units."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xgboost as xgb

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Invariance
from tidyboost.engines.boosting import Task, refuse_own_level, require_suitable, task_of
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.protocols.engine import Args

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])

BINARY = ("binary:logistic", "reg:logistic", "binary:logitraw", "binary:hinge")
MULTICLASS = ("multi:softprob", "multi:softmax")
HUBER, SQUARED_LOG = "reg:pseudohubererror", "reg:squaredlogerror"
AFT, COX = "survival:aft", "survival:cox"
LOG_LINK = ("count:poisson", "reg:gamma", "reg:tweedie")
LOGIT_LINK = ("binary:logistic", "reg:logistic")
QUANTILES = ("reg:absoluteerror", "reg:quantileerror")
RESIDUAL_OBJECTIVES = ("reg:squarederror", "reg:expectileerror", HUBER, *QUANTILES)

_DEFAULTS = {
    "regression": "reg:squarederror",
    "binary": BINARY[0],
    "multiclass": MULTICLASS[0],
    "quantile": "reg:quantileerror",
    "censored": AFT,
}
# The only objectives of these tasks, each with the only one of xgboost's metrics that suits it.
_OWN_METRICS = {
    "quantile": {"reg:quantileerror": "quantile"},
    "censored": {AFT: "aft-nloglik", COX: "cox-nloglik"},
}
# Each of these grows the trees of another, whose output and metrics are on the right scale.
_EQUIVALENTS = {
    "multi:softmax": "multi:softprob",
    "binary:logitraw": "binary:logistic",
    "reg:linear": "reg:squarederror",
}
_LEVEL_ARGS = {"quantile": "quantile_alpha", "expectile": "expectile_alpha"}

# These have the outcome's units, and a shift leaves them as they are.
_RESIDUAL_METRICS = ("rmse", "mae", "quantile", "expectile")
_MAXIMIZED = ("auc", "aucpr", "ams")
_MULTICLASS_METRICS = ("mlogloss", "merror", "auc", "aucpr")
_QUERY_METRICS = ("ndcg", "map", "pre")
_SURVIVAL_METRICS = ("cox-nloglik", "aft-nloglik", "interval-regression-accuracy")

_DOMAINS: dict[str, tuple[Callable[[Floats], Any], tuple[str, ...]]] = {
    "0 or 1": (lambda y: (y == 0) | (y == 1), ("error", "auc", "aucpr", "ams")),
    "from 0 to 1": (lambda y: (y >= 0) & (y <= 1), ("reg:logistic", "binary:logistic", "logloss")),
    "above 0": (lambda y: y > 0, ("reg:gamma", "gamma-deviance", "gamma-nloglik")),
    "0 or more": (
        lambda y: y >= 0,
        ("count:poisson", "reg:tweedie", "poisson-nloglik", "tweedie-nloglik"),
    ),
    "above -1": (lambda y: y > -1, (SQUARED_LOG, "reg:squaredlog1perror", "rmsle")),
    "other than 0": (lambda y: y != 0, ("mape",)),
}


def objective_of(args: Args, task: Task) -> str:
    """The name of the built-in objective. Under a custom objective, it only shapes the output."""
    given = args.get("objective")
    return _EQUIVALENTS.get(given, given) if isinstance(given, str) else _DEFAULTS[task]


def stopping_metric(args: Args) -> str:
    """The `eval_metric` for early stopping: the last, if there are several. Empty by default."""
    metric = args.get("eval_metric", "")
    metric = metric[-1] if isinstance(metric, list | tuple) and metric else metric
    if not isinstance(metric, str):
        raise SpecError(f"`eval_metric` must name one of xgboost's metrics, not {metric!r}.")
    return metric


def metric_name(args: Args) -> str:
    """The stopping metric without its options: `error` for `error@0.7`."""
    return stopping_metric(args).partition("@")[0].rstrip("-")


def maximizes(args: Args) -> bool:
    """Whether a higher stopping metric is better. Such a metric scores the ranking of the rows."""
    return metric_name(args) in _MAXIMIZED


def has_sign_gradient(args: Args, outcome: Outcome) -> bool:
    """Whether trees are grown on the residuals' signs, and their leaves are then set afresh."""
    return VERSION < (3, 4) and objective_of(args, task_of(outcome)) in QUANTILES


def invariance(args: Args) -> Invariance:
    """How the outcome may be rescaled: freely for a loss of the residuals alone."""
    given = args.get("objective", "reg:squarederror")
    if callable(given):  # it reads the labels in 32 bits, and in the user's units
        return "scale"
    known = isinstance(given, str) and objective_of(args, "regression") in RESIDUAL_OBJECTIVES
    return "shift_and_scale" if known else "none"


def check_objective(args: Args, outcome: Outcome) -> None:
    """Raise if the objective, or an argument about classes, does not suit the outcome."""
    task, given = task_of(outcome), args.get("objective")
    if task in _OWN_METRICS and given is not None:
        named = given if isinstance(given, str) else getattr(given, "__name__", "given")
        require_suitable("objective", named, _OWN_METRICS[task], outcome.mode)
    elif isinstance(given, str):
        _check_named_objective(given, outcome)
    objective = objective_of(args, task)
    weighs_classes = task == "binary" and objective.endswith(":logistic") and not callable(given)
    if "scale_pos_weight" in args and not weighs_classes:
        raise SpecError(
            "`scale_pos_weight` needs two classes and a logistic objective. Use case weights "
            "instead."
        )
    if not args.get("huber_slope", 1) > 0:
        raise SpecError(f"`huber_slope` must be above 0, not {args['huber_slope']!r}.")
    if task == "quantile":
        if "quantile_alpha" in args:
            refuse_own_level("`quantile_alpha`")
        return
    for kind, name in _LEVEL_ARGS.items():
        used = objective == f"reg:{kind}error" or metric_name(args) == kind
        if used and np.size(args.get(name, ())) != 1:
            raise SpecError(
                f"The {kind} loss needs one number as `{name}`, such as 0.9. For several "
                "quantiles, use set_mode('quantile regression', quantile_levels=)."
            )


def check_metric(args: Args, outcome: Outcome) -> None:
    """Raise if the stopping metric cannot score the objective's predictions."""
    metric, name, task = stopping_metric(args), metric_name(args), task_of(outcome)
    multiclass = objective_of(args, task) in MULTICLASS
    if name and task in _OWN_METRICS:
        own = _OWN_METRICS[task][objective := objective_of(args, task)]
        require_suitable("metric", metric, [own], f"{outcome.mode} by {objective!r}")
    elif name in (*_QUERY_METRICS, *_SURVIVAL_METRICS):
        needs = "groups of rows to rank" if name in _QUERY_METRICS else "censored times"
        raise SpecError(
            f"The metric {metric!r} needs {needs}, which xgboost is not given in {outcome.mode}. "
            f"Leave `eval_metric` out, or use {'rmse' if task == 'regression' else 'aucpr'!r}."
        )
    if name and multiclass and name not in _MULTICLASS_METRICS:
        raise SpecError(
            f"The metric {metric!r} cannot score a multiclass objective. Use one of "
            f"{listing(_MULTICLASS_METRICS)}."
        )
    if not multiclass and name in ("mlogloss", "merror"):
        raise SpecError(f"The metric {metric!r} needs a multiclass objective. Leave it out.")
    if bool(args.get("maximize", maximizes(args))) != maximizes(args):
        raise SpecError(
            f"`maximize={args['maximize']!r}` would keep the worst round by "
            f"{repr(metric) if metric else 'the default metric'}. Leave `maximize` out."
        )


def check_domain(name: str, rows: DesignMatrix, y: Floats) -> None:
    """Raise unless an objective or a metric is defined for these labels, in the user's units."""
    for domain, (holds, names) in _DOMAINS.items():
        if name in names and not (inside := holds(y)).all():
            found = f"the value {y[~inside][0]:g}" if rows.mode == "regression" else "classes"
            raise DataError(
                f"xgboost's {name!r} needs an outcome that is {domain}, but {rows.outcome.name!r} "
                f"has {found}. Choose another `objective` or `eval_metric`."
            )


def _check_named_objective(objective: str, outcome: Outcome) -> None:
    unusable = {
        "rank:": "ranks the rows of each query, and would take the whole table for one",
        "survival:": "needs the mode 'censored regression' and a Surv(time, event) outcome",
        "reg:normal": "gives two numbers for each row",
    }
    for prefix, reason in unusable.items():
        if objective.startswith(prefix):
            raise SpecError(
                f"The objective {objective!r} {reason}. Choose an objective that predicts "
                f"{outcome.name!r}, or call xgboost directly."
            )
    if outcome.mode == "regression":
        suits = not objective.startswith(("multi:", "binary:hinge", "binary:logitraw"))
        values, choices = "numbers", "a regression objective"
    else:
        suitable = BINARY * (len(outcome.levels) == 2) + MULTICLASS
        suits = objective in suitable
        values, choices = f"{len(outcome.levels)} classes", listing(suitable)
    if not suits:
        raise SpecError(
            f"The objective {objective!r} does not suit {outcome.name!r}, which has {values}. "
            f"Use {choices}."
        )


def labels(rows: DesignMatrix, args: Args) -> Floats:
    """The outcome as the library is given it. Under a binary objective, the event is 1."""
    binary = rows.classes and objective_of(args, task_of(rows.outcome)) in BINARY
    return rows.y == rows.event if binary else rows.y


def validation_weights(rows: DesignMatrix, y: Floats, args: Args) -> Floats | None:
    """Case weights times class weights, which xgboost's metrics leave out.

    A metric of the rows' order needs no class weights, since they only move the threshold.
    """
    if "scale_pos_weight" not in args or maximizes(args):
        return rows.weights
    by_class = np.where(y, args["scale_pos_weight"], 1.0)
    return by_class if rows.weights is None else by_class * rows.weights


def validation_loss(
    booster: xgb.Booster, matrix: xgb.DMatrix, rows: DesignMatrix, args: Args
) -> Callable[[], float]:
    """A function that gives the growing booster's loss, in the user's units. Lower is better."""
    rescaling, sign = rows.rescaling, -1 if maximizes(args) else 1
    name = metric_name(args) or ("mphe" if args.get("objective") == HUBER else "rmse")
    coded = matrix.get_label().astype(float) if rows.mode == "classification" else rows.y
    y = rescaling.backward(coded)
    if rows.classes <= 2:
        check_domain(name, rows, y)
    if rescaling.shift and name not in (*_RESIDUAL_METRICS, "mphe"):
        raise DataError(
            f"The outcome {rows.outcome.name!r} varies too little around {rescaling.shift:.3g} for "
            f"xgboost to compute {name!r} in 32 bits. Use 'rmse' or 'mae' as `eval_metric`."
        )

    predict = partial(booster.predict, matrix, validate_features=False)

    def loss() -> float:
        if name == "mphe":
            value = _pseudo_huber((predict() - coded) * rescaling.scale, matrix, args)
        elif name in _RESIDUAL_METRICS or not rescaling:
            value = _score(booster, matrix) * rescaling.scale
        else:
            value = _score_predictions(rescaling.backward(predict()), y, rows, args)
        if "stop_iter" in args and not math.isfinite(value):
            raise DataError(
                f"xgboost's {stopping_metric(args) or 'default metric'} is {value} on the "
                "validation rows, so it cannot say when to stop. Choose an `eval_metric` that is "
                "defined for all predictions, or raise `validation`."
            )
        return float(sign * value)

    return loss


def _score(booster: xgb.Booster, matrix: xgb.DMatrix) -> float:
    """The last metric that xgboost reports for the matrix."""
    return float(booster.eval_set([(matrix, "")]).rpartition(":")[2])


def _pseudo_huber(residuals: Floats, matrix: xgb.DMatrix, args: Args) -> float:
    """The metric `mphe`, which xgboost rounds to 0 if the residuals are far below the slope."""
    losses = residuals**2 / (1 + np.hypot(1, residuals / args.get("huber_slope", 1)))
    weights = matrix.get_weight()
    return float(np.average(losses, weights=weights if len(weights) else None))


def _score_predictions(predicted: Floats, y: Floats, rows: DesignMatrix, args: Args) -> float:
    """Score any predictions by xgboost's metric, as the margins of a booster that is empty."""
    blank = np.zeros((len(y), 1))
    matrix = xgb.DMatrix(blank, y, weight=rows.weights, base_margin=predicted, nthread=1)
    params = {"eval_metric": stopping_metric(args), "eta": 0, "nthread": 1}
    return _score(xgb.train(params, matrix, 1), matrix)
