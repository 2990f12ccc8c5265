"""Set options on a set's workflows, and run a strategy over them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tidyboost.arguments import flag, require_known
from tidyboost.errors import (
    CheckpointError,
    SpecError,
    TidyboostError,
    counted,
    listing,
    warn,
)
from tidyboost.evaluation.control import as_control
from tidyboost.evaluation.latest import as_latest, forget_latest
from tidyboost.evaluation.progress import say
from tidyboost.tuning.strategies import bind_strategy, options_of, strategies_of, with_label
from tidyboost.workflows._workflow import Workflow

if TYPE_CHECKING:
    from tidyboost.workflow_sets._workflow_set import WorkflowSet


def option_add(
    workflows: "WorkflowSet",
    /,
    *,
    id: str | Sequence[str] | None = None,
    strict: bool = False,
    **options: Any,
) -> "WorkflowSet":
    """The set with arguments that `workflow_map` will pass to some workflows' searches.

    Args:
        workflows: A workflow set.
        id: The workflows that get the options. By default, all.
        strict: Whether to refuse to replace an option that is set already.
        **options: Arguments of a strategy, such as `grid` or `param_info`.

    Example:
        `models.option_add(id="all_xgb", grid={"tree_depth": [2, 4]})`
    """
    known = {name for verb in strategies_of(Workflow()).values() for name in options_of(verb)}
    require_known(options, known, "No strategy has an option")
    members = dict(workflows.members)
    for each, member in (workflows if id is None else workflows[id]).members.items():
        if flag("strict", strict) and (taken := [n for n in options if n in member.options]):
            raise SpecError(f"{each!r} has {listing(taken)} already. Use option_remove() first.")
        members[each] = replace(member, options={**member.options, **options})
    return replace(workflows, members=members)


def option_remove(workflows: "WorkflowSet", /, *names: str) -> "WorkflowSet":
    """The set without the options of these names."""
    members = {
        id: replace(member, options={k: v for k, v in member.options.items() if k not in names})
        for id, member in workflows.members.items()
    }
    return replace(workflows, members=members)


def workflow_map(
    workflows: "WorkflowSet",
    /,
    fn: str | Callable[..., Any] = "tune_grid",
    *,
    verbose: bool = False,
    seed: int | None = None,
    **options: Any,
) -> "WorkflowSet":
    """Search every workflow with one strategy, and return the set with the results.

    A workflow with nothing to tune gets `fit_resamples`. One that fails does not stop the others:
    it is left out of the results, with a warning.

    Args:
        workflows: A workflow set.
        fn: The strategy, or its name: `"tune_grid"`, `"tune_race_anova"`, `"fit_resamples"`...
        verbose: Whether to log a line for each workflow.
        seed: The seed of every search. By default the control's, or the last `set_seed` value.
        **options: The strategy's arguments. As in R, they beat those from `option_add`.

    Example:
        `models.workflow_map("tune_grid", resamples=folds, grid=20).rank_results()`
    """
    forget_latest()
    verbose, calls = flag("verbose", verbose), {}
    for id, member in workflows.members.items():
        given = {**member.options, **options}
        control = with_label(as_control(given.get("control")), id)
        given["control"] = control if seed is None else replace(control, seed=seed)
        calls[id] = bind_strategy(member.workflow, fn, given)
    members = {id: replace(member, result=None) for id, member in workflows.members.items()}
    with as_latest(lambda: replace(workflows, members=dict(members))):
        for number, (id, call) in enumerate(calls.items(), start=1):
            if verbose:
                say(f"Workflow {number} of {len(calls)}: {id}")
            try:
                members[id] = replace(members[id], result=call())
            except CheckpointError:
                raise  # the job must not go on unprotected
            except TidyboostError as error:
                members[id] = replace(members[id], result=error)

    errors = {id: m.result for id, m in members.items() if isinstance(m.result, TidyboostError)}
    if len(errors) == len(members):
        raise next(iter(errors.values()))
    if errors:
        lines = "".join(f"\n- {id}: {error}" for id, error in errors.items())
        warn(f"{counted(len(errors), 'workflow')} failed, and left no results:{lines}")
    return replace(workflows, members=members)
