"""Plot an automatic search: its score against time, and its members' weights."""

from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.plots import style
from tidyboost.plots.blending import plot_weights

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_history(history: pd.DataFrame, metric: str) -> "ggplot":
    """The `score` after so many `seconds`. The first row, the baseline's, is only named."""
    import plotnine as p9

    baseline = f"With no predictors: {history['score'].iloc[0]:.4g}"
    data = history.iloc[1:] if len(history) > 1 else history
    plot: ggplot = style.plot(data, p9.aes("seconds", "score"))
    if len(data) > 1:
        plot += p9.geom_step(color=style.ACCENT)
    plot += p9.geom_point(color=style.ACCENT, size=1.4)
    plot += p9.expand_limits(x=0)
    title = f"Held-out {style.text(metric)} of the blend"
    return plot + p9.labs(x="Seconds", y=title, subtitle=baseline) + style.theme()


def plot_member_weights(members: pd.DataFrame) -> "ggplot":
    """A bar for each `wflow_id`'s `weight`, coloured by its `model`."""
    import plotnine as p9

    names = {"wflow_id": "member", "model": "candidates", "weight": "coef"}
    table = members.sort_values("weight", ascending=False, kind="stable").rename(columns=names)
    return plot_weights(table) + p9.labs(fill="Model")
