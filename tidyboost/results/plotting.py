"""Prepare the tables that the plots of results are drawn from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats
from tidyboost.data.outcome import EvalTime
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.evaluation.pooling import pool
from tidyboost.evaluation.search import SearchHistory
from tidyboost.plots.searching import plot_performance, plot_rounds, plot_stages, plot_suggestions
from tidyboost.plots.tuning import plot_candidates
from tidyboost.results.scores import collect_metrics, mean_and_std_err, summary_rows
from tidyboost.results.selection import (
    mean_losses,
    ranking,
    require_scores,
    select_best,
)
from tidyboost.results.state import RESULTS_ARGS, ResultsState

if TYPE_CHECKING:
    from plotnine import ggplot


@shared_args(RESULTS_ARGS)
def autoplot(
    results: ResultsState,
    /,
    *,
    type: Literal["marginals", "performance", "parameters"] = "marginals",
    metric: str | Sequence[str] | None = None,
    eval_time: EvalTime = None,
) -> "ggplot":
    """Plot the scores against the tuned parameters, or the progress of a sequential search.

    After `tune_iterations`, it draws the training and held-out scores at each boosting iteration,
    and shows the best one.

    Args:
        type: "marginals" draws scores against parameters: lines for a small regular grid, and
            otherwise points. After `tune_optuna`, `tune_bayes` or `tune_sim_anneal`,
            "performance" draws the scores by iteration, and "parameters" the values that were
            tried. Default: "marginals".
        metric: Name of the metric to draw, or a list of names. Default: all.
        eval_time: The time at which to draw a metric such as `brier_survival`, or a list of times.
            Default: the search's first.

    Returns:
        A plotnine plot.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> results.autoplot(metric="rmse").data["neighbors"].tolist()
        [1, 10, 20, 90]
    """
    one_of("type", type, ("marginals", "performance", "parameters"))
    history = results.history
    if not len(history.parameters):
        raise SpecError("Nothing was tuned, so there is nothing to draw. Use collect_metrics().")
    if type != "marginals" and results.details.iterations is None:
        raise SpecError(
            f"type={type!r} needs the results of tune_optuna(), tune_bayes() or tune_sim_anneal()."
        )
    require_scores(history)
    positions = drawn_positions(history, metric, eval_time)
    parameters = {id: history.parameters[id] for id in history.parameters}
    if type == "parameters":
        return plot_suggestions(_with_best(results, positions[0]), parameters)
    scores = pd.concat([_with_best(results, at) for at in positions], ignore_index=True)
    scores = with_labels(scores[scores["mean"].notna()])
    if type == "performance":
        return plot_performance(scores)
    if any(record.analysis is not None for record in history.records):
        return _plot_iterations(results, positions)
    return plot_candidates(scores, parameters)


@shared_args(RESULTS_ARGS)
def plot_race(results: ResultsState, /) -> "ggplot":
    """Plot each candidate's mean score after each fold of `tune_race_anova`, until its elimination.

    Returns:
        A plotnine plot.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=5)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_race_anova("Y ~ X", folds, grid={"neighbors": [10, 20, 150]})
        >>> results.plot_race().labels.y
        'Mean rmse'
    """
    history, stages, left = results.history, results.details.stages, results.details.eliminated
    if stages is None or left is None:
        raise SpecError("plot_race() needs the results of tune_race_anova(). Use autoplot().")
    scores = history.scores[:, stages, 0]
    means = np.column_stack([mean_and_std_err(scores[:, : at + 1])[0] for at in range(len(stages))])
    if history.search.pooled:
        means = scores = _pooled_so_far(history, stages)
    numbers, folds = np.nonzero(~np.isnan(scores))
    table = {
        ".config": results.candidates[".config"].array[numbers],
        "stage": folds + 1,
        "mean": means[numbers, folds],
        "left": left[numbers],
    }
    return plot_stages(pd.DataFrame(table), history.scorer.labels[0])


def drawn_positions(history: SearchHistory, metric: object, eval_time: EvalTime) -> list[int]:
    """The positions of the scores that a plot shows: some metrics, each at some times if it can."""
    scorer, times = history.scorer, history.outcome.evaluation_times(eval_time)
    given = scorer.names if metric is None else metric
    firsts = [scorer.position(m) for m in (given if isinstance(given, list | tuple) else [given])]
    # If no metric is scored at each time, the first one raises the error that says so.
    timed = [at for at in firsts if scorer.times[at] is not None] or firsts[:1]
    at_times = {scorer.position(scorer.names[at], time) for at in timed for time in times}
    return sorted(at_times.union(at for at in firsts if not (times and at in timed)))


def with_labels(scores: pd.DataFrame) -> pd.DataFrame:
    """Add its evaluation time, if any, to each row's `.metric`, so that each gets a panel."""
    if ".eval_time" not in scores:
        return scores
    suffixes = scores[".eval_time"].map(lambda time: "" if np.isnan(time) else f" at {time:.10g}")
    return scores.assign(**{".metric": scores[".metric"] + suffixes})


def _pooled_so_far(history: SearchHistory, stages: Sequence[int]) -> Floats:
    """By candidate and stage, the pooled score of the folds run by then, at some of the stages."""
    scores = history.scores[:, stages, 0]
    ends = {*np.linspace(2, len(stages), 20).astype(int), *(~np.isnan(scores)).sum(axis=1)} - {0}
    means = np.full(scores.shape, np.nan)
    for end in ends:
        run = set(stages[:end])
        records = (record for record in history.records if record.fold in run)
        for record in pool(records, history.scorer, jackknife=False):
            if record.fold == stages[end - 1] and record.scores is not None:
                means[record.candidate, end - 1] = record.scores[0]
    return means


def _plot_iterations(results: ResultsState, positions: list[int]) -> "ggplot":
    """Plot the training and held-out scores of `tune_iterations`."""
    (id,) = results.history.parameters
    sides = [collect_metrics(results, on=on).assign(rows=on) for on in ("analysis", "assessment")]
    curves = with_labels(pd.concat(sides, ignore_index=True).rename(columns={id: "trees"}))
    scorer, first = results.history.scorer, positions[0]
    drawn = curves[".metric"].isin([scorer.labels[at] for at in positions]) & curves["mean"].notna()
    best = select_best(results, scorer.names[first], eval_time=scorer.times[first])
    return plot_rounds(curves[drawn], best[id].item(), scorer.labels[first])


def _with_best(results: ResultsState, metric: int) -> pd.DataFrame:
    """Summarize each candidate by one metric, with the best mean so far in `.best`.

    Folds differ in difficulty, so a mean over only some of them can look too good. It is replaced
    by the mean of the best candidate that ran every fold, plus their difference on shared folds.
    """
    numbers = np.arange(len(results.candidates))
    table = summary_rows(results, numbers, np.full(len(numbers), metric))
    losses = mean_losses(results.history, metric)
    scores, full = results.history.scores[:, :, metric], (table["n"] == table["n"].max()).to_numpy()
    best = next(number for number in ranking(results.history, metric) if full[number])
    estimated = table["mean"][best] + mean_and_std_err(scores - scores[best])[0]
    table["mean"] = table["mean"].where(full, estimated)
    leading = losses == np.fmin.accumulate(losses)
    return table.assign(**{".best": table["mean"].where(leading).ffill()})
