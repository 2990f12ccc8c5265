"""Check xgboost's arguments, and turn them into the parameters of one booster."""

import inspect
from typing import Any

import numpy as np
import xgboost as xgb
from scipy.special import expit

from tidyboost.arguments import one_of, positive
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.engines.boosting import check_monotone, task_of
from tidyboost.engines.constraints import interaction_groups, monotone_signs
from tidyboost.engines.xgboost import objectives
from tidyboost.engines.xgboost.gradients import huber_slope, loss_factor
from tidyboost.engines.xgboost.likelihoods import DISTRIBUTION, NOISES, SCALE
from tidyboost.engines.xgboost.objectives import AFT, COX, HUBER, MULTICLASS, VERSION, objective_of
from tidyboost.errors import SpecError, listing
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

NATIVE_NAMES = {
    "mtry": "colsample_bynode",
    "trees": "n_estimators",
    "min_n": "min_child_weight",
    "tree_depth": "max_depth",
    "learn_rate": "eta",
    "loss_reduction": "gamma",
    "sample_size": "subsample",
    "stop_iter": "early_stopping_rounds",
}
ALIASES = {
    **dict.fromkeys(("nrounds", "num_boost_round"), "n_estimators"),
    **dict.fromkeys(("lambda_", "reg_lambda"), "lambda"),
    **dict.fromkeys(("n_jobs", "nthreads"), "nthread"),
    "learning_rate": "eta",
    "min_split_loss": "gamma",
    "early_stop": "early_stopping_rounds",
    "reg_alpha": "alpha",
    "random_state": "seed",
    "verbose": "verbosity",
}

_SKLEARN_ONLY = {"self", "kwargs", "callbacks", "importance_type", "enable_categorical"}
_SKLEARN_ONLY |= {"feature_types", "feature_weights", "max_cat_to_onehot", "max_cat_threshold"}
_NOT_IN_WRAPPER = {
    *("counts", "maximize", "num_class", "seed_per_iteration", "updater", "max_cached_hist_node"),
    *("rate_drop", "one_drop", "skip_drop", "sample_type", "normalize_type", "boost_from_average"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha", "feature_selector", "top_k"),
    *("expectile_alpha", DISTRIBUTION, SCALE),
}
_NOT_PARAMS = {"n_estimators", "maximize", "missing", "nthread", "num_class"}
_DROPOUT = ("rate_drop", "one_drop", "skip_drop", "sample_type", "normalize_type")
_TREES_ONLY = (
    *("mtry", "min_n", "tree_depth", "loss_reduction", "sample_size", "max_delta_step"),
    *("colsample_bytree", "colsample_bylevel", "colsample_bynode", "num_parallel_tree"),
    *("monotone_constraints", "interaction_constraints", "max_leaves", "grow_policy", *_DROPOUT),
)


def native_args() -> set[str]:
    """The parameters of the installed version's scikit-learn wrapper, and those that it omits."""
    wrapper = set(inspect.signature(xgb.XGBModel.__init__).parameters)
    return (wrapper - _SKLEARN_ONLY) | _NOT_IN_WRAPPER | set(ALIASES.values())


def check_arguments(args: Args, outcome: Outcome) -> None:
    """Raise if the booster or the tree method would ignore an argument, or violate a constraint."""
    linear = args.get("booster") == "gblinear"
    if linear and (unused := [name for name in _TREES_ONLY if name in args]):
        raise SpecError(f"The gblinear booster has no trees. Leave out {listing(unused)}.")
    if args.get("tree_method") == "exact" and args.get("max_leaves"):
        raise SpecError("xgboost's exact method ignores `max_leaves`. Use tree_method='hist'.")
    monotone = args.get("monotone_constraints") is not None
    objective = objective_of(args, task_of(outcome))
    check_monotone(args, multiclass=objective in MULTICLASS)
    if objectives.has_sign_gradient(args, outcome) and (linear or monotone):
        problem = "barely moves a gblinear booster" if linear else "breaks `monotone_constraints`"
        raise SpecError(
            f"Before xgboost 3.4, the objective {objective!r} {problem}. Upgrade xgboost, or "
            + ("leave that out." if outcome.quantile_levels else f"use {HUBER!r}.")
        )
    if objective != AFT and (unused := [name for name in (DISTRIBUTION, SCALE) if name in args]):
        raise SpecError(f"`{unused[0]}` does nothing without the objective {AFT!r}. Leave it out.")
    one_of(DISTRIBUTION, args.get(DISTRIBUTION, "normal"), NOISES)
    positive(SCALE, args.get(SCALE, 1))


def has_dropout(args: Args) -> bool:
    """Whether later rounds may reweight earlier trees."""
    return args.get("booster") == "dart" or bool(args.get("rate_drop") or args.get("one_drop"))


def booster_params(
    train: DesignMatrix, args: Args, native: Args, context: FitContext
) -> dict[str, Any]:
    """The parameters of a booster for these rows. `native` is the engine's `library_args`."""
    params = {name: value for name, value in native.items() if name not in _NOT_PARAMS}
    params["objective"] = objective_of(args, task_of(train.outcome))
    params["nthread"] = context.threads_for(train.cells, args.get("nthread"))
    if args.get("booster") == "gblinear" and args.get("updater", "shotgun") == "shotgun":
        params["nthread"] = 1  # its threads race to update the weights, so no fit would repeat
    if params["objective"] in MULTICLASS:
        params["num_class"] = train.classes
    if levels := train.outcome.quantile_levels:
        params["quantile_alpha"] = np.array(levels)
    if has_dropout(args) or any(name in args for name in _DROPOUT):
        params["booster"] = "dart" if VERSION < (3, 3) else "gbtree"
    if "mtry" in args:
        # xgboost rounds the proportion down to whole columns, so 13/22 alone would give it 12.
        proportion = min((args["mtry"] + 0.5) / train.width, 1)
        params["colsample_bynode"] = proportion if args.get("counts", True) else args["mtry"]
    if "colsample_bynode" in params and args.get("tree_method") == "exact":
        # This method searches a whole level of the tree at once, so its nodes share their draw.
        by_node = params.pop("colsample_bynode")
        params["colsample_bylevel"] = by_node * params.get("colsample_bylevel", 1)
    params.setdefault("seed", context.seed)
    if metric := objectives.stopping_metric(args):
        params["eval_metric"] = metric
    if "monotone_constraints" in params:
        signs = monotone_signs(params["monotone_constraints"], train.encoder)
        if params["objective"] == COX:  # its margin is the risk, which falls as the time rises
            signs = [-sign for sign in signs]
        params["monotone_constraints"] = f"({','.join(map(str, signs))})"
    if "interaction_constraints" in params:
        groups = interaction_groups(params["interaction_constraints"], train.encoder)
        params["interaction_constraints"] = str(groups)
    if not params.pop("boost_from_average", True):
        params.setdefault("base_score", 0.5)
    if "base_score" in args and args.get("objective") == "binary:logitraw":
        params["base_score"] = float(expit(args["base_score"]))
    return params | _in_engine_units(params, train, args)


def _in_engine_units(params: Args, train: DesignMatrix, args: Args) -> dict[str, Any]:
    """The parameters that have the units of the outcome or of the loss, if those have changed."""
    rescaling, factor = train.rescaling, loss_factor(train, args)
    if not rescaling and factor == 1:
        return {}
    step = 1 if objectives.has_sign_gradient(args, train.outcome) else rescaling.scale
    units = {"max_delta_step": step, "alpha": step / factor, "gamma": step**2 / factor}
    converted = {name: params[name] / unit for name, unit in units.items() if name in params}
    if rescaling and "base_score" in params:
        converted["base_score"] = rescaling.forward(params["base_score"]).item()
    if params["objective"] == HUBER:
        converted["huber_slope"] = huber_slope(train, args)
    return converted
