"""Plot the posteriors of models' scores, and of their differences."""

from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.errors import SpecError
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_densities(points: pd.DataFrame, title: str, size: float | None = None) -> "ggplot":
    """A panel for each `name`, with its curve of `x` and `y`, and any lines at `size` from zero."""
    import plotnine as p9

    names = points["name"].unique()
    if len(names) > style.MAX_LEGEND_ENTRIES:
        raise SpecError(
            f"There are {len(names):,} densities, which is too many to draw. Compare fewer models, "
            "or read summary()."
        )
    panels = style.categories(pd.Categorical(points["name"], names), 70)
    heights = points["y"] / points.groupby("name")["y"].transform("max")
    data = points.assign(panel=panels, y=heights)
    peaks = data.loc[heights.groupby(panels.codes).idxmax()]
    plot = style.plot(data, p9.aes("x", "y"))
    plot += p9.geom_ribbon(p9.aes(ymax="y"), ymin=0, fill=style.ACCENT, alpha=0.2)
    plot += p9.geom_segment(p9.aes(xend="x"), peaks, yend=0, color=style.ACCENT)
    if size is not None:
        ends = sorted({-size, size})
        plot += p9.geom_vline(xintercept=ends, color=style.GUIDE, linetype="dashed")
    return (
        plot
        + p9.geom_line(color=style.ACCENT, size=0.7)
        + p9.facet_wrap("panel", ncol=1)
        + p9.scale_y_continuous(breaks=[])
        + p9.labs(x=style.text(title, 60), y="Posterior density")
        + style.theme(height=max(3, 0.8 + 1.1 * len(names)))
    )


def plot_intervals(table: pd.DataFrame, title: str) -> "ggplot":
    """Each `model`'s `mean`, on a line from `lower` to `upper`."""
    import plotnine as p9

    ends = p9.aes(x="lower", xend="upper", yend="label")
    return _by_model(table, "mean", title) + p9.geom_segment(ends, color=style.ACCENT, size=0.7)


def plot_equivalence(table: pd.DataFrame, size: float) -> "ggplot":
    """Each `model`'s probability, `pract_equiv`, of being within `size` of the best."""
    import plotnine as p9

    title = f"Probability of being within {size:g} of the best"
    return _by_model(table, "pract_equiv", title) + p9.scale_x_continuous(limits=(-0.01, 1.01))


def _by_model(table: pd.DataFrame, x: str, title: str) -> "ggplot":
    """A point for each `model`, with the first at the top."""
    import plotnine as p9

    labels = style.categories(pd.Categorical(table["model"], table["model"][::-1]), 36)
    height = 1 + len(table) * (0.15 + 0.13 * style.lines_in(labels))
    return (
        style.plot(table.assign(label=labels), p9.aes(x, "label"))
        + p9.geom_point(color=style.ACCENT, size=2.5)
        + p9.labs(x=style.text(title, 60), y="")
        + style.theme(height=max(height, 2.5))
    )
