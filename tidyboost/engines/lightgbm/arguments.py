"""Check LightGBM's arguments, and turn them into the parameters of one booster.

A parameter that the library would ignore, get wrong or crash on is refused with the reason.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm.basic import _ConfigAliases

from tidyboost.arguments import flag, one_of, positive, proportion, whole
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.engines.boosting import check_monotone, mtry_proportion, refuse_with_offset, task_of
from tidyboost.engines.constraints import interaction_groups, monotone_signs
from tidyboost.engines.lightgbm import objectives
from tidyboost.engines.lightgbm.objectives import BY_QUANTILES, MULTICLASS
from tidyboost.errors import SpecError, counted, listing
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

NATIVE_NAMES = {
    "mtry": "feature_fraction_bynode",
    "trees": "num_iterations",
    "min_n": "min_data_in_leaf",
    "tree_depth": "max_depth",
    "learn_rate": "learning_rate",
    "loss_reduction": "min_gain_to_split",
    "sample_size": "bagging_fraction",
    "stop_iter": "early_stopping_round",
}
# Only this private class lists the parameters, and LightGBM ignores a misspelt one in silence.
_SPELLINGS = _ConfigAliases._get_all_param_aliases()
_COMMAND_LINE_ONLY = {
    *("config", "task", "data", "valid", "header", "label_column", "weight_column", "group_column"),
    *("ignore_column", "categorical_feature", "save_binary", "two_round", "parser_config_file"),
    *("input_model", "output_model", "output_result", "snapshot_freq", "convert_model"),
    *("early_stopping_min_delta", "first_metric_only", "metric_freq", "is_provide_training_metric"),
}
_PARAMS = {name for name in _SPELLINGS if "predict" not in name} - _COMMAND_LINE_ONLY
ALIASES = {alias: name for name in _PARAMS for alias in _SPELLINGS[name]} | {"lambda_": "lambda_l2"}
FILES = ("forcedbins_filename", "forcedsplits_filename")

_UNUSED = {
    "ranking": (
        *("eval_at", "label_gain", "bagging_by_query", "objective_seed", "lambdarank_norm"),
        *("lambdarank_truncation_level", "lambdarank_position_bias_regularization"),
    ),
    "training across machines": (
        *("num_machines", "machines", "machine_list_filename", "local_listen_port", "time_out"),
        *("top_k", "pre_partition"),
    ),
    "data files, refitting or predicting early": (
        *("precise_float_parser", "convert_model_language", "refit_decay_rate"),
        *("pred_early_stop", "pred_early_stop_freq", "pred_early_stop_margin"),
    ),
}
# The parameters that act only with some setting, by that setting and the arguments that make it.
# Any value of those will do, so that they can be tuned.
_DEPENDENT = {
    ("boosting='dart'", "boosting"): (
        *("drop_rate", "max_drop", "skip_drop", "uniform_drop", "xgboost_dart_mode"),
    ),
    ("data_sample_strategy='goss'", "data_sample_strategy", "boosting"): ("top_rate", "other_rate"),
    ("linear_tree=True", "linear_tree"): ("linear_lambda",),
    ("use_quantized_grad=True", "use_quantized_grad"): (
        *("num_grad_quant_bins", "quant_train_renew_leaf"),
    ),
    ("`monotone_constraints`", "monotone_constraints"): (
        *("monotone_constraints_method", "monotone_penalty"),
    ),
    ("objective='fair'", "objective", "metric"): ("fair_c",),
    ("objective='tweedie'", "objective", "metric"): ("tweedie_variance_power",),
    ("objective='poisson'", "objective"): ("poisson_max_delta_step",),
}
BY_CLASS = ("pos_bagging_fraction", "neg_bagging_fraction")
_OBJECTIVES_OF = {
    **dict.fromkeys(BY_CLASS, ("binary",)),
    **dict.fromkeys(("is_unbalance", "sigmoid"), ("binary", "multiclassova")),
    "reg_sqrt": ("l2", "l1", "quantile"),
}
_FLAGS = (
    *("is_unbalance", "reg_sqrt", "boost_from_average", "linear_tree", "zero_as_missing"),
    *("use_missing", "use_quantized_grad", "quant_train_renew_leaf", "feature_pre_filter"),
)
_MAX_BINS = 127
_INCOMPATIBLE = (
    ("linear_tree", "zero_as_missing"),
    ("linear_tree", "use_quantized_grad"),
    ("forcedsplits_filename", "use_quantized_grad"),
    ("forcedsplits_filename", "monotone_constraints"),
)
_BOOSTING = {"gbrt": "gbdt", "random_forest": "rf"}
_BY_COLUMN = (
    *("feature_contri", "max_bin_by_feature"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
)


def boosting(args: Args) -> str:
    """The boosting type, under its canonical name."""
    name = str(args.get("boosting", "gbdt")).lower()
    return _BOOSTING.get(name, name)


def check_arguments(args: Args, outcome: Outcome) -> None:
    """Raise unless each argument would take effect, given the others."""
    task = task_of(outcome)
    name = objectives.objective_of(args, task)
    one_of("boosting", boosting(args), ("gbdt", "dart", "rf", "goss"))
    method = args.get("monotone_constraints_method", "basic")
    one_of("monotone_constraints_method", method, ("basic", "intermediate", "advanced"))
    for key in args.keys() & _FLAGS:
        flag(key, args[key])
    for key in args.keys() & {"alpha", "fair_c", "sigmoid", "scale_pos_weight"}:
        positive(key, args[key])
    for key in args.keys() & BY_CLASS:
        proportion(key, args[key], one=True)
    if "quantile" in (losses := {name, *objectives.metrics_of(args, task)}):
        proportion("alpha", args.get("alpha", 0.9))
    elif "alpha" in args and "huber" not in losses:
        raise SpecError(
            "LightGBM's `alpha` is for the losses 'huber' and 'quantile'. "
            "Its L1 penalty is `lambda_l1`."
        )
    if whole("num_grad_quant_bins", args.get("num_grad_quant_bins", 2), minimum=2) > _MAX_BINS:
        raise SpecError(f"LightGBM overflows with `num_grad_quant_bins` above {_MAX_BINS}.")
    if name in objectives.LOG_LINK and not args.get("boost_from_average", True):
        raise SpecError(
            f"With `boost_from_average=False`, the objective {name!r} starts at 1 whatever the "
            "outcome's size, and can diverge. Leave it out."
        )
    if "scale_pos_weight" in args and name != "binary":
        raise SpecError("`scale_pos_weight` needs two classes. Use case weights instead.")
    check_monotone(args, multiclass=name in MULTICLASS)
    if task == "quantile" and boosting(args) == "dart":
        raise SpecError(
            "With boosting='dart', LightGBM's levels cannot share their rows or their rounds. "
            "Leave it out, or use xgboost's `rate_drop` for quantile regression."
        )
    if "stop_metric" in args and boosting(args) == "dart" and not objectives.link_of(name, args):
        raise SpecError(
            "With boosting='dart', `stop_metric` cannot score 'multiclassova', `sigmoid` or "
            "`reg_sqrt`. Stop by LightGBM's own `metric`."
        )
    for find_conflicts in (_ignored, _sampling_conflicts, _leaf_conflicts):
        for message in find_conflicts(args, name):
            raise SpecError(message)


def check_offset(args: Args) -> None:
    """Raise unless the model is a sum of trees under a plain link."""
    if (name := objectives.objective_of(args, "binary")) in MULTICLASS:
        refuse_with_offset(f"the objective {name!r}", "has a score for each class")
    if boosting(args) == "rf":
        refuse_with_offset("boosting='rf'", "averages its trees")
    for key in args.keys() & {"sigmoid", "reg_sqrt"}:
        refuse_with_offset(f"`{key}`", "changes the link")


def booster_params(
    train: DesignMatrix, args: Args, native: Args, context: FitContext
) -> dict[str, Any]:
    """The parameters of a booster for these rows. `native` is the engine's `library_args`."""
    # Left alone, LightGBM picks a layout by timing, and by rows its sums vary with threads.
    params: dict[str, Any] = {"verbosity": -1, "deterministic": True, "seed": context.seed}
    params["force_col_wise"] = not args.get("force_row_wise")
    if any(name == "sample_size" or "bagging_fraction" in name for name in args):
        params["bagging_freq"] = 1  # or the fraction does nothing
    given = {name: value for name, value in native.items() if name != "num_iterations"}
    task = task_of(train.outcome)
    objective = objectives.objective_of(args, task)
    given["objective"] = "regression" if objective == "l2" else objective
    given["metric"] = objectives.metrics_of(args, task)[0]
    given["num_class"] = train.classes if objective in MULTICLASS else 1
    given["num_threads"] = context.threads_for(train.cells, args.get("num_threads"))
    if gpu := re.fullmatch(r"(cuda|gpu):(\d+)", str(args.get("device_type"))):
        given["device_type"], given["gpu_device_id"] = gpu[1], int(gpu[2])
    if "mtry" in args:
        given["feature_fraction_bynode"] = mtry_proportion(args, train.width)
    params |= given | _column_params(args, train.encoder) | objectives.in_engine_units(args, train)
    return {name: value for name, value in params.items() if value is not None}


def _column_params(args: Args, encoder: Encoder) -> dict[str, Any]:
    """The parameters that refer to columns, as LightGBM takes them. None means its default."""
    found: dict[str, Any] = {}
    names = encoder.names
    for key in args.keys() & _BY_COLUMN:
        values = args[key].split(",") if isinstance(args[key], str) else args[key]
        if isinstance(values, Mapping) or np.shape(values) != (len(names),):
            raise SpecError(
                f"`{key}` must list a number for each of the engine's "
                f"{counted(len(names), 'column')}: {listing(names)}."
            )
        found[key] = list(values)
    for key in args.keys() & FILES:
        _check_file(key, str(args[key]), names)
    if "monotone_constraints" in args:
        signs = monotone_signs(args["monotone_constraints"], encoder)
        found["monotone_constraints"] = signs
        if not any(signs):  # a method with no constraint to apply crashes the process
            found["monotone_constraints"] = found["monotone_constraints_method"] = None
    if "interaction_constraints" in args:
        groups = interaction_groups(args["interaction_constraints"], encoder)
        # LightGBM never splits on a column that is in no group.
        alone = [[column] for column in sorted(set(range(len(names))).difference(*groups))]
        found["interaction_constraints"] = [*filter(None, groups), *alone] if groups else None
    return found


def _check_file(key: str, path: str, names: list[str]) -> None:
    """Validate a JSON file. LightGBM skips an unreadable one, and reads a name as position 0."""
    nodes: list[dict[str, Any]] = []
    if set(path) & set(" \t="):
        raise SpecError(f"LightGBM cannot take a path with a space or '=' for `{key}`: {path!r}.")
    try:
        json.loads(Path(path).read_bytes(), object_hook=nodes.append)
    except (OSError, ValueError) as error:
        raise SpecError(f"`{key}` must be the path of a JSON file: {error}.") from None
    if any(node.get("feature") not in range(len(names)) for node in nodes):
        raise SpecError(
            f"Each 'feature' in `{key}` must be a position, from 0, among {listing(names)}."
        )


def _ignored(args: Args, name: str) -> Iterator[str]:
    """Yield a message for each argument that would have no effect."""
    for purpose, keys in _UNUSED.items():
        for key in args.keys() & keys:
            yield f"LightGBM's `{key}` is for {purpose}, which tidyboost does not do. Leave it out."
    if args.get("tree_learner", "serial") != "serial":
        yield "LightGBM's `tree_learner` is for training across machines. Leave it out."
    if args.get("feature_pre_filter"):
        yield "`feature_pre_filter` would tie the binned columns to one `min_n`. Leave it out."
    for (setting, *enabled_by), keys in _DEPENDENT.items():
        for key in args.keys() & keys if args.keys().isdisjoint(enabled_by) else ():
            yield f"`{key}` does nothing without {setting}."
    for key, suitable in _OBJECTIVES_OF.items():
        if args.get(key) and name not in suitable:
            yield f"`{key}` works with the objectives {listing(suitable)}, not with {name!r}."
    if args.get("is_unbalance") and args.get("scale_pos_weight", 1) != 1:
        yield "`is_unbalance` and `scale_pos_weight` both weigh the classes. Give only one."


def _sampling_conflicts(args: Args, name: str) -> Iterator[str]:
    """Yield a message for each conflict among the ways of sampling rows."""
    fractions = [key for key in ("sample_size", *BY_CLASS) if args.get(key, 1) != 1]
    goss = "goss" in (boosting(args), str(args.get("data_sample_strategy")).lower())
    if fractions and args.get("bagging_freq") == 0:
        yield f"`{fractions[0]}` does nothing with `bagging_freq=0`. Leave that out."
    if fractions and goss:
        yield f"GOSS samples rows by `top_rate` and `other_rate`. Leave `{fractions[0]}` out."
    if fractions[1:] and "sample_size" in fractions:
        yield f"LightGBM ignores `sample_size` beside `{fractions[1]}`. Give only one."
    if boosting(args) == "rf":
        if not goss and "sample_size" not in fractions and args.get("feature_fraction", 1) == 1:
            yield "boosting='rf' needs a `sample_size` or a `feature_fraction` below 1."
        if name in ("huber", "fair", "poisson", "gamma", "tweedie"):
            yield (
                f"Each tree of boosting='rf' takes one step, which does not minimize {name!r}. "
                "Choose another objective or boosting type."
            )


def _leaf_conflicts(args: Args, name: str) -> Iterator[str]:
    """Yield a message for each conflict among the ways of fitting and constraining leaves."""
    refitting = [f"the objective {name!r}"] * (name in BY_QUANTILES)
    refitting += [f"`{key}`" for key in ("linear_tree", "quant_train_renew_leaf") if args.get(key)]
    if args.get("linear_tree"):
        if name in BY_QUANTILES:
            yield f"`linear_tree` does not fit its leaves for {name!r}. Choose another objective."
        if boosting(args) == "rf":
            yield "LightGBM cannot combine `linear_tree` with boosting='rf'. Leave one out."
    for one, other in _INCOMPATIBLE:
        if all(args.get(key, False) is not False for key in (one, other)):
            yield f"LightGBM cannot combine `{one}` with `{other}`. Leave one out."
    if "monotone_constraints" in args and refitting:
        yield (
            f"With {refitting[0]}, LightGBM fits the leaves again, which would break "
            "`monotone_constraints`. Leave one of them out."
        )
