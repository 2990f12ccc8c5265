"""Encoders and feeds of format 1 rescale nothing, and fill no level."""

from typing import Any


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    """Add the fields."""
    empty = {"type": "dict", "value": []}
    added = {
        "encoder": {
            "ordered": {"type": "frozenset", "value": []},
            "shares": empty,
            "rescalings": empty,
        },
        "feed": {"rescaling": {"type": "rescaling", "fields": {"shift": 0.0, "scale": 1.0}}},
    }
    if node["type"] in added and "fields" in node:
        node["fields"] |= added[node["type"]]
    return node
