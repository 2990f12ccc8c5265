"""Tables of scores."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Columns, Floats, Ints
from tidyboost.data.frames import free_name
from tidyboost.errors import SpecError
from tidyboost.evaluation.search import SearchHistory
from tidyboost.results.state import ResultsState, fold_columns


def collect_metrics(
    results: ResultsState,
    /,
    *,
    summarize: bool = True,
    type: Literal["long", "wide"] = "long",
    on: Literal["assessment", "analysis"] = "assessment",
    all_configs: bool = False,
) -> pd.DataFrame:
    """The scores of every candidate.

    Args:
        results: The results of any search.
        summarize: True gives each candidate's `mean`, `n` and `std_err` over the folds, and False
            each fold's `.estimate`. A last fit has one fold, and gives `.estimate`.
        type: `"wide"` gives a column for each metric.
        on: `"analysis"` gives the scores on the rows trained on, after `tune_iterations`.
        all_configs: Whether to include the candidates that were dropped from a race.

    With early stopping there is also `best_iteration`, averaged like the scores. If any row got no
    prediction, `.unscored` counts those that a score leaves out. With one row a fold, the scores
    are those of the pooled predictions, and `summarize=False` gives them the id `Pooled`.
    """
    if one_of("on", on, ("assessment", "analysis")) == "analysis":
        results = _on_analysis(results)
    history = results.history
    begun = np.unique([record.candidate for record in history.records]).astype(int)
    begun = results.details.shown(begun, all_configs)
    if flag("summarize", summarize) and not history.search.final:
        metrics = np.argsort(history.scorer.names)
        pairs = np.repeat(begun, len(metrics)), np.tile(metrics, len(begun))
        table = summary_rows(results, *pairs)
    elif history.search.pooled:
        order = history.scorer.report_order
        table = summary_rows(results, np.repeat(begun, len(order)), np.tile(order, len(begun)))
        table = table.drop(columns=["n", "std_err"]).rename(columns={"mean": ".estimate"})
        table.insert(0, free_name("id", table.columns), "Pooled")
    else:
        table = _by_fold(results, set(begun.tolist()))
    if one_of("type", type, ("long", "wide")) == "long" or table.empty:
        return table
    value, count = "mean" if "mean" in table else ".estimate", len(history.scorer.names)
    names, scores = table[".metric"][:count], table[value].to_numpy().reshape(-1, count)
    wide = table[::count].drop(
        columns=[".metric", ".estimator", value, "n", "std_err"], errors="ignore"
    )
    return wide.assign(**dict(zip(names, scores.T, strict=True))).reset_index(drop=True)


def summary_rows(
    results: ResultsState, candidates: Ints, metrics: Ints, *, compared: bool = False
) -> pd.DataFrame:
    """The summary of each (candidate, metric) pair, on all its folds or those `compared`."""
    history = results.history
    scores = history.compared if compared else history.scores
    mean, n, std_err = spread(scores[candidates, :, metrics])
    columns = _metric_columns(history, metrics) | {"mean": mean, "n": n, "std_err": std_err}
    if (rounds := _best_iterations(history)) is not None:
        columns["best_iteration"] = spread(rounds)[0][candidates]
    if (counts := unscored_counts(history, compared=compared)).any():
        total = counts.max(axis=1) if history.search.pooled else counts.sum(axis=1)
        columns[".unscored"] = total[candidates]
    return results.beside_candidates(candidates, after=columns)


def unscored_counts(history: SearchHistory, *, compared: bool = False) -> Ints:
    """By candidate and fold, how many rows its score leaves out. A pooled one counts all folds'."""
    counts = np.zeros(history.scores.shape[:2], int)
    for record in history.compared_records if compared else history.records:
        if record.unscored:
            counts[record.candidate, record.fold] = record.unscored.rows.bit_count()
    return counts


def spread(scores: Floats) -> tuple[Floats, Ints, Floats]:
    """The mean, count and standard error of each row's scores, leaving out NaN."""
    n = (~np.isnan(scores)).sum(axis=1)
    with np.errstate(all="ignore"):
        mean = np.nansum(scores, axis=1) / n
        variance = np.nansum((scores - mean[:, None]) ** 2, axis=1) / (n - 1)
        return mean, n, np.where(n > 1, np.sqrt(variance / n), np.nan)


def _on_analysis(results: ResultsState) -> ResultsState:
    records = tuple(replace(r, scores=r.analysis, unscored=None) for r in results.history.records)
    if all(record.scores is None for record in records):
        raise SpecError("Only tune_iterations() scores the analysis rows. Leave `on` out.")
    search = replace(results.history.search, pooled=False)
    return replace(results, history=replace(results.history, search=search, records=records))


def _by_fold(results: ResultsState, numbers: set[int]) -> pd.DataFrame:
    history = results.history
    order = np.array(history.scorer.report_order)
    scored = (r for r in history.records if r.scores is not None and r.candidate in numbers)
    pairs = sorted((r.fold, r.candidate) for r in scored)
    folds, candidates = np.repeat(np.array(pairs, int).reshape(-1, 2), len(order), axis=0).T
    metrics = np.tile(order, len(pairs))
    columns = _metric_columns(history, metrics)
    columns[".estimate"] = history.scores[candidates, folds, metrics]
    if (rounds := _best_iterations(history)) is not None:
        columns["best_iteration"] = pd.Series(rounds[candidates, folds]).astype("Int64").array
    if (counts := unscored_counts(history)).any():
        columns[".unscored"] = counts[candidates, folds]
    ids = {} if history.search.final else fold_columns(history, folds, history.parameters.ids)
    return results.beside_candidates(candidates, before=ids, after=columns)


def _metric_columns(history: SearchHistory, metrics: Ints) -> Columns:
    names, estimators = np.array(history.scorer.names), np.array(history.scorer.estimators)
    return {".metric": names[metrics], ".estimator": estimators[metrics]}


def _best_iterations(history: SearchHistory) -> Floats | None:
    rounds = np.full(history.scores.shape[:2], np.nan)
    for record in history.records:
        if record.best_iteration:
            rounds[record.candidate, record.fold] = record.best_iteration
    return None if np.isnan(rounds).all() else rounds
