"""How kernels are compiled and cached."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# `_nrt` is private to numba. Turning it off forbids allocation, and spares an atomic reference
# count on every array at every call.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL."""
    # numba's cache watches a kernel's own file only, and not those of the functions that it calls.
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, **_OPTIONS))
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        return cast(F, numba.njit(function, nogil=True, **_OPTIONS))


def inline(function: F) -> F:
    """Compile a function into the kernels that call it."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@cache
def _announce() -> None:
    logging.getLogger("tidyboost").warning(
        "Compiling the tree grower for this kind of model, once."
    )


class _Notice(event.Listener):
    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
