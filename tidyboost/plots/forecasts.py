"""Plot series with their forecasts."""

import math
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

_COLOURS = {"Observed": "#4D4D4D", "Forecast": style.COLOURS[1]}


def plot_series(observed: pd.DataFrame, forecast: pd.DataFrame, time: str, name: str) -> "ggplot":
    """Plot each `panel`'s `y` along `x`, and the forecast's band from `low` to `high` if any."""
    import plotnine as p9
    from mizani.breaks import breaks_date

    rows = pd.concat([observed.assign(line="Observed"), forecast.assign(line="Forecast")])
    rows = rows.dropna(subset="y").reset_index(drop=True)
    rows["panel"] = style.categories(rows["panel"])
    panels, ahead = rows["panel"].nunique(), rows[rows["line"] == "Forecast"]
    across = min(panels, 2 if panels < 7 else 3)
    plot = style.plot(rows, p9.aes("x", "y"))
    if "low" in forecast:
        band = p9.aes(ymin="low", ymax="high")
        plot += p9.geom_ribbon(band, ahead.dropna(), fill=_COLOURS["Forecast"], alpha=0.2)
    several = rows.groupby(["panel", "line"])["y"].transform("size") > 1
    plot += p9.geom_line(p9.aes(color="line"), rows[several])
    plot += p9.geom_point(p9.aes(color="line"), ahead, size=0.8)
    if panels > 1 or rows["panel"].iloc[0]:
        plot += p9.facet_wrap("panel", ncol=across, scales="free_y")
    if rows["x"].dtype.kind == "M":
        breaks: Any = breaks_date(3)
        plot += p9.scale_x_datetime(breaks=breaks, expand=(0.08, timedelta(0)))
    return (
        plot
        + p9.scale_color_manual(_COLOURS, name=" ", limits=list(_COLOURS))
        + p9.labs(x=style.text(time, 30), y=style.text(name, 30))
        + style.theme(2.6 + 3.2 * across, 1.2 + 2.2 * math.ceil(panels / across), _COLOURS)
    )
