"""Hold a value to the annotation of the field that it is in."""

import dataclasses
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

_WIDER: dict[type, Any] = {int: Integral, float: Real, bool: bool | np.bool_}


def annotations(cls: Any, without: Collection[str]) -> Mapping[str, Any]:
    """The annotation of each field of a dataclass, but for some."""
    hints = get_type_hints(cls)
    return {f.name: hints[f.name] for f in dataclasses.fields(cls) if f.name not in without}


def conforms(value: Any, hint: Any) -> bool:
    """Whether a value, and all that is in it, is of the annotated type."""
    if hint is Any or hint is type(value):
        return True
    origin, args = get_origin(hint), get_args(hint)
    if origin is None:
        if getattr(hint, "_is_protocol", False):
            promised = (name for name in dir(hint) if not name.startswith("_"))
            return all(hasattr(value, name) for name in promised)
        return isinstance(value, _WIDER.get(hint, hint))
    if origin in (Union, UnionType):
        return any(conforms(value, option) for option in args)
    if origin is Literal:
        return any(isinstance(value, type(option)) and value == option for option in args)
    if origin in (np.ndarray, NDArray):
        scalar = element(hint)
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


def element(hint: Any) -> Any:
    """The scalar type in an array's annotation."""
    inner = get_args(hint)[-1]
    scalar = get_args(inner)[0] if get_origin(inner) is np.dtype else inner
    return get_origin(scalar) or scalar
