"""Partial dependence."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from tidyboost.data.columns import kind_of
from tidyboost.data.levels import label
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_dependence(table: pd.DataFrame) -> "ggplot":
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
