"""Frozen dataclasses that cost next to nothing until they are used.

`dataclass` compiles six methods for each class, which would be half of the package's import time.
"""

import threading
from dataclasses import dataclass
from typing import Any, dataclass_transform

_METHODS = ("__init__", "__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__")
_lock = threading.RLock()


@dataclass_transform(frozen_default=True)
class Frozen:
    """A subclass becomes a `dataclass(frozen=True)` on first use. `eq=False` compares by identity.

    A class that has subclasses, or that users see in the reference, takes the decorator instead.
    """

    def __init_subclass__(cls, *, eq: bool = True) -> None:
        if Frozen not in cls.__bases__:
            raise TypeError(f"The base of {cls.__name__} has a subclass, so it needs @dataclass.")
        for name in () if eq else ("__eq__", "__hash__"):
            setattr(cls, name, getattr(object, name))


class _Unmade:
    """Stands in `Frozen` for an attribute, until `dataclass` gives the subclass its own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        kind = instance if isinstance(instance, type) else owner  # as inspect.signature asks
        if kind is Frozen:
            return getattr(object, self._name)
        with _lock:
            if "__dataclass_fields__" not in vars(kind):
                dataclass(frozen=True)(kind)
        made = vars(kind)[self._name]
        return made.__get__(instance, owner) if callable(made) else made


for _name in (*_METHODS, "__dataclass_fields__"):
    setattr(Frozen, _name, _Unmade(_name))
