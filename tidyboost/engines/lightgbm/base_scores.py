"""The scores that LightGBM starts from, where it does not find or keep them by itself."""

import re

import lightgbm as lgb
import numpy as np
from scipy.special import logit

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.engines.boosting import task_of
from tidyboost.engines.intercepts import (
    log_intercept,
    logit_intercept,
    offset_of,
    weighted_quantile,
)
from tidyboost.engines.lightgbm.arguments import boosting
from tidyboost.engines.lightgbm.objectives import (
    BINARY,
    BY_QUANTILES,
    LOG_LINK,
    MULTICLASS,
    labels,
    objective_of,
    variance_power,
)
from tidyboost.protocols.engine import Args

_EPSILON = 1e-15


def base_scores(train: DesignMatrix, args: Args) -> Floats:
    """The margin of a model with no splits, apart from any offset, for each output."""
    name, y = objective_of(args, task_of(train.outcome)), labels(train, args).astype(float)
    if not args.get("boost_from_average", True):
        return np.zeros(train.classes if name in MULTICLASS else 1)
    if args.get("reg_sqrt"):
        y = np.sign(y) * np.sqrt(np.abs(y))
    weights = np.ones(len(y)) if train.weights is None else train.weights
    weights = weights / np.maximum(np.abs(y), 1) if name == "mape" else weights
    if train.offset is not None:
        if name in LOG_LINK:
            return np.array([log_intercept(train, variance_power(name, args))])
        if name in BINARY:
            return np.array([logit_intercept(train, y)])
        y = y - train.offset
    if name in BY_QUANTILES:
        level = args.get("alpha", 0.9) if name == "quantile" else 0.5
        return np.array([weighted_quantile(y, level, weights)])
    outputs = y == np.arange(train.classes)[:, None] if name in MULTICLASS else y[None]
    means = np.average(outputs, axis=1, weights=weights)
    if name in (*LOG_LINK, "multiclass"):
        return np.asarray(np.log(np.maximum(means, np.finfo(float).tiny)))
    if train.mode == "classification":
        return np.asarray(logit(np.clip(means, _EPSILON, 1 - _EPSILON)) / args.get("sigmoid", 1))
    return np.asarray(means)


def init_scores(train: DesignMatrix, args: Args, rows: DesignMatrix) -> Floats | None:
    """The `init_score` of some rows. Dropout would shrink a base score kept in the first tree."""
    if (offset := offset_of(rows)) is not None:
        return np.asarray(offset + base_scores(train, args))
    if boosting(args) != "dart":
        return None
    base = base_scores(train, args)
    return np.tile(base, (len(rows), 1) if len(base) > 1 else len(rows))


def with_base_scores(model: str, base: list[float]) -> str:
    """A model's text, with each output's base score added to its first tree."""
    head, *trees = re.split(r"(?m)^(?=Tree=)", model)
    for output, score in enumerate(base):
        trees[output] = _add_to_values(trees[output], score)
    return re.sub(r"(?m)^tree_sizes=.*\n", "", head) + "".join(trees)


def fill_unsplit_trees(booster: lgb.Booster, iteration: int, base: Floats) -> None:
    """Give a forest's trees with no split the base score. LightGBM would average in 0."""
    text = booster.model_to_string(1, iteration)
    for output, leaves in enumerate(re.findall(r"(?m)^num_leaves=(\d+)", text)):
        if leaves == "1":
            booster.set_leaf_output(iteration * len(base) + output, 0, base[output])


def _add_to_values(tree: str, amount: float) -> str:
    """A tree's text, with an amount added to each node's value."""

    def line(found: re.Match[str]) -> str:
        return found[1] + " ".join(str(float(value) + amount) for value in found[2].split())

    return re.sub(r"(?m)^(leaf_value=|internal_value=|leaf_const=)(.*)", line, tree)
