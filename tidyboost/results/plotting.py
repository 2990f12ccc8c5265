"""Draw results."""

from typing import TYPE_CHECKING, Literal

from tidyboost.arguments import one_of
from tidyboost.errors import SpecError
from tidyboost.plots.tuning import plot_candidates
from tidyboost.results.selecting import metric_position

if TYPE_CHECKING:
    from plotnine import ggplot

    from tidyboost.results.type import TuneResults


def autoplot(
    results: "TuneResults",
    /,
    *,
    type: Literal["marginals"] = "marginals",
    metric: str | list[str] | None = None,
) -> "ggplot":
    """Each metric against the parameters: lines for a regular grid, otherwise points.

    Args:
        results: The results of a search with tuned parameters.
        type: The kind of plot.
        metric: The metrics to draw. By default, all.
    """
    one_of("type", type, ("marginals",))
    ledger = results.ledger
    if not len(ledger.parameters):
        raise SpecError("Nothing was tuned, so there is nothing to draw. Use collect_metrics().")
    wanted = (
        metric if isinstance(metric, list | tuple) else [metric] if metric else ledger.scorer.names
    )
    names = [ledger.scorer.names[metric_position(ledger, each)] for each in wanted]
    scores = results.collect_metrics()
    scores = scores[scores[".metric"].isin(names) & scores["mean"].notna()]
    return plot_candidates(scores, {id: ledger.parameters[id] for id in ledger.parameters})
