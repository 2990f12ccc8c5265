"""Rank, plot and select among the candidates of all the workflows in a set."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, one_of
from tidyboost.data.columns import Floats
from tidyboost.errors import SpecError, warn
from tidyboost.evaluation.search import SearchHistory
from tidyboost.evaluation.unscored import in_own_order, skipped_by_all
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.outcome_units import OutcomeUnits
from tidyboost.plots.searching import plot_ranks
from tidyboost.results.paired_scores import scale_difference
from tidyboost.results.plotting import with_labels
from tidyboost.results.scores import by_name, summary_rows
from tidyboost.results.selection import best_candidate, losses_of, ranking
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflow_sets.state import WorkflowSetState

if TYPE_CHECKING:
    from plotnine import ggplot

_SCORE_COLUMNS = [".config", ".metric", ".eval_time", "mean", "std_err", "n"]
_COLUMNS = ["wflow_id", *_SCORE_COLUMNS, "preprocessor", "model"]


def rank_results(
    workflows: WorkflowSetState,
    /,
    rank_metric: str | None = None,
    *,
    eval_time: float | None = None,
    select_best: bool = False,
) -> pd.DataFrame:
    """Rank the candidates of all the workflows in a set, from best to worst.

    A candidate that lacks a fold that others have, because it failed there or was dropped from a
    race, ranks last. One that gave no prediction for rows that another scored is ranked as if it
    had got them wrong, and the column `.unscored` then counts those rows.

    Args:
        workflows: A workflow set that has results.
        rank_metric: The name of the metric to rank by. Default: the first that all workflows have.
        eval_time: For a metric such as `brier_survival`, the time at which to compare candidates.
            Default: the first `eval_time` of the searches.
        select_best: Whether to keep only each workflow's best candidate. Default: False.

    Returns:
        A data frame with a row for each candidate and metric. Its columns are `wflow_id`,
        `.config`, `.metric`, `mean`, `std_err`, `n`, `preprocessor`, `model` and `rank`. If a
        metric is scored at each time, `.eval_time` follows `.metric`.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
        >>> searched.rank_results()[["wflow_id", ".metric", "rank"]]
          wflow_id .metric  rank
        0    x_knn    rmse     1
        1     x_lm    rmse     2
    """
    table = _ranked(workflows, rank_metric, eval_time, flag("select_best", select_best))
    columns = [name for name in _COLUMNS if name in table]
    return table[[*columns, "rank", *[".unscored"] * bool(table[".unscored"].any())]]


def fit_best(
    workflows: WorkflowSetState,
    /,
    metric: str | None = None,
    *,
    eval_time: float | None = None,
    add_validation_set: bool | None = None,
) -> FittedModel:
    """Fit the best candidate of the best workflow on all the data that was resampled.

    Args:
        workflows: A workflow set that has results.
        metric: The name of the metric to choose by. Default: the first that all workflows have.
        eval_time: For a metric such as `brier_survival`, the time at which to compare candidates.
            Default: the first `eval_time` of the searches.
        add_validation_set: After a search on a validation set, whether to train on its rows too.
            Default, as in R: False for `validation_set`, and True for `validation_split`.

    Returns:
        The fitted workflow.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
        >>> searched.fit_best().extract_spec_parsnip().model
        'nearest_neighbor'
    """
    top = _ranked(workflows, metric, eval_time).iloc[0]
    results = workflows.extract_workflow_set_result(top["wflow_id"])
    best_candidate(results.history, *_ranked_by(workflows, metric, eval_time))  # raises if none
    values = results.history.candidates[top["number"]]
    return results.fit_best(parameters=dict(values), add_validation_set=add_validation_set)


def autoplot(
    workflows: WorkflowSetState,
    /,
    *,
    rank_metric: str | None = None,
    metric: str | Sequence[str] | None = None,
    eval_time: float | None = None,
    id: str | None = None,
    select_best: bool = False,
    std_errs: float = 1.645,
    type: Literal["class", "wflow_id", "marginals", "performance", "parameters"] | None = None,
) -> "ggplot":
    """Plot the scores of all the candidates in order of rank, or one workflow's results.

    Args:
        workflows: A workflow set that has results.
        rank_metric: The name of the metric to rank by. Default: the first one that is drawn.
        metric: The names of the metrics to draw, beside `rank_metric`. Default: all.
        eval_time: The time at which to rank by and draw a metric such as `brier_survival`.
            Default: the first `eval_time` of the searches.
        id: A workflow whose own tuning plot to draw. Default: draw the ranking.
        select_best: Whether to draw only each workflow's best candidate. Default: False.
        std_errs: The length of the error bars on each side, in standard errors. Default: 1.645,
            which gives 90% intervals.
        type: "class" colours the points by model, and "wflow_id" by workflow. With `id`, it is the
            `type` of that workflow's `autoplot`. Default: "class", or "marginals" with `id`.

    Returns:
        A plotnine plot.

    Examples:
        >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
        >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
        >>> searched.autoplot().data["wflow_id"].tolist()
        ['x_knn', 'x_lm']
    """
    if id is not None:
        own: Any = type or "marginals"
        results = workflows.extract_workflow_set_result(id)
        return results.autoplot(type=own, metric=metric, eval_time=eval_time)
    by_workflow = type is not None and one_of("type", type, ("class", "wflow_id")) == "wflow_id"
    wanted = [] if metric is None else metric if isinstance(metric, list | tuple) else [metric]
    names = [_metric_name(workflows, each) for each in [rank_metric, *wanted] if each is not None]
    first = names[0] if names else _metric_name(workflows, None)
    is_timed = _ranked_by(workflows, first, None)[1] is not None
    time = eval_time if is_timed else None
    ranks = _ranked(workflows, first, time, flag("select_best", select_best))
    ranks = ranks[ranks["complete"] & (ranks[".metric"].isin(names) if wanted else True)]
    timed = ranks[ranks[".eval_time"].notna()] if ".eval_time" in ranks else ranks[:0]
    if len(timed) or eval_time is not None:
        _, time = _ranked_by(
            workflows, timed[".metric"].iloc[0] if len(timed) else first, eval_time
        )
        ranks = ranks[ranks[".eval_time"].isna() | (ranks[".eval_time"] == time)]
    ranks = with_labels(ranks.dropna(subset="mean"))
    return plot_ranks(ranks, number("std_errs", std_errs, 0), by_workflow=by_workflow)


def _ranked(
    workflows: WorkflowSetState, metric: object, eval_time: float | None, best_only: bool = True
) -> pd.DataFrame:
    """The ranked table behind `rank_results`, with its working columns."""
    found, (name, time) = workflows.results(), _ranked_by(workflows, metric, eval_time)
    _require_same_units(found)
    _warn_unless_comparable(found)
    first, one = next(iter(found.items()))
    for id, results in found.items():
        scorer = results.history.scorer
        if (name, time) not in zip(scorer.names, scorer.times, strict=True):
            at = "" if time is None else f" at {time:g}"
            raise SpecError(f"{id!r} has no score for {name}{at}. Rank by a metric that all have.")
        if difference := scale_difference(one.history, results.history, name, time):
            raise SpecError(f"{first!r} and {id!r} cannot be ranked together, since {difference}")
    parts, histories = [], [results.history for results in found.values()]
    for (id, results), losses in zip(found.items(), _losses(histories, name, time), strict=True):
        history, member = results.history, workflows.members[id]
        position = history.scorer.position(name, time)
        numbers = ranking(history, position)
        numbers = numbers[np.argsort(losses[numbers], kind="stable")][: 1 if best_only else None]
        metrics = by_name(history.scorer)
        each = np.repeat(numbers, len(metrics))
        table = summary_rows(results, each, np.tile(metrics, len(numbers)), compared=True)
        scored = ~np.isnan(history.compared[each, :, position])
        parts.append(
            table.filter(_SCORE_COLUMNS).assign(
                wflow_id=id,
                preprocessor=member.preprocessor,
                model=member.model,
                number=each,
                loss=losses[each],
                missed=(~scored).mean(axis=1),
                **{".unscored": table.get(".unscored", 0)},
            )
        )
    table = pd.concat(parts, ignore_index=True)
    # A workflow that failed on a hard fold must not win on the easy ones.
    eligible = table["loss"].notna()
    table["complete"] = eligible & (table["missed"] == table["missed"][eligible].min())
    keys, ascending = ["complete", "eligible", "missed", "loss"], [False, False, True, True]
    table["eligible"] = eligible
    table = table.sort_values(keys, ascending=ascending, ignore_index=True)
    return table.assign(rank=table.groupby(["wflow_id", ".config"], sort=False).ngroup() + 1)


def _losses(histories: list[SearchHistory], name: str, time: float | None) -> list[Floats]:
    """Each search's mean losses, computed so that they can be compared between searches.

    If no search has every fold and they share a plan, those with the most folds are compared on
    the folds that they all have.
    """
    positions = [history.scorer.position(name, time) for history in histories]
    pairs = list(zip(histories, positions, strict=True))
    folds = [~np.isnan(one.compared[one.eligible[:, at], :, at]).all(axis=0) for one, at in pairs]
    maximum = max(each.mean() for each in folds)
    leaders = [n for n, each in enumerate(folds) if each.mean() == maximum]
    plans = [histories[n].search.plan for n in leaders]
    if maximum < 1 and all(plan.same_rows(plans[0]) for plan in plans):
        common = np.all([folds[n] for n in leaders], axis=0)
        for n in leaders if common.any() else ():
            folds[n] = common
    shared = skipped_by_all(r for n in leaders for r in histories[n].eligible_records(positions[n]))
    own, fair = [], []
    for (history, at), kept in zip(pairs, folds, strict=True):
        own.append(losses_of(history, history.compared[:, kept, at], at))
        fair.append(losses_of(history, history.fair_scores(at, shared)[:, kept], at))
    skipped = [rows for history in histories for rows in history.skipped]
    losses = in_own_order(np.concatenate(fair), np.concatenate(own), skipped)
    return np.split(losses, np.cumsum([len(each) for each in own])[:-1])


def _ranked_by(
    workflows: WorkflowSetState, metric: object, eval_time: float | None
) -> tuple[str, float | None]:
    """The name of the metric to rank by, and the one time at which to read it, if it has times."""
    name = _metric_name(workflows, metric)
    scorers = (results.history.scorer for results in workflows.results().values())
    scorer = next(each for each in scorers if name in each.names)
    return name, scorer.times[scorer.position(name, eval_time)]


def _metric_name(workflows: WorkflowSetState, metric: object) -> str:
    """A metric's name. None is the first one that every workflow has."""
    scorers = [results.history.scorer.names for results in workflows.results().values()]
    names = list(dict.fromkeys(name for own in scorers for name in own))
    if metric is None:
        return next((name for name in names if all(name in own for own in scorers)), names[0])
    return one_of("metric", getattr(metric, "name", metric), names)


def _require_same_units(found: dict[str, TuneResults]) -> None:
    """Raise if two workflows were scored on different transformations of one outcome."""
    firsts: dict[str, tuple[str, OutcomeUnits]] = {}
    for id, results in found.items():
        if (units := results.history.units) is None:
            continue
        name = units.column
        first, its = firsts.setdefault(name, (id, units))
        if not units.equals(its):
            raise SpecError(
                f"{first!r} and {id!r} cannot be ranked together, since their scores of {name!r} "
                f"are in different units: {its.written} against {units.written}. Give each "
                "workflow that transforms the outcome tailor().adjust_outcome_scale(), and search "
                "again. Or rank only those that are alike, chosen with workflows[[ids]]."
            )


def _warn_unless_comparable(found: dict[str, TuneResults]) -> None:
    """Warn if two workflows were scored on different outcomes or different folds."""
    (first, one), *others = ((id, results.history) for id, results in found.items())
    for id, other in others:
        if one.outcome.name != other.outcome.name:
            warn(
                f"{first!r} is scored on {one.outcome.name!r} and {id!r} on "
                f"{other.outcome.name!r}, so their scores may not be on one scale."
            )
            return
        if one.outcome.quantile_levels != other.outcome.quantile_levels:
            warn(f"{first!r} and {id!r} predict different quantiles, whose losses do not compare.")
            return
        if set(one.search.eval_time) != set(other.search.eval_time):
            warn(
                f"{first!r} and {id!r} were scored at different times, so a score over all the "
                "times does not compare. Give every search one `eval_time`."
            )
            return
        if not one.search.plan.same_rows(other.search.plan):
            warn(
                f"{first!r} and {id!r} were scored on different folds, which adds to the noise "
                "between them. Search every workflow on one plan."
            )
            return
