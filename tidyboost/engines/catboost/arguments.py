"""Check CatBoost's arguments, and turn them into the parameters of one booster."""

import re
from typing import Any

import numpy as np
from catboost.core import CatBoostError, _check_train_params

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.engines.boosting import check_monotone, mtry_proportion, refuse_with_offset
from tidyboost.engines.catboost import objectives
from tidyboost.engines.catboost.objectives import LOG_LINK, MULTICLASS, RELATIVE, Metric
from tidyboost.engines.constraints import monotone_signs
from tidyboost.engines.intercepts import net_outcome
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

NATIVE_NAMES = {
    "mtry": "rsm",
    "trees": "iterations",
    "min_n": "min_data_in_leaf",
    "tree_depth": "depth",
    "learn_rate": "learning_rate",
    "sample_size": "subsample",
    "stop_iter": "early_stopping_rounds",
}
ALIASES = {
    **dict.fromkeys(("n_estimators", "num_boost_round", "num_trees"), "iterations"),
    **dict.fromkeys(("random_state", "seed"), "random_seed"),
    "max_depth": "depth",
    "eta": "learning_rate",
    "colsample_bylevel": "rsm",
    "min_child_samples": "min_data_in_leaf",
    "od_wait": "early_stopping_rounds",
    "reg_lambda": "l2_leaf_reg",
    "objective": "loss_function",
    "max_bin": "border_count",
    "num_leaves": "max_leaves",
    "device": "task_type",
}
# These name columns or classes, write files, or stop and cut the model, as tidyboost does.
RESERVED = {
    *("self", "cat_features", "text_features", "embedding_features", "ignored_features"),
    *("class_names", "classes_count", "target_border", "train_dir", "allow_writing_files"),
    *("save_snapshot", "snapshot_file", "snapshot_interval", "output_borders", "callback"),
    *("use_best_model", "best_model_min_trees", "od_pval", "od_type", "eval_fraction"),
    *("metric_period", "logging_level", "silent", "custom_loss", "custom_metric"),
    "final_ctr_computation_mode",  # skipping that work leaves a model that crashes
}

_MAX_DEPTH = 16
_DEFAULT_L2 = 3.0
_LEAF_ESTIMATION: dict[str, dict[str, Any]] = {
    # Newton's steps diverge where few residuals are within delta, and backtracking rejects all.
    "Huber": {"leaf_estimation_method": "Gradient", "leaf_estimation_backtracking": "No"},
    # A single step can overshoot by many orders of magnitude. With more, the library backtracks.
    "Poisson": {"leaf_estimation_iterations": 10},
    "LogLinQuantile": {"leaf_estimation_iterations": 10},
}
_MAX_HUBER_STEPS, _MAX_SPREAD_IN_DELTAS = 50, 200
_BY_COLUMN = ("feature_weights", "first_feature_use_penalties", "per_object_feature_penalties")
_STATISTICS = ("simple_ctr", "combinations_ctr", "per_feature_ctr", "ctr_description")
_UNWEIGHTED_BY_DEFAULT = ("AUC", "PRAUC")


def complete(params: dict[str, Any]) -> dict[str, Any]:
    """Spell the device as CatBoost does, and add the settings that other arguments imply."""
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
    """Raise unless the arguments, translated as `params`, suit the outcome and each other."""
    options, loss = _options(args, params, outcome), objectives.objective_of(args, outcome).name
    if outcome.quantile_levels and "monotone_constraints" in args:
        raise SpecError(
            "catboost cannot fit quantiles rightly under `monotone_constraints`. Leave them out."
        )
    try:
        objectives.check_objective(args, outcome)
        _check_trees(args, options)
        _check_steps_and_weights(args, loss)
        # Only this private function of the library validates parameters without fitting. It knows
        # neither `scale_pos_weight` nor the columns.
        options.pop("scale_pos_weight", None)
        if "monotone_constraints" in options:
            options["monotone_constraints"] = {"0": 1}
        _check_train_params(options)
    except CatBoostError as error:
        reason = re.sub(r"\S+\.(cpp|h):\d+: (Error: )?", "", str(error))
        raise SpecError(f"catboost refuses these arguments: {reason}") from error


def check_offset(args: Args) -> None:
    """Raise unless the model has one score for each row, which stays where it is started."""
    if (name := objectives.named_in(args, "loss_function")) in MULTICLASS:
        refuse_with_offset(f"the loss {name!r}", "has a score for each class")
    for option in objectives.shrinkage_options(args):
        refuse_with_offset(f"`{option}`", "would shrink it too")


def _check_trees(args: Args, options: Args) -> None:
    """Raise unless the arguments suit the shape of the trees, and the device."""
    policy = options["grow_policy"]
    if not 0 < args.get("tree_depth", 1) <= _MAX_DEPTH and policy != "Lossguide":
        raise SpecError(f"catboost's `tree_depth` must be from 1 to {_MAX_DEPTH}.")
    if "min_n" in args and policy == "SymmetricTree":
        raise SpecError("Symmetric trees take no `min_n`. Leave it or `grow_policy` out.")
    if policy == "Region":
        raise SpecError("Use `grow_policy='Depthwise'` or 'Lossguide' in place of 'Region'.")
    # The library's JSON format, by which other trees are cut and explained, rounds these means.
    symmetric_only = [name for name in _STATISTICS if "MeanValue" in str(args.get(name))]
    symmetric_only += [name for name in ("monotone_constraints",) if name in args]
    if symmetric_only and policy != "SymmetricTree":
        raise SpecError(
            f"catboost can use this `{symmetric_only[0]}` only with symmetric trees. Leave it "
            "out, or leave out `min_n`, `max_leaves` and `grow_policy`."
        )
    for name in ("mtry", "rsm", "monotone_constraints"):
        if name in args and on_gpu(options):
            raise SpecError(f"catboost cannot use `{name}` on a GPU. Leave it or `device` out.")


def _check_steps_and_weights(args: Args, loss: str) -> None:
    """Raise unless the class weights, constraints and leaf estimation suit the loss."""
    if "class_weights" in args:
        raise SpecError("Use case weights or `scale_pos_weight` in place of `class_weights`.")
    if "scale_pos_weight" in args and loss != "Logloss":
        raise SpecError(
            f"catboost takes `scale_pos_weight` only with two classes and 'Logloss', not {loss!r}. "
            "Use case weights."
        )
    check_monotone(args, multiclass=loss in MULTICLASS)
    for name, value in _LEAF_ESTIMATION["Huber"].items():
        if loss == "Huber" and args.get(name, value) != value:
            raise SpecError(f"catboost cannot fit the Huber loss with that `{name}`. Leave it out.")


def booster_params(
    train: DesignMatrix, args: Args, native: Args, context: FitContext
) -> dict[str, Any]:
    """The parameters of a booster for these rows. `native` is the engine's `library_args`."""
    loss, units = objectives.objective_of(args, train.outcome), objectives.units_of(train, args)
    options: dict[str, Any] = {"random_seed": context.seed, "verbose": False}
    options["allow_writing_files"] = False
    options |= _options(args, native, train.outcome)
    if train.offset is not None:  # the pool's baseline is the start, and cannot be shrunk
        options |= {"boost_from_average": False, "model_shrink_rate": 0}
    options["thread_count"] = context.threads_within(args.get("thread_count"))
    options["loss_function"] = str(_fitted_as(loss).in_units(units))
    options.pop("eval_metric", None)
    differs = "eval_metric" in args or loss.name in RELATIVE
    if differs and (metric := stopping_metric(args, train)):
        options["eval_metric"] = str(metric)
    if loss.name == "Huber" and "leaf_estimation_iterations" not in options:
        options["leaf_estimation_iterations"] = _huber_steps(float(loss.options["delta"]), train)
    if loss.name == "Poisson" and objectives.label_rescaling(train, args):
        # The penalty is weighed against a leaf's expected count. Outcomes that are mostly below 1
        # are rates, whose unit is arbitrary, so there a typical one stands for a count of 1.
        unit = min(1.0, float(np.mean(train.y[train.y > 0])))
        options["l2_leaf_reg"] = options.get("l2_leaf_reg", _DEFAULT_L2) * unit / units.scale
    if "mtry" in args:
        options["rsm"] = mtry_proportion(args, train.width)
    if "monotone_constraints" in args:
        signs = monotone_signs(args["monotone_constraints"], train.encoder)
        options["monotone_constraints"] = signs
    for name in _BY_COLUMN:
        given = args.get(name)
        if isinstance(given, list | tuple | np.ndarray) and len(given) != train.width:
            raise SpecError(
                f"`{name}` has {counted(len(given), 'value')}, but the engine sees "
                f"{counted(train.width, 'column')}: {listing(train.encoder.names)}. Give a dict "
                "by name instead."
            )
    return options


def stopping_metric(args: Args, train: DesignMatrix) -> Metric | None:
    """The stopping metric as the library is given it, or None if the library would misread it.

    It applies any metric to its own labels and raw scores, whatever the loss's link.
    """
    outcome, units = train.outcome, objectives.units_of(train, args)
    loss, metric = objectives.objective_of(args, outcome), objectives.metric_of(args, outcome)
    if (loss.name in LOG_LINK) != (metric.name in LOG_LINK) or metric.degree(units) is None:
        return None
    uneven = train.weights is not None and np.ptp(train.weights) > 0
    if metric.name in _UNWEIGHTED_BY_DEFAULT and uneven and "use_weights" not in metric.options:
        return metric.given("use_weights", "true")
    return metric.in_units(units)


def _options(args: Args, params: Args, outcome: Outcome) -> dict[str, Any]:
    """The parameters that do not depend on the rows."""
    loss = objectives.objective_of(args, outcome)
    options: dict[str, Any] = {"task_type": "CPU", "grow_policy": "SymmetricTree"}
    if "sample_size" in args and (loss.name in MULTICLASS or on_gpu(params)):
        options["bootstrap_type"] = "Bernoulli"  # the default there takes no `subsample`
    options |= _LEAF_ESTIMATION.get(loss.name, {})
    options |= {**params, "loss_function": str(_fitted_as(loss))}
    if loss.name in objectives.START_AT_ZERO:
        options.pop("boost_from_average", None)
    if outcome.quantile_levels:  # it can only name the loss, which has the levels
        options.pop("eval_metric", None)
    return options


def _fitted_as(loss: Metric) -> Metric:
    """The loss that the library is given: a plain one in place of a relative one."""
    return Metric(RELATIVE[loss.name][0], {}) if loss.name in RELATIVE else loss


def _huber_steps(delta: float, train: DesignMatrix) -> int:
    """A step moves a leaf by at most `delta`, so this many let it cross the outcome's spread."""
    quantiles = np.quantile(net_outcome(train), [0.16, 0.84])
    spread = float(np.ptp(quantiles)) / 2 * train.rescaling.scale
    if spread > _MAX_SPREAD_IN_DELTAS * delta:
        raise DataError(
            f"The Huber loss's delta of {delta:g} is too small for catboost to fit "
            f"{train.outcome.name!r}, whose spread is about {spread:.3g}. Give delta in the "
            "outcome's units, or use 'MAE', which is what so small a delta comes to."
        )
    return int(np.clip(np.ceil(spread / delta), 1, _MAX_HUBER_STEPS)) if spread else 1
