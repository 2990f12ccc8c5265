"""Turn an object into JSON, arrays and libraries' own files."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.errors import SpecError, listing
from tidyboost.saving import arrays, registry
from tidyboost.saving.declared import conforms
from tidyboost.saving.scalars import VALUE_TYPES

_SCALAR_NAMES = {scalar.type: name for name, scalar in VALUE_TYPES.items()}
_OTHERWISE = "pickle it instead (cloudpickle also takes lambdas), for these same versions only"


class Encoder:
    """Encodes one object. `members` then has what the JSON refers to."""

    def __init__(self) -> None:
        self._arrays = arrays.ArrayWriter()
        self.members: dict[str, list[Any]] = {arrays.MEMBER: self._arrays.parts}

    def encode(self, value: Any, owner: Any = None) -> Any:
        """A value as JSON. `owner` is the nearest object around it, for errors."""
        kind = type(value)
        if value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value)):
            return value
        if kind is tuple:
            return [self.encode(item, owner) for item in value]
        if kind is np.str_:
            return str(value)
        if name := _SCALAR_NAMES.get(pd.Index if isinstance(value, pd.Index) else kind):
            return {"type": name, "value": self.encode(VALUE_TYPES[name].pack(value), owner)}
        if (kind is np.ndarray or isinstance(value, np.generic)) and arrays.is_plain(value.dtype):
            name = "array" if kind is np.ndarray else "number"
            return {"type": name, "value": self._arrays.add(np.asarray(value))}
        if name := registry.class_name(kind):
            return {"type": name, "fields": self._fields(name, value)}
        if name := registry.format_name(kind):
            form = registry.format_of(name)
            if hasattr(form, "pack"):
                return {"type": name, "value": self.encode(form.pack(value), owner)}
            member = f"{len(self.members)}.{name}"
            self.members[member] = [_written(form, value)]
            return {"type": "member", "value": member}
        raise _refusal(value, owner)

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
                raise _refusal(value, instance)
        return fields


def _written(form: Any, value: Any) -> bytes:
    """A library's file, read back at once: later, the model may be gone."""
    try:
        data: bytes = form.write(value)
        form.read(data)
    except Exception as error:
        raise SpecError(
            f"Cannot save this {type(value).__name__} so that it loads again ({error!s:.200}). "
            f"Put any function or class of your own at the top level of a module, or {_OTHERWISE}."
        ) from error
    return data


def _refusal(value: Any, owner: Any) -> SpecError:
    if callable(value):
        return SpecError(
            f"Cannot save the Python function in {owner!r:.200}: a saved file holds no code. Write "
            f'it as text, as in step_mutate(r="a / b"), or name a built-in one, or {_OTHERWISE}.'
        )
    return SpecError(
        f"Cannot save {value!r:.100} in {owner!r:.200}: a saved file holds only plain values and "
        "registered classes. Register your own with tidyboost.extend.register_step or "
        f"register_engine, or {_OTHERWISE}."
    )
