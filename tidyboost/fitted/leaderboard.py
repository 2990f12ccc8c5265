"""The verbs of a fitted `auto_ml` model, which report on its search."""

from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.errors import SpecError
from tidyboost.fitting.state import FitState
from tidyboost.plots.leaderboard import plot_history, plot_member_weights
from tidyboost.protocols.leaderboard import Leaderboard, SearchingEngine

if TYPE_CHECKING:
    from plotnine import ggplot


def rank_results(model: FitState, /) -> pd.DataFrame:
    """Rank the candidates that `auto_ml` tried, from best to worst.

    Args:
        model: A fitted `auto_ml` model.

    Returns:
        A data frame with a row for each candidate: its `wflow_id`, `model` and `engine`, its
        held-out score (`.metric`, `mean` and `std_err`), the number `n` of folds that it was fitted
        on, its `weight` in the blend, the `seconds` that its fits took, and its `rank`. One that
        was dropped or failed ranks last, and the column `note` then says why.

    Examples:
        >>> model = tb.auto_ml("regression", max_models=1).fit("Y ~ X", tb.datasets.sine())
        >>> model.rank_results()[["model", ".metric", "n", "rank"]]
                model .metric  n  rank
        0  boost_tree    rmse  8     1
        1  null_model    rmse  8     2
    """
    board = _leaderboard(model, "rank_results")
    table = pd.DataFrame(map(vars, board.candidates))
    table = table.rename(columns={"name": "wflow_id", "folds": "n"})
    table[".metric"], table["rank"] = board.metric, range(1, len(table) + 1)
    names = ["wflow_id", "model", "engine", ".metric", "mean", "std_err", "n", "weight", "seconds"]
    return table[[*names, "rank", *["note"] * any(table["note"])]]


def collect_metrics(model: FitState, /) -> pd.DataFrame:
    """Estimate how well an `auto_ml` model will score on new rows.

    Each row is scored by models that did not train on it, whose rounds and weights were chosen on
    other rows. The estimate is from before any tailor, so it is on the scale of an outcome
    that the formula or the recipe has transformed.

    Args:
        model: A fitted `auto_ml` model.

    Returns:
        A data frame of one row, with `.metric`, `.estimator`, the score as `mean`, the number `n`
        of rows that it is from, and its `std_err`.

    Examples:
        >>> model = tb.auto_ml("regression", max_models=1).fit("Y ~ X", tb.datasets.sine())
        >>> model.collect_metrics()[[".metric", "n"]]
          .metric    n
        0    rmse  200
    """
    board = _leaderboard(model, "collect_metrics")
    row = board.metric, board.estimator, board.mean, board.rows, board.std_err
    return pd.DataFrame([row], columns=[".metric", ".estimator", "mean", "n", "std_err"])


def extract_workflow(model: FitState, /, id: str = "best") -> Any:
    """Get one of `auto_ml`'s candidates as an ordinary workflow, to read, change, tune or fit.

    It takes the same table as the model, so it includes your own formula or recipe, case weights,
    event and tailor. A booster has the number of rounds that the search found.

    Args:
        model: A fitted `auto_ml` model.
        id: The candidate's `wflow_id` in `rank_results`. Default: "best", for the candidate with
            the best score among those that need no other's predictions.

    Returns:
        A `Workflow` that has not been fitted.

    Examples:
        >>> model = tb.auto_ml("regression", max_models=1).fit("Y ~ X", tb.datasets.sine())
        >>> model.extract_workflow("best").extract_spec_parsnip().model
        'boost_tree'
    """
    candidates = {each.name: each for each in _leaderboard(model, "extract_workflow").candidates}
    best = next(each for each in candidates.values() if each.workflow)
    chosen = candidates.get(one_of("id", id, ["best", *candidates]), best)
    if chosen.workflow is None:
        cause = chosen.note or "It learns from other candidates' predictions."
        raise SpecError(f"{id!r} has no workflow of its own. {cause} Choose another `wflow_id`.")
    fit, workflow = model.engine_fit, chosen.workflow
    if (event := fit.args.get("event_level")) is not None:
        spec = workflow.extract_spec_parsnip().set_args(event_level=event)
        workflow = workflow.update_model(spec)
    engine, columns = _engine(model, "extract_workflow"), fit.input_pipeline.encoder
    return engine.standalone(workflow, model.workflow, model.reader.inputs, columns)


def autoplot(
    model: FitState, /, type: Literal["performance", "weights"] = "performance"
) -> "ggplot":
    """Plot the progress of `auto_ml`'s search, or the weights of its blend.

    Args:
        model: A fitted `auto_ml` model.
        type: "performance" (default) shows the blend's held-out score against time. "weights"
            shows each member's weight.

    Returns:
        A plotnine plot.

    Examples:
        >>> model = tb.auto_ml("regression", max_models=1).fit("Y ~ X", tb.datasets.sine())
        >>> model.autoplot("weights").labels.y
        'Weight in the blend'
    """
    board = _leaderboard(model, "autoplot")
    if one_of("type", type, ("performance", "weights")) == "weights":
        return plot_member_weights(rank_results(model).query("weight > 0"))
    return plot_history(pd.DataFrame(board.history, columns=["seconds", "score"]), board.metric)


def describe_search(model: FitState) -> list[str]:
    """The lines that a fitted model's `repr` has about its search, if it made one."""
    if not isinstance(engine := model.engine_fit.engine, SearchingEngine):
        return []
    board = engine.leaderboard(model.engine_fit.state)
    members = sum(each.weight > 0 for each in board.candidates)
    return [
        f"  blends {members} of {len(board.candidates)} candidates",
        f"  estimated {board.metric}: {board.mean:.4g} (standard error {board.std_err:.2g})",
    ]


def _engine(model: FitState, verb: str) -> SearchingEngine[Any]:
    if not isinstance(engine := model.engine_fit.engine, SearchingEngine):
        raise SpecError(
            f"{verb}() applies to a model from auto_ml(), or to the results of a search or of "
            f"last_fit(), not to a fitted {engine.name} model."
        )
    return engine


def _leaderboard(model: FitState, verb: str) -> Leaderboard:
    return _engine(model, verb).leaderboard(model.engine_fit.state)
