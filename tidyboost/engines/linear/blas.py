"""Keep the iterative solvers' matrix products fast: within the cache, and on one thread."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from tidyboost.runtime.context import FitContext

_BLOCK_CELLS, _MIN_BLOCK_ROWS = 2**19, 1024
_pools = cache(ThreadpoolController)


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Cut a tall matrix of this shape into blocks of rows that fit the processor's cache."""
    height = max(_BLOCK_CELLS // max(columns, 1), _MIN_BLOCK_ROWS)
    return [slice(start, start + height) for start in range(0, rows, height)]


def one_thread(context: FitContext) -> AbstractContextManager[Any]:
    """A context manager that limits BLAS to one thread, unless the fit has only one anyway.

    numpy and scipy each bring a pool of BLAS threads that spin between calls. A solver that makes
    thousands of small calls to both in turn runs many times slower with them than without.
    """
    return _pools().limit(limits=1, user_api="blas") if context.threads > 1 else nullcontext()
