"""Plot scores against tuning parameters."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.data.columns import kind_of
from tidyboost.params.ranges import Parameter
from tidyboost.plots import style
from tidyboost.plots.axes import PanelAxes, number_label

if TYPE_CHECKING:
    from plotnine import ggplot

_MAX_PANELS = 6
_MAX_POINTS = 40
_MAX_COLUMNS = 5

FOLDS_RUN = {"every fold": style.ACCENT, "fewer folds": "#B3B3B3"}
ESTIMATED = "Fewer folds: the best mean, plus the difference from the best on those folds"


def plot_candidates(scores: pd.DataFrame, parameters: Mapping[str, Parameter | None]) -> "ggplot":
    """Each `.metric`'s `mean`: as lines if the candidates are a small full grid, else as points."""
    counts = {id: scores[id].map(str).nunique() for id in parameters}
    ids = [id for id in parameters if counts[id] > 1] or list(parameters)[:1]
    by_count = sorted(ids, key=lambda id: (kind_of(scores[id]) != "numeric", -counts[id]))
    sizes = [counts[id] for id in by_count]
    full = scores[".config"].nunique() >= 0.8 * math.prod(sizes)
    fits = math.prod(sizes[1:2]) <= len(style.COLOURS) and math.prod(sizes[2:]) <= _MAX_PANELS
    if full and fits and folds_run(scores).nunique() == 1:
        return _lines(scores, by_count, parameters)
    return _marginals(scores, ids, parameters)


def folds_run(scores: pd.DataFrame) -> "pd.Series[str]":
    """For each row, whether its mean is over every fold, as a key of `FOLDS_RUN`."""
    every, fewer = FOLDS_RUN
    maximum = scores.groupby(".metric")["n"].transform("max")
    return pd.Series(every, scores.index).where(scores["n"] == maximum, fewer)


def title_of(id: str, parameter: Parameter | None) -> str:
    """A parameter's own label if it goes by its usual name, and otherwise its id."""
    return parameter.label if parameter and parameter.name == id else id


def panel_titles(names: list[str], each: int) -> "pd.Categorical[str]":
    """Titles in this order, with `each` rows for each. Equal names keep their own panels."""
    labels = style.unique_labels(names)
    return pd.Categorical(labels, labels).repeat(each)


def _lines(
    scores: pd.DataFrame, ids: list[str], parameters: Mapping[str, Parameter | None]
) -> "ggplot":
    import plotnine as p9

    x, *others = ids
    axes, along = PanelAxes(), parameters[x]
    data = scores.assign(
        x_=axes.place(scores[x], along.log_base if along else None),
        metric_=style.categories(scores[".metric"]),
        line_=_labels(scores, others[:1], named=False),
        panel_=_labels(scores, others[1:], named=True),
    )
    lines, panels = data["line_"].nunique(), data["panel_"].nunique()
    plot = style.plot(data, p9.aes("x_", "mean", color="line_", group="line_"))
    if data["x_"].nunique() > 1 and kind_of(scores[x]) == "numeric":
        plot += p9.geom_line(size=0.7)
    if data["x_"].nunique() <= _MAX_POINTS:
        plot += p9.geom_point(size=2)
    legend = style.text(title_of(others[0], parameters[others[0]]), 22) if others else ""
    width = max(5.4, 1 + 2.2 * panels)
    height = style.height_of(scores[".metric"].nunique())
    named = kind_of(scores[x]) != "numeric"
    return (
        plot
        + p9.facet_grid("metric_", "panel_" if panels > 1 else None, scales="free_y")
        + p9.scale_x_continuous(breaks=axes.breaks, labels=axes.labels)
        + p9.scale_color_manual(values=style.colours(lines), guide="legend" if others else None)
        + p9.labs(x=style.text(title_of(x, along), 60), y="", color=legend)
        + style.theme(width, height + 0.5 * named, data["line_"].cat.categories)
        + (style.turned(axes.labels, (width - 1) / panels) if named else None)
    )


def _marginals(
    scores: pd.DataFrame, ids: list[str], parameters: Mapping[str, Parameter | None]
) -> "ggplot":
    import plotnine as p9

    axes, parts = PanelAxes(), []
    scores = scores.assign(folds_=folds_run(scores), metric_=style.categories(scores[".metric"]))
    for id in ids:
        parameter = parameters[id]
        x = axes.place(scores[id], parameter.log_base if parameter else None)
        parts.append(scores.assign(x_=x))
    data = pd.concat(parts, ignore_index=True)
    titles = [style.text(title_of(id, parameters[id]), 22) for id in ids]
    data["panel_"] = panel_titles(titles, len(scores))
    data = data.sort_values("folds_", ascending=False)  # so that the full means are on top
    metrics, across = data["metric_"].nunique(), len(ids)
    panels: p9.facet_grid | p9.facet_wrap = p9.facet_grid("metric_", "panel_", scales="free")
    height = style.height_of(metrics)
    if across > _MAX_COLUMNS:
        across = min(range(_MAX_COLUMNS, 2, -1), key=lambda count: -len(ids) % count)
        panels = p9.facet_wrap(["metric_", "panel_"], ncol=across, scales="free")
        height = 2.5 * math.ceil(metrics * len(ids) / across)
    partial = data["folds_"].nunique() > 1
    named = any(kind_of(scores[id]) != "numeric" for id in ids)
    return (
        style.plot(data, p9.aes("x_", "mean", color="folds_"))
        + p9.geom_point(alpha=0.75, size=1.8, show_legend=partial)
        + p9.scale_color_manual(values=FOLDS_RUN)
        + panels
        + p9.scale_x_continuous(breaks=axes.breaks, labels=axes.labels, expand=(0.1, 0))
        + p9.labs(x="", y="", color="", caption=ESTIMATED * partial)
        + style.theme(max(6.4, 1 + 2.2 * across + partial), height + 0.5 * named)
        + (style.turned(axes.labels, 0) if named else None)
    )


def _labels(scores: pd.DataFrame, ids: list[str], *, named: bool) -> "pd.Categorical[str]":
    """A label for each row's values of some parameters, in the order that they first appear."""

    def shown(id: str, value: object) -> str:
        text = number_label(value) if isinstance(value, float) else str(value)
        return style.text(f"{id}: {text}" if named else text, 24)

    rows = list(zip(*(scores[id] for id in ids), strict=True)) or [()] * len(scores)
    codes = pd.factorize(pd.Series([tuple(map(str, row)) for row in rows]))[0]
    firsts = np.unique(codes, return_index=True)[1]
    labels = style.unique_labels("\n".join(map(shown, ids, rows[first])) for first in firsts)
    return pd.Categorical.from_codes(codes, labels)
