"""Decision trees of format 1 have no surrogates, and its neighbours keep their dummy columns."""

from typing import Any

_SPLIT = [
    *([name, "<i4"] for name in ("node", "column", "first_level", "n_left", "n_right", "low_side")),
    *([name, "<f8"] for name in ("threshold", "adjusted")),
]


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    """Add the fields, with values that change no prediction."""
    added: dict[str, dict[str, Any]] = {
        "decision_tree": {
            "splits": _empty(_SPLIT),
            "levels": _empty("<u4"),
            "use_surrogates": True,
        },
        "neighbors": {"factors": [], "break_ties": False},
    }
    if node["type"] in added and "fields" in node:
        return {**node, "fields": node["fields"] | added[node["type"]]}
    return node


def _empty(dtype: Any) -> dict[str, Any]:
    return {"type": "array", "value": [dtype, [0], "C", 0]}
