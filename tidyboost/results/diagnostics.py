"""What a search gathered beside its scores: notes and extracts."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.frames import free_name
from tidyboost.errors import SpecError
from tidyboost.results.scores import spread
from tidyboost.results.state import Results, ResultsState, fold_columns


def collect_notes(results: ResultsState, /) -> pd.DataFrame:
    """Each error and warning, with its fold, stage and candidate.

    The candidate is missing from a note that is about all of them.
    """
    history = results.history
    folds = [fold for _, fold, _ in history.notes]
    notes = pd.DataFrame(
        [(note.location, note.type, note.text) for _, _, note in history.notes],
        columns=["location", "type", "note"],
        dtype=str,
    )
    numbers = [-1 if candidate is None else candidate for candidate, _, _ in history.notes]
    candidates = results.candidates.reindex(numbers).reset_index(drop=True)
    ids = pd.DataFrame(fold_columns(history, folds, history.parameters.ids))
    return pd.concat([ids, notes, candidates], axis="columns")


def collect_extracts(results: ResultsState, /) -> pd.DataFrame:
    """What the control's `extract` function returned for each fit.

    Frames are stacked, with their own columns. Anything else is in the column `.extracts`.
    """
    history = results.history
    if history.search.control.extract is None:
        raise SpecError("Nothing was extracted. Search with control_grid(extract=function).")
    failed = {(c, fold) for c, fold, note in history.notes if note.type == "error"}
    records = [
        record for record in history.records if (record.candidate, record.fold) not in failed
    ]
    extracts = [record.extract for record in records]
    if extracts and all(isinstance(extract, pd.DataFrame) for extract in extracts):
        sizes = [len(extract) for extract in extracts]
        stacked = pd.concat(extracts, ignore_index=True)
        columns = {free_name(name, [".config"]): stacked[name].array for name in stacked.columns}
    else:
        sizes = [1] * len(extracts)
        objects = np.fromiter(extracts, dtype=object, count=len(extracts))
        columns = {".extracts": pd.Series(objects).infer_objects().array}
    folds = np.repeat([record.fold for record in records], sizes)
    ids = fold_columns(history, folds, [*columns, *history.parameters.ids])
    candidates = np.repeat([record.candidate for record in records], sizes)
    return results.beside_candidates(candidates, before=ids, after=columns)


def collect_choices(results: ResultsState, /) -> pd.DataFrame:
    """The parameters that each outer fold of `tune_nested` chose, with a row for each metric.

    `.inner` is the mean score that made the choice, and `.estimate` the outer fold's own score,
    or the pooled score of them all if each has one row.
    """
    history, inner = results.history, _inner(results)
    names, parts = history.scorer.names, []
    pooled = spread(history.scores[0].T)[0]
    for fold, (search, number) in inner.items():
        scores = {
            ".metric": np.array(names),
            ".inner": spread(search.history.scores[number].T)[0],
            ".estimate": pooled if history.search.pooled else history.scores[0, fold],
        }
        ids = fold_columns(history, [fold] * len(names), search.history.parameters.ids)
        parts.append(search.beside_candidates([number] * len(names), before=ids, after=scores))
    return pd.concat(parts, ignore_index=True).drop(columns=".iter", errors="ignore")


def extract_inner_results(results: Results, /, id: str) -> Results:
    """The search that `tune_nested` ran inside one outer fold, such as `"Fold1"`."""
    plan = results.history.search.plan
    searches = {plan[fold].id: search for fold, (search, _) in _inner(results).items()}
    return cast(Results, searches[one_of("id", id, searches)])


def _inner(results: ResultsState) -> Mapping[int, tuple[ResultsState, int]]:
    if results.details.inner is None:
        raise SpecError("These results are not nested. Use select_best(), or tune_nested().")
    return results.details.inner
