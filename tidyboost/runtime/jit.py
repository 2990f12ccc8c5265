"""Decorators that compile functions with numba and cache the machine code on disk."""

import gc
import inspect
import logging
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from tidyboost.runtime.inlining import register_inline

F = TypeVar("F", bound=Callable[..., Any])

# `_nrt` is private to numba. Turning it off forbids allocation, and spares an atomic reference
# count on every array at every call, which saves a forest a fifth of its time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that is called from Python. It releases the GIL and cannot allocate.

    numba checks only a kernel's own file for changes, and not the files of the functions that it
    calls. So a checksum of the kernel's whole folder is added to the name that it is cached under.
    """
    function.__qualname__ += f"_{_checksum(Path(inspect.getfile(function)).parent):x}"
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, **_OPTIONS))
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        return cast(F, numba.njit(function, nogil=True, **_OPTIONS))


def inline(function: F) -> F:
    """Compile a function into the kernels that call it, which must be in the same folder.

    It takes no defaults and raises nothing, and of a named tuple it can read only the attributes.
    """
    register_inline(function, _OPTIONS)
    return function


def vectorized(function: F) -> F:
    """Like `inline`, but sums may be reordered, so that the processor can add several at once."""
    register_inline(function, {**_OPTIONS, "fastmath": {"reassoc", "contract"}})
    return function


def is_compiled(kernel: Any, where: Callable[[Mapping[str, Any]], bool] | None = None) -> bool:
    """Whether a kernel's machine code is in memory, or cached on disk. This compiles nothing.

    Args:
        kernel: A function under the `kernel` decorator.
        where: For a kernel with several versions, a test of its arguments' numba types, by name.
    """
    if not hasattr(kernel, "signatures"):  # NUMBA_DISABLE_JIT is set.
        return True
    names = list(inspect.signature(kernel.py_func).parameters)
    signatures = [*kernel.signatures, *_cached_signatures(kernel)]
    return any(not where or where(dict(zip(names, each, strict=True))) for each in signatures)


def _cached_signatures(kernel: Any) -> list[Any]:
    """The versions on disk for this processor. numba has no public way to list them."""
    try:
        index = kernel._cache._cache_file._load_index()
    except (AttributeError, OSError):  # There is no cache, or it cannot be read.
        return []
    processor = kernel.targetctx.codegen().magic_tuple()
    return [key[0] for key in index if key[1] == processor]


@cache
def _checksum(folder: Path) -> int:
    """A checksum of the source files in a folder, and of the compiler options."""
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    return zlib.crc32(b"".join([repr(_OPTIONS).encode(), *sources]))


@cache
def _announce() -> None:
    message = "Compiling the tree grower for this kind of model, once."
    logging.getLogger("tidyboost").warning(message)


class _CompileListener(event.Listener):
    """Explains the wait when the tree grower compiles. Other kernels compile quickly.

    It also pauses the garbage collector, which would search the whole process again and again.
    numba compiles under a lock, so only one thread is ever between the two calls.
    """

    _paused = False

    def on_start(self, event: Any) -> None:
        if _is_growers(event):
            _announce()
            self._paused = gc.isenabled()
            gc.disable()

    def on_end(self, event: Any) -> None:
        if _is_growers(event) and self._paused:
            gc.enable()


def _is_growers(event: Any) -> bool:
    return bool(event.data["dispatcher"].py_func.__module__.startswith("tidyboost.grower"))


event.register("numba:compile", _CompileListener())  # type: ignore[no-untyped-call]
