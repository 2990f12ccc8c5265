"""Gather several models' scores on the same resamples, and refuse any that are not paired."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidyboost.data.columns import kind_of
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.evaluation.held_scores import seasons
from tidyboost.evaluation.search import SearchHistory
from tidyboost.fitting.time_order import time_of
from tidyboost.resampling.splits import Plan
from tidyboost.results.bootstrap_intervals import APPARENT
from tidyboost.results.selection import best_candidate, require_scores
from tidyboost.results.state import ResultsState
from tidyboost.scoring.sets import named_metric

_BOOTSTRAP_PROP = 1 - 1 / math.e
_IDS = ("id", "id2")


@dataclass(frozen=True, eq=False)
class PairedScores:
    """One metric's scores of several models.

    Attributes:
        table: A row for each resample, and a column for each model.
        metric: The metric's name, if it is known.
        direction: Which way is better, if that is known.
        prop: The proportion of a resample's distinct rows that were trained on, if it is known.
    """

    table: pd.DataFrame
    metric: str | None
    direction: str | None
    prop: float | None


def of_candidates(results: ResultsState, metric: object, eval_time: float | None) -> PairedScores:
    """The scores of the candidates of a search that ran every fold, by `.config`."""
    history = results.history
    require_scores(history)
    numbers = np.flatnonzero(history.eligible[:, history.scorer.position(metric, eval_time)])
    names = results.candidates[".config"].take(numbers)
    return _gathered(
        {k: (history, int(n)) for k, n in zip(names, numbers, strict=True)}, metric, eval_time
    )


def of_searches(
    searches: Mapping[str, ResultsState], metric: object, eval_time: float | None
) -> PairedScores:
    """The scores of each search's best candidate."""
    if not searches or not all(isinstance(each, ResultsState) for each in searches.values()):
        raise SpecError("A dict must hold results by name, such as those of fit_resamples().")
    (first, one), *others = ((name, each.history) for name, each in searches.items())
    metric, chosen = one.scorer.names[0] if metric is None else metric, {}
    position = one.scorer.position(metric, eval_time)
    metric, eval_time = one.scorer.names[position], one.scorer.times[position]
    for name, other in others:
        if metric not in other.scorer.names:
            raise SpecError(f"{name!r} has no score for {metric}. Choose a metric that all have.")
        if difference := _difference(one, other, metric, eval_time):
            raise SpecError(f"{first!r} and {name!r} cannot be compared, since {difference}")
    for name, each in searches.items():
        chosen[str(name)] = each.history, best_candidate(each.history, metric, eval_time)
    return _gathered(chosen, metric, eval_time)


def of_frame(frame: pd.DataFrame, metric: object) -> PairedScores:
    """The scores in a frame that has `id`, perhaps `id2`, and a column for each model."""
    if indexed := [name for name in _IDS if name in frame.index.names and name not in frame]:
        frame = frame.reset_index(indexed)
    if "id" in frame:  # scores on the training rows are no estimate
        frame = frame.loc[frame["id"] != APPARENT]
    ids = frame.filter(_IDS)
    table = frame.drop(columns=ids.columns).rename(columns=str).reset_index(drop=True)
    if wrong := [name for name in table if kind_of(table[name]) != "numeric"]:
        raise DataError(
            f"{listing(wrong)} must hold scores. Give a frame with a row for each resample, its "
            "name in `id`, and a column for each model, as pandas' pivot() makes from a long one."
        )
    if len(ids.columns) and ids.duplicated().any():
        raise DataError("Some resamples have several rows. Give one for each `id`, or `id2`.")
    known = named_metric(metric) if isinstance(metric, str) else metric
    name, direction = getattr(known, "name", None), getattr(known, "direction", None)
    if metric is not None and direction is None:
        raise SpecError(f"`metric` must be a metric such as rmse, or its name, not {metric!r}.")
    prop = _prop_of_ids(ids.iloc[:, -1]) if len(ids.columns) else None
    return PairedScores(_checked(table.astype(float)), name, direction, prop)


def _difference(
    one: SearchHistory, other: SearchHistory, metric: object, time: float | None
) -> str:
    """Why two searches' scores are not paired, with the remedy. It is empty if they are."""
    plan, theirs, name = one.search.plan, other.search.plan, one.outcome.name
    if not (len(plan.source) and len(theirs.source)):
        return "a checkpoint does not store its folds. Run the searches again, which reuses it."
    if not plan.same_rows(theirs):
        return "they were scored on different folds. Give every search the same plan."
    outcomes = [each.data.filter([name]).to_numpy() for each in (plan, theirs)]
    if name != other.outcome.name or not pd.DataFrame(outcomes[0]).equals(
        pd.DataFrame(outcomes[1])
    ):
        return "they were scored on different outcomes. Give both one outcome, in one table."
    if one.units and other.units and not one.units.equals(other.units):
        return "their outcomes are in different units. Use tailor().adjust_outcome_scale()."
    if difference := scale_difference(one, other, metric, time):
        return difference
    if _scoring(one, metric, time) != _scoring(other, metric, time):
        return "their events, weights, quantiles or times differ. Score both in the same way."
    return ""


def scale_difference(
    one: SearchHistory, other: SearchHistory, metric: object, time: float | None
) -> str:
    """Why two searches scaled a metric's errors in different ways. It is empty if they did not."""
    scaled = one.scorer.position(metric, time) in dict(seasons(one.scorer))
    if scaled and time_of(one.search.workflow) != time_of(other.search.workflow):
        return "set_time() decides the scale of mase. Give both recipes the same, or use mae."
    return ""


def _scoring(history: SearchHistory, metric: object, time: float | None) -> object:
    """What a score depends on, other than the rows and the predictions."""
    scorer, weights = history.scorer, history.search.workflow.case_weights
    at = scorer.position(metric, time)
    own, event = scorer.metrics[at], scorer.events[at]
    return (
        None if event is None or own.symmetric else history.outcome.levels[event],
        (scorer.estimators[at], own.by, repr(own.options)),
        weights.column if weights and weights.scored else None,
        history.outcome.quantile_levels,
        set(scorer.eval_time) if own.needs == "survival" and time is None else None,
    )


def _gathered(
    models: Mapping[str, tuple[SearchHistory, int]], metric: object, eval_time: float | None
) -> PairedScores:
    """The scores of some candidates, each given as its search and its number."""
    columns = {
        name: history.compared[number, :, history.scorer.position(metric, eval_time)]
        for name, (history, number) in models.items()
    }
    table = _checked(pd.DataFrame(columns))
    if len({history.skipped[number] for history, number in models.values()}) > 1:
        raise DataError(
            "The models gave no prediction for different rows, so their scores are not paired. "
            "collect_notes() says why. Impute the missing values, and search again."
        )
    history = next(iter(models.values()))[0]
    scorer, at = history.scorer, history.scorer.position(metric, eval_time)
    return PairedScores(table, scorer.labels[at], scorer.directions[at], _prop(history.search.plan))


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the resamples that no model has a score on, and raise unless the rest are complete."""
    table = table.dropna(how="all")
    if table.shape[1] < 2:
        raise SpecError(
            "A comparison needs two models or more, each scored on every resample. Give a workflow "
            "set, or a dict of results by name."
        )
    if len(table) < 2:
        raise SpecError("A comparison needs two resamples or more. Use a plan such as vfold_cv().")
    if lacking := [name for name in table if not np.isfinite(table[name]).all()]:
        raise DataError(
            f"{listing(lacking)} has no finite score on some resamples, so the scores are not "
            "paired. Leave it out, or mend the cause and score it again."
        )
    return table


def _prop(plan: Plan) -> float | None:
    """The share of rows that a plan trains on. One from a checkpoint has only its folds' names."""
    if not len(plan.source):
        return _prop_of_ids(pd.Series([split.ids[-1] for split in plan]))
    trained = sum(np.count_nonzero(np.bincount(split.analysis_rows)) for split in plan)
    return float(trained / (trained + sum(len(split.assessment_rows) for split in plan)))


def _prop_of_ids(ids: "pd.Series[str]") -> float | None:
    """The share of rows that resamples of these names train on, if their names tell."""
    names = ids.astype(str)
    if names.str.fullmatch(r"Fold\d+").all():
        return 1 - 1 / max(int(names.str.removeprefix("Fold").astype(int).max()), names.nunique())
    return _BOOTSTRAP_PROP if names.str.fullmatch(r"Bootstrap\d+").all() else None
