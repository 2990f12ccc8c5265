"""Let the searches of a workflow set fit a recipe's steps once, for all the models that use it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import ref

from tidyboost.errors import SpecError
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.resampling.splits import Plan
from tidyboost.runtime.cache import FoldCache, cache_of
from tidyboost.runtime.context import StepStore, unshared

_active: ContextVar[FoldCache | None] = ContextVar("shared_steps", default=None)


@contextmanager
def sharing_steps(cache: FoldCache | None) -> Iterator[None]:
    """Make the searches that start in this block keep their fitted steps in a cache, if any."""
    token = _active.set(cache)
    try:
        yield
    finally:
        _active.reset(token)


def fitted_steps(plan: Plan) -> StepStore:
    """How a search that is now starting gets fitted steps for rows of this plan's table."""
    if (active := _active.get()) is None:
        return unshared
    weak = ref(active)  # since `last_results` keeps a search alive
    table = cache_of(plan.source)  # which stands for the table, and unlike its id is never reused

    def shared(inputs: object, fit: Callable[[], Any]) -> Any:
        if (cache := weak()) is None:
            return fit()
        try:
            key = table, digest_of(inputs)
        except SpecError:  # a step holds a user's function, so nothing shows that two are alike
            return fit()
        return cache.get_with_warnings(key, fit)

    return shared
