"""The format's version, and how a file of an earlier one is brought up to it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from tidyboost.saving import format_2

Node: TypeAlias = dict[str, Any]
"""`{"type": name, "fields": {...}}` for a dataclass, and `{"type": name, "value": ...}` else."""

MIGRATIONS: list[Callable[[Node], Node]] = [format_2.migrate]
"""The first turns each node of format 1 into format 2, and so on. Append, and never edit.

One is needed whenever a name joins or leaves the registry, or a saved class's fields, a step's
state or the meaning of either changes. For a new name alone, it returns the node as it is.
"""


def version() -> int:
    """The format that this release writes."""
    return len(MIGRATIONS) + 1


def migrated(content: Any, written_as: int) -> Any:
    """A file's content in the current format."""
    for migration in MIGRATIONS[written_as - 1 :]:
        content = _applied(migration, content)
    return content


def _applied(migration: Callable[[Node], Node], value: Any) -> Any:
    if isinstance(value, list):
        return [_applied(migration, item) for item in value]
    if not isinstance(value, dict):
        return value
    if "fields" in value:
        fields = {name: _applied(migration, each) for name, each in value["fields"].items()}
        return migration({**value, "fields": fields})
    return migration({**value, "value": _applied(migration, value["value"])})
