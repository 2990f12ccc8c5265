"""Plot observed against predicted values: calibration curves, and scatter plots in regression."""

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
    """Plot `y` against `x` in a band from `low` to `high`, by `line` and `panel`."""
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
        if rug is not None and len(ticks := rug[rug["event"] == event]):
            options: dict[str, Any] = {"sides": side, "alpha": 0.4, "length": 0.02, "size": 0.3}
            plot += p9.geom_rug(
                p9.aes("x", color="line"), ticks, inherit_aes=False, show_legend=False, **options
            )
    plot += style.line_scales(names, legend)
    plot += p9.labs(x="Predicted probability", y="Event rate")
    return style.squares(plot + p9.coord_equal(xlim=(0, 1), ylim=(0, 1)), names if legend else ())


def plot_agreement(
    rows: pd.DataFrame, trends: pd.DataFrame, name: str, aesthetics: Mapping[str, Any]
) -> "ggplot":
    """Plot observed `y` against predicted `x`, with their trend, in each `panel`."""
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
    """Give both axes of a plot the same range, so that perfect predictions lie on the diagonal.

    Args:
        ratio: Length of a unit on the y axis, as a multiple of that on the x axis. Default: 1.
        xlim: Lower and upper limits of the x axis. Default: the shared range.
        ylim: Lower and upper limits of the y axis. Default: the shared range.
        expand: Whether to leave a margin around the data. Default: True.

    Returns:
        A plotnine coordinate system, to add to a plot.

    Examples:
        >>> from plotnine import aes, geom_point, ggplot
        >>> d = pd.DataFrame({"y": [1, 4, 9], ".pred": [2, 4, 7]})
        >>> plot = ggplot(d, aes("y", ".pred")) + geom_point() + tb.coord_obs_pred()
        >>> plot.coordinates.ratio
        1.0
    """
    from tidyboost.plots.figure import SharedRange  # loads plotnine

    return SharedRange(positive("ratio", ratio), xlim, ylim, flag("expand", expand))
