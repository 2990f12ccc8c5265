"""Set search options on the workflows of a set, and run a search on each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tidyboost.arguments import flag, require_known
from tidyboost.errors import CheckpointError, SpecError, TidyboostError, counted, listing, warn
from tidyboost.evaluation.control import as_control
from tidyboost.evaluation.latest import as_latest, forget_latest
from tidyboost.evaluation.progress import log_line
from tidyboost.evaluation.shared_steps import sharing_steps
from tidyboost.runtime.cache import FoldCache
from tidyboost.tuning.strategies import bind_strategy, options_of, strategies_of, with_label
from tidyboost.workflow_sets.state import WorkflowSetState
from tidyboost.workflows._workflow import Workflow

SetT = TypeVar("SetT", bound=WorkflowSetState)


def option_add(
    workflows: SetT,
    /,
    *,
    id: str | Sequence[str] | None = None,
    strict: bool = False,
    **options: Any,
) -> SetT:
    """Set search arguments for some or all of the workflows in a set.

    `workflow_map` passes them to each workflow's search. Use this to give workflows different
    grids or parameter ranges.

    Args:
        workflows: A workflow set.
        id: The id of the workflow that gets the options, or a list of ids. Default: all.
        strict: Whether it is an error to replace an option that is already set. Default: False.
        **options: Arguments of a search function, such as `grid` or `param_info`.

    Returns:
        A new set, with these options.

    Examples:
        >>> tree = tb.decision_tree("regression", tree_depth=tb.tune())
        >>> models = tb.workflow_set({"x": "Y ~ X"}, {"lm": tb.linear_reg(), "tree": tree})
        >>> models.option_add(id="x_tree", grid={"tree_depth": [2, 4]})
        A set of 2 workflows
          x_lm:   formula + linear_reg
          x_tree: formula + decision_tree; options: grid
    """
    known = {name for verb in strategies_of(Workflow()).values() for name in options_of(verb)}
    require_known(options, known, "No strategy has an option")
    members = dict(workflows.members)
    for each, member in (workflows if id is None else workflows[id]).members.items():
        if flag("strict", strict) and (taken := [n for n in options if n in member.options]):
            raise SpecError(f"{each!r} has {listing(taken)} already. Use option_remove() first.")
        members[each] = replace(member, options={**member.options, **options})
    return replace(workflows, members=members)


def option_remove(workflows: SetT, /, *names: str) -> SetT:
    """Remove search arguments that `option_add` set, from every workflow in a set.

    Args:
        workflows: A workflow set.
        *names: The names of the options to remove, such as "grid".

    Returns:
        A new set, without those options.

    Examples:
        >>> models = tb.workflow_set({"x": "Y ~ X"}, {"lm": tb.linear_reg()})
        >>> models.option_add(grid=5, metrics=tb.rmse).option_remove("grid")
        A set of 1 workflow
          x_lm: formula + linear_reg; options: metrics
    """
    members = {
        id: replace(member, options={k: v for k, v in member.options.items() if k not in names})
        for id, member in workflows.members.items()
    }
    return replace(workflows, members=members)


def workflow_map(
    workflows: SetT,
    /,
    fn: str | Callable[..., Any] = "tune_grid",
    *,
    verbose: bool = False,
    seed: int | None = None,
    **options: Any,
) -> SetT:
    """Run the same search, such as `tune_grid`, on every workflow in a set.

    A workflow with nothing to tune gets `fit_resamples` instead. One that fails does not stop the
    others: it gives a warning, and is left out of the results. Workflows with the same recipe
    share the work of preparing it.

    Args:
        workflows: A workflow set.
        fn: The search, such as `tune_race_anova` or `fit_resamples`, as a function or by name.
            Default: "tune_grid".
        verbose: Whether to log a line as each workflow starts. Default: False.
        seed: The random seed of every search. Default: the control's, or else the last `set_seed`
            value.
        **options: The search's arguments, such as `resamples`, `grid` and `metrics`. As in R, they
            override those from `option_add`.

    Returns:
        A new set, with the results. Compare them with `rank_results`.

    Examples:
        >>> knn = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> specs = {"lm": tb.linear_reg(), "knn": knn}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, grid={"neighbors": [5, 9]})
        >>> searched
        A set of 2 workflows
          x_lm:  formula + linear_reg; 1 candidate; best rmse 0...
          x_knn: formula + nearest_neighbor; 2 candidates; best rmse 0...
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
        caches = _step_caches([member.workflow for member in members.values()])
        for number, (id, call) in enumerate(calls.items(), start=1):
            if verbose:
                log_line(f"Workflow {number} of {len(calls)}: {id}")
            try:
                with sharing_steps(next(caches)):
                    members[id] = replace(members[id], result=call())
            except CheckpointError:
                raise  # the job must not go on without its checkpoint
            except TidyboostError as error:
                members[id] = replace(members[id], result=error)

    errors = {id: m.result for id, m in members.items() if isinstance(m.result, TidyboostError)}
    if len(errors) == len(members):
        raise next(iter(errors.values()))
    if errors:
        lines = "".join(f"\n- {id}: {error}" for id, error in errors.items())
        warn(f"{counted(len(errors), 'workflow')} failed, and left no results:{lines}")
    return replace(workflows, members=members)


def _step_caches(workflows: Sequence[Workflow]) -> Iterator[FoldCache | None]:
    """For each workflow, the cache for its fitted steps, or None if no other's recipe looks alike.

    There is one cache at a time, which is dropped once no later workflow could use it.
    """
    recipes, cache = [repr(workflow.preprocessor) for workflow in workflows], FoldCache()
    for at, recipe in enumerate(recipes):
        if set(recipes[:at]).isdisjoint(recipes[at:]):
            cache = FoldCache()
        yield cache if recipes.count(recipe) > 1 else None
