"""Bootstrap the held-out predictions of a search, for confidence intervals of its metrics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.errors import wrap_errors
from tidyboost.evaluation.held_scores import score_held
from tidyboost.evaluation.records import FoldResult, HoldoutPredictions
from tidyboost.evaluation.search import SearchHistory
from tidyboost.results.out_of_fold import OutOfFold
from tidyboost.results.predictions import predicted_records
from tidyboost.results.scores import by_name
from tidyboost.results.selection import Parameters, matching
from tidyboost.results.state import ResultsState
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed, resolve_seed


def metric_intervals(
    results: ResultsState,
    parameters: "Parameters | None",
    times: int,
    alpha: float,
    seed: int | None,
) -> pd.DataFrame:
    """Percentile intervals of each metric, for the matching candidates that ran every fold."""
    history, order, parts = results.history, by_name(results.history.scorer), []
    numbers = matching(results, parameters)
    if (complete := history.complete[numbers].any(axis=1)).any():
        numbers = numbers[complete]
    records = predicted_records(history, numbers, remake=False)
    for number in dict.fromkeys(record.candidate for record in records):
        own = [record for record in records if record.candidate == number]
        with wrap_errors("A metric"):
            scores = np.array([*_resampled_scores(history, own, times, seed)])[:, order]
        with caught_warnings():  # of a metric that is never defined, whose interval is NaN
            lower, upper = np.nanquantile(scores, [alpha / 2, 1 - alpha / 2], axis=0)
            columns = {".lower": lower, ".estimate": np.nanmean(scores, axis=0), ".upper": upper}
        names = history.scorer.describe(order) | {".estimator": np.full(len(order), "bootstrap")}
        parts.append(results.beside_candidates([number] * len(order), after=names | columns))
    return pd.concat(parts, ignore_index=True)


def _resampled_scores(
    history: SearchHistory, records: list[FoldResult], times: int, seed: int | None
) -> Iterator[Floats]:
    """Score bootstrap samples of one candidate's predictions. Every candidate gets the same ones.

    The predictions of one row are not independent, nor those of one group, so they go together.
    """
    held = HoldoutPredictions.concatenate([record.held for record in records if record.held])
    positions = OutOfFold.of(history, records).positions
    units, distinct = pd.factorize(history.search.plan.row_metadata.units[positions])
    rng, count = np.random.default_rng(derive_seed(resolve_seed(seed), "int_pctl")), len(distinct)
    for _ in range(times):
        copies = np.bincount(rng.integers(count, size=count), minlength=count)
        rows = np.repeat(np.arange(len(units)), copies[units])
        yield score_held(history.scorer, held.take(rows))
