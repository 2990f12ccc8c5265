"""Build objects from a file's content: only registered ones, and only from fitting values."""

from typing import Any

from tidyboost.errors import SavedFileError
from tidyboost.saving import arrays, registry
from tidyboost.saving.declared import conforms
from tidyboost.saving.scalars import VALUE_TYPES


class Decoder:
    """Decodes one file. A foreign exception from it means that the file is damaged."""

    def __init__(self, members: dict[str, bytes]) -> None:
        self._arrays = arrays.ArrayReader(members.pop(arrays.MEMBER))
        self._members = members

    def untrusted(self) -> set[str] | None:
        """The types that the user must name before `decode`; None if all can be checked."""
        forms = [(_format_of(member), data) for member, data in self._members.items()]
        found = [form.untrusted(data) for form, data in forms if hasattr(form, "untrusted")]
        return set().union(*found) if found else None

    def decode(self, node: Any) -> Any:
        """The value of some JSON."""
        if isinstance(node, list):
            return tuple([self.decode(item) for item in node])
        if not isinstance(node, dict):
            return node
        name = node["type"]
        if "fields" in node:
            return self._instance(name, node["fields"])
        if name in VALUE_TYPES:
            return VALUE_TYPES[name].unpack(self.decode(node["value"]))
        if name in ("array", "number"):
            array = self._arrays.get(*node["value"])
            return array if name == "array" else array.reshape(())[()]
        if name == "member":
            # Each is read once, so that a small file cannot stand for a huge model.
            return _format_of(node["value"]).read(self._members.pop(node["value"]))
        return registry.format_of(name).unpack(self.decode(node["value"]))

    def _instance(self, name: str, given: dict[str, Any]) -> Any:
        hints = registry.fields_of(name)
        stored = {field: registry.stored_name(name, field) for field in hints}
        if given.keys() != set(stored.values()):
            if registry.is_external(name):
                raise SavedFileError(
                    f"The class that is registered as {name!r} has the fields {list(hints)}, but "
                    f"was saved with {list(given)!r:.200}. Register the class as it was then."
                )
            raise ValueError(f"a {name} has the wrong fields")
        values = {field: self.decode(given[stored[field]]) for field in hints}
        for field, hint in hints.items():
            if not conforms(values[field], hint):
                raise ValueError(f"the `{field}` of a {name} is of the wrong type")
        cls = registry.class_of(name)
        instance = getattr(cls, "from_fields", cls)(
            **values, **dict.fromkeys(registry.UNSAVED.get(name, ()))
        )
        return instance.after_loading() if hasattr(instance, "after_loading") else instance


def _format_of(member: str) -> Any:
    return registry.format_of(member.partition(".")[2])
