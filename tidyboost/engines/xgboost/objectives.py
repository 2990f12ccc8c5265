"""xgboost's objectives and metrics: which outcomes each suits, and the units that it works in."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost as xgb

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Invariance
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.protocols.engine import Args

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])

TWO_CLASSES = ("binary:logistic", "reg:logistic", "binary:logitraw", "binary:hinge")
ANY_CLASSES = ("multi:softprob", "multi:softmax")
HUBER, SQUARED_LOG = "reg:pseudohubererror", "reg:squaredlogerror"

_QUANTILES = ("reg:absoluteerror", "reg:quantileerror")
_OF_RESIDUALS = ("reg:squarederror", "reg:expectileerror", HUBER, *_QUANTILES)
# Each of these grows the trees of another, whose output and metrics are on the right scale.
_SAME_TREES = {
    "multi:softmax": "multi:softprob",
    "binary:logitraw": "binary:logistic",
    "reg:linear": "reg:squarederror",
}
_LEVEL_ARGS = {"quantile": "quantile_alpha", "expectile": "expectile_alpha"}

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


def objective_of(args: Args, classes: int) -> str:
    """The built-in objective, which under a user's function only shapes the output."""
    given = args.get("objective")
    if isinstance(given, str):
        return _SAME_TREES.get(given, given)
    return {0: "reg:squarederror", 2: "binary:logistic"}.get(classes, "multi:softprob")


def watched_metric(args: Args) -> str:
    """The `eval_metric` that stops a fit: the last, if there are several. Empty for the default."""
    metric = args.get("eval_metric", "")
    metric = metric[-1] if isinstance(metric, list | tuple) and metric else metric
    if not isinstance(metric, str):
        raise SpecError(f"`eval_metric` must name one of xgboost's metrics, not {metric!r}.")
    return metric


def metric_name(args: Args) -> str:
    """The watched metric without its options: `error` for `error@0.7`."""
    return watched_metric(args).partition("@")[0].rstrip("-")


def maximizes(args: Args) -> bool:
    """Whether more of the watched metric is better. Such a metric scores the order of the rows."""
    return metric_name(args) in _MAXIMIZED


def has_sign_gradient(args: Args) -> bool:
    """Whether trees are grown on the residuals' signs, and their leaves are then set afresh."""
    return VERSION < (3, 4) and args.get("objective") in _QUANTILES


def invariance(args: Args) -> Invariance:
    """A loss of the residuals allows any units. A user's function reads labels of 32 bits."""
    given = args.get("objective", "reg:squarederror")
    if callable(given):
        return "scale"
    known = isinstance(given, str) and objective_of(args, 0) in _OF_RESIDUALS
    return "shift_and_scale" if known else "none"


def check_objective(args: Args, outcome: Outcome) -> None:
    """Raise if the objective, or an argument about classes, does not suit the outcome."""
    classes, given = len(outcome.levels), args.get("objective")
    if isinstance(given, str):
        _check_named_objective(given, outcome)
    if args.get("num_class", classes) != classes:
        raise SpecError(f"`num_class` is found from {outcome.name!r}. Leave it out.")
    objective = objective_of(args, classes)
    weighs_classes = classes == 2 and objective.endswith(":logistic") and not callable(given)
    if "scale_pos_weight" in args and not weighs_classes:
        raise SpecError(
            "`scale_pos_weight` needs two classes and a logistic objective. Use case weights "
            "instead."
        )
    if not args.get("huber_slope", 1) > 0:
        raise SpecError(f"`huber_slope` must be above 0, not {args['huber_slope']!r}.")
    for kind, name in _LEVEL_ARGS.items():
        used = objective == f"reg:{kind}error" or metric_name(args) == kind
        if used and np.size(args.get(name, ())) != 1:
            raise SpecError(
                f"The {kind} loss needs one number as `{name}`, such as 0.9. For several, fit a "
                "model for each."
            )


def check_metric(args: Args, outcome: Outcome) -> None:
    """Raise if the watched metric cannot score the objective's predictions."""
    metric, name = watched_metric(args), metric_name(args)
    multiclass = objective_of(args, len(outcome.levels)) in ANY_CLASSES
    if name in (*_QUERY_METRICS, *_SURVIVAL_METRICS):
        needs = "groups of rows to rank" if name in _QUERY_METRICS else "censored times"
        raise SpecError(
            f"The metric {metric!r} needs {needs}, which tidyboost does not give to xgboost. "
            f"Leave `eval_metric` out, or use {'aucpr' if outcome.levels else 'rmse'!r}."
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
            found = "classes" if rows.classes else f"the value {y[~inside][0]:g}"
            raise DataError(
                f"xgboost's {name!r} needs an outcome that is {domain}, but {rows.outcome.name!r} "
                f"has {found}. Choose another `objective` or `eval_metric`."
            )


def _check_named_objective(objective: str, outcome: Outcome) -> None:
    classes = len(outcome.levels)
    unusable = {
        "rank:": "ranks the rows of each query, and would take the whole table for one",
        "survival:": "needs censored times, and tidyboost has no mode for them",
        "reg:normal": "gives two numbers for each row",
    }
    for prefix, reason in unusable.items():
        if objective.startswith(prefix):
            raise SpecError(
                f"The objective {objective!r} {reason}. Choose an objective that predicts "
                f"{outcome.name!r}, or call xgboost directly."
            )
    suitable = TWO_CLASSES * (classes == 2) + ANY_CLASSES
    for_classes = objective.startswith(("multi:", "binary:hinge", "binary:logitraw"))
    if objective not in suitable if classes else for_classes:
        choices = listing(suitable) if classes else "a regression objective"
        raise SpecError(
            f"The objective {objective!r} does not suit {outcome.name!r}, which has "
            f"{f'{classes} classes' if classes else 'numbers'}. Use {choices}."
        )
