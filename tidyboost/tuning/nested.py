"""Nested resampling: score a whole tuning procedure on rows that it never saw."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from tidyboost.data.outcome import EvalTime
from tidyboost.errors import CheckpointError, SpecError, TidyboostError, warn
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.latest import as_latest
from tidyboost.evaluation.pooling import pool
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.search import Search, SearchHistory
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.resampling.nested import NestedPlan
from tidyboost.results.predictions import one_candidate
from tidyboost.results.selection import Parameters
from tidyboost.results.state import StrategyDetails
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.grid import score_all
from tidyboost.tuning.setup import Metrics, new_search, search_function
from tidyboost.tuning.strategies import bind_strategy, with_label


@search_function
def tune_nested(
    workflow: WorkflowLike,
    /,
    resamples: NestedPlan,
    fn: str | Callable[..., Any] = "tune_grid",
    *,
    select: Callable[[TuneResults], Parameters] | None = None,
    metrics: Metrics = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
    **options: Any,
) -> TuneResults:
    """Estimate the performance of a tuning procedure by nested cross-validation.

    The best score of a search is optimistic, because the candidate was chosen by that score.
    This runs the whole search inside each outer fold, refits its best candidate, and scores it
    on the outer fold's held-out rows. It returns no final model: for that, run the same search
    on all the data.

    Args:
        resamples: A nested plan from `nested_cv`.
        fn: The inner search, such as `tune_optuna`, as a function or by name.
            Default: "tune_grid".
        select: A function that takes an inner search's results and returns the chosen candidate.
            Default: `select_best`.
        control: Options for the inner search. The outer folds share its `time_limit` evenly.
            Default: the inner search's defaults.
        **options: Other arguments of the inner search, such as `grid`.

    Returns:
        A `TuneResults`. `collect_metrics` gives the score of the whole procedure, and
        `collect_choices` the candidate that each outer fold chose.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> nested = tb.nested_cv(sine, outside=tb.vfold_cv(sine, v=2), inside=2)
        >>> wf = tb.workflow("Y ~ X", tb.nearest_neighbor("regression", neighbors=tb.tune()))
        >>> results = wf.tune_nested(nested, grid={"neighbors": [5, 45]}, metrics=tb.rmse)
        >>> results.collect_choices()["neighbors"].tolist()
        [5, 5]
    """
    if not isinstance(resamples, NestedPlan):
        raise SpecError(
            f"`resamples` must be a nested plan, not {type(resamples).__name__}. Make one with "
            "nested_cv(data, outside=vfold_cv(data), inside=5)."
        )
    if select is not None and not callable(select):
        raise SpecError("`select` must be a function, such as lambda r: r.select_best('rmse').")
    if isinstance(options.get("initial"), TuneResults):
        raise SpecError("Earlier results have seen the outer folds' rows. Make `initial` a grid.")
    search = new_search(workflow, resamples.outer, metrics, control, eval_time)
    options |= {"resamples": None, "metrics": metrics, "eval_time": search.eval_time or None}
    run_inner = bind_strategy(workflow, fn, options)
    records: list[FoldResult] = []
    inner: dict[int, tuple[TuneResults, int]] = {}
    outer: list[SearchHistory] = []
    start = time.monotonic()
    with as_latest(lambda: _results(search, outer, records, inner)):
        for fold, plan in enumerate(resamples.inner_resamples):
            control = with_label(search.control, search.plan[fold].id)
            if (seconds := control.seconds) is not None:
                share = (seconds - (time.monotonic() - start)) / (len(resamples) - fold)
                control = replace(control, time_limit=timedelta(seconds=max(share, 1e-6)))
            try:
                found = run_inner(resamples=plan, control=replace(control, extract=None))
                number = one_candidate(found, select(found) if select else None)
                outer.append(_score_outer_fold(search, fold, found, number, control))
            except CheckpointError:
                raise  # the job must not go on without its checkpoint
            except TidyboostError as error:
                if isinstance(error, SpecError) and not outer:
                    raise  # the other folds would fail in the same way
                records.append(FoldResult.failed(0, fold, "inner search", error))
            else:
                records.append(replace(outer[-1].records[0], fold=fold))
                inner[fold] = found, number

    results = _results(search, outer, records, inner)
    if errors := [record.error for record in results.history.records if record.error]:
        warn(f"{len(errors)} of {len(records)} outer folds failed, and have no score. {errors[0]}")
    return results


def _score_outer_fold(
    search: Search, fold: int, found: TuneResults, number: int, control: Control
) -> SearchHistory:
    """Fit the chosen candidate on an outer fold's analysis rows, and score it on the rest."""
    chosen = search.workflow.with_values(found.history.candidates[number])
    # No single workflow could make these predictions again, so they are always kept.
    control = replace(with_label(control, "outer"), save_pred=True, time_limit=None)
    plan = search.plan[fold : fold + 1]
    return score_all(replace(search, workflow=chosen, plan=plan, control=control)).history


def _results(
    search: Search,
    outer: list[SearchHistory],
    records: list[FoldResult],
    inner: dict[int, tuple[TuneResults, int]],
) -> TuneResults:
    """The results of the outer folds that have finished. Raises if none has succeeded."""
    if not outer:
        cause = records[0].error if records else None
        raise cause or SpecError("The nested search stopped before any outer fold had finished.")
    records = pool(records, outer[0].scorer) if search.pooled else records
    history = replace(outer[0], search=search, parameters=ParameterSet(), records=tuple(records))
    return TuneResults.of(history, StrategyDetails(inner=inner))
