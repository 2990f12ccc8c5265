"""The version of the saved format, and the migrations that upgrade files of earlier versions."""

from collections.abc import Callable
from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]
"""`{"type": name, "fields": {...}}` for a dataclass, or else `{"type": name, "value": ...}`."""

_EMPTY_DICT = {"type": "dict", "value": []}
_SURROGATE = [
    *([name, "<i4"] for name in ("node", "column", "first_level", "n_left", "n_right", "low_side")),
    *([name, "<f8"] for name in ("threshold", "adjusted")),
]
_ADDED_IN_FORMAT_2: dict[str, dict[str, Any]] = {
    "decision_tree": {
        "splits": {"type": "array", "value": [_SURROGATE, [0], "C", 0]},
        "levels": {"type": "array", "value": ["<u4", [0], "C", 0]},
        "use_surrogates": True,
    },
    "encoder": {
        "ordered": {"type": "frozenset", "value": []},
        "shares": _EMPTY_DICT,
        "rescalings": _EMPTY_DICT,
    },
    "feed": {"rescaling": {"type": "rescaling", "fields": {"shift": 0.0, "scale": 1.0}}},
    "field": {"long_integers": False},
    "learned_step": {"fills": _EMPTY_DICT},
    "neighbors": {"factors": [], "break_ties": False},
}
_ADDED_IN_FORMAT_3: dict[str, dict[str, Any]] = {
    "xgboost_trees": {"intercept": 0.0, "curves": None},
    "lightgbm_trees": {"intercepts": {"type": "list", "value": []}},
    **{
        name: {"quantile_levels": []}
        for name in ("outcome", "model_spec", "estimator_spec", "ensemble_spec", "auto_spec")
    },
    "case_weights": {"exposure": False},
    "feed": {"outcome_scale": None},
    "fitted_model": {"censoring": None},
    "fitted_tailor": {"scale": None, "smearing": None, "interval": None, "outcome": None},
    # No earlier model has an offset, since the role "offset" of a recipe did nothing.
    "inputs": {"free_text": {"type": "frozenset", "value": []}, "offsets": []},
    "penalty_path": {"log_link": False},
    "recipe": {"offsets": [], "surv": None},
}
_ADDED_IN_FORMAT_4: dict[str, dict[str, Any]] = {
    "learned_steps": {"history": None},
    "recipe": {"time": None},
}
_TAKE_SPARSE = ("step_dummy_hash", "step_regex", "step_holiday", "step_indicate_na")


def _to_format_2(node: Node) -> Node:
    """Give a node of format 1 the fields of format 2, at values that change no prediction."""
    if "fields" not in node:
        return node
    fields = node["fields"] | _ADDED_IN_FORMAT_2.get(node["type"], {})
    if node["type"] == "field" and fields["duration"]:
        fields["kind"] = "numeric"
    elif node["type"] == "catboost_trees" and fields["loss"] == "LogLinQuantile":
        fields["loss"] = "Quantile"  # which has no link to undo
    elif node["type"] == "learned_step":
        _extend_state(fields["operation"]["type"], fields["state"])
    return {**node, "fields": fields}


def _extend_state(step: str, state: Any) -> None:
    match step:
        case "step_impute_linear":
            state["value"].append(["averaged", []])
        case "step_impute_bag":
            state["value"].append(["rescalings", _EMPTY_DICT])
        case "step_YeoJohnson" | "step_BoxCox":
            for entry in state["value"]:
                entry[1] = None if entry[1] is None else [entry[1], 0.0]
        case "step_mutate":
            for _, result in state["value"]:
                result[2] = {"type": "dict", "value": [[n, False] for n in result[2]["value"]]}


def _to_format_3(node: Node) -> Node:
    """Give a node of format 2 the fields and state of format 3, and change no prediction."""
    if "fields" not in node:
        return node
    fields = node["fields"] | _ADDED_IN_FORMAT_3.get(node["type"], {})
    if node["type"] in _TAKE_SPARSE:
        fields["args"]["value"].append(["sparse", "auto"])
    elif node["type"] == "outcome":
        fields["mode"] = "classification" if fields["levels"] else "regression"
    elif node["type"] == "learned_step":
        _reshape_state(fields["operation"]["type"], fields["state"])
    return {**node, "fields": fields}


def _reshape_state(step: str, state: Any) -> None:
    if step == "step_lencode_glm":
        for name, learned in state["value"]:
            learned[1] = {"type": "dict", "value": [[name, learned[1]]]}


def _to_format_4(node: Node) -> Node:
    """Give a node of format 3 the fields of format 4, at values that change no prediction."""
    if "fields" not in node:
        return node
    return {**node, "fields": node["fields"] | _ADDED_IN_FORMAT_4.get(node["type"], {})}


MIGRATIONS: list[Callable[[Node], Node]] = [_to_format_2, _to_format_3, _to_format_4]
"""The first turns each node of format 1 into format 2, and so on. Append, and never edit.

One is needed whenever a name joins or leaves the registry, or a saved class's fields, a step's
state or the meaning of either changes. For a new name alone, it returns the node as it is.
"""


def version() -> int:
    """The version of the format that this release writes."""
    return len(MIGRATIONS) + 1


def migrated(content: Any, written_as: int) -> Any:
    """Upgrade a file's content to the current format."""
    for migration in MIGRATIONS[written_as - 1 :]:
        content = _apply(migration, content)
    return content


def _apply(migration: Callable[[Node], Node], value: Any) -> Any:
    if isinstance(value, list):
        return [_apply(migration, item) for item in value]
    if not isinstance(value, dict):
        return value
    if "fields" in value:
        fields = {name: _apply(migration, each) for name, each in value["fields"].items()}
        return migration({**value, "fields": fields})
    return migration({**value, "value": _apply(migration, value["value"])})
