"""Write LightGBM's text format, and validate it before the library reads it.

The library trusts every length and index in a file, so a damaged one could crash the process.
"""

import re
from typing import Any

import lightgbm as lgb
import numpy as np

from tidyboost.engines.boosting import require, within

_HEADER = {"version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx"}
_HEADER |= {"objective", "feature_names", "feature_infos", "monotone_constraints"}
_HEADER |= {"tree", "average_output"}
_BY_SPLIT = (
    *("left_child", "right_child", "split_feature", "threshold", "decision_type", "split_gain"),
    *("internal_value", "internal_weight", "internal_count"),
)
_REAL = {"threshold", "split_gain", "internal_value", "internal_weight", "shrinkage"}
_REAL |= {"leaf_value", "leaf_weight", "leaf_const", "leaf_coeff"}
_INTEGER = {"num_leaves", "num_cat", "is_linear", "leaf_count", "cat_boundaries", "cat_threshold"}
_INTEGER |= {"num_features", "leaf_features", *_BY_SPLIT} - _REAL
_SETTING = re.compile(r"^\[\w+: [\w.,+\[\]-]+\]$", re.MULTILINE | re.ASCII)


def write(booster: lgb.Booster) -> bytes:
    """The model, with its settings."""
    return booster.model_to_string().encode()


def read(data: bytes) -> lgb.Booster:
    """Load a booster, from only those lines that have been validated."""
    body, _, rest = data.decode("ascii").partition("\nend of trees\n")
    # Given the trees' sizes, the library parses on threads, where an error aborts the process.
    body = re.sub(r"\ntree_sizes=[\d ]*\n", "\n", body)
    require(rest and body.replace("\n", "").isprintable())
    head, *trees = re.split(r"\nTree=\d+\n", body)
    header = _lines(head)
    require(header.keys() <= _HEADER)
    columns, classes = int(header["max_feature_idx"]) + 1, int(header["num_class"])
    require(columns == len(header["feature_names"].split(" ")))
    require(0 < classes == int(header["num_tree_per_iteration"]) <= len(trees))
    require(len(trees) % classes == 0)
    # An objective writes as many scores as its own count of classes.
    name, *options = header["objective"].split(" ")
    counts = [option for option in options if option.startswith("num_class")]
    multi = name in ("multiclass", "multiclassova")
    require(counts == [f"num_class:{classes}"] if multi else name and classes == 1)
    require(re.fullmatch(r"[a-z_12]+( [\w:.+-]+)*", header["objective"]))
    require(multi or not re.search("multi|softmax|ov[ar]", name))
    for tree in trees:
        _check_tree({key: _numbers(key, text) for key, text in _lines(tree).items()}, columns)
    settings = "\n".join(_SETTING.findall(rest))
    tail = f"end of trees\n\nparameters:\n{settings}\n\nend of parameters\n"
    return lgb.Booster(model_str=f"{body}\n{tail}")


def _check_tree(tree: dict[str, Any], columns: int) -> None:
    """Raise unless the arrays describe a tree, and every index is in range."""
    (leaves,), (sets,), (linear,) = (tree[key] for key in ("num_leaves", "num_cat", "is_linear"))
    require(len(tree["leaf_value"]) == leaves > 0 and len(tree["shrinkage"]) == 1)
    require(all(len(tree[key]) == leaves - 1 for key in _BY_SPLIT))
    require(leaves == 1 or len(tree["leaf_weight"]) == len(tree["leaf_count"]) == leaves)
    left, right, tested, thresholds, kinds = (tree[key] for key in _BY_SPLIT[:5])
    # A leaf is the complement of its number. Every node but the root is a child once.
    children = np.sort(np.concatenate([left, right]))
    require(leaves == 1 or np.array_equal(children, np.r_[-leaves:0, 1 : leaves - 1]))
    require(within(tested, columns) and within(kinds, 16))
    require(within(thresholds[kinds & 1 == 1], sets) and 0 <= sets < leaves)
    if sets:
        ends = tree["cat_boundaries"]
        require(len(ends) == sets + 1 and ends[0] == 0 and (np.diff(ends) > 0).all())
        require(ends[-1] == len(tree["cat_threshold"]))
    if linear:
        counts, terms = tree["num_features"], tree["leaf_features"]
        require(len(counts) == len(tree["leaf_const"]) == leaves and within(counts, columns + 1))
        require(counts.sum() == len(terms) == len(tree["leaf_coeff"]) and within(terms, columns))


def _lines(text: str) -> dict[str, str]:
    """Parse `key=value` lines, in which no key may repeat."""
    lines = [line.partition("=")[::2] for line in text.rstrip("\n").split("\n")]
    require(len(dict(lines)) == len(lines))
    return dict(lines)


def _numbers(key: str, text: str) -> Any:
    require(key in _REAL or key in _INTEGER)
    require(not text.strip("0123456789- " + ".+einfa" * (key in _REAL)))
    return np.array(text.split(), np.float64 if key in _REAL else np.int64)
