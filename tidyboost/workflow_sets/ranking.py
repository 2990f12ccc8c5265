"""Rank the candidates of a set's workflows against each other."""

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
from tidyboost.plots.searching import plot_ranks
from tidyboost.results.scores import summary_rows
from tidyboost.results.selection import best_candidate, losses_of, metric_position, ranking
from tidyboost.results.tune_results import TuneResults

if TYPE_CHECKING:
    from plotnine import ggplot

    from tidyboost.workflow_sets._workflow_set import WorkflowSet

_COLUMNS = ["wflow_id", ".config", ".metric", "mean", "std_err", "n", "preprocessor", "model"]


def rank_results(
    workflows: "WorkflowSet", /, rank_metric: str | None = None, *, select_best: bool = False
) -> pd.DataFrame:
    """The candidates of every workflow from best to worst, with a row for each metric.

    One that lacks a fold that others have, as it failed there or was dropped, ranks last. One that
    skipped rows which another scored is ranked as if it had got them wrong, and `.unscored` then
    counts each one's rows.

    Args:
        workflows: A set that has been searched.
        rank_metric: What to rank by. By default, the first metric.
        select_best: Whether to keep only each workflow's best candidate.
    """
    table = _ranked(workflows, rank_metric, flag("select_best", select_best))
    return table[[*_COLUMNS, "rank", *[".unscored"] * bool(table[".unscored"].any())]]


def fit_best(
    workflows: "WorkflowSet",
    /,
    metric: str | None = None,
    *,
    add_validation_set: bool | None = None,
) -> FittedModel:
    """Fit the best candidate of the best workflow on the plan's whole table."""
    top = _ranked(workflows, metric).iloc[0]
    results = workflows.extract_workflow_set_result(top["wflow_id"])
    best_candidate(results.history, _metric_name(workflows, metric))  # raises if there is none
    values = results.history.candidates[top["number"]]
    return results.fit_best(parameters=dict(values), add_validation_set=add_validation_set)


def autoplot(
    workflows: "WorkflowSet",
    /,
    *,
    rank_metric: str | None = None,
    metric: str | Sequence[str] | None = None,
    id: str | None = None,
    select_best: bool = False,
    std_errs: float = 1.645,
    type: Literal["class", "wflow_id", "marginals", "performance", "parameters"] | None = None,
) -> "ggplot":
    """The candidates' scores in order of rank, or one workflow's own plot.

    Args:
        workflows: A set that has been searched.
        rank_metric: What to rank by. By default, the first metric that is drawn.
        metric: The metrics to draw beside `rank_metric`. By default, all.
        id: A workflow whose results to draw, in place of the ranking.
        select_best: Whether to draw only each workflow's best candidate.
        std_errs: The length of the bars on each side. The default gives 90% intervals.
        type: `"class"` colours by model, and `"wflow_id"` by workflow. With `id`, its plot's type.
    """
    if id is not None:
        own: Any = type or "marginals"
        return workflows.extract_workflow_set_result(id).autoplot(type=own, metric=metric)
    by_workflow = (
        one_of("type", "class" if type is None else type, ("class", "wflow_id")) == "wflow_id"
    )
    wanted = [] if metric is None else metric if isinstance(metric, list | tuple) else [metric]
    names = [_metric_name(workflows, each) for each in [rank_metric, *wanted] if each is not None]
    ranks = _ranked(workflows, names[0] if names else None, flag("select_best", select_best))
    ranks = ranks[ranks["complete"] & (ranks[".metric"].isin(names) if wanted else True)]
    ranks = ranks.dropna(subset="mean")
    return plot_ranks(ranks, number("std_errs", std_errs, 0), by_workflow=by_workflow)


def _ranked(workflows: "WorkflowSet", metric: object, best_only: bool = True) -> pd.DataFrame:
    found, name = workflows.results(), _metric_name(workflows, metric)
    _warn_unless_comparable(found)
    for id, results in found.items():
        if name not in results.history.scorer.names:
            raise SpecError(f"{id!r} has no score for {name}. Rank by a metric that all have.")
    parts, ledgers = [], [results.history for results in found.values()]
    for (id, results), losses in zip(found.items(), _losses(ledgers, name), strict=True):
        history, member = results.history, workflows.members[id]
        position = metric_position(history, name)
        numbers = ranking(history, position)
        numbers = numbers[np.argsort(losses[numbers], kind="stable")][: 1 if best_only else None]
        metrics = np.argsort(history.scorer.names)
        each = np.repeat(numbers, len(metrics))
        table = summary_rows(results, each, np.tile(metrics, len(numbers)), compared=True)
        scored = ~np.isnan(history.compared[each, :, position])
        parts.append(
            table[[".config", ".metric", "mean", "std_err", "n"]].assign(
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
    table = table.assign(eligible=eligible).sort_values(
        ["complete", "eligible", "missed", "loss"],
        ascending=[False, False, True, True],
        ignore_index=True,
    )
    return table.assign(rank=table.groupby(["wflow_id", ".config"], sort=False).ngroup() + 1)


def _losses(ledgers: list[SearchHistory], name: str) -> list[Floats]:
    """Each search's mean losses, with the candidates of all the searches as rivals.

    On one plan, the searches with the most folds are the rivals, on the folds that they all have.
    """
    positions = [metric_position(history, name) for history in ledgers]
    pairs = list(zip(ledgers, positions, strict=True))
    folds = [~np.isnan(one.compared[one.eligible[:, at], :, at]).all(axis=0) for one, at in pairs]
    maximum = max(each.mean() for each in folds)
    leaders = [n for n, each in enumerate(folds) if each.mean() == maximum]
    plans = [ledgers[n].search.plan for n in leaders]
    if maximum < 1 and all(plan.same_rows(plans[0]) for plan in plans):
        common = np.all([folds[n] for n in leaders], axis=0)
        for n in leaders if common.any() else ():
            folds[n] = common
    shared = skipped_by_all(r for n in leaders for r in ledgers[n].eligible_records(positions[n]))
    own, fair = [], []
    for (history, at), kept in zip(pairs, folds, strict=True):
        own.append(losses_of(history, history.compared[:, kept, at], at))
        fair.append(losses_of(history, history.fair_scores(at, shared)[:, kept], at))
    skipped = [rows for history in ledgers for rows in history.skipped]
    losses = in_own_order(np.concatenate(fair), np.concatenate(own), skipped)
    return np.split(losses, np.cumsum([len(each) for each in own])[:-1])


def _metric_name(workflows: "WorkflowSet", metric: object) -> str:
    """A metric's name. None is the first one that every workflow has."""
    scorers = [results.history.scorer.names for results in workflows.results().values()]
    names = list(dict.fromkeys(name for own in scorers for name in own))
    if metric is None:
        return next((name for name in names if all(name in own for own in scorers)), names[0])
    return one_of("metric", getattr(metric, "name", metric), names)


def _warn_unless_comparable(found: dict[str, TuneResults]) -> None:
    (first, one), *others = ((id, results.history) for id, results in found.items())
    for id, other in others:
        if one.outcome.name != other.outcome.name:
            warn(
                f"{first!r} is scored on {one.outcome.name!r} and {id!r} on "
                f"{other.outcome.name!r}, so their scores may not be on one scale."
            )
            return
        if not one.search.plan.same_rows(other.search.plan):
            warn(
                f"{first!r} and {id!r} were scored on different folds, which adds to the noise "
                "between them. Search every workflow on one plan."
            )
            return
