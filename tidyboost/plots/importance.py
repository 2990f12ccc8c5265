"""Plot variable importance."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

_PALE = "#B3D4E8"
GEOMS: dict[str, dict[str, Any]] = {
    "col": {"fill": style.ACCENT, "width": 0.75},
    "point": {"color": style.ACCENT, "size": 2.5},
    "boxplot": {"color": style.ACCENT, "fill": _PALE},
    "violin": {"color": style.ACCENT, "fill": _PALE, "scale": "width"},
}


def plot_importance(
    table: pd.DataFrame,
    draws: pd.DataFrame,
    geom: str,
    aesthetics: Mapping[str, Any] | None,
    *,
    horizontal: bool,
    dots: bool,
) -> "ggplot":
    """Plot each `Variable` in the table's order. `draws` has a row of repeats for each."""
    import plotnine as p9

    names = table["Variable"].tolist()
    labels = style.categories(pd.Categorical(names, names[::-1] if horizontal else names), 36)
    data = table.assign(Variable=labels)
    each = pd.DataFrame({"Variable": labels.repeat(draws.shape[1]), "Importance": np.ravel(draws)})
    plot = style.plot(data if geom in ("col", "point") else each, p9.aes("Variable", "Importance"))
    plot += style.styled(getattr(p9, f"geom_{geom}"), GEOMS[geom], aesthetics)
    if dots:
        plot += p9.geom_point(data=each, color="#333333", size=1, alpha=0.6)
    plot += p9.labs(x="")
    lines = style.lines_in(labels)
    if horizontal:
        height = 1 + len(data) * (0.15 + 0.13 * lines)
        return plot + p9.coord_flip() + style.theme(height=max(height, 2.5))
    width = max(6.4, len(data) * (0.2 + 0.15 * lines))
    height = 3.8 + 0.06 * max(map(style.width_of, labels))
    return plot + style.theme(width, height) + style.turned(labels.categories, width - 1)
