"""Write xgboost's binary JSON (UBJSON), and validate it before the library reads it.

The library trusts every length and index in a file, so a damaged one could crash the process.
"""

import json
import struct
from typing import Any

import numpy as np
import xgboost as xgb

from tidyboost.data.encoding import MAX_COLUMNS
from tidyboost.engines.boosting import require, within
from tidyboost.engines.xgboost.objectives import VERSION
from tidyboost.errors import SavedFileError

_BY_NODE = (
    *("left_children", "right_children", "parents", "split_indices", "split_conditions"),
    *("split_type", "default_left", "loss_changes", "sum_hessian"),
)
_CATEGORIES = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_DELETED = 2**31 - 1
# An earlier xgboost skips what it does not know in a later one's file, and says nothing. Up to
# this version, the only thing that it can miss so is the weights of trees after dropout.
_LATEST_KNOWN = (3, 5)

_NUMBERS = {
    ord(marker): struct.Struct(f">{code}")
    for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
_LENGTH = struct.Struct(">cq")


def write(booster: xgb.Booster) -> bytes:
    """The model without its training settings, which xgboost keeps readable across versions."""
    return bytes(booster.save_raw("ubj"))


def read(data: bytes) -> xgb.Booster:
    """Load a booster, if the installed xgboost will predict what the one that saved it did."""
    content = _parse_ubjson(data)
    learner, (major, minor) = content["learner"], map(int, content["version"][:2])
    if (needed := _version_needed(learner["gradient_booster"], (major, minor))) > VERSION:
        raise _too_new(needed)
    _check(learner)
    try:
        return xgb.Booster(model_file=bytearray(data))
    except xgb.core.XGBoostError as error:
        if (major, minor) > VERSION:  # it has a new objective, or lacks a setting that has gone
            raise _too_new((major, minor)) from error
        raise


def _version_needed(booster: dict[str, Any], saved_by: tuple[int, int]) -> tuple[int, int]:
    """The earliest xgboost that reads this booster correctly."""
    if saved_by > _LATEST_KNOWN:
        return saved_by
    if "weight_drop" in booster.get("model", ()):
        return (3, 4)
    return (3, 3) if "weight_drop" in booster and booster["name"] != "dart" else (0, 0)


def _too_new(needed: tuple[int, int]) -> SavedFileError:
    version = "{}.{}".format(*needed)
    return SavedFileError(
        f"The saved model needs xgboost {version} or later, and {xgb.__version__} is installed. "
        f'Run: pip install "xgboost>={version}". Or fit the model again with this version.'
    )


def _check(learner: dict[str, Any]) -> None:
    """Raise unless the model's sizes agree, and each of its trees is sound."""
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    columns, classes, targets = (
        _count(sizes[name]) for name in ("num_feature", "num_class", "num_target")
    )
    outputs = max(classes, targets)
    require(columns and targets and min(classes, targets) <= 1 and outputs <= MAX_COLUMNS)
    require(len(json.loads(sizes["base_score"])) == outputs)
    require(not len(learner["feature_names"]) and not len(learner["feature_types"]))
    # An objective steps through the scores by its own count of outputs.
    objective = learner["objective"]
    if objective["name"].startswith("multi:"):
        require(_count(objective["softmax_multiclass_param"]["num_class"]) == classes > 0)
    if booster["name"] == "gblinear":
        require(len(booster["model"]["weights"]) == (columns + 1) * outputs)
        return
    model = booster["gbtree"]["model"] if booster["name"] == "dart" else booster["model"]
    trees, groups, ends = model["trees"], np.array(model["tree_info"]), model["iteration_indptr"]
    require(_count(model["gbtree_model_param"]["num_trees"]) == len(trees) == len(groups))
    require(within(groups, outputs))
    require(ends[0] == 0 and ends[-1] == len(trees) and (np.diff(ends) > 0).all())
    require(not any(map(len, model.get("cats", {}).values())))
    require(all(len(part.get("weight_drop", trees)) == len(trees) for part in (booster, model)))
    for number, tree in enumerate(trees):
        width = _count(tree["tree_param"]["size_leaf_vector"])
        require(tree["id"] == number and (width == 1 or (width, groups[number]) == (outputs, 0)))
        _check_tree(tree, columns, width)


def _check_tree(tree: dict[str, Any], columns: int, width: int) -> None:
    """Raise unless the arrays describe a tree, and every index is in range."""
    size = _count(tree["tree_param"]["num_nodes"])
    require(size and _count(tree["tree_param"]["num_feature"]) == columns)
    require(all(tree[name].shape == (size,) for name in _BY_NODE))
    require(tree["base_weights"].shape == (size * width,))
    require(not tree["split_type"].any() and not any(len(tree[name]) for name in _CATEGORIES))
    left, right, parents, tested = (tree[name].astype(np.int64) for name in _BY_NODE[:4])
    splits = np.flatnonzero(left != -1)
    children, above = np.concatenate([left[splits], right[splits]]), np.tile(splits, 2)
    # The root has no parent and each child has one, so no walk down from the root can loop.
    require(parents[0] in (-1, _DELETED) and within(parents[1:], size))
    require(((children > above) & (children < size)).all() and (parents[children] == above).all())
    require((right[splits] == left[splits] + 1).all())
    require(within(tested[splits], columns))
    slots = right[left == -1]
    if width == 1:
        require((slots == -1).all())
    else:
        require(within(slots, len(slots)))
        require(tree["leaf_weights"].shape == (len(slots) * width,))


def _count(text: str) -> int:
    require(text.isascii() and text.isdigit() and int(text) < 2**31)
    return int(text)


def _parse_ubjson(data: bytes) -> Any:
    """Parse the part of UBJSON that xgboost writes. Typed arrays become numpy arrays."""
    value, end = _value(data, 0)
    if end != len(data):
        raise ValueError("a booster has bytes after its end")
    return value


def _value(data: bytes, offset: int) -> tuple[Any, int]:
    """The value that starts at an offset, and the offset after it."""
    marker, offset = data[offset : offset + 1], offset + 1
    if marker == b"S":
        return _text(data, offset)
    if marker == b"[":
        return _array(data, offset)
    if marker != b"{":
        number = _NUMBERS[marker[0]]
        return number.unpack_from(data, offset)[0], offset + number.size
    members: dict[str, Any] = {}
    while data[offset : offset + 1] != b"}":
        key, offset = _text(data, offset)
        if key in members:
            raise ValueError(f"a booster has {key!r} twice")
        members[key], offset = _value(data, offset)
    return members, offset + 1


def _array(data: bytes, offset: int) -> tuple[Any, int]:
    number = _NUMBERS[data[offset + 1]] if data[offset : offset + 1] == b"$" else None
    offset += 2 if number else 0
    if data[offset : offset + 1] != b"#":
        raise ValueError("a booster has an array with no length")
    count, offset = _length(data, offset + 1)
    if number:
        return np.frombuffer(data, number.format, count, offset), offset + count * number.size
    items = []
    for _ in range(count):
        item, offset = _value(data, offset)
        items.append(item)
    return items, offset


def _text(data: bytes, offset: int) -> tuple[str, int]:
    length, offset = _length(data, offset)
    return data[offset : offset + length].decode(), offset + length


def _length(data: bytes, offset: int) -> tuple[int, int]:
    marker, length = _LENGTH.unpack_from(data, offset)
    if marker != b"L" or not 0 <= length <= len(data) - offset:
        raise ValueError("a booster has a part that is longer than itself")
    return length, offset + _LENGTH.size
