"""Plot a blend's weights, and the scores of its penalties or rounds."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

_MAX_COLUMNS = 4


def plot_weights(table: pd.DataFrame) -> "ggplot":
    """A bar for each `member`'s `coef`, coloured by its `candidates`, in panels by `class`."""
    import plotnine as p9

    names = table["member"].tolist()
    ranked = pd.Categorical(names, list(dict.fromkeys(names))[::-1])
    member, search = style.categories(ranked, 40), style.categories(table["candidates"])
    data = pd.DataFrame({"member": member, "search": search, "coef": table["coef"]})
    panels, count = None, 1
    if "class" in table:
        data["panel"] = style.categories(table["class"], 20)
        count = data["panel"].nunique()
        panels = p9.facet_wrap("panel", ncol=min(count, _MAX_COLUMNS))
    members = data["member"].cat.categories
    width = 1.9 * max(min(count, _MAX_COLUMNS), 2) + 0.07 * max(map(style.width_of, members))
    height = 0.5 + len(members) * (0.12 + 0.15 * style.lines_in(members))
    height = max(0.6 + height * math.ceil(count / _MAX_COLUMNS), 2.5)
    return (
        style.plot(data, p9.aes("member", "coef", fill="search"))
        + p9.geom_col(width=0.75)
        + p9.scale_fill_manual(values=style.colours(data["search"].nunique()))
        + p9.coord_flip()
        + panels
        + p9.labs(x="", y="Weight in the blend", fill="Search")
        + style.theme(width, height, data["search"].cat.categories)
    )


def plot_penalties(table: pd.DataFrame, chosen: float, metric: str) -> "ggplot":
    """The `mean` score by `penalty`, in a line for each `mixture`."""
    import plotnine as p9

    data = table.assign(mixture=style.categories(table["mixture"]))
    subtitle = f"Chosen penalty: {chosen:.3g}"
    return (
        style.plot(data, p9.aes("penalty", "mean", color="mixture"))
        + p9.geom_vline(xintercept=chosen, color=style.GUIDE, linetype="dashed")
        + (p9.geom_line() if data["penalty"].nunique() > 1 else None)
        + p9.geom_point()
        + (p9.scale_x_log10() if data["penalty"].all() else None)
        + p9.scale_color_manual(values=style.colours(data["mixture"].nunique()))
        + p9.labs(x="Penalty", y=style.text(metric), color="Mixture", subtitle=subtitle)
        + style.theme()
    )


def plot_rounds(table: pd.DataFrame, metric: str) -> "ggplot":
    """The `score` after each `round` of greedy selection."""
    import plotnine as p9

    colour = style.colours(1)[0]
    return (
        style.plot(table, p9.aes("round", "score"))
        + (p9.geom_line(color=colour) if len(table) > 1 else None)
        + p9.geom_point(color=colour)
        + p9.labs(x="Rounds of selection", y=style.text(metric))
        + style.theme()
    )
