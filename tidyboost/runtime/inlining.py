"""Compile a helper of a kernel only as far as LLVM's IR, for the kernel to take in.

numba's `register_jitable` optimizes each helper, with all that it calls, and makes machine code of
it that nothing runs. A kernel whose calls nest six deep is so compiled six times. Avoiding that
halves the wait for a first fit, and takes some of numba's private API.
"""

# numba's extension API has no types.
# mypy: allow-untyped-calls

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from numba.core import codegen, compiler, types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from tidyboost.runtime.references import by_reference


class _UnoptimizedLibrary(codegen.JITCodeLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register_inline(function: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """Let compiled code call a function, which is compiled with these options of `numba.njit`."""

    @cache
    def compiled(*args: Any) -> Any:
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), {**options, "nopython": True})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.forceinline = True
        # Of numba's rewrites, helpers need only the one that drops branches on `is None`.
        flags.no_rewrites = types.none not in args
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _UnoptimizedLibrary(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, args, None, flags, {}, library)

    def signature(*args: Any, **keywords: Any) -> Any:
        bound = inspect.signature(function).bind(*args, **keywords)
        return compiled(*map(_parameter_type, bound.args)).signature

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)

    signature.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda _context: signature)
    lower_builtin(function, types.VarArg(types.Any))(call)


def _parameter_type(argument: Any) -> Any:
    """The type that an argument is passed as. Each constant or width would compile its own copy."""
    kind = types.unliteral(argument)
    is_narrow = kind in types.integer_domain and kind.bitwidth < 64
    return types.int64 if is_narrow else by_reference(kind)
