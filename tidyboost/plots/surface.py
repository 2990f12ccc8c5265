"""Plot partial dependence on two numeric columns, as a heat map."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_surface(table: pd.DataFrame, x: str, y: str, title: str) -> "ggplot":
    """Colour a cell by `.yhat` for each `x` and `y`, with a panel for each value of the rest."""
    import plotnine as p9

    keys = [name for name in table if name not in (x, y, ".yhat") and table[name].nunique() > 1]
    table = table.loc[np.isfinite(table[x].to_numpy(float) + table[y].to_numpy(float))]
    data = pd.DataFrame({"fill": table[".yhat"].to_numpy(), "panel": style.line_names(table[keys])})
    data["left"], data["right"] = _edges(table[x])
    data["bottom"], data["top"] = _edges(table[y])
    cells = p9.aes(xmin="left", xmax="right", ymin="bottom", ymax="top", fill="fill")
    plot: ggplot = (
        style.plot(data)
        + p9.geom_rect(cells)
        + p9.scale_x_continuous(expand=(0, 0))
        + p9.scale_y_continuous(expand=(0, 0))
        + p9.labs(x=style.text(x, 60), y=style.text(y, 40), fill=style.text(title, 12))
    )
    panels = len(data["panel"].cat.categories)
    across = min(panels, 3)
    if keys:
        plot += p9.facet_wrap("panel", ncol=across)
    height = max(4.4 if panels == 1 else 3.2, 0.8 + 2.4 * math.ceil(panels / across))
    return plot + style.theme(max(6.4, 2 + 2.4 * across), height)


def _edges(values: "pd.Series[Any]") -> tuple[Floats, Floats]:
    """The ends of each value's cell, which are halfway to its neighbours."""
    distinct, positions = np.unique(values.to_numpy(float), return_inverse=True)
    padded = np.pad(distinct, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return edges[positions], edges[positions + 1]
