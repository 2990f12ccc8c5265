"""Choose the plot for a frame by its columns."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, kind_of
from tidyboost.data.frames import Table, as_frame
from tidyboost.data.levels import label
from tidyboost.errors import DataError, listing
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


class Shape(NamedTuple):
    """A kind of curve: its two columns, their titles, and the top of each axis if it has one."""

    x: str
    y: str
    x_title: str
    y_title: str
    top: float | None


ROC = Shape("specificity", "sensitivity", "1 - specificity", "sensitivity", 1)
PR = Shape("recall", "precision", "recall", "precision", 1)
GAIN = Shape(".percent_tested", ".percent_found", "% tested", "% found", 100)
LIFT = Shape(".percent_tested", ".lift", "% tested", "lift", None)
SHAPES = (ROC, PR, GAIN, LIFT)

_SPECKS = 2000
_OWN_COLUMNS = {".level", ".threshold", ".n", ".n_events", *(n for s in SHAPES for n in s[:2])}


def autoplot_frame(frame: Table) -> "ggplot":
    """Draw the curve that a frame holds, known by its columns, with a line for each group."""
    frame = as_frame(frame)
    if ".yhat" in frame and len(frame.columns.difference([".yhat", ".level"])):
        return _plot_dependence(frame)
    for shape in SHAPES:
        if shape.x in frame and shape.y in frame:
            return _plot_curve(frame, shape)
    raise DataError(
        "autoplot draws a frame from roc_curve, pr_curve, gain_curve, lift_curve or "
        f"partial_dependence, but this one has the columns {listing(frame.columns)}. "
        "Draw other frames with plotnine."
    )


def _plot_curve(curve: pd.DataFrame, shape: Shape) -> "ggplot":
    """A line for each group, and a panel for each `.level`."""
    import plotnine as p9

    x, y = (curve[name].to_numpy(dtype=float) for name in shape[:2])
    points = pd.DataFrame({"x": 1 - x if shape is ROC else x, "y": y})
    if not (np.isfinite(x) & np.isfinite(y)).any():
        raise DataError("The curve has no points to draw: it needs both events and non-events.")
    keys = _group_columns(curve, x)
    points["line"] = style.line_names(curve[keys])
    points["panel"] = style.categories(curve.get(".level", [""] * len(curve)))
    points = points[_visible(x, y)]

    plot = style.plot(points, p9.aes("x", "y")) + p9.labs(x=shape.x_title, y=shape.y_title)
    if shape is GAIN and not keys:
        best = _perfect_gain(curve, points)
        plot += p9.geom_polygon(data=best, fill=style.GUIDE, alpha=0.15)
    if shape is LIFT:
        plot += p9.geom_hline(yintercept=1, color=style.GUIDE, linetype="dashed")
    elif shape is not PR:
        plot += p9.geom_abline(color=style.GUIDE, linetype="dashed")
    names = points["line"].cat.categories
    plot += p9.geom_path(p9.aes(color="line", linetype="line"), size=0.7)
    plot += style.line_scales(names, ", ".join(map(str, keys)))
    if shape.top:
        plot += p9.coord_equal(xlim=(0, shape.top), ylim=(0, shape.top))
    return style.squares(plot, names if keys else (), "fixed" if shape.top else "free_y")


def _group_columns(curve: pd.DataFrame, x: Floats) -> list[Any]:
    """The user's columns, but for numbers that vary along a curve, such as a computed cost."""
    steps = np.diff(x)
    # Every curve runs left to right in its own x column, so a step back starts another.
    restarts = (steps < 0) | np.isnan(steps)
    return [
        name
        for name, values in curve.items()
        if name not in _OWN_COLUMNS
        and (kind_of(values) != "numeric" or restarts[np.diff(pd.factorize(values)[0]) != 0].all())
    ]


def _visible(x: Floats, y: Floats) -> NDArray[np.bool_]:
    """The points that are not between two others in the same speck of the panel."""
    known = np.isfinite(x) & np.isfinite(y)
    moves = np.zeros(len(x) - 1, bool)
    for side in (x, y):
        specks = np.where(known, side, np.nan) * (_SPECKS / (np.ptp(side[known]) or 1))
        moves |= np.diff(specks.round()) != 0
    return np.asarray(known & (np.append(True, moves) | np.append(moves, True)))


def _perfect_gain(curve: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """The triangle between chance and a model that ranks every event first."""
    ends = points[points["x"] == 100]
    totals = curve.iloc[ends.index]
    known = ".n" in curve and ".n_events" in curve
    share = (100 * totals[".n_events"] / totals[".n"]).to_numpy() if known else 100.0
    return pd.concat([ends.assign(x=0.0, y=0.0), ends.assign(x=share), ends], ignore_index=True)


def _plot_dependence(table: pd.DataFrame) -> "ggplot":
    """`.yhat` by the first column, with a panel for each `.level` and a line for the others."""
    import plotnine as p9

    name, *keys = (column for column in table.columns if column not in (".level", ".yhat"))
    discrete = kind_of(table[name]) in ("nominal", "logical")
    data = pd.DataFrame({"y": table[".yhat"].to_numpy()})
    data["x"] = style.categories(table[name], 30) if discrete else table[name].array
    data["level"] = style.categories(table.get(".level", [""] * len(table)), 24)
    data["line"] = style.line_names(table[keys])
    panels, names = len(data["level"].cat.categories), data["line"].cat.categories

    title = "Mean prediction" if ".level" not in table else "Mean probability"
    if ".level" in table and panels == 1:
        title = f"{title} of {label(table['.level'].iloc[0])}"
    mark: Any = p9.geom_line(p9.aes(linetype="line"), size=0.8, na_rm=True)
    if discrete or table[name].nunique() == 1:
        mark = p9.geom_point(size=2.5, position=p9.position_dodge(0.5 * discrete), na_rm=True)
    plot: ggplot = (
        style.plot(data, p9.aes("x", "y", color="line"))
        + mark
        + style.line_scales(names, ", ".join(map(str, keys)))
        + p9.labs(x=style.text(name, 32 if discrete else 60), y=style.text(title, 32))
    )
    across = min(panels, 3)
    height = style.height_of(math.ceil(panels / across))
    if panels > 1:
        plot += p9.facet_wrap("level", ncol=across)
    if discrete:
        labels = data["x"].cat.categories
        lines = style.lines_in(labels)
        height = max(height, 1 + math.ceil(panels / across) * len(labels) * (0.1 + 0.14 * lines))
        plot = plot + p9.scale_x_discrete(limits=list(labels[::-1])) + p9.coord_flip()
    width = max(6.4 - bool(keys), 1 + 2.3 * across + 1.5 * discrete)
    return plot + style.theme(width, height, names if keys else ())
