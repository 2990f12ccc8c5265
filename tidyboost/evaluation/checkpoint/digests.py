"""A digest of any value, which is the same in every process and differs if the values do."""

import copyreg
import hashlib
import pickle
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.errors import SpecError
from tidyboost.evaluation.checkpoint.code_fingerprint import (
    captured,
    class_parts,
    function_parts,
    release,
    version,
)

_PLAIN = {type(None), type(...), bool, int, float, complex, str, bytes}


def digest_of(value: object, *, tagged: bool = False) -> str:
    """Hash a value's contents, as 32 hexadecimal digits.

    Args:
        value: Plain values, arrays, frames, dataclasses, specs or anything that can be pickled.
        tagged: Whether the user's `checkpoint_tag` covers what cannot be hashed, such as the
            variables that their function reads. If not, such a value is refused.
    """
    digest = _Digest(tagged, {})
    digest.add(value)
    return digest.text()


class _Digest:
    """A running hash. `ancestors` has the containers that are being hashed, to detect cycles."""

    def __init__(self, tagged: bool, ancestors: dict[int, int]) -> None:
        self._total, self._tagged, self._ancestors = hashlib.sha256(), tagged, ancestors

    def text(self) -> str:
        return self._total.hexdigest()[:32]

    def add(self, value: Any) -> None:
        if type(value) in _PLAIN:
            self._total.update(f"{value!a};".encode())
        elif id(value) in self._ancestors:
            self._total.update(f"^{self._ancestors[id(value)]};".encode())
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            self._total.update(f"{value.dtype!r}{value.shape};".encode())
            self._total.update(np.ascontiguousarray(value).ravel().view(np.uint8).data)
        else:
            self._ancestors[id(value)] = len(self._ancestors)
            self._total.update(f"{type(value).__name__}(".encode())
            for part in self._parts(value):
                self.add(part)
            self._total.update(b")")
            del self._ancestors[id(value)]

    def _nested(self, value: object, *, tagged: bool) -> str:
        digest = _Digest(tagged, self._ancestors)
        digest.add(value)
        return digest.text()

    def _parts(self, value: Any) -> Any:
        """The values that make up a container or an object."""
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return [part for item in value.items() for part in item]
        if isinstance(value, set | frozenset):
            return sorted(self._nested(member, tagged=self._tagged) for member in value)
        if isinstance(value, ModuleType):
            return [value.__name__, version(value.__name__)]
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if is_dataclass(value):
            parts = [getattr(value, field.name) for field in fields(value)]
            if hasattr(value, "load_engine"):
                parts += [value.load_engine(), value.engine_args()]  # type: ignore[union-attr]
            elif release(type(value).__module__) is None:
                parts += [getattr(value, "__dict__", None)]
            return [type(value), *parts]
        return _table_parts(value) or self._state(value)

    def _class(self, kind: type) -> list[object]:
        module, name = kind.__module__, kind.__qualname__
        # A class made by calling `type` claims to be of its metaclass's module.
        if release(module) is None or not hasattr(sys.modules[module], name.partition(".")[0]):
            return [name, self._nested(class_parts(kind), tagged=True)]
        # A subclass may import no library but through its base.
        return [module, name, *(release(base.__module__) for base in kind.__mro__)]

    def _function(self, function: FunctionType) -> list[object]:
        module, name = function.__globals__.get("__name__", "__main__"), function.__qualname__
        if (origin := release(module)) is None:
            self._require_tag(f"the function {name}")
            return function_parts(function)
        place = function.__code__.co_firstlineno
        return [module, name, place, origin, function.__defaults__, captured(function)]

    def _state(self, value: Any) -> list[object]:
        """What pickle would keep, which covers an estimator's parameters and any fitted state."""
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            state = reducer(value) if reducer else value.__reduce_ex__(4)
            if isinstance(state, str):
                pickle.dumps(value)  # which fails unless that name leads to the value
        except Exception:
            if isinstance(value, Mapping):
                return [dict(value)]
            self._require_tag(f"a {type(value).__name__}")
            return [type(value)]
        if isinstance(state, str):
            module = getattr(value, "__module__", None) or type(value).__module__
            if release(module) is None:
                self._require_tag(f"the function {state}")
            return [module, state, version(module)]
        return [*state[:3], *(list(items or ()) for items in state[3:5])]

    def _require_tag(self, what: str) -> None:
        if not self._tagged:
            raise SpecError(
                f"A checkpoint cannot tell when {what}, among the model's arguments, changes. "
                'Give the control checkpoint_tag="v1", and change the tag whenever it does.'
            )


def _table_parts(value: object) -> list[object] | None:
    """The contents of a pandas object. Equal frames can differ in layout, and so in pickles."""
    if isinstance(value, pd.DataFrame):
        return [value.columns, value.index, *(column.array for _, column in value.items())]
    if isinstance(value, pd.Series):
        return [value.name, value.index, value.array]
    if isinstance(value, pd.Categorical):
        return [value.categories.tolist(), value.ordered, value.codes]
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray) or type(value) is np.ndarray:
        if value.dtype.kind == "O":  # hashing would make 1 and "1" alike
            return [str(value.dtype), value.shape, np.asarray(value).ravel().tolist()]
        hashes = pd.util.hash_pandas_object(pd.Series(value), index=False)
        return [str(value.dtype), hashes.to_numpy()]
    return None
