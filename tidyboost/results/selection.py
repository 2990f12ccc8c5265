"""Rank candidates, and choose among them."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import number, whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import Table, as_frame
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, counted, listing
from tidyboost.evaluation.search import SearchHistory
from tidyboost.evaluation.unscored import in_own_order
from tidyboost.params.designs import Filter, meets
from tidyboost.r_names import refusing_r_arguments
from tidyboost.results.scores import mean_and_std_err, summary_rows
from tidyboost.results.state import RESULTS_ARGS, Results, ResultsState
from tidyboost.tailors.spec import threshold_id

Parameters: TypeAlias = "Table | pd.Series[Any] | dict[str, Any]"

_ARGS = RESULTS_ARGS | {
    "order": """Names of the parameters that make a model complex, with the most important first.
        Smaller values count as simpler, unless the name is wrapped in `desc`.""",
}


@dataclass(frozen=True)
class Descending:
    """A parameter whose larger values make the simpler model."""

    id: str

    def __repr__(self) -> str:
        return f"desc({self.id!r})"


def desc(parameter: str) -> Descending:
    """Reverse a parameter's order in `select_by_one_std_err` and `select_by_pct_loss`.

    Args:
        parameter: Name of a parameter whose larger values make a simpler model, such as "penalty".

    Returns:
        A marker to pass in place of the parameter's name.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 12, 90]})
        >>> results.select_by_one_std_err(tb.desc("neighbors"))
           neighbors          .config
        0         12  pre0_mod3_post0
    """
    return Descending(parameter)


@shared_args(_ARGS)
@refusing_r_arguments
def show_best(
    results: ResultsState,
    /,
    metric: str | None = None,
    *,
    eval_time: float | None = None,
    n: int = 5,
) -> pd.DataFrame:
    """Show the best candidates by one metric, with their scores.

    A candidate comes last, whatever its mean, if it failed, was eliminated from a race, breaks a
    constraint or has an undefined score. One that gave no prediction for rows that another scored
    is ranked as if it had got them wrong. If the search was cut short, the means are over the folds
    that its candidates share.

    Args:
        n: Maximum number of candidates to show. Default: 5.

    Returns:
        A frame with the columns of `collect_metrics`, with the best candidate first.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> results.show_best("rmse", n=2).round(2)
           neighbors .metric .estimator  mean  n  std_err          .config
        0         10    rmse   standard  0.23  3     0.03  pre0_mod2_post0
        1         20    rmse   standard  0.27  3     0.03  pre0_mod3_post0
    """
    position = results.history.scorer.position(metric, eval_time)
    best = ranking(results.history, position)[: whole("n", n)]
    return summary_rows(results, best, np.full(len(best), position), compared=True)


@shared_args(_ARGS)
@refusing_r_arguments
def select_best(
    results: ResultsState, /, metric: str | None = None, *, eval_time: float | None = None
) -> pd.DataFrame:
    """Select the candidate with the best mean score.

    It is the first row of `show_best`. If no candidate has a score on every fold, this raises.

    Returns:
        A one-row frame of the parameters and `.config`, for `finalize_workflow` or `fit_best`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> results.select_best("rmse")
           neighbors          .config
        0         10  pre0_mod2_post0
    """
    return results.beside_candidates([best_candidate(results.history, metric, eval_time)])


@shared_args(_ARGS)
def select_by_one_std_err(
    results: ResultsState,
    /,
    *order: str | Descending,
    metric: str | None = None,
    eval_time: float | None = None,
) -> pd.DataFrame:
    """Select the simplest candidate whose mean score is within one standard error of the best.

    Returns:
        A one-row frame of the parameters and `.config`, for `finalize_workflow` or `fit_best`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 12, 90]})
        >>> results.select_by_one_std_err(tb.desc("neighbors"), metric="rmse")
           neighbors          .config
        0         12  pre0_mod3_post0
    """
    history = results.history
    best = best_candidate(history, metric, eval_time)
    position = history.scorer.position(metric, eval_time)
    _, _, (std_err,) = mean_and_std_err(history.compared[[best], :, position])
    if np.isnan(std_err):
        raise SpecError("A standard error needs two folds or more. Use select_by_pct_loss().")
    losses = mean_losses(history, position)
    return _simplest(results, losses <= losses[best] + std_err, order)


@shared_args(_ARGS)
def select_by_pct_loss(
    results: ResultsState,
    /,
    *order: str | Descending,
    metric: str | None = None,
    eval_time: float | None = None,
    limit: float = 2,
) -> pd.DataFrame:
    """Select the simplest candidate whose mean score is within a percentage of the best.

    Args:
        limit: A candidate must be worse than the best by less than this percentage. Default: 2.

    Returns:
        A one-row frame of the parameters and `.config`, for `finalize_workflow` or `fit_best`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> results.select_by_pct_loss(tb.desc("neighbors"), limit=25)
           neighbors          .config
        0         20  pre0_mod3_post0
    """
    best = best_candidate(results.history, metric, eval_time)
    losses = mean_losses(results.history, results.history.scorer.position(metric, eval_time))
    margin = abs(losses[best]) * number("limit", limit, 0) / 100
    return _simplest(results, (losses < losses[best] + margin) | (losses == losses[best]), order)


@shared_args(_ARGS)
def filter_parameters(
    results: Results, /, *conditions: Filter, parameters: "Parameters | None" = None
) -> Results:
    """Keep the results of only some candidates.

    Args:
        *conditions: Conditions that a candidate must all meet. Each is an expression such as
            `"tree_depth <= 4 & learn_rate > 0.01"`, or a function of the frame of candidates.
        parameters: The candidates to keep, as a frame or a dict of their values. Default: all.

    Returns:
        New `TuneResults`, with only those candidates.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> results.filter_parameters("neighbors > 10").candidates
           neighbors          .config
        0         20  pre0_mod3_post0
        1         90  pre0_mod4_post0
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


def mean_losses(history: SearchHistory, metric: int) -> Floats:
    """Each candidate's mean, signed so that lower is better. NaN if it may not be selected."""
    own = losses_of(history, history.compared[:, :, metric], metric)
    if not any(history.skipped):
        return own
    fair = losses_of(history, history.fair_scores(metric), metric)
    return in_own_order(fair, own, history.skipped)


def losses_of(history: SearchHistory, scores: Floats, metric: int) -> Floats:
    """Average scores by candidate and fold into losses. NaN if one may not be selected."""
    means = mean_and_std_err(scores)[0]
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


def best_candidate(history: SearchHistory, metric: object, eval_time: float | None = None) -> int:
    """The number of the best candidate."""
    position = history.scorer.position(metric, eval_time)
    require_scores(history)
    best = int(ranking(history, position)[0])
    if not history.eligible[best, position]:
        if history.complete[:, position].any():
            raise SpecError(
                "No candidate that ran every fold meets the sampler's constraints, so none can be "
                "selected. Run more trials, or change the ranges or the constraints."
            )
        raise SpecError(
            f"No candidate has a score for {history.scorer.labels[position]} on every fold, so "
            "none can be selected. collect_notes() says why."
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
    if ".config" not in wanted:  # then it was typed by hand, so an unknown name is a mistake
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
    """Select the first eligible candidate when they are sorted by the parameters in `order`."""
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
