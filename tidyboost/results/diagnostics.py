"""Collect what a search recorded beside its scores: notes, extracts and nested choices."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.frames import free_name
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.results.scores import mean_and_std_err
from tidyboost.results.state import RESULTS_ARGS, Results, ResultsState, fold_columns


@shared_args(RESULTS_ARGS)
def collect_notes(results: ResultsState, /) -> pd.DataFrame:
    """Get the errors and warnings that occurred during a search.

    Returns:
        A frame with a row for each note: the fold's `id`, the `location` (the stage of the fit),
        the `type` ("error" or "warning"), the text in `note`, and the candidate. The candidate is
        missing from a note that is about all of them.

    Examples:
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2))
        >>> notes = results.collect_notes()
        >>> len(notes), notes.columns.tolist()
        (0, ['id', 'location', 'type', 'note', '.config'])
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


@shared_args(RESULTS_ARGS)
def collect_extracts(results: ResultsState, /) -> pd.DataFrame:
    """Get what the control's `extract` function returned for each fitted model.

    Returns:
        A frame with the fold and the candidate of each fit. If every extract is a frame, they are
        stacked, with their own columns. Otherwise they are in the column `.extracts`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=2)
        >>> control = tb.control_resamples(extract=tb.tidy)
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", folds, control=control)
        >>> results.collect_extracts()[["id", "term", "estimate"]].round(2)
              id         term  estimate
        0  Fold1  (Intercept)     -0.05
        1  Fold1            X     -0.10
        2  Fold2  (Intercept)      0.10
        3  Fold2            X     -0.07
    """
    history = results.history
    if history.search.control.extract is None:
        raise SpecError("Nothing was extracted. Search with control_grid(extract=function).")
    failed = {(c, fold) for c, fold, note in history.notes if note.type == "error"}
    records = [r for r in history.records if (r.candidate, r.fold) not in failed]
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


@shared_args(RESULTS_ARGS)
def collect_choices(results: ResultsState, /) -> pd.DataFrame:
    """Get the parameters that each outer fold of `tune_nested` chose.

    Returns:
        A frame with a row for each outer fold and metric. `.inner` is the chosen candidate's mean
        score in the inner search, and `.estimate` is its score on the outer fold. If each outer
        fold has one row, `.estimate` is the pooled score of them all.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> plan = tb.nested_cv(sine, tb.vfold_cv(sine, v=2), inside=2)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_nested("Y ~ X", plan, grid={"neighbors": [5, 40]})
        >>> results.collect_choices()[["id", "neighbors", ".metric"]]
              id  neighbors .metric
        0  Fold1          5    rmse
        1  Fold1          5     rsq
        2  Fold2          5    rmse
        3  Fold2          5     rsq
    """
    history, inner = results.history, _inner(results)
    names, parts = history.scorer.names, []
    labels = history.scorer.describe(np.arange(len(names)))
    del labels[".estimator"]
    pooled = mean_and_std_err(history.scores[0].T)[0]
    for fold, (search, number) in inner.items():
        scores = {
            **labels,
            ".inner": mean_and_std_err(search.history.scores[number].T)[0],
            ".estimate": pooled if history.search.pooled else history.scores[0, fold],
        }
        ids = fold_columns(history, [fold] * len(names), search.history.parameters.ids)
        parts.append(search.beside_candidates([number] * len(names), before=ids, after=scores))
    return pd.concat(parts, ignore_index=True).drop(columns=".iter", errors="ignore")


@shared_args(RESULTS_ARGS)
def extract_inner_results(results: Results, /, id: str) -> Results:
    """Get the results of the search that `tune_nested` ran inside one outer fold.

    Args:
        id: The id of the outer fold, such as "Fold1".

    Returns:
        The `TuneResults` of the inner search.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> plan = tb.nested_cv(sine, tb.vfold_cv(sine, v=2), inside=2)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_nested("Y ~ X", plan, grid={"neighbors": [5, 40]})
        >>> results.extract_inner_results("Fold1").select_best()
           neighbors          .config
        0          5  pre0_mod1_post0
    """
    plan = results.history.search.plan
    searches = {plan[fold].id: search for fold, (search, _) in _inner(results).items()}
    return cast(Results, searches[one_of("id", id, searches)])


def _inner(results: ResultsState) -> Mapping[int, tuple[ResultsState, int]]:
    if results.details.inner is None:
        raise SpecError("These results are not nested. Use select_best(), or tune_nested().")
    return results.details.inner
