"""Rank candidates, and choose among them."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import number, one_of, whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import Table, as_frame
from tidyboost.errors import SpecError, counted, listing
from tidyboost.evaluation.search import SearchHistory
from tidyboost.evaluation.unscored import in_own_order
from tidyboost.params.designs import Filter, meets
from tidyboost.results.scores import spread, summary_rows
from tidyboost.results.state import Results, ResultsState
from tidyboost.tailors.spec import threshold_id

Parameters: TypeAlias = "Table | pd.Series[Any] | dict[str, Any]"


@dataclass(frozen=True)
class Descending:
    """A parameter whose larger values make the simpler model."""

    id: str

    def __repr__(self) -> str:
        return f"desc({self.id!r})"


def desc(parameter: str) -> Descending:
    """Reverse an order in `select_by_*`: `desc("penalty")` says that more penalty is simpler."""
    return Descending(parameter)


def show_best(results: ResultsState, /, metric: str | None = None, *, n: int = 5) -> pd.DataFrame:
    """The `n` best candidates by a metric (by default, the first).

    One that failed, left a race, breaks a constraint or has an undefined score comes last, whatever
    its mean. One that skipped rows which another scored is ranked as if it had got them wrong.
    After a search was cut short, the means are over the folds that its candidates share.
    """
    position = metric_position(results.history, metric)
    best = ranking(results.history, position)[: whole("n", n)]
    return summary_rows(results, best, np.full(len(best), position), compared=True)


def select_best(results: ResultsState, /, metric: str | None = None) -> pd.DataFrame:
    """The best candidate by a metric (by default, the first), as a one-row frame."""
    return results.beside_candidates([best_candidate(results.history, metric)])


def select_by_one_std_err(
    results: ResultsState, /, *order: str | Descending, metric: str | None = None
) -> pd.DataFrame:
    """The simplest candidate within one standard error of the best.

    Example:
        `results.select_by_one_std_err("tree_depth", desc("min_n"), metric="rmse")`
    """
    history = results.history
    best, position = best_candidate(history, metric), metric_position(history, metric)
    _, _, (std_err,) = spread(history.compared[[best], :, position])
    if np.isnan(std_err):
        raise SpecError("A standard error needs two folds or more. Use select_by_pct_loss().")
    losses = mean_losses(history, position)
    return _simplest(results, losses <= losses[best] + std_err, order)


def select_by_pct_loss(
    results: ResultsState, /, *order: str | Descending, metric: str | None = None, limit: float = 2
) -> pd.DataFrame:
    """The simplest candidate whose score is less than `limit` percent worse than the best."""
    best = best_candidate(results.history, metric)
    losses = mean_losses(results.history, metric_position(results.history, metric))
    margin = abs(losses[best]) * number("limit", limit, 0) / 100
    return _simplest(results, (losses < losses[best] + margin) | (losses == losses[best]), order)


def filter_parameters(
    results: Results,
    /,
    *conditions: Filter,
    parameters: "Parameters | None" = None,
) -> Results:
    """The results of only those candidates that meet every condition, or are in `parameters`.

    Example:
        `results.filter_parameters("tree_depth <= 4 & learn_rate > 0.01")`
    """
    table, history = results.candidates, results.history
    kept = np.zeros(len(table), bool)
    kept[matching(results, parameters)] = True
    for condition in conditions:
        kept &= meets(table, condition)
    if not kept.any():
        raise SpecError("No candidate meets the conditions.")
    numbers, table = np.flatnonzero(kept), table[kept].reset_index(drop=True)
    details = results.details.take(numbers)
    return replace(results, history=history.only(numbers), candidates=table, details=details)


def metric_position(history: SearchHistory, metric: object) -> int:
    """Where a metric is among a search's, given by name or as itself. None is the first."""
    names = history.scorer.names
    name = names[0] if metric is None else getattr(metric, "name", metric)
    return names.index(one_of("metric", name, names))


def mean_losses(history: SearchHistory, metric: int) -> Floats:
    """Each candidate's mean, signed so that lower is better. NaN if it may not be selected."""
    own = losses_of(history, history.compared[:, :, metric], metric)
    if not any(history.skipped):
        return own
    return in_own_order(
        losses_of(history, history.fair_scores(metric), metric), own, history.skipped
    )


def losses_of(history: SearchHistory, scores: Floats, metric: int) -> Floats:
    """The signed means of scores by candidate and fold. NaN for one that may not be selected."""
    means = spread(scores)[0]
    if history.search.pooled:  # equal pooled scores must tie, however their pseudo-values round
        means = np.array([float(f"{mean:.12g}") for mean in means])
    losses = as_losses(means, history.scorer.directions[metric])
    return np.where(history.eligible[:, metric], losses, np.nan)


def as_losses(means: Floats, direction: str) -> Floats:
    """A metric's means, signed so that lower is better."""
    return np.abs(means) if direction == "zero" else -means if direction == "maximize" else means


def ranking(history: SearchHistory, metric: int) -> Ints:
    """The candidates from best to worst, then the incomplete ones, by their count of folds."""
    folds = (~np.isnan(history.scores[:, :, metric])).sum(axis=1)
    # Thresholds tie on a metric of probabilities. The first metric is then one of classes.
    ties = [mean_losses(history, 0)] if threshold_id(history.search.workflow) else []
    own = losses_of(history, history.compared[:, :, metric], metric)
    return np.lexsort((*ties, own, -folds, mean_losses(history, metric)))


def require_scores(history: SearchHistory) -> None:
    """Raise if the search stopped before it had scored anything."""
    if not history.records:
        raise SpecError("The search stopped before any fit had finished. Allow it more time.")


def best_candidate(history: SearchHistory, metric: object) -> int:
    """The number of the best candidate."""
    position = metric_position(history, metric)
    require_scores(history)
    best = int(ranking(history, position)[0])
    if not history.eligible[best, position]:
        if history.complete[:, position].any():
            raise SpecError(
                "No candidate that ran every fold meets the sampler's constraints, so none can be "
                "selected. Run more trials, or change the ranges or the constraints."
            )
        raise SpecError(
            f"No candidate has a score for {history.scorer.names[position]} on every fold, so none "
            "can be selected. collect_notes() says why."
        )
    return best


def matching(results: ResultsState, parameters: "Parameters | None") -> Ints:
    """The numbers of the candidates that equal a row of `parameters`. None matches all."""
    table = results.candidates
    if parameters is None:
        return np.arange(len(table))
    rows = pd.DataFrame([parameters]) if isinstance(parameters, dict | pd.Series) else parameters
    wanted = as_frame(rows, "parameters")
    ids = [id for id in results.history.parameters if id in wanted]
    if ".config" not in wanted:  # so it was typed by hand, and a stray name is a slip
        ids = [results.history.parameters.tunable(id).id for id in wanted.columns]
    ids = ids or [name for name in [".config"] if name in wanted]
    found = np.zeros(len(table), bool)
    for row in range(len(wanted)):
        same = [_equal(table[id], wanted[id].iloc[row]) for id in ids]
        found |= np.all(same, axis=0)
    if not found.any():
        raise SpecError(
            f"None of the {counted(len(table), 'candidate')} has those `parameters`. "
            "Take them from select_best() or collect_metrics()."
        )
    return np.flatnonzero(found)


def _equal(values: "pd.Series[Any]", wanted: Any) -> Any:
    if values.dtype.kind == "f" and isinstance(wanted, float):
        return np.isclose(values, wanted, rtol=1e-12, atol=0)
    return [value is wanted or np.array_equal(value, wanted) for value in values.tolist()]


def _simplest(
    results: ResultsState, eligible: NDArray[np.bool_], order: tuple[str | Descending, ...]
) -> pd.DataFrame:
    if not order:
        raise SpecError(
            "Name the parameters that make a model complex, as in ('tree_depth', desc('penalty'))."
        )
    named = (term.id if isinstance(term, Descending) else term for term in order)
    ids = [results.history.parameters.tunable(id).id for id in named]
    ascending = [not isinstance(term, Descending) for term in order]
    try:
        table = results.candidates[eligible].sort_values(ids, ascending=ascending, kind="stable")
    except TypeError as error:
        raise SpecError(
            f"The values of {listing(ids)} have no order. Choose with filter_parameters()."
        ) from error
    return table[:1].reset_index(drop=True)
