"""Make the function `f(x, ...)` from the method `x.f(...)`, so that both forms have one body."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd

from tidyboost.conformal import ConformalModel
from tidyboost.docstrings import with_args
from tidyboost.ensembles import DataStack, FittedStack, ModelStack
from tidyboost.errors import SpecError
from tidyboost.fitted import FittedModel
from tidyboost.models import ModelSpec
from tidyboost.plots.frames import autoplot_frame
from tidyboost.recipes import PreparedRecipe, Recipe
from tidyboost.resampling import Plan
from tidyboost.results import Contrasts, PerfMod, TuneResults
from tidyboost.scoring import ConfusionMatrix
from tidyboost.tailors import Tailor
from tidyboost.workflow_sets import WorkflowSet
from tidyboost.workflows import Workflow
from tidyboost.workflows.preprocessors import Variables

F = TypeVar("F", bound=Callable[..., Any])

# The classes that have verbs, with what to say when one is given to a verb that it lacks.
_OWNERS: dict[type, str] = {
    Workflow: " If it needs a fitted model, call fit() or last_fit() first.",
    ModelSpec: " If it needs a fitted model, call fit() first.",
    FittedModel: "",
    TuneResults: " If it needs a fitted model, use fit_best() or extract_workflow() first.",
    WorkflowSet: "",
    Recipe: " If it needs a prepared recipe, call prep() first.",
    PreparedRecipe: "",
    Tailor: "",
    DataStack: " If it needs a model, call blend_predictions() and then fit_members() first.",
    ModelStack: " If it needs fitted members, call fit_members() first.",
    FittedStack: "",
    ConformalModel: "",
    ConfusionMatrix: "",
    Plan: "",
    PerfMod: "",
    Contrasts: "",
}


def function_form(method: F) -> F:
    """Make a function that calls its first argument's method of the same name as this one.

    The function shows this method's signature and docstring, and names the other classes that
    have such a method.
    """
    name = method.__name__
    subject, *parameters = inspect.signature(method).parameters.values()

    @wraps(method)
    def function(*given: Any, **kwargs: Any) -> Any:
        if not given:
            raise SpecError(f"Give {name}() its first argument by position, and not by name.")
        x, *args = given
        if name == "autoplot" and isinstance(x, pd.DataFrame):
            return autoplot_frame(x, *args, **kwargs)
        if isinstance(x, type) or not callable(getattr(type(x), name, None)):
            raise SpecError(_does_not_apply(name, x))
        return getattr(x, name)(*args, **kwargs)

    owners = [owner for owner in _OWNERS if hasattr(owner, name)]
    main = next(owner for owner in owners if getattr(owner, name) is method)
    first = {"self": "spec" if name == "fit_xy" else "x"}.get(subject.name, subject.name)
    subject = inspect.Parameter(first, subject.POSITIONAL_ONLY, annotation=main)
    signature = inspect.signature(method).replace(parameters=[subject, *parameters])
    doc = with_args(method.__doc__, signature, {first: f"A `{main.__name__}`."})
    others = _other_uses(name, [owner for owner in owners if owner is not main])
    function.__doc__ = doc.replace("\n\nArgs:\n", f"{others}\n\nArgs:\n", 1)
    function.__module__, function.__qualname__ = "tidyboost", name
    function.__signature__ = signature  # type: ignore[attr-defined]
    return cast(F, function)


def _is_search(name: str) -> bool:
    return name.startswith("tune_") or name in ("fit_resamples", "last_fit")


def _other_uses(name: str, owners: list[type]) -> str:
    """A paragraph on what else a function takes as its first argument, if anything."""
    uses = [f"a `{owner.__name__}`: see `{owner.__name__}.{name}`" for owner in owners]
    if _is_search(name) or name == "fit":
        uses = [f"a `ModelSpec` and then a formula or a recipe: see `ModelSpec.{name}`"]
    if name == "autoplot":
        uses.append("a curve, such as `roc_curve` gives, with no other argument")
    items = "".join(f"\n- {use}" for use in uses)
    return f"\n\nIn place of its first argument, this function also takes:\n{items}" if uses else ""


def _does_not_apply(name: str, x: object) -> str:
    if _is_search(name) and isinstance(x, str | Recipe | Variables):
        given = {str: repr(x), Recipe: "recipe", Variables: "variables"}.get(type(x), "formula")
        rest = "split" if name == "last_fit" else "resamples"
        return (
            f"{name}() takes the model first, unlike in older versions of R's tune. Write "
            f"{name}(spec, {given}, {rest}, ...) or {name}(workflow, {rest}, ...)."
        )
    return f"{name}() does not apply to a {type(x).__name__}.{_OWNERS.get(type(x), '')}"
