"""Check CatBoost's arguments, and turn them into the parameters of one fit."""

import re
from typing import Any

import numpy as np
from catboost.core import CatBoostError, _check_train_params

from tidyboost.data.design import Design
from tidyboost.data.outcome import Outcome
from tidyboost.engines.catboost_losses import (
    ANY_CLASSES,
    LOG_LINK,
    NUMERIC,
    TWO_CLASSES,
    UNSTARTED,
    Metric,
    loss_of,
    metric_of,
    start_of,
    units_of,
)
from tidyboost.engines.constraints import monotone_signs
from tidyboost.engines.sampling import mtry_share
from tidyboost.errors import SpecError, listing
from tidyboost.protocols.engine import Args

SHRINKING = ("model_shrink_rate", "langevin", "posterior_sampling")
"""Options that shrink the earlier trees at each round. Constraints do too, very slightly."""

_DEEPEST = 16
_DEFAULT_L2 = 3.0
_NUMERIC_METRICS = (
    *NUMERIC,
    *("R2", "MSLE", "SMAPE", "MedianAbsoluteError", "FairLoss", "NumErrors"),
)
_UNWEIGHTED_BY_DEFAULT = ("AUC", "PRAUC")


def complete(params: dict[str, Any]) -> dict[str, Any]:
    """Translated arguments, with the device as CatBoost spells it and what other arguments need."""
    if isinstance(device := params.get("task_type"), str):
        kind, _, number = device.upper().replace("CUDA", "GPU").partition(":")
        params |= {"task_type": kind} | ({"devices": number} if number else {})
    if "max_leaves" in params or "min_data_in_leaf" in params:  # symmetric trees would ignore them
        params.setdefault("grow_policy", "Lossguide" if "max_leaves" in params else "Depthwise")
    if on_gpu(params):  # as on a CPU; a GPU would change to "Ordered" from 500 trees on
        params.setdefault("boosting_type", "Plain")
    return params


def on_gpu(params: Args) -> bool:
    """Whether translated arguments ask for a GPU."""
    return params.get("task_type") == "GPU"


def check_arguments(args: Args, params: Args, outcome: Outcome) -> None:
    """Raise unless the arguments, whose translation is `params`, suit the outcome and each other."""
    classes = len(outcome.levels)
    options = _options(args, params, classes)
    if not 0 < args.get("tree_depth", 1) <= _DEEPEST and options["grow_policy"] != "Lossguide":
        raise SpecError(f"catboost's `tree_depth` must be from 1 to {_DEEPEST}.")
    if "min_n" in args and options["grow_policy"] == "SymmetricTree":
        raise SpecError("Symmetric trees take no `min_n`. Leave it or `grow_policy` out.")
    if "class_weights" in args:
        raise SpecError("Use case weights or `scale_pos_weight` in place of `class_weights`.")
    for name in ("mtry", "rsm", "monotone_constraints") if on_gpu(params) else ():
        if name in args:
            raise SpecError(f"catboost cannot use `{name}` on a GPU. Leave it or `device` out.")
    try:
        _check_losses(args, outcome)
        _check_train_params({k: v for k, v in options.items() if k not in _CHECKED_LATER})
    except CatBoostError as error:
        reason = re.sub(r"\S+\.(cpp|h):\d+: (Error: )?", "", str(error))
        raise SpecError(f"catboost refuses these arguments: {reason}") from error


_CHECKED_LATER = ("scale_pos_weight", "monotone_constraints")


def _check_losses(args: Args, outcome: Outcome) -> None:
    classes = len(outcome.levels)
    loss, metric = loss_of(args, classes), metric_of(args, classes)
    for each in (loss, metric):
        if each.ranks:
            raise SpecError(
                f"{each.name!r} ranks the rows within each query, and tidyboost has no ranking "
                "mode, so the whole table would be one query. Choose a loss or metric for "
                "regression or classification."
            )
    suitable = ANY_CLASSES + TWO_CLASSES * (classes == 2) if classes else NUMERIC
    if loss.name not in suitable:
        raise SpecError(
            f"The loss {loss.name!r} does not suit {outcome.name!r}. Choose one of "
            f"{listing(suitable)}."
        )
    if (metric.name in _NUMERIC_METRICS) == bool(classes):
        raise SpecError(f"The metric {metric.name!r} does not suit {outcome.name!r}.")


def fit_parameters(args: Args, params: Args, train: Design) -> dict[str, Any]:
    """The library's parameters for these training rows, in the units of its labels."""
    options, units = _options(args, params, train.classes), units_of(train, args)
    loss = loss_of(args, train.classes)
    options["loss_function"] = str(loss.in_units(units))
    options.pop("eval_metric", None)
    if "eval_metric" in args and (metric := watched_metric(args, train)):
        options["eval_metric"] = str(metric)
    if loss.name == "Poisson" and start_of(train, args):
        # The penalty is weighed against a leaf's expected count. Outcomes that are mostly below 1
        # are rates, whose unit is arbitrary, so there a typical one stands for a count of 1.
        unit = min(1.0, float(np.mean(train.y[train.y > 0])))
        options["l2_leaf_reg"] = options.get("l2_leaf_reg", _DEFAULT_L2) * unit / units.scale
    if "mtry" in args:
        options["rsm"] = mtry_share(args, train.width)
    if "monotone_constraints" in args:
        signs = monotone_signs(args["monotone_constraints"], train.encoder)
        options["monotone_constraints"] = signs
    return options


def watched_metric(args: Args, train: Design) -> Metric | None:
    """The stopping metric as the library is given it, or None if the library would misread it.

    It applies any metric to its own labels and raw scores, whatever the loss's link.
    """
    loss, metric = loss_of(args, train.classes), metric_of(args, train.classes)
    units = units_of(train, args)
    if (loss.name in LOG_LINK) != (metric.name in LOG_LINK) or metric.degree(units) is None:
        return None
    uneven = train.weights is not None and np.ptp(train.weights) > 0
    if metric.name in _UNWEIGHTED_BY_DEFAULT and uneven and "use_weights" not in metric.options:
        return metric.given("use_weights", "true")
    return metric.in_units(units)


def _options(args: Args, params: Args, classes: int) -> dict[str, Any]:
    """The parameters that do not depend on the rows."""
    loss = loss_of(args, classes)
    options: dict[str, Any] = {"task_type": "CPU", "grow_policy": "SymmetricTree"}
    if "sample_size" in args and (loss.name in ANY_CLASSES or on_gpu(params)):
        options["bootstrap_type"] = "Bernoulli"  # the default there takes no share
    if loss.name == "RMSPE":
        options["boost_from_average"] = True
    options |= {**params, "loss_function": str(loss)}
    if loss.name in UNSTARTED:
        options.pop("boost_from_average", None)
    return options
