"""Look up a strategy by name, for `tune_nested` and `workflow_map`, which run other searches."""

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
    """A workflow's methods that take `resamples`, by name."""
    names = (name for name in dir(workflow) if name.startswith("tune_") or name == "fit_resamples")
    return {name: getattr(workflow, name) for name in names}


def options_of(strategy: Callable[..., TuneResults]) -> list[str]:
    """The names of a strategy's arguments."""
    parameters = inspect.signature(strategy).parameters.values()
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]


def bind_strategy(
    workflow: WorkflowLike, fn: object, options: Mapping[str, Any]
) -> Callable[..., TuneResults]:
    """Bind a workflow and options to the strategy `fn`, after checking the options' names.

    If there is nothing to tune, `fit_resamples` replaces a strategy that searches parameters.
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


def with_label(control: Control, name: str) -> Control:
    """Extend a control's label, which tells apart the searches that share a checkpoint."""
    return replace(control, label=f"{control.label}/{name}" if control.label else name)
