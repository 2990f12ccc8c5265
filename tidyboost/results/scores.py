"""Summarize the candidates' scores in tables."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Columns, Floats, Ints
from tidyboost.data.frames import free_name
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.evaluation.search import SearchHistory
from tidyboost.results.state import RESULTS_ARGS, ResultsState, fold_columns
from tidyboost.scoring.metric import Scorer


@shared_args(RESULTS_ARGS)
def collect_metrics(
    results: ResultsState,
    /,
    *,
    summarize: bool = True,
    type: Literal["long", "wide"] = "long",
    on: Literal["assessment", "analysis"] = "assessment",
    all_configs: bool = False,
) -> pd.DataFrame:
    """Get the scores of every candidate, averaged over the folds or for each fold.

    Early stopping adds the column `best_iteration`, which is averaged like the scores. If any row
    got no prediction, `.unscored` counts the rows that a score leaves out. When each fold assesses
    one row, the scores are those of the pooled predictions, and `summarize=False` gives them the
    id `Pooled`.

    Args:
        summarize: If True, give each candidate's `mean`, `n` and `std_err` over the folds. If
            False, give each fold's `.estimate`, as a last fit always does. Default: True.
        type: "long" gives a row for each metric, and "wide" a column. Either has rows for each
            evaluation time. Default: "long".
        on: "assessment" gives the scores on the held-out rows. After `tune_iterations`, "analysis"
            gives those on the training rows. Default: "assessment".

    Returns:
        A frame with the tuned parameters, `.metric`, `.estimator`, the scores, and `.config`, which
        identifies the candidate. If a metric is scored at each time, there is also `.eval_time`.

    Examples:
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2))
        >>> results.collect_metrics().round(2)
          .metric .estimator  mean  n  std_err          .config
        0    rmse   standard  0.70  2     0.03  pre0_mod0_post0
        1     rsq   standard  0.16  2     0.07  pre0_mod0_post0
    """
    if one_of("on", on, ("assessment", "analysis")) == "analysis":
        results = _on_analysis(results)
    history = results.history
    started = np.unique([record.candidate for record in history.records]).astype(int)
    started = results.details.shown(started, all_configs)
    if flag("summarize", summarize) and not history.search.final:
        metrics = by_name(history.scorer)
        pairs = np.repeat(started, len(metrics)), np.tile(metrics, len(started))
        table = summary_rows(results, *pairs)
    elif history.search.pooled:
        order = history.scorer.report_order
        table = summary_rows(results, np.repeat(started, len(order)), np.tile(order, len(started)))
        table = table.drop(columns=["n", "std_err"]).rename(columns={"mean": ".estimate"})
        table.insert(0, free_name("id", table.columns), "Pooled")
    else:
        table = _by_fold(results, set(started.tolist()))
    if one_of("type", type, ("long", "wide")) == "long" or table.empty:
        return table
    return _widened(table, len(history.scorer.names))


def _widened(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Give each metric a column, in a table that has `count` rows for each candidate or fold.

    Each evaluation time keeps a row of its own, in which the other metrics are repeated.
    """
    value = "mean" if "mean" in table else ".estimate"
    names, scores = table[".metric"].to_numpy()[:count], table[value].to_numpy().reshape(-1, count)
    times = table[".eval_time"].to_numpy()[:count] if ".eval_time" in table else np.zeros(count)
    per_metric, parts = [".metric", ".estimator", value, "n", "std_err"], []
    for time in np.unique(times[~np.isnan(times)]):
        shown = np.isnan(times) | (times == time)
        part = table[np.argmax(times == time) :: count].drop(columns=per_metric, errors="ignore")
        columns = dict(zip(names[shown], scores.T[shown], strict=True))
        parts.append(part.assign(**columns).reset_index(drop=True))
    return pd.concat(parts).sort_index(kind="stable", ignore_index=True)


def by_name(scorer: Scorer) -> Ints:
    """The positions of the scores in order of their metric's name, and then of their time."""
    return np.lexsort(([time or 0 for time in scorer.times], scorer.names))


def summary_rows(
    results: ResultsState, candidates: Ints, metrics: Ints, *, compared: bool = False
) -> pd.DataFrame:
    """Summarize each (candidate, metric) pair, over all its folds or only those `compared`."""
    history = results.history
    scores = history.compared if compared else history.scores
    mean, n, std_err = mean_and_std_err(scores[candidates, :, metrics])
    columns = history.scorer.describe(metrics) | {"mean": mean, "n": n, "std_err": std_err}
    if (iterations := _best_iterations(history)) is not None:
        columns["best_iteration"] = mean_and_std_err(iterations)[0][candidates]
    if (counts := unscored_counts(history, compared=compared)).any():
        total = counts.max(axis=1) if history.search.pooled else counts.sum(axis=1)
        columns[".unscored"] = total[candidates]
    return results.beside_candidates(candidates, after=columns)


def unscored_counts(history: SearchHistory, *, compared: bool = False) -> Ints:
    """Count unscored rows by candidate and fold. A pooled score counts those of all folds."""
    counts = np.zeros(history.scores.shape[:2], int)
    for record in history.compared_records if compared else history.records:
        if record.unscored:
            counts[record.candidate, record.fold] = record.unscored.rows.bit_count()
    return counts


def mean_and_std_err(scores: Floats) -> tuple[Floats, Ints, Floats]:
    """The mean, count and standard error of each row's scores, leaving out NaN."""
    n = (~np.isnan(scores)).sum(axis=1)
    with np.errstate(all="ignore"):
        mean = np.nansum(scores, axis=1) / n
        variance = np.nansum((scores - mean[:, None]) ** 2, axis=1) / (n - 1)
        return mean, n, np.where(n > 1, np.sqrt(variance / n), np.nan)


def _on_analysis(results: ResultsState) -> ResultsState:
    """The results, with the scores on the training rows in place of the held-out scores."""
    records = tuple(replace(r, scores=r.analysis, unscored=None) for r in results.history.records)
    if all(record.scores is None for record in records):
        raise SpecError("Only tune_iterations() scores the analysis rows. Leave `on` out.")
    search = replace(results.history.search, pooled=False)
    return replace(results, history=replace(results.history, search=search, records=records))


def _by_fold(results: ResultsState, numbers: set[int]) -> pd.DataFrame:
    """Make the table of these candidates' scores on each fold."""
    history = results.history
    order = np.array(history.scorer.report_order)
    scored = (r for r in history.records if r.scores is not None and r.candidate in numbers)
    pairs = sorted((r.fold, r.candidate) for r in scored)
    folds, candidates = np.repeat(np.array(pairs, int).reshape(-1, 2), len(order), axis=0).T
    metrics = np.tile(order, len(pairs))
    columns: Columns = history.scorer.describe(metrics)
    columns[".estimate"] = history.scores[candidates, folds, metrics]
    if (iterations := _best_iterations(history)) is not None:
        columns["best_iteration"] = pd.Series(iterations[candidates, folds]).astype("Int64").array
    if (counts := unscored_counts(history)).any():
        columns[".unscored"] = counts[candidates, folds]
    ids = {} if history.search.final else fold_columns(history, folds, history.parameters.ids)
    return results.beside_candidates(candidates, before=ids, after=columns)


def _best_iterations(history: SearchHistory) -> Floats | None:
    iterations = np.full(history.scores.shape[:2], np.nan)
    for record in history.records:
        if record.best_iteration:
            iterations[record.candidate, record.fold] = record.best_iteration
    return None if np.isnan(iterations).all() else iterations
