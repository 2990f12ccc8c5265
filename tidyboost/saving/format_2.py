"""Bring a node of format 1 up to format 2, so that it predicts what it predicted."""

from typing import Any

_NO_DICT = {"type": "dict", "value": []}
_SURROGATE = [
    *([name, "<i4"] for name in ("node", "column", "first_level", "n_left", "n_right", "low_side")),
    *([name, "<f8"] for name in ("threshold", "adjusted")),
]
_ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "decision_tree": {
        "splits": {"type": "array", "value": [_SURROGATE, [0], "C", 0]},
        "levels": {"type": "array", "value": ["<u4", [0], "C", 0]},
        "use_surrogates": True,
    },
    "encoder": {
        "ordered": {"type": "frozenset", "value": []},
        "shares": _NO_DICT,
        "rescalings": _NO_DICT,
    },
    "feed": {"rescaling": {"type": "rescaling", "fields": {"shift": 0.0, "scale": 1.0}}},
    "field": {"long_integers": False},
    "learned_step": {"fills": _NO_DICT},
    "neighbors": {"factors": [], "break_ties": False},
}


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    """The node with the fields of format 2, at values that change no prediction."""
    if "fields" not in node:
        return node
    fields = node["fields"] | _ADDED_FIELDS.get(node["type"], {})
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
            state["value"].append(["rescalings", _NO_DICT])
        case "step_YeoJohnson" | "step_BoxCox":
            for entry in state["value"]:
                entry[1] = None if entry[1] is None else [entry[1], 0.0]
        case "step_mutate":
            for _, result in state["value"]:
                result[2] = {"type": "dict", "value": [[n, False] for n in result[2]["value"]]}
