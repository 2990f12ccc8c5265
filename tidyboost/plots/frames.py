"""Plot a frame that holds a curve: ROC, precision-recall, gain, lift or partial dependence."""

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
from tidyboost.plots.surface import plot_surface

if TYPE_CHECKING:
    from plotnine import ggplot


class CurveType(NamedTuple):
    """A type of curve: its two columns, their titles, and the axes' upper limit if any."""

    x: str
    y: str
    x_title: str
    y_title: str
    top: float | None


ROC = CurveType("specificity", "sensitivity", "1 - specificity", "sensitivity", 1)
PR = CurveType("recall", "precision", "recall", "precision", 1)
GAIN = CurveType(".percent_tested", ".percent_found", "% tested", "% found", 100)
LIFT = CurveType(".percent_tested", ".lift", "% tested", "lift", None)
CURVE_TYPES = (ROC, PR, GAIN, LIFT)

_RESOLUTION = 2000
_OWN_COLUMNS = {".level", ".threshold", ".n", ".n_events", *(n for s in CURVE_TYPES for n in s[:2])}


def autoplot_frame(frame: Table) -> "ggplot":
    """Draw the curve that a frame holds, known by its columns, with a line for each group."""
    frame = as_frame(frame)
    if ".yhat" in frame and len(frame.columns.difference([".yhat", ".level"])):
        return _plot_dependence(frame)
    for kind in CURVE_TYPES:
        if kind.x in frame and kind.y in frame:
            return _plot_curve(frame, kind)
    raise DataError(
        "autoplot draws a frame from roc_curve, pr_curve, gain_curve, lift_curve or "
        f"partial_dependence, but this one has the columns {listing(frame.columns)}. "
        "Draw other frames with plotnine."
    )


def _plot_curve(curve: pd.DataFrame, kind: CurveType) -> "ggplot":
    """Draw a line for each group, and a panel for each `.level`."""
    import plotnine as p9

    x, y = (curve[name].to_numpy(dtype=float) for name in kind[:2])
    points = pd.DataFrame({"x": 1 - x if kind is ROC else x, "y": y})
    if not (np.isfinite(x) & np.isfinite(y)).any():
        raise DataError("The curve has no points to draw: it needs both events and non-events.")
    # A survival curve's specificity falls from row to row, and its sensitivity rises.
    keys = _group_columns(curve, y if ".eval_time" in curve else x)
    points["line"] = style.line_names(curve[keys])
    points["panel"] = style.categories(curve.get(".level", [""] * len(curve)))
    points = points[_visible(x, y)]

    plot = style.plot(points, p9.aes("x", "y")) + p9.labs(x=kind.x_title, y=kind.y_title)
    if kind is GAIN and not keys:
        best = _perfect_gain(curve, points)
        plot += p9.geom_polygon(data=best, fill=style.GUIDE, alpha=0.15)
    if kind is LIFT:
        plot += p9.geom_hline(yintercept=1, color=style.GUIDE, linetype="dashed")
    elif kind is not PR:
        plot += p9.geom_abline(color=style.GUIDE, linetype="dashed")
    names = points["line"].cat.categories
    plot += p9.geom_path(p9.aes(color="line", linetype="line"), size=0.7)
    plot += style.line_scales(names, ", ".join(map(str, keys)))
    if kind.top:
        plot += p9.coord_equal(xlim=(0, kind.top), ylim=(0, kind.top))
    return style.squares(plot, names if keys else (), "fixed" if kind.top else "free_y")


def _group_columns(curve: pd.DataFrame, x: Floats) -> list[Any]:
    """The user's own columns, except numbers that vary along a curve, such as a cost."""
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
    """Which points to draw: all but those that lie between two others in the same pixel."""
    known = np.isfinite(x) & np.isfinite(y)
    moves = np.zeros(len(x) - 1, bool)
    for side in (x, y):
        pixels = np.where(known, side, np.nan) * (_RESOLUTION / (np.ptp(side[known]) or 1))
        moves |= np.diff(pixels.round()) != 0
    return np.asarray(known & (np.append(True, moves) | np.append(moves, True)))


def _perfect_gain(curve: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """The triangle between a random model's gain curve and a perfect model's."""
    ends = points[points["x"] == 100]
    totals = curve.iloc[ends.index]
    known = ".n" in curve and ".n_events" in curve
    share = (100 * totals[".n_events"] / totals[".n"]).to_numpy() if known else 100.0
    return pd.concat([ends.assign(x=0.0, y=0.0), ends.assign(x=share), ends], ignore_index=True)


def _plot_dependence(table: pd.DataFrame) -> "ggplot":
    """Plot `.yhat` against one column, with a line for each value of the others.

    Two numeric columns that were varied together get a heat map, unless one has few values.
    """
    title = "Mean prediction" if ".level" not in table else "Mean probability"
    if ".level" in table and table[".level"].nunique() == 1:
        title = f"{title} of {label(table['.level'].iloc[0])}"
    names = [column for column in table.columns if column not in (".level", ".yhat")]
    if len(pair := table.attrs.get("columns", ())) == 2 and names[:2] == pair:
        counts = [
            0 if kind_of(table[name]) in ("nominal", "logical") else table[name].nunique()
            for name in pair
        ]
        numeric = all(kind_of(table[name]) == "numeric" for name in pair)
        if numeric and min(counts) > len(style.COLOURS):
            return plot_surface(table, names[0], names[1], title)
        if counts[1] > counts[0]:
            names[:2] = pair[::-1]
    return _plot_lines(table, names[0], names[1:], title)


def _plot_lines(table: pd.DataFrame, name: Any, keys: list[Any], title: str) -> "ggplot":
    """Draw a line along `name` for each value of `keys`, in a panel for each `.level`."""
    import plotnine as p9

    discrete = kind_of(table[name]) in ("nominal", "logical")
    data = pd.DataFrame({"y": table[".yhat"].to_numpy()})
    data["x"] = style.categories(table[name], 30) if discrete else table[name].array
    data["level"] = style.categories(table.get(".level", [""] * len(table)), 24)
    data["line"] = style.line_names(table[keys])
    panels, names = len(data["level"].cat.categories), data["line"].cat.categories

    geom: Any = p9.geom_line(p9.aes(linetype="line"), size=0.8, na_rm=True)
    if discrete or table[name].nunique() == 1:
        geom = p9.geom_point(size=2.5, position=p9.position_dodge(0.5 * discrete), na_rm=True)
    plot: ggplot = (
        style.plot(data, p9.aes("x", "y", color="line"))
        + geom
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
