"""Find a strategy by its name, for the searches that run other searches."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tidyboost.arguments import one_of, require_known
from tidyboost.errors import SpecError
from tidyboost.evaluation.control import Control
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.tune_results import TuneResults


def strategies_of(workflow: WorkflowLike) -> dict[str, Callable[..., TuneResults]]:
    """A workflow's methods that search a plan."""
    names = (name for name in dir(workflow) if name.startswith("tune_") or name == "fit_resamples")
    return {name: getattr(workflow, name) for name in names}


def options_of(strategy: Callable[..., TuneResults]) -> list[str]:
    """The names of a strategy's arguments."""
    parameters = inspect.signature(strategy).parameters.values()
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]


def planned(
    workflow: WorkflowLike, fn: object, options: Mapping[str, Any]
) -> Callable[..., TuneResults]:
    """A search that is ready to run, once the names of its arguments have been checked.

    With nothing to tune, `fit_resamples` stands in for a strategy that searches parameters.
    """
    strategies = strategies_of(workflow)
    name = one_of("fn", getattr(fn, "__name__", fn), strategies)
    strategy, known = strategies[name], options_of(strategies[name])
    if "resamples" not in options:
        raise SpecError(f"{name}() needs a plan. Give it as resamples=.")
    if "fn" not in known:  # a strategy that runs another passes its options on
        require_known(options, known, f"{name}() has no argument")
    if "param_info" in known and not workflow.tunables():
        strategy = strategies["fit_resamples"]
        options = {key: value for key, value in options.items() if key in options_of(strategy)}
    return partial(strategy, **options)


def labelled(control: Control, name: str) -> Control:
    """The control of one search among several that may share a checkpoint."""
    return replace(control, label=f"{control.label}/{name}" if control.label else name)
