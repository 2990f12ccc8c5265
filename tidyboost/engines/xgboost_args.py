"""What xgboost's arguments mean, and the parameters that a booster gets from them."""

import inspect
from collections.abc import Sequence
from typing import Any

import xgboost as xgb

from tidyboost.data.design import Design
from tidyboost.data.outcome import Outcome
from tidyboost.errors import SpecError, listing
from tidyboost.protocols.engine import Args
from tidyboost.running.run import Run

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
TWO_CLASSES = ("binary:logistic", "reg:logistic", "binary:logitraw", "binary:hinge")
ANY_CLASSES = ("multi:softprob", "multi:softmax")

_SKLEARN_ONLY = {"self", "kwargs", "callbacks", "importance_type", "enable_categorical"}
_SKLEARN_ONLY |= {"feature_types", "feature_weights", "max_cat_to_onehot", "max_cat_threshold"}
_FURTHER = {
    *("counts", "maximize", "num_class", "seed_per_iteration", "updater", "max_cached_hist_node"),
    *("rate_drop", "one_drop", "skip_drop", "sample_type", "normalize_type", "boost_from_average"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha", "feature_selector", "top_k"),
}
_NOT_PARAMS = {"n_estimators", "maximize", "missing", "nthread", "num_class"}
_MAXIMIZED = ("auc", "pre", "map@", "ndcg", "ams@")


def native_args() -> set[str]:
    """Those of the installed version's scikit-learn wrapper, and those that it omits."""
    wrapper = set(inspect.signature(xgb.XGBModel.__init__).parameters)
    return (wrapper - _SKLEARN_ONLY) | _FURTHER | set(ALIASES.values())


def check_classes(args: Args, outcome: Outcome) -> None:
    """Raise if the objective, or an argument about classes, does not suit the outcome."""
    classes, objective = len(outcome.levels), args.get("objective")
    if isinstance(objective, str) and not _suits(objective, classes):
        suitable = TWO_CLASSES * (classes == 2) + ANY_CLASSES
        choices = listing(suitable) if classes else "a regression objective"
        raise SpecError(
            f"The objective {objective!r} does not suit {outcome.name!r}, which has "
            f"{f'{classes} classes' if classes else 'numbers'}. Use {choices}."
        )
    if args.get("num_class", classes) != classes:
        raise SpecError(f"`num_class` is found from {outcome.name!r}. Leave it out.")
    if "scale_pos_weight" in args and (classes != 2 or objective in ANY_CLASSES):
        raise SpecError("`scale_pos_weight` needs two classes. Use case weights instead.")


def objective_of(args: Args, classes: int) -> str:
    """The built-in objective, which under a user's function only shapes the output."""
    given = args.get("objective")
    if isinstance(given, str):
        return "multi:softprob" if given == "multi:softmax" else given  # the same trees
    return {0: "reg:squarederror", 2: "binary:logistic"}.get(classes, "multi:softprob")


def watched_metric(args: Args) -> str:
    """The `eval_metric` that stops a fit: the last, if there are several. Empty for the default."""
    metric = args.get("eval_metric", "")
    metric = metric[-1] if isinstance(metric, list | tuple) and metric else metric
    if not isinstance(metric, str):
        raise SpecError(f"`eval_metric` must name one of xgboost's metrics, not {metric!r}.")
    return metric


def maximizes(args: Args) -> bool:
    """Whether more of the watched metric is better."""
    metric = watched_metric(args)
    return bool(args.get("maximize", metric == "map" or metric.startswith(_MAXIMIZED)))


def booster_params(train: Design, args: Args, native: Args, run: Run) -> dict[str, Any]:
    """The parameters of a booster for these rows. `native` is the engine's `library_args`."""
    params = {name: value for name, value in native.items() if name not in _NOT_PARAMS}
    params["objective"] = objective_of(args, train.classes)
    params["nthread"] = run.threads_for(train.cells, args.get("nthread"))
    if params["objective"] in ANY_CLASSES:
        params["num_class"] = train.classes
    if "mtry" in args:
        # xgboost rounds the share down to whole columns, so 13/22 alone would give it 12.
        counted = min((args["mtry"] + 0.5) / train.width, 1)
        params["colsample_bynode"] = counted if args.get("counts", True) else args["mtry"]
    params.setdefault("seed", run.seed)
    if metric := watched_metric(args):
        params["eval_metric"] = metric
    for name in ("monotone_constraints", "interaction_constraints"):
        if name in params:
            params[name] = _by_position(name, params[name], train.encoder.names)
    return params


def _suits(objective: str, classes: int) -> bool:
    if not classes:
        return not objective.startswith(("multi:", "binary:hinge", "binary:logitraw"))
    return objective in ANY_CLASSES or (objective in TWO_CLASSES and classes == 2)


def _by_position(name: str, constraints: Any, columns: Sequence[str]) -> str:
    """Constraints that may name columns, as the text that xgboost reads."""

    def position(column: str | int) -> int:
        if isinstance(column, str) and column not in columns:
            raise SpecError(f"`{name}` names {column!r}. The columns are {listing(columns)}.")
        return columns.index(column) if isinstance(column, str) else int(column)

    if isinstance(constraints, str):
        return constraints
    if name == "interaction_constraints":
        return str([[position(column) for column in group] for group in constraints])
    if isinstance(constraints, dict):
        signs = {position(column): sign for column, sign in constraints.items()}
        constraints = [signs.get(column, 0) for column in range(len(columns))]
    return f"({','.join(str(int(sign)) for sign in constraints)})"
