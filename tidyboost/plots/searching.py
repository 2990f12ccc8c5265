"""Plot a search's progress: a race's folds, Optuna's trials, boosting rounds and final ranks."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.params.ranges import Parameter
from tidyboost.plots import style
from tidyboost.plots.axes import PanelAxes
from tidyboost.plots.tuning import ESTIMATED, FOLDS_RUN, folds_run, panel_titles, title_of

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_stages(means: pd.DataFrame, metric: str) -> "ggplot":
    """A line for each `.config`: its `mean` after each `stage`, coloured by whether it `left`."""
    import plotnine as p9

    names = ["finished", "dropped"]
    ends = pd.Categorical.from_codes(means["left"].to_numpy(int), pd.Index(names))
    data = means.assign(line_=means[".config"], end_=ends)
    plot = style.plot(data, p9.aes("stage", "mean", color="end_", group="line_"))
    for left in (True, False):  # so that the finishers are on top
        plot += p9.geom_line(data=data[data["left"] == left], size=0.4 if left else 0.8)
    return (
        plot
        + p9.geom_point(data=data.groupby("line_").tail(1), size=1.4)
        + p9.scale_x_continuous(breaks=_whole_breaks)
        + p9.scale_color_manual(values=dict(zip(names, FOLDS_RUN.values(), strict=True)))
        + p9.labs(x="Folds run", y=f"Mean {style.text(metric)}", color="")
        + style.theme()
    )


def plot_performance(scores: pd.DataFrame) -> "ggplot":
    """Each `.metric`'s `mean` and `std_err` against `.iter`, with a line for the `.best` so far."""
    import plotnine as p9

    data = _with_band(scores).assign(x_=scores[".iter"], folds_=folds_run(scores))
    best = data.dropna(subset=".best").groupby(["x_", "metric_"]).tail(1)
    plot = style.plot(data, p9.aes("x_", "mean", color="folds_"))
    if best["x_"].nunique() > 1:
        line = best.assign(best_=best[".best"], line_="best so far")
        plot += p9.geom_step(p9.aes(y="best_", linetype="line_"), line, color=style.COLOURS[1])
    caption = ESTIMATED * (data["folds_"].nunique() > 1)
    return (
        plot
        + p9.geom_linerange(p9.aes(ymin="low_", ymax="high_"), alpha=0.5)
        + p9.geom_point(size=1.8)
        + p9.facet_grid("metric_", scales="free_y")
        + p9.scale_x_continuous(breaks=_whole_breaks)
        + p9.scale_color_manual(values=FOLDS_RUN)
        + p9.labs(x="Iteration", y="", color="", linetype="", caption=caption)
        + style.theme(7.2, style.height_of(data["metric_"].nunique()))
    )


def plot_suggestions(
    candidates: pd.DataFrame, parameters: Mapping[str, Parameter | None]
) -> "ggplot":
    """Each parameter against `.iter`, given a row for each candidate with its count of folds."""
    import plotnine as p9

    axes, parts, folds = PanelAxes(), [], folds_run(candidates).array
    for id, parameter in parameters.items():
        y = axes.place(candidates[id], parameter.log_base if parameter else None)
        parts.append(pd.DataFrame({"x_": candidates[".iter"].array, "y_": y, "folds_": folds}))
    data = pd.concat(parts, ignore_index=True)
    titles = [style.text(title_of(*each), 22) for each in parameters.items()]
    data["panel_"] = panel_titles(titles, len(candidates))
    columns = min(len(parts), 2 if len(parts) == 4 else 3)
    height = style.height_of(math.ceil(len(parts) / columns))
    return (
        style.plot(data, p9.aes("x_", "y_", color="folds_"))
        + p9.geom_point(size=1.8)
        + p9.facet_wrap("panel_", ncol=columns, scales="free_y")
        + p9.scale_x_continuous(breaks=_whole_breaks)
        + p9.scale_y_continuous(breaks=axes.breaks, labels=axes.labels)
        + p9.scale_color_manual(values=FOLDS_RUN)
        + p9.labs(x="Iteration", y="", color="")
        + style.theme(max(6.4, 1.5 + 2.5 * columns), height)
    )


def plot_ranks(ranks: pd.DataFrame, std_errs: float, *, by_workflow: bool) -> "ggplot":
    """Each `.metric`'s `mean` against `rank`, by `wflow_id`, or by `model` and `preprocessor`."""
    import plotnine as p9

    data = _with_band(ranks, std_errs)
    data["colour_"] = style.categories(ranks["wflow_id" if by_workflow else "model"])
    names = data["colour_"].cat.categories
    title = "workflow" if by_workflow else "model"
    shape = "colour_" if by_workflow else "preprocessor"
    legend = [*names, *([] if by_workflow else data[shape].unique())]
    return (
        style.plot(data, p9.aes("rank", "mean", color="colour_"))
        + p9.geom_linerange(p9.aes(ymin="low_", ymax="high_"), alpha=0.6)
        + p9.geom_point(p9.aes(shape=shape), size=2.2)
        + p9.facet_grid("metric_", scales="free_y")
        + p9.scale_x_continuous(breaks=_whole_breaks)
        + p9.scale_color_manual(style.cycled(style.COLOURS, len(names)))
        + p9.scale_shape_manual(style.cycled(style.SHAPES, data[shape].nunique()))
        + p9.labs(x="Rank", y="", color=title, shape=title if by_workflow else shape)
        + style.theme(5.8, style.height_of(data["metric_"].nunique()), legend)
    )


def _with_band(scores: pd.DataFrame, std_errs: float = 1) -> pd.DataFrame:
    """The scores, with each one's panel and the ends of its band of standard errors."""
    mean, margin = scores["mean"], std_errs * scores["std_err"].fillna(0)
    panels = style.categories(scores[".metric"])
    return scores.assign(metric_=panels, low_=mean - margin, high_=mean + margin)


def _whole_breaks(limits: tuple[float, float]) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1).tick_values(*limits)
    return list(np.unique(np.round(ticks)))


def plot_rounds(curves: pd.DataFrame, best: int, metric: str) -> "ggplot":
    """Each `.metric`'s `mean` by `trees`, with a line and a band for each kind of `rows`."""
    import plotnine as p9

    data = _with_band(curves)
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
