"""Make `f(x, ...)` from the method `x.f(...)`, so that both forms have one body."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from tidyboost.errors import SpecError

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_REMEDIES = {
    "DataStack": " If it needs a blend, call blend_predictions() first.",
    "ModelStack": " If it needs fitted members, call fit_members() first.",
    "ModelSpec": " If it needs a fitted model, call fit() first.",
    "Recipe": " If it needs a prepared recipe, call prep() first.",
    "Workflow": " If it needs a fitted model, call fit() or last_fit() first.",
    "TuneResults": " If it needs a fitted model, use fit_best() or extract_workflow() first.",
}


def applicable(x: T, name: str) -> T:
    """The object, if it has a method of this name."""
    kind = type(x).__name__
    if isinstance(x, type) or not callable(getattr(type(x), name, None)):
        raise SpecError(f"{name}() does not apply to a {kind}.{_REMEDIES.get(kind, '')}")
    return x


def function_form(method: F) -> F:
    """A method as a function with the same types, for anything with a method of that name."""

    @wraps(method)
    def function(x: object, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(applicable(x, method.__name__), method.__name__)(*args, **kwargs)

    function.__module__, function.__qualname__ = "tidyboost", method.__name__
    return cast(F, function)
