"""Observed against predicted: event rates by probability, and numbers by numbers."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from tidyboost.arguments import flag, positive
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import coord_fixed, ggplot


def plot_reliability(
    curves: pd.DataFrame, rug: pd.DataFrame | None, legend: str, *, ribbon: bool, points: bool
) -> "ggplot":
    """`y` by `x` between `low` and `high`, with a `line` for each group and a `panel` a class."""
    import plotnine as p9

    names = curves["line"].cat.categories
    joined = curves[curves.duplicated(["line", "panel"], keep=False)]
    plot = style.plot(curves, p9.aes("x", "y", color="line", fill="line"))
    plot += p9.geom_abline(color=style.GUIDE, linetype="dashed")
    if ribbon and len(joined):
        plot += p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), joined, alpha=0.15, color=None)
    if len(joined):
        plot += p9.geom_line(p9.aes(linetype="line"), joined, size=0.7)
    if points:
        plot += p9.geom_point(size=1.8)
    for side, event in (("t", True), ("b", False)):
        if rug is not None and len(marks := rug[rug["event"] == event]):
            look: dict[str, Any] = {"sides": side, "alpha": 0.4, "length": 0.02, "size": 0.3}
            plot += p9.geom_rug(
                p9.aes("x", color="line"), marks, inherit_aes=False, show_legend=False, **look
            )
    plot += style.line_scales(names, legend)
    plot += p9.labs(x="Predicted probability", y="Event rate")
    return style.squares(plot + p9.coord_equal(xlim=(0, 1), ylim=(0, 1)), names if legend else ())


def plot_agreement(
    rows: pd.DataFrame, trends: pd.DataFrame, name: str, aesthetics: Mapping[str, Any]
) -> "ggplot":
    """Observed `y` by predicted `x`, with their trend, in a `panel` for each group."""
    import plotnine as p9

    ends = rows[["x", "y"]].min().min(), rows[["x", "y"]].max().max()
    faint = {"alpha": min(0.6, max(0.05, 12 / math.sqrt(len(rows)))), "size": 1, "stroke": 0.2}
    plot = (
        style.plot(rows, p9.aes("x", "y"))
        + style.styled(p9.geom_point, {"color": style.ACCENT, **faint}, aesthetics)
        + p9.geom_abline(color=style.GUIDE, linetype="dashed")
        + p9.geom_line(data=trends, color=style.COLOURS[1], size=0.9)
        + p9.coord_equal(xlim=ends, ylim=ends)
        + p9.labs(x="Predicted", y=style.text(f"Observed {name}", 30))
    )
    return style.squares(plot)


def coord_obs_pred(
    *,
    ratio: float = 1,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    expand: bool = True,
) -> "coord_fixed":
    """Give both axes one range, so that perfect predictions lie on the diagonal.

    Args:
        ratio: The length of a unit on the y axis, as a multiple of that on the x axis.
        xlim: Limits for the x axis, in place of the shared range.
        ylim: The same for the y axis.
        expand: Whether to leave a margin around the data.

    Example:
        `ggplot(predictions, aes("y", ".pred")) + geom_point() + coord_obs_pred()`
    """
    from tidyboost.plots.figure import SharedRange  # loads plotnine

    return SharedRange(positive("ratio", ratio), xlim, ylim, flag("expand", expand))
