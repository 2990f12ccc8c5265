"""Plot prediction intervals against the observed values."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

_COLOURS = {"Inside": style.ACCENT, "Outside": style.COLOURS[1]}


def plot_coverage(rows: pd.DataFrame, name: str) -> "ggplot":
    """Plot each row's `y` over its interval from `low` to `high`, at `x`, in each `panel`."""
    import plotnine as p9

    panels = len(rows["panel"].cat.categories)
    across, each = min(panels, 2), len(rows) / panels
    rows = rows.assign(side=pd.Categorical.from_codes(1 - rows["covered"], pd.Index(_COLOURS)))
    bar, dot = min(1.5, max(0.3, 150 / each)), min(2, max(0.5, 25 / math.sqrt(each)))
    return (
        style.plot(rows, p9.aes("x", "y"))
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), color="#C8C8C8", size=bar)
        + p9.geom_point(p9.aes(color="side"), size=dot, stroke=0)
        + p9.scale_color_manual(_COLOURS, name="Outcome", limits=list(_COLOURS))
        + p9.guides(color=p9.guide_legend(override_aes={"size": 3}))
        + p9.facet_wrap("panel", ncol=across, scales="free_x")
        + p9.labs(x="Rows, by the middle of their interval", y=style.text(f"Observed {name}", 30))
        + style.theme(3 + 3 * across, 1.4 + 3 * math.ceil(panels / across), _COLOURS)
    )
