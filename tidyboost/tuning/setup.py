"""The steps that every strategy takes before its loop, and the arguments that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from tidyboost.data.frames import Table
from tidyboost.data.outcome import MODES, EvalTime
from tidyboost.docstrings import shared_args
from tidyboost.engines.arguments import key_of
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.control import Control, as_control
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.latest import forget_latest
from tidyboost.evaluation.pooling import needs_pooling
from tidyboost.evaluation.search import Search
from tidyboost.fitted.modes import with_inferred_mode
from tidyboost.fitting.training import path_keys
from tidyboost.params.grids import candidates
from tidyboost.params.placeholders import Source
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.r_names import refuse_arguments
from tidyboost.resampling.splits import Plan, Split, as_plan
from tidyboost.results.state import RESERVED
from tidyboost.scoring.metric import Metric
from tidyboost.scoring.sets import MetricSet
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tailors.spec import tailor_of

F = TypeVar("F", bound=Callable[..., Any])
Grid: TypeAlias = int | Mapping[str, Any] | Table | Sequence[Mapping[str, Any]]
Metrics: TypeAlias = MetricSet | Metric | Sequence[Metric] | None
Resamples: TypeAlias = Plan | Split
ParamInfo: TypeAlias = "Source | None"

SEARCH_ARGS = {
    "workflow": "A workflow with one or more `tune()` placeholders.",
    "resamples": "A resampling plan, such as `vfold_cv(data)`, or a single split.",
    "grid": """The candidates to try. A number asks for a space-filling design of that size, a dict
        of lists for every combination, and a data frame or a list of dicts for exactly
        those rows. Default: {default}.""",
    "metrics": """A metric, or several in a `metric_set`. The first one ranks the candidates.
        Default: `rmse` and `rsq` for regression; `roc_auc`, `accuracy` and `brier_class`
        for classification; `pinball_loss` for quantiles; and for censored regression
        `concordance_survival`, after `brier_survival` if there is an `eval_time`.""",
    "eval_time": """In censored regression, the times at which to predict and score the probability
        of survival. Candidates are ranked at the first. Default: none.""",
    "param_info": """Ranges to search, as a parameter set or a dict by id. Default: the range given
        to each `tune()`, or else the parameter's standard range.""",
    "control": "Options from `control_grid`. Default: that function's defaults.",
}


def search_function(function: F) -> F:
    """Decorate a public search, and complete its docstring from `SEARCH_ARGS`.

    A call becomes the latest search at once, so that `last_results` cannot return an earlier one
    if its arguments are refused.
    """

    @wraps(function)
    def search(*args: Any, **kwargs: Any) -> Any:
        forget_latest()
        refuse_arguments(function.__name__, kwargs)
        return function(*args, **kwargs)

    return cast(F, shared_args(SEARCH_ARGS)(search))


@shared_args(SEARCH_ARGS)
def new_search(
    workflow: WorkflowLike,
    resamples: Resamples,
    metrics: Metrics,
    control: Control | None,
    eval_time: EvalTime = None,
) -> Search:
    """Validate the arguments of a search, and fix its seed. A strategy calls this first.

    The search becomes the one that `last_results` refers to.

    Args:
        workflow: The workflow to score.
        metrics: A metric, a `metric_set`, or None for the default metrics of the model's mode.
        control: Options from a function such as `control_grid`, or None for the defaults.

    Returns:
        A `Search`, to give to `start`. It has the `workflow`, the `plan` and the `control`.

    Examples:
        >>> wf = tb.workflow("Y ~ X", tb.nearest_neighbor("regression", neighbors=tb.tune()))
        >>> search = tb.extend.new_search(wf, tb.vfold_cv(tb.datasets.sine(), v=3), tb.rmse, None)
        >>> len(search.plan), search.control.seed
        (3, 0)
    """
    forget_latest()
    workflow.extract_preprocessor()
    if workflow.extract_spec_parsnip().infers_mode:
        workflow = with_inferred_mode(workflow, as_plan(resamples).data)
    times = MODES[workflow.extract_spec_parsnip().require_mode()].evaluation_times(eval_time)
    plan, control = as_plan(as_plan(resamples).without_apparent()), as_control(control)
    control = replace(control, seed=resolve_seed(control.seed))
    return Search(workflow, plan, metrics, control, pooled=needs_pooling(plan), eval_time=times)


def require_placeholders(workflow: WorkflowLike, verb: str) -> None:
    """Raise unless the workflow has a `tune()` placeholder."""
    workflow.extract_spec_parsnip()
    if not workflow.tunables():
        raise SpecError(
            f"{verb}() has nothing to search for. Set a parameter to tune(), or score the "
            "workflow as it is with fit_resamples()."
        )


@shared_args(SEARCH_ARGS)
def start(
    search: Search, grid: Grid, param_info: ParamInfo = None
) -> tuple[Evaluator, list[Candidate]]:
    """Create the evaluator of a search, and turn its grid into a list of candidates.

    This validates the data and the metrics. No model is fitted yet.

    Args:
        search: The search, from `new_search`.
        grid: A number of candidates for a space-filling design, a dict of lists for every
            combination, or a data frame or a list of dicts for exactly those rows.

    Returns:
        The `Evaluator`, and the candidates to `add` to it, each a dict of values by id.

    Examples:
        >>> wf = tb.workflow("Y ~ X", tb.nearest_neighbor("regression", neighbors=tb.tune()))
        >>> search = tb.extend.new_search(wf, tb.vfold_cv(tb.datasets.sine(), v=3), tb.rmse, None)
        >>> evaluator, candidates = tb.extend.start(search, {"neighbors": [5, 15]})
        >>> candidates
        [{'neighbors': 5}, {'neighbors': 15}]
    """
    parameters = ParameterSet.of(search.workflow.tunables()).overridden_by(param_info)
    if taken := [id for id in parameters if id in RESERVED or id.startswith(".")]:
        raise SpecError(
            f"Results have a column {listing(taken)} of their own. "
            'Give that parameter another id, as in tune("name").'
        )
    seed, paths = derive_seed(resolve_seed(search.control.seed), "grid"), path_ids(search.workflow)

    def design(parameters: ParameterSet) -> list[Candidate]:
        return list(candidates(grid, parameters, seed=seed, path_ids=paths))

    if not parameters.needs_columns:
        found = design(parameters)
        return Evaluator(search, parameters, found), found
    # The number of columns depends on the preprocessor, whose settings are in the design.
    ranges = (parameters[id] for id in parameters)
    lowest = max(getattr(r, "lower", 1) for r in ranges if r is not None and r.needs_columns)
    evaluator = Evaluator(search, parameters, design(parameters.with_columns(int(lowest))))
    return evaluator, design(evaluator.parameters)


def path_ids(workflow: WorkflowLike) -> list[str]:
    """The ids of the parameters whose values can share one fit, such as `trees`.

    These cost no fits of their own, whatever values the other parameters take.
    """
    model = workflow.extract_spec_parsnip()
    engine = model.load_engine()
    keys = path_keys(engine, model.engine_args())
    ids = [tunable.id for tunable in model.tunables() if key_of(engine, tunable.name) in keys]
    return ids + [each.id for each in tailor_of(workflow).tunables() if each.name != "held_out"]
