"""The `collect_*` functions of a workflow set, which stack its workflows' tables."""

from collections.abc import Callable

import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.frames import free_name
from tidyboost.errors import SpecError, TidyboostError
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflow_sets.state import WorkflowSetState


def collect_metrics(workflows: WorkflowSetState, /, *, summarize: bool = True) -> pd.DataFrame:
    """Collect the scores of every candidate of every workflow in one table.

    Args:
        workflows: A workflow set that has results.
        summarize: True gives the mean over the folds, and False each fold's score. Default: True.

    Returns:
        A data frame with a row for each candidate and metric (and fold). `wflow_id` and `.config`
        identify the candidate, in place of its parameters.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
        >>> searched.collect_metrics()[["wflow_id", ".metric", "n"]]
          wflow_id .metric  n
        0     x_lm    rmse  3
        1    x_knn    rmse  3
    """
    table = _stacked(workflows, lambda results: results.collect_metrics(summarize=summarize))
    if ".unscored" in table:
        table[".unscored"] = table[".unscored"].fillna(0).astype(int)
    return table.reset_index(drop=True)


def collect_predictions(
    workflows: WorkflowSetState,
    /,
    *,
    summarize: bool = True,
    select_best: bool = False,
    metric: str | None = None,
    eval_time: float | None = None,
) -> pd.DataFrame:
    """Collect the out-of-fold predictions of every workflow in one table.

    Args:
        workflows: A workflow set that has results.
        summarize: Whether to average the predictions of a row that was held out more than once.
            Default: True.
        select_best: Whether to keep only each workflow's best candidate. Default: False.
        metric: The name of the metric that `select_best` chooses by. Default: the first metric.
        eval_time: For a metric such as `brier_survival`, the time at which to compare candidates.
            Default: the first `eval_time` of the searches.

    Returns:
        A data frame with a row for each candidate and data row, under that row's index.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
        >>> searched.collect_predictions().groupby("wflow_id").size().to_dict()
        {'x_knn': 200, 'x_lm': 200}
    """
    if not flag("select_best", select_best) and (metric, eval_time) != (None, None):
        given = "eval_time" if metric is None else "metric"
        raise SpecError(f"`{given}` chooses each workflow's best candidate. Add select_best=True.")

    def predictions(results: TuneResults) -> pd.DataFrame:
        best = results.select_best(metric, eval_time=eval_time) if select_best else None
        return results.collect_predictions(summarize=summarize, parameters=best)

    return _stacked(workflows, predictions)


def collect_extracts(workflows: WorkflowSetState, /) -> pd.DataFrame:
    """Collect what the control's `extract` function returned, for every workflow.

    Args:
        workflows: A workflow set that was searched with `extract=` in its control.

    Returns:
        A data frame with a row for each candidate and fold, and the values in `.extracts`.

    Examples:
        >>> control = tb.control_grid(extract=lambda model: len(model.tidy()))
        >>> specs = {"lm": tb.linear_reg()}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, control=control)
        >>> searched.collect_extracts()[".extracts"].tolist()
        [2, 2, 2]
    """
    return _stacked(workflows, TuneResults.collect_extracts).reset_index(drop=True)


def collect_notes(workflows: WorkflowSetState, /) -> pd.DataFrame:
    """Collect the errors and warnings from the searches of every workflow.

    Args:
        workflows: A workflow set that has results.

    Returns:
        A data frame with a row for each note. A workflow whose whole search failed has one row,
        with the location "workflow" and the cause.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
        >>> len(searched.collect_notes())
        0
    """
    parts = []
    for id, member in workflows.members.items():
        if isinstance(member.result, TidyboostError):
            cause = {"location": "workflow", "type": "error", "note": str(member.result)}
            parts.append(pd.DataFrame([{"wflow_id": id, **cause}]))
    notes = _stacked(workflows, TuneResults.collect_notes).drop(columns=["preproc", "model"])
    return pd.concat([notes, *parts], ignore_index=True)


def _stacked(
    workflows: WorkflowSetState, table_of: Callable[[TuneResults], pd.DataFrame]
) -> pd.DataFrame:
    """Stack each workflow's table, with the workflow's names in place of its parameters."""
    parts = []
    for id, results in workflows.results().items():
        table, member = table_of(results), workflows.members[id]
        table = table.drop(columns=_parameter_columns(results, table))
        names = {"wflow_id": id, ".config": table.pop(".config").array}
        names |= {"preproc": member.preprocessor, "model": member.model}
        for at, (name, value) in enumerate(names.items()):
            table.insert(at, free_name(name, table.columns), value)
        parts.append(table)
    return pd.concat(parts)


def _parameter_columns(results: TuneResults, table: pd.DataFrame) -> list[str]:
    """The parameters' columns. One that has the outcome's name gets a trailing underscore."""
    ids = results.history.parameters.ids
    return [id + "_" if id + "_" in table and id + "_" not in ids else id for id in ids]
