"""A booster's scores, round by round."""

from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_rounds(curves: pd.DataFrame, best: int, metric: str) -> "ggplot":
    """Each `.metric`'s `mean` by `trees`, with a line and a band for each kind of `rows`."""
    import plotnine as p9

    band = curves["std_err"].fillna(0)
    data = curves.assign(
        metric_=style.categories(curves[".metric"]),
        low_=curves["mean"] - band,
        high_=curves["mean"] + band,
    )
    colours = dict(zip(("assessment", "analysis"), style.colours(2), strict=True))
    title = f"Best round by {style.text(metric, 40)}: {best:,}"
    several = curves["trees"].nunique() > 1
    return (
        style.plot(data, p9.aes("trees", "mean", color="rows"))
        + p9.geom_vline(xintercept=best, color=style.GUIDE, linetype="dashed")
        + p9.geom_ribbon(p9.aes(ymin="low_", ymax="high_", fill="rows"), alpha=0.2, color=None)
        + (p9.geom_line(size=0.7) if several else p9.geom_point())
        + p9.facet_grid("metric_", scales="free_y")
        + p9.scale_color_manual(values=colours)
        + p9.scale_fill_manual(values=colours)
        + p9.labs(x="Round", y="", color="Rows", fill="Rows", subtitle=title)
        + style.theme(height=max(4, 1.2 + 1.7 * curves[".metric"].nunique()))
    )
