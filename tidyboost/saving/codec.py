"""Encode objects as JSON, arrays and libraries' own files, and decode them again.

Only registered classes are built, and only from values that match their fields' annotations.
"""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.errors import SavedFileError, SpecError, listing
from tidyboost.saving import registry
from tidyboost.saving.values import ARRAYS_MEMBER, VALUE_TYPES, ArrayReader, ArrayWriter, is_plain

_VALUE_NAMES = {converter.type: name for name, converter in VALUE_TYPES.items()}
_ACCEPTED_TYPES: dict[type, Any] = {int: Integral, float: Real, bool: bool | np.bool_}
_USE_PICKLE = "pickle it instead (cloudpickle also takes lambdas), for these same versions only"


class Encoder:
    """Encodes one object. `members` then holds the parts of the zip that the JSON refers to."""

    def __init__(self) -> None:
        self._arrays = ArrayWriter()
        self.members: dict[str, list[Any]] = {ARRAYS_MEMBER: self._arrays.parts}

    def encode(self, value: Any, owner: Any = None) -> Any:
        """Convert a value to JSON. `owner` is the object that holds it, for error messages."""
        kind = type(value)
        if value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value)):
            return value
        if kind is tuple:
            return [self.encode(item, owner) for item in value]
        if kind is np.str_:
            return str(value)
        if name := _VALUE_NAMES.get(pd.Index if isinstance(value, pd.Index) else kind):
            return {"type": name, "value": self.encode(VALUE_TYPES[name].pack(value), owner)}
        if (kind is np.ndarray or isinstance(value, np.generic)) and is_plain(value.dtype):
            name = "array" if kind is np.ndarray else "number"
            return {"type": name, "value": self._arrays.add(np.asarray(value))}
        if name := registry.class_name(kind):
            return {"type": name, "fields": self._fields(name, value)}
        if name := registry.format_name(kind):
            converter = registry.format_of(name)
            if hasattr(converter, "pack"):
                return {"type": name, "value": self.encode(converter.pack(value), owner)}
            member = f"{len(self.members)}.{name}"
            self.members[member] = [_write_member(converter, value)]
            return {"type": "member", "value": member}
        raise _cannot_save(value, owner)

    def _fields(self, name: str, instance: Any) -> dict[str, Any]:
        instance = instance.for_saving() if hasattr(instance, "for_saving") else instance
        fields, hints = {}, registry.fields_of(name)
        if registry.is_external(name) and (
            lost := getattr(instance, "__dict__", {}).keys() - hints
        ):
            raise SpecError(
                f"Cannot save {type(instance).__name__}: {listing(sorted(lost))} would be lost, "
                "since only the fields of a dataclass are saved. Make each attribute a field."
            )
        for field, hint in hints.items():
            value = getattr(instance, field)
            fields[registry.stored_name(name, field)] = self.encode(value, instance)
            if not conforms(value, hint):  # load() would refuse the file
                raise _cannot_save(value, instance)
        return fields


def _write_member(converter: Any, value: Any) -> bytes:
    """Serialize a library's object, and check that it loads while the user still has the model."""
    try:
        data: bytes = converter.write(value)
        converter.read(data)
    except Exception as error:
        raise SpecError(
            f"Cannot save this {type(value).__name__} so that it loads again ({error!s:.200}). "
            f"Put any function or class of your own at the top level of a module, or {_USE_PICKLE}."
        ) from error
    return data


def _cannot_save(value: Any, owner: Any) -> SpecError:
    holder = registry.class_name(type(owner)) or ""
    if holder == "trained" or holder.startswith("engine:"):
        kind = type(value).__name__
        remedy = (
            f"List it in register_engine(..., state_classes=[{kind}])"
            if is_dataclass(type(value))
            else "Keep to plain values, arrays and dataclasses that are listed in `state_classes=`"
        )
        return SpecError(
            f"Cannot save the engine's state, which holds an object of type {kind}. {remedy}, or "
            f"{_USE_PICKLE}."
        )
    if callable(value):
        return SpecError(
            f"Cannot save the Python function in {owner!r:.200}: a saved file holds no code. Write "
            f'it as text, as in step_mutate(r="a / b"), or name a built-in one, or {_USE_PICKLE}.'
        )
    return SpecError(
        f"Cannot save {value!r:.100} in {owner!r:.200}: a saved file holds only plain values and "
        "registered classes. Register your own with tidyboost.extend.register_step or "
        f"register_engine, or {_USE_PICKLE}."
    )


class Decoder:
    """Decodes one file. Any exception but our own means that the file is damaged."""

    def __init__(self, members: dict[str, bytes]) -> None:
        self._arrays = ArrayReader(members.pop(ARRAYS_MEMBER))
        self._members = members

    def untrusted(self) -> set[str] | None:
        """The types that the user must trust, or None if everything in the file can be checked."""
        pairs = [(_format_of(member), data) for member, data in self._members.items()]
        found = [each.untrusted(data) for each, data in pairs if hasattr(each, "untrusted")]
        return set().union(*found) if found else None

    def decode(self, node: Any) -> Any:
        """Convert JSON back to a value."""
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
        cls, unsaved = registry.class_of(name), dict.fromkeys(registry.UNSAVED.get(name, ()))
        instance = getattr(cls, "from_fields", cls)(**values, **unsaved)
        return instance.after_loading() if hasattr(instance, "after_loading") else instance


def _format_of(member: str) -> Any:
    return registry.format_of(member.partition(".")[2])


def conforms(value: Any, hint: Any) -> bool:
    """Whether a value, and all that is in it, is of the annotated type."""
    if hint is Any or hint is type(value):
        return True
    origin, args = get_origin(hint), get_args(hint)
    if origin is None:
        if getattr(hint, "_is_protocol", False):
            required = (name for name in dir(hint) if not name.startswith("_"))
            return all(hasattr(value, name) for name in required)
        return isinstance(value, _ACCEPTED_TYPES.get(hint, hint))
    if origin in (Union, UnionType):
        return any(conforms(value, option) for option in args)
    if origin is Literal:
        return any(isinstance(value, type(option)) and value == option for option in args)
    if origin in (np.ndarray, NDArray):
        scalar = array_element(hint)
        return isinstance(value, np.ndarray) and (
            scalar is Any or issubclass(value.dtype.type, scalar)
        )
    if not isinstance(value, origin):
        return False
    if isinstance(value, Mapping):
        return all(conforms(k, args[0]) and conforms(v, args[1]) for k, v in value.items())
    if origin is tuple and args[-1] is not ...:
        return len(value) == len(args) and all(map(conforms, value, args))
    if isinstance(value, tuple | list | set | frozenset):
        return all(conforms(item, args[0]) for item in value)
    return True


def array_element(hint: Any) -> Any:
    """The scalar type in an array's annotation."""
    inner = get_args(hint)[-1]
    scalar = get_args(inner)[0] if get_origin(inner) is np.dtype else inner
    return get_origin(scalar) or scalar
