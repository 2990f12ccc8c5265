"""A duration is a number of days, and a column's type says whether it holds long integers."""

from typing import Any


def migrate(node: dict[str, Any]) -> dict[str, Any]:
    """Format 1 rounded long integers, so the levels that it made of them are rounded too."""
    if node["type"] != "field" or "fields" not in node:
        return node
    fields = {**node["fields"], "long_integers": False}
    return {**node, "fields": fields | {"kind": "numeric"} if fields.get("duration") else fields}
