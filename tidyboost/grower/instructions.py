"""Two processor instructions that numba has no function for. LLVM has them on any processor.

Each saves over a tenth of the time of a large fit, against the fastest plain code.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic


def _lowest_bit(_typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, True))

    return word(word), emit


def _add_pair(_typing: Any, into: Any, addends: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pair = ir.VectorType(ir.DoubleType(), 2)
        arrays = (context.make_array(into)(context, builder, array) for array in args)
        target, source = (builder.bitcast(array.data, pair.as_pointer()) for array in arrays)
        total = builder.fadd(*(builder.load(at, align=8, typ=pair) for at in (target, source)))
        builder.store(total, target, align=8)
        return context.get_dummy_value()

    return numba.void(into, addends), emit


lowest_bit: Callable[..., Any] = intrinsic(_lowest_bit)
"""`lowest_bit(word)` is the position of the lowest bit that is set."""
add_pair: Callable[..., Any] = intrinsic(_add_pair)
"""`add_pair(into, addends)` is `into[:2] += addends[:2]`, for contiguous float64 arrays."""
