"""Observed against predicted: event rates by probability, and numbers by numbers."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

_MOST_IN_LEGEND = 20


def plot_reliability(
    curves: pd.DataFrame, rug: pd.DataFrame | None, legend: str, *, ribbon: bool, points: bool
) -> "ggplot":
    """`y` by `x` between `low` and `high`, with a `line` for each group and a `panel` a class."""
    import plotnine as p9

    lines, panels = (len(curves[name].cat.categories) for name in ("line", "panel"))
    joined = curves[curves.duplicated(["line", "panel"], keep=False)]
    plot = p9.ggplot(curves, p9.aes("x", "y", color="line", fill="line"))
    plot += p9.geom_abline(color=style.GUIDE, linetype="dashed")
    if ribbon and len(joined):
        plot += p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), joined, alpha=0.15, color=None)
    if len(joined):
        plot += p9.geom_line(data=joined, size=0.7)
    if points:
        plot += p9.geom_point(size=1.8)
    for side, event in (("t", True), ("b", False)) if rug is not None else ():
        assert rug is not None
        if len(marks := rug[rug["event"] == event]):
            look: dict[str, Any] = {"sides": side, "alpha": 0.4, "length": 0.02, "size": 0.3}
            plot += p9.geom_rug(
                p9.aes("x", color="line"), marks, inherit_aes=False, show_legend=False, **look
            )
    shown = bool(legend) and lines <= _MOST_IN_LEGEND
    for scale in (p9.scale_color_manual, p9.scale_fill_manual):
        plot += scale(
            style.colours(lines), name=style.text(legend), guide="legend" if shown else None
        )
    plot += p9.labs(x="Predicted probability", y="Event rate")
    return _squares(plot + p9.coord_equal(xlim=(0, 1), ylim=(0, 1)), panels, 1.7 * shown)


def plot_agreement(
    rows: pd.DataFrame, trends: pd.DataFrame, name: str, aesthetics: Mapping[str, Any]
) -> "ggplot":
    """Observed `y` by predicted `x`, with their trend, in a `panel` for each group."""
    import plotnine as p9

    ends = rows[["x", "y"]].min().min(), rows[["x", "y"]].max().max()
    faint = {"alpha": min(0.6, max(0.05, 12 / math.sqrt(len(rows)))), "size": 1, "stroke": 0.2}
    plot = (
        p9.ggplot(rows, p9.aes("x", "y"))
        + style.styled(p9.geom_point, {"color": style.ACCENT, **faint}, aesthetics)
        + p9.geom_abline(color=style.GUIDE, linetype="dashed")
        + p9.geom_line(data=trends, color=style.COLOURS[1], size=0.9)
        + p9.coord_equal(xlim=ends, ylim=ends)
        + p9.labs(x="Predicted", y=style.text(f"Observed {name}", 30))
    )
    return _squares(plot, len(rows["panel"].cat.categories), 0)


def _squares(plot: "ggplot", panels: int, legend: float) -> "ggplot":
    import plotnine as p9

    across = math.ceil(math.sqrt(panels)) if panels != 3 else 3
    side = 4 if panels == 1 else min(2.7, 20 / across)
    if "".join(plot.data["panel"].cat.categories):  # type: ignore[index]
        plot += p9.facet_wrap("panel", ncol=across)
    down = math.ceil(panels / across)
    spacing = p9.theme(panel_spacing_x=0.02)
    return plot + style.theme(0.8 + side * across + legend, 0.6 + (side + 0.3) * down) + spacing
