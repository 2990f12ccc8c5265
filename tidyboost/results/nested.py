"""What each outer fold of a nested search chose."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.errors import SpecError
from tidyboost.results.labels import fold_columns
from tidyboost.results.scores import spread

if TYPE_CHECKING:
    from tidyboost.results.tune_results import TuneResults


def collect_choices(results: "TuneResults", /) -> pd.DataFrame:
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


def extract_inner_results(results: "TuneResults", /, id: str) -> "TuneResults":
    """The search that `tune_nested` ran inside one outer fold, such as `"Fold1"`."""
    plan = results.history.search.plan
    searches = {plan[fold].id: search for fold, (search, _) in _inner(results).items()}
    return searches[one_of("id", id, searches)]


def _inner(results: "TuneResults") -> "dict[int, tuple[TuneResults, int]]":
    if results.details.inner is None:
        raise SpecError("These results are not nested. Use select_best(), or tune_nested().")
    return results.details.inner
