"""Draw a confusion matrix: a frame of counts, with predictions in rows and truth in columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.errors import DataError
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot
    from plotnine.ggplot import PlotAddable

_SPACING = 0.008


def heatmap(table: pd.DataFrame) -> ggplot:
    """Draw the counts in a grid, darker where they are larger."""
    import plotnine as p9

    cells, names = _cells(table), _names(table)
    maximum = float(cells["count"].max()) or 1
    cells["text_colour"] = np.where(cells["count"] > 0.6 * maximum, "white", "black")
    steps = list(range(len(names)))
    return (
        style.plot(cells, p9.aes("column", "row"))
        + p9.geom_tile(p9.aes(fill="count"), color="white", show_legend=False)
        + p9.geom_text(p9.aes(label="label", color="text_colour"), size=11 if len(names) < 8 else 8)
        + p9.scale_color_identity()
        + p9.scale_fill_gradient(low="#F2F6FA", high=style.ACCENT, limits=(0, maximum))
        + p9.scale_x_continuous(breaks=steps, labels=names, expand=(0, 0))
        + p9.scale_y_reverse(breaks=steps, labels=names, expand=(0, 0))
        + _titles_and_theme(table)
    )


def mosaic(table: pd.DataFrame) -> ggplot:
    """Draw a column for each observed class, as wide as it is common, split by prediction."""
    import plotnine as p9

    counts, names = table.to_numpy(dtype=float), _names(table)
    totals = counts.sum(axis=0)
    if not totals.any():
        raise DataError("The confusion matrix is empty: no row has both a truth and a prediction.")
    widths, heights = totals / totals.sum(), counts / np.where(totals > 0, totals, 1)
    spacing = _SPACING * np.arange(len(names))
    right, bottom = widths.cumsum() + spacing, heights.cumsum(axis=0) + spacing[:, None]
    cells = _cells(table)
    row, column = cells["row"], cells["column"]
    cells = cells.assign(
        left=(right - widths)[column],
        right=right[column],
        top=-(bottom - heights).ravel(),
        bottom=-bottom.ravel(),
        predicted=pd.Categorical.from_codes(row, pd.Index(names)),
    )
    label_fits = (widths[column] > 0.02 * cells["label"].str.len()) & (heights.ravel() > 0.05)
    middles = p9.aes("(left + right) / 2", "(top + bottom) / 2", label="label")
    boxes = p9.aes(xmin="left", xmax="right", ymin="bottom", ymax="top", fill="predicted")
    return (
        style.plot(cells[cells["count"] > 0])
        + p9.geom_rect(boxes, alpha=0.6)
        + p9.geom_text(middles, cells[label_fits], size=9)
        + p9.scale_fill_manual(
            style.colours(len(names)), limits=names, name=style.text(table.index.name)
        )
        + p9.scale_x_continuous(
            breaks=list((right - widths / 2)[totals > 0]),
            labels=[name for name, total in zip(names, totals, strict=True) if total],
            expand=(0.01, 0),
        )
        + p9.scale_y_continuous(breaks=[], expand=(0.01, 0))
        + _titles_and_theme(table, len(names) * widths[totals > 0].min(), legend=True)
        + p9.theme(panel_border=p9.element_blank())
    )


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    row, column = np.indices(table.shape).reshape(2, -1)
    counts = table.to_numpy().ravel()
    labels = [f"{count:,.0f}" if count >= 100 else f"{count:.3g}" for count in counts]
    return pd.DataFrame({"row": row, "column": column, "count": counts, "label": labels})


def _names(table: pd.DataFrame) -> list[str]:
    return list(style.categories(table.index, width=18))


def _titles_and_theme(
    table: pd.DataFrame, narrowest: float = 1, *, legend: bool = False
) -> list[PlotAddable]:
    """The titles and the theme. `narrowest` is that column's width, as a share of the mean."""
    import plotnine as p9

    names = _names(table)
    side = max(3.6, 0.8 + 0.42 * len(names))
    margin = 0.6 + 0.06 * max(map(style.width_of, names))
    return [
        p9.labs(x=style.text(table.columns.name), y=style.text(table.index.name)),
        style.theme(side + (0.6 if legend else margin), side + margin, names if legend else ()),
        style.turned(names, side * narrowest),
        p9.theme(panel_grid_major=p9.element_blank()),
    ]
