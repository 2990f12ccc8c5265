"""Plot a classifier's decision regions, with the data on top."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


class Axis(NamedTuple):
    """A predictor's name, and its levels if it has any. They lie at 0, 1, 2..."""

    name: str
    levels: Sequence[Any] = ()


def plot_regions(
    cells: pd.DataFrame, rows: pd.DataFrame, axes: Sequence[Axis], outcome: Axis
) -> "ggplot":
    """Draw grid cells and rows, which have `x`, `y` and `group`: a class code, or -1."""
    import plotnine as p9

    names = _labels(outcome)
    colours = dict(zip(names, style.colours(len(names)), strict=True))
    shapes = dict(zip(names, style.cycled(style.SHAPES, len(names)), strict=True))

    def labelled(frame: pd.DataFrame) -> pd.DataFrame:
        kept = frame[frame["group"] >= 0]
        return kept.assign(group=pd.Categorical.from_codes(kept["group"], pd.Index(names)))

    cells, known = labelled(cells), labelled(rows)
    size = float(np.clip(45 / np.sqrt(len(rows)), 0.6, 3))
    plot = (
        style.plot(cells, p9.aes("x", "y"))
        # plotnine cannot draw a raster's legend, so tiles of no size stand in for it.
        + p9.geom_raster(
            p9.aes(fill="group"), alpha=0.25, interpolation="nearest", show_legend=False
        )
        + p9.geom_tile(
            p9.aes(fill="group"), cells.drop_duplicates("group"), width=0, height=0, alpha=0.25
        )
    )
    if len(known):
        plot += p9.geom_point(p9.aes(color="group", shape="group"), known, size=size, stroke=0)
    if len(known) < len(rows):
        plot += p9.geom_point(data=rows[rows["group"] < 0], color=style.GUIDE, size=size, stroke=0)
    across, up = (_labels(axis) or [""] for axis in axes)
    width, height = (
        max(4, len(own) * (0.1 + 0.15 * style.lines_in(own)))
        + 0.07 * max(map(style.width_of, other))
        for own, other in ((across, up), (up, across))
    )
    legend: dict[str, Any] = {"name": style.text(outcome.name), "limits": names}
    return (
        plot
        + p9.scale_fill_manual(colours, **legend)
        + p9.scale_color_manual(colours, **legend)
        + p9.scale_shape_manual(shapes, **legend)
        + p9.scale_x_continuous(**_scale(axes[0]))
        + p9.scale_y_continuous(**_scale(axes[1]))
        + style.theme(width + 1.2, height + 0.4, names)
        + style.turned(across, width)
        + p9.theme(panel_grid=p9.element_blank())
    )


def _labels(axis: Axis) -> list[str]:
    return list(style.categories(pd.Categorical(axis.levels, pd.Index(axis.levels))).categories)


def _scale(axis: Axis) -> dict[str, Any]:
    ticks = {"breaks": range(len(axis.levels)), "labels": _labels(axis)} if axis.levels else {}
    return {"name": style.text(axis.name, 40), "expand": (0, 0), **ticks}
