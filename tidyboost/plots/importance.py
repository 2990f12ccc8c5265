"""Variable importance."""

from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_importance(table: pd.DataFrame, geom: str, *, horizontal: bool) -> "ggplot":
    """A bar or a point for each `Variable`'s `Importance`, in the table's order."""
    import plotnine as p9

    names = table["Variable"].tolist()
    ranked = pd.Categorical(names, names[::-1] if horizontal else names)
    data = table.assign(Variable=style.categories(ranked, 36))
    mark = p9.geom_col(fill=style.ACCENT, width=0.75)
    plot = (
        p9.ggplot(data, p9.aes("Variable", "Importance"))
        + (mark if geom == "col" else p9.geom_point(color=style.ACCENT, size=2.5))
        + p9.labs(x="")
    )
    if horizontal:
        lines = 1 + max(name.count("\n") for name in data["Variable"])
        height = 1 + len(data) * (0.15 + 0.13 * lines)
        return plot + p9.coord_flip() + style.theme(height=min(max(height, 2.5), 24))
    slanted = p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right"))
    return plot + style.theme(width=min(max(6.4, 0.35 * len(data)), 24)) + slanted
