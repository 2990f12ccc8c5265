"""Tables that span the results of a set's workflows."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.frames import free_name
from tidyboost.errors import SpecError, TidyboostError
from tidyboost.results.tune_results import TuneResults

if TYPE_CHECKING:
    from tidyboost.workflow_sets._workflow_set import WorkflowSet


def collect_metrics(workflows: "WorkflowSet", /, *, summarize: bool = True) -> pd.DataFrame:
    """The scores of every workflow's candidates, which `.config` tells apart."""
    table = _stacked(workflows, lambda results: results.collect_metrics(summarize=summarize))
    if ".unscored" in table:
        table[".unscored"] = table[".unscored"].fillna(0).astype(int)
    return table


def collect_predictions(
    workflows: "WorkflowSet",
    /,
    *,
    summarize: bool = True,
    select_best: bool = False,
    metric: str | None = None,
) -> pd.DataFrame:
    """Every workflow's out-of-fold predictions, under their rows' index.

    Args:
        workflows: A set that has been searched.
        summarize: Whether to average the predictions of a row that was scored more than once.
        select_best: Whether to give only those of each workflow's best candidate.
        metric: What `select_best` chooses by. By default, the first metric.
    """
    if metric is not None and not flag("select_best", select_best):
        raise SpecError("`metric` chooses each workflow's best candidate. Add select_best=True.")

    def predictions(results: TuneResults) -> pd.DataFrame:
        best = results.select_best(metric) if select_best else None
        return results.collect_predictions(summarize=summarize, parameters=best)

    return _stacked(workflows, predictions, keep_index=True)


def collect_extracts(workflows: "WorkflowSet", /) -> pd.DataFrame:
    """What the control's `extract` function returned, in every workflow."""
    return _stacked(workflows, TuneResults.collect_extracts)


def collect_notes(workflows: "WorkflowSet", /) -> pd.DataFrame:
    """Every workflow's errors and warnings, and the cause for each one that failed outright."""
    parts = []
    for id, member in workflows.members.items():
        if isinstance(member.result, TidyboostError):
            cause = {"location": "workflow", "type": "error", "note": str(member.result)}
            parts.append(pd.DataFrame([{"wflow_id": id, **cause}]))
    notes = _stacked(workflows, TuneResults.collect_notes).drop(columns=["preproc", "model"])
    return pd.concat([notes, *parts], ignore_index=True)


def _stacked(
    workflows: "WorkflowSet",
    table_of: Callable[[TuneResults], pd.DataFrame],
    *,
    keep_index: bool = False,
) -> pd.DataFrame:
    """Each workflow's table, with the workflow's names in place of its parameters."""
    parts = []
    for id, results in workflows.results().items():
        table = table_of(results)
        member = workflows.members[id]
        table = table.drop(columns=_parameter_columns(results, table))
        names = {"wflow_id": id, ".config": table.pop(".config").array}
        names |= {"preproc": member.preprocessor, "model": member.model}
        for at, (name, value) in enumerate(names.items()):
            table.insert(at, free_name(name, table.columns), value)
        parts.append(table)
    return pd.concat(parts, ignore_index=not keep_index)


def _parameter_columns(results: TuneResults, table: pd.DataFrame) -> list[str]:
    """A parameter that has the outcome's name is in the table under another."""
    return [
        id + "_" if id + "_" in table and id + "_" not in results.history.parameters.ids else id
        for id in results.history.parameters.ids
    ]
