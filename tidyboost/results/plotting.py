"""Draw results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats
from tidyboost.errors import SpecError
from tidyboost.evaluation.pooling import pool
from tidyboost.evaluation.search import SearchHistory
from tidyboost.plots.searching import plot_performance, plot_rounds, plot_stages, plot_suggestions
from tidyboost.plots.tuning import plot_candidates
from tidyboost.results.scores import collect_metrics, spread, summary_rows
from tidyboost.results.selection import (
    mean_losses,
    metric_position,
    ranking,
    require_scores,
    select_best,
)
from tidyboost.results.state import ResultsState

if TYPE_CHECKING:
    from plotnine import ggplot


def autoplot(
    results: ResultsState,
    /,
    *,
    type: Literal["marginals", "performance", "parameters"] = "marginals",
    metric: str | Sequence[str] | None = None,
) -> "ggplot":
    """Each metric against the parameters, or the course of a sequential search.

    After `tune_iterations` it draws the analysis and assessment curves, and marks the best round.

    Args:
        results: The results of a search with tuned parameters.
        type: `"marginals"` draws lines for a regular grid, and otherwise points. `"performance"`
            draws the scores, and `"parameters"` the values that were tried, against the iteration.
        metric: The metrics to draw. By default, all.
    """
    one_of("type", type, ("marginals", "performance", "parameters"))
    history = results.history
    if not len(history.parameters):
        raise SpecError("Nothing was tuned, so there is nothing to draw. Use collect_metrics().")
    if type != "marginals" and results.details.iterations is None:
        raise SpecError(f"type={type!r} needs the results of tune_optuna() or tune_bayes().")
    require_scores(history)
    given = history.scorer.names if metric is None else metric
    wanted = given if isinstance(given, list | tuple) else [given]
    positions = sorted({metric_position(history, each) for each in wanted})
    parameters = {id: history.parameters[id] for id in history.parameters}
    if type == "parameters":
        return plot_suggestions(_with_best(results, positions[0]), parameters)
    scores = pd.concat([_with_best(results, at) for at in positions], ignore_index=True)
    scores = scores[scores["mean"].notna()]
    if type == "performance":
        return plot_performance(scores)
    names = [history.scorer.names[position] for position in positions]
    if any(record.analysis is not None for record in history.records):
        return _rounds(results, names)
    return plot_candidates(scores, parameters)


def plot_race(results: ResultsState, /) -> "ggplot":
    """Each candidate's mean after each fold of `tune_race_anova`, until it was dropped."""
    history, stages, left = results.history, results.details.stages, results.details.left
    if stages is None or left is None:
        raise SpecError("plot_race() needs the results of tune_race_anova(). Use autoplot().")
    scores = history.scores[:, stages, 0]
    means = np.column_stack([spread(scores[:, : at + 1])[0] for at in range(len(stages))])
    if history.search.pooled:
        means = scores = _pooled_so_far(history, stages)
    numbers, folds = np.nonzero(~np.isnan(scores))
    table = {
        ".config": results.candidates[".config"].array[numbers],
        "stage": folds + 1,
        "mean": means[numbers, folds],
        "left": left[numbers],
    }
    return plot_stages(pd.DataFrame(table), history.scorer.names[0])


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


def _rounds(results: ResultsState, metrics: list[str]) -> "ggplot":
    (id,) = results.history.parameters
    sides = [collect_metrics(results, on=on).assign(rows=on) for on in ("analysis", "assessment")]
    curves = pd.concat(sides, ignore_index=True).rename(columns={id: "trees"})
    drawn = curves[".metric"].isin(metrics) & curves["mean"].notna()
    return plot_rounds(curves[drawn], select_best(results, metrics[0])[id].item(), metrics[0])


def _with_best(results: ResultsState, metric: int) -> pd.DataFrame:
    """Each candidate's summary by one metric, and the best mean among it and those before.

    Folds differ in difficulty, so a mean over only some of them can flatter. It becomes the
    mean of the best candidate that has them all, plus the two's difference on those folds.
    """
    numbers = np.arange(len(results.candidates))
    table = summary_rows(results, numbers, np.full(len(numbers), metric))
    losses = mean_losses(results.history, metric)
    scores, full = results.history.scores[:, :, metric], (table["n"] == table["n"].max()).to_numpy()
    best = next(number for number in ranking(results.history, metric) if full[number])
    table["mean"] = table["mean"].where(
        full, table["mean"][best] + spread(scores - scores[best])[0]
    )
    leading = losses == np.fmin.accumulate(losses)
    return table.assign(**{".best": table["mean"].where(leading).ffill()})
