"""Score a fixed list of candidates: a grid, one workflow, or the last fit."""

from contextlib import suppress
from dataclasses import replace

from tidyboost.errors import warn
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.latest import forget_latest
from tidyboost.evaluation.search import Search
from tidyboost.fitted.fit import require_finalized
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.resampling.splits import Split, ThreeWaySplit, final_split
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.setup import Grid, Metrics, ParamInfo, Resamples, new_search, start


def tune_grid(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    grid: Grid = 10,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    control: Control | None = None,
) -> TuneResults:
    """Score every candidate of a grid on every fold.

    Args:
        workflow: A workflow with parameters marked by `tune()`.
        resamples: A resampling plan, such as `vfold_cv(data)`.
        grid: A count (a space-filling design), a dict of lists (all combinations), or a frame or
            a list of dicts (those rows).
        metrics: A `metric_set`. By default `rmse` and `rsq`, or `roc_auc`, `accuracy` and
            `brier_class`.
        param_info: Ranges to use in place of the default ones.
        control: Options from `control_grid`.

    Example:
        `wf.tune_grid(folds, grid={"tree_depth": [1, 3, 8]}).select_best("roc_auc")`
    """
    search = new_search(workflow, resamples, metrics, control)
    results = score_all(search, grid, param_info)
    if not workflow.tunables():
        warn("No parameter is marked with tune(), so this was fit_resamples().")
    return results


def fit_resamples(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    metrics: Metrics = None,
    control: Control | None = None,
) -> TuneResults:
    """Score one workflow on every fold. The arguments are those of `tune_grid`."""
    forget_latest()
    require_finalized(workflow, "fit_resamples")
    return score_all(new_search(workflow, resamples, metrics, control))


def last_fit(
    workflow: WorkflowLike,
    /,
    split: Split | ThreeWaySplit,
    *,
    metrics: Metrics = None,
    control: Control | None = None,
    add_validation_set: bool = False,
) -> TuneResults:
    """Fit on a split's training rows, and score its testing rows.

    `extract_workflow()` on the results gives the model, which equals `fit` on the training rows.
    With `add_validation_set`, a three-way split's validation rows are trained on too.
    """
    forget_latest()
    require_finalized(workflow, "last_fit")
    search = new_search(workflow, final_split(split, add_validation_set), metrics, control)
    return score_all(replace(search, final=True))


def in_order(candidates: list[Candidate]) -> list[Candidate]:
    """Candidates sorted by their values, as R reports them, where the values have an order."""
    with suppress(TypeError, ValueError):
        return sorted(candidates, key=lambda values: tuple(values.values()))
    return candidates


def score_all(search: Search, grid: Grid = 1, param_info: ParamInfo = None) -> TuneResults:
    """Run a search that scores every candidate on every fold."""
    evaluator, candidates = start(search, grid, param_info)
    with evaluator.running():
        evaluator.evaluate(evaluator.add(in_order(candidates)))
    return TuneResults.of(evaluator.finish())
