"""What every strategy does before its loop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from tidyboost.data.frames import Table
from tidyboost.engines.arguments import key_of
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.control import Control, as_control
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.latest import forget_latest
from tidyboost.evaluation.pooling import needs_pooling
from tidyboost.evaluation.search import Search
from tidyboost.fitting.training import path_keys
from tidyboost.params.grids import candidates
from tidyboost.params.placeholders import Source
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.resampling.splits import Plan, Split, as_plan
from tidyboost.results.labels import RESERVED
from tidyboost.scoring.metric import Metric
from tidyboost.scoring.sets import MetricSet
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tailors.spec import tailor_of

Grid: TypeAlias = int | Mapping[str, Any] | Table | Sequence[Mapping[str, Any]]
Metrics: TypeAlias = MetricSet | Metric | Sequence[Metric] | None
Resamples: TypeAlias = Plan | Split
ParamInfo: TypeAlias = "Source | None"


def new_search(
    workflow: WorkflowLike, resamples: Resamples, metrics: Metrics, control: Control | None
) -> Search:
    """A search's arguments, checked, with its seed fixed. It becomes the latest search."""
    forget_latest()
    workflow.extract_preprocessor()
    workflow.extract_spec_parsnip().require_mode()
    plan, control = as_plan(as_plan(resamples).without_apparent()), as_control(control)
    control = replace(control, seed=resolve_seed(control.seed))
    return Search(workflow, plan, metrics, control, pooled=needs_pooling(plan))


def require_placeholders(workflow: WorkflowLike, verb: str) -> None:
    """Raise unless there is something to search for."""
    workflow.extract_spec_parsnip()
    if not workflow.tunables():
        raise SpecError(
            f"{verb}() has nothing to search for. Mark a parameter with tune(), or score the "
            "workflow as it is with fit_resamples()."
        )


def start(
    search: Search, grid: Grid, param_info: ParamInfo = None
) -> tuple[Evaluator, list[Candidate]]:
    """An evaluator that has judged the table, and the grid's candidates."""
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
    lowest = max(
        getattr(parameters[id], "lower", 1) for id in parameters if _unbounded(parameters, id)
    )
    evaluator = Evaluator(search, parameters, design(parameters.with_columns(int(lowest))))
    return evaluator, design(evaluator.parameters)


def path_ids(workflow: WorkflowLike) -> list[str]:
    """The parameters whose values cost no fits of their own, whatever the others turn out to be."""
    model = workflow.extract_spec_parsnip()
    engine = model.load_engine()
    keys = path_keys(engine, model.engine_args())
    ids = [tunable.id for tunable in model.tunables() if key_of(engine, tunable.name) in keys]
    return ids + [each.id for each in tailor_of(workflow).tunables() if each.name != "held_out"]


def _unbounded(parameters: ParameterSet, id: str) -> bool:
    return (parameter := parameters[id]) is not None and parameter.needs_columns
