"""Searches over a fixed list of candidates: `tune_grid`, `fit_resamples` and `last_fit`."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

from tidyboost.data.outcome import EvalTime
from tidyboost.errors import warn
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.search import Search
from tidyboost.fitted.fit import require_finalized
from tidyboost.params.ranges import fingerprint
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.resampling.splits import Split, ThreeWaySplit, final_split
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.setup import (
    Grid,
    Metrics,
    ParamInfo,
    Resamples,
    new_search,
    search_function,
    start,
)


@search_function
def tune_grid(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    grid: Grid = 10,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Tune hyperparameters by grid search, scoring every candidate on every fold.

    This is the counterpart of scikit-learn's `GridSearchCV`, but it does not refit the winner:
    call `fit_best` on the results for that. Candidates that differ only in a parameter such as
    `trees` or `penalty` share one fit. A candidate that fails does not stop the search, and its
    error is in `collect_notes`.

    Returns:
        A `TuneResults`. Read it with `show_best`, `select_best` or `collect_metrics`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> wf = tb.workflow("Y ~ X", tb.nearest_neighbor("regression", neighbors=tb.tune()))
        >>> results = wf.tune_grid(folds, grid={"neighbors": [1, 15, 120]})
        >>> results.show_best("rmse")["neighbors"].tolist()
        [15, 1, 120]
    """
    search = new_search(workflow, resamples, metrics, control, eval_time)
    results = score_all(search, grid, param_info)
    if not workflow.tunables():
        warn("No parameter is set to tune(), so this was fit_resamples().")
    return results


@search_function
def fit_resamples(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    metrics: Metrics = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Estimate a model's performance by resampling, such as cross-validation.

    The workflow is fitted on each fold's analysis (training) rows and scored on its assessment
    (held-out) rows, as by scikit-learn's `cross_validate`. The fitted models are not kept.

    Args:
        workflow: A workflow with no `tune()` placeholders.
        control: Options from `control_resamples`. Default: that function's defaults.

    Returns:
        A `TuneResults` with one candidate. Read it with `collect_metrics` or
        `collect_predictions`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> results = tb.workflow("Y ~ X", tb.linear_reg()).fit_resamples(folds)
        >>> results.collect_metrics()[[".metric", "n"]]
          .metric  n
        0    rmse  3
        1     rsq  3
    """
    require_finalized(workflow, "fit_resamples")
    return score_all(new_search(workflow, resamples, metrics, control, eval_time))


@search_function
def last_fit(
    workflow: WorkflowLike,
    /,
    split: Split | ThreeWaySplit,
    *,
    metrics: Metrics = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
    add_validation_set: bool = False,
) -> TuneResults:
    """Fit the final model on the training set, and evaluate it on the test set.

    Args:
        workflow: A workflow with no `tune()` placeholders, such as one from `finalize_workflow`.
        split: A split from a function such as `initial_split` or `initial_validation_split`.
        control: Options from `control_last_fit`. Default: that function's defaults.
        add_validation_set: Whether to train on the validation rows of a three-way split as well.
            Default: False.

    Returns:
        A `TuneResults`. `collect_metrics` gives the test scores, `collect_predictions` the test
        predictions, and `extract_workflow` the model, which equals `fit` on the training rows.

    Examples:
        >>> split = tb.initial_split(tb.datasets.sine(), prop=0.75)
        >>> final = tb.workflow("Y ~ X", tb.linear_reg()).last_fit(split)
        >>> final.collect_metrics()[".metric"].tolist()
        ['rmse', 'rsq']
        >>> len(final.collect_predictions())
        50
    """
    require_finalized(workflow, "last_fit")
    search = new_search(
        workflow, final_split(split, add_validation_set), metrics, control, eval_time
    )
    return score_all(replace(search, final=True))


def sort_candidates(candidates: list[Candidate]) -> list[Candidate]:
    """Sort candidates by their values, as R reports them, if the values can be ordered."""
    with suppress(TypeError, ValueError):
        return sorted(candidates, key=lambda values: tuple(values.values()))
    return candidates


def candidate_key(values: Candidate) -> Hashable:
    """A key that is equal for two candidates that would make the same fits."""
    return frozenset((id, fingerprint(value)) for id, value in values.items())


def score_all(search: Search, grid: Grid = 1, param_info: ParamInfo = None) -> TuneResults:
    """Run a search that scores every candidate on every fold."""
    evaluator, candidates = start(search, grid, param_info)
    with evaluator.running():
        evaluator.evaluate(evaluator.add(sort_candidates(candidates)))
    return TuneResults.of(evaluator.finish())
