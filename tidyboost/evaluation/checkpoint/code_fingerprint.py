"""Fingerprint a class or a function: a library's by its version, and a user's by its code."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tidyboost.data.parser_lock import PARSER_LOCK

_PACKAGE = Path(__file__).parents[2]  # the tidyboost folder
_INSTALLED = {"site-packages", "dist-packages"}
_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, tuple, frozenset)


@cache
def release(module: str) -> tuple[str, ...] | None:
    """What identifies the release of a library's module. None for a user's own module."""
    top = module.partition(".")[0]
    if top == "tidyboost":
        return _own_source(), *_libraries(module)
    if top in sys.stdlib_module_names:
        return ()
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if top == "__main__" or _INSTALLED.isdisjoint(file.parts):
        return None
    # A user's own package may be installed again under the same version.
    return version(top), hashlib.sha256(file.read_bytes()).hexdigest()


def version(module: str) -> str:
    """The version of the package that a module is in."""
    return str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", ""))


def class_parts(kind: type) -> list[object]:
    """What identifies a user's class: its bases, source, methods and constants."""
    members = sorted(vars(kind).items())
    methods = {name: found for name, member in members if (found := _functions(member))}
    source = _source(kind)
    steps = (step for found in methods.values() for f in found for step in _instructions(f))
    assigned = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    kinds = _CONSTANTS if source else (*_CONSTANTS, list, dict)
    constants = {
        name: value
        for name, value in members
        if isinstance(value, kinds) and name not in assigned and not name.startswith("__")
    }
    return [kind.__bases__, source, methods, constants]


def function_parts(function: FunctionType) -> list[object]:
    """What identifies a user's function: its code, and the constants and code that it names.

    A list or any other mutable variable is left out, as it may be a log or a counter.
    """
    steps = _instructions(function)
    read, assigned = (
        {step.argval for step in steps if step.opname.startswith(verb)}
        for verb in ("LOAD_GLOBAL", ("STORE_GLOBAL", "STORE_DEREF"))
    )
    names = {name: function.__globals__.get(name) for name in read} | captured(function)
    kinds = (*_CONSTANTS, FunctionType, type, ModuleType)
    named = [(n, v) for n, v in sorted(names.items()) if n not in assigned and isinstance(v, kinds)]
    codes = [
        (code.co_code, code.co_names, [c for c in code.co_consts if not isinstance(c, CodeType)])
        for code in _codes(function.__code__)
    ]
    return [codes, function.__defaults__, function.__kwdefaults__, named]


def captured(function: FunctionType) -> dict[str, Any]:
    """The variables that a function closes over."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


@cache
def _own_source() -> str:
    """A hash of tidyboost's source. Unlike a version number, it differs between commits."""
    total = hashlib.sha256()
    for file in sorted(_PACKAGE.rglob("*.py")):
        total.update(file.read_bytes())
    return total.hexdigest()


def _libraries(module: str) -> list[str]:
    """The versions of all that a module imports. An engine's file imports its library."""
    names = {
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in vars(sys.modules[module]).values()
    }
    tops = {name.partition(".")[0] for name in names if isinstance(name, str)}
    return [f"{top} {version(top)}" for top in sorted(tops - sys.stdlib_module_names)]


@lru_cache(maxsize=256)
def _source(kind: type) -> str:
    """A class's source. Empty for one from a notebook, where `inspect` may give wrong lines."""
    try:
        with PARSER_LOCK:
            source = inspect.getsource(kind)
    except (OSError, TypeError):
        return ""
    return source if f"class {kind.__name__}" in source else ""


def _instructions(function: FunctionType) -> list[dis.Instruction]:
    return [step for code in _codes(function.__code__) for step in dis.get_instructions(code)]


def _functions(member: object) -> list[FunctionType]:
    """The functions behind a method or a property."""
    inner = (getattr(member, name, None) for name in ("__func__", "fget", "func", "fn"))
    return [each for each in (member, *inner) if isinstance(each, FunctionType)]


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object, and all those nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
