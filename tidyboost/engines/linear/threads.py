"""Keep iterative solvers on one thread.

numpy and scipy each bring a pool of BLAS threads that spin between calls. A solver that makes
thousands of small calls to both in turn runs many times slower with them than without.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from tidyboost.runtime.context import FitContext

_pools = cache(ThreadpoolController)


def one_thread(context: FitContext) -> AbstractContextManager[Any]:
    """A context in which BLAS has one thread, as it already does in a run that has one."""
    return _pools().limit(limits=1, user_api="blas") if context.threads > 1 else nullcontext()
