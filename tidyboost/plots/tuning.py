"""Scores against tuning parameters."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from tidyboost.data.columns import kind_of
from tidyboost.params.ranges import Parameter
from tidyboost.plots import style
from tidyboost.plots.axes import PanelAxes, number_label

if TYPE_CHECKING:
    from plotnine import ggplot

_MOST_PANELS = 6
_MOST_POINTS = 40

FOLDS_RUN = {"every fold": style.ACCENT, "fewer folds": "#B3B3B3"}


def plot_candidates(scores: pd.DataFrame, parameters: Mapping[str, Parameter | None]) -> "ggplot":
    """Each `.metric`'s `mean`: as lines if the candidates are a small full grid, else as points."""
    counts = {id: scores[id].map(str).nunique() for id in parameters}
    ids = [id for id in parameters if counts[id] > 1] or list(parameters)[:1]
    by_count = sorted(ids, key=lambda id: (kind_of(scores[id]) != "numeric", -counts[id]))
    sizes = [counts[id] for id in by_count]
    full = scores[".config"].nunique() >= 0.8 * math.prod(sizes)
    if (
        full
        and folds_run(scores).nunique() == 1
        and math.prod(sizes[1:2]) <= len(style.COLOURS)
        and math.prod(sizes[2:]) <= _MOST_PANELS
    ):
        return _lines(scores, by_count, parameters)
    return _marginals(scores, ids, parameters)


def folds_run(scores: pd.DataFrame) -> "pd.Series[str]":
    """For each row, whether its mean is over every fold, as a key of `FOLDS_RUN`."""
    every, fewer = FOLDS_RUN
    most = scores.groupby(".metric")["n"].transform("max")
    return pd.Series(every, scores.index).where(scores["n"] == most, fewer)


def title_of(id: str, parameter: Parameter | None) -> str:
    """A parameter's own label if it goes by its usual name, and otherwise its id."""
    return style.text(parameter.label if parameter and parameter.name == id else id, 22)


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
    plot = p9.ggplot(data, p9.aes("x_", "mean", color="line_", group="line_"))
    if data["x_"].nunique() > 1 and kind_of(scores[x]) == "numeric":
        plot += p9.geom_line(size=0.7)
    if data["x_"].nunique() <= _MOST_POINTS:
        plot += p9.geom_point(size=2)
    legend = title_of(others[0], parameters[others[0]]) if others else ""
    return (
        plot
        + p9.facet_grid("metric_", "panel_" if panels > 1 else None, scales="free_y")
        + p9.scale_x_continuous(breaks=axes.breaks, labels=axes.labels)
        + p9.scale_color_manual(values=style.colours(lines), guide="legend" if others else None)
        + p9.labs(x=title_of(x, along).replace("\n", " "), y="", color=legend)
        + style.theme(max(6.4, 2.2 + 2.2 * panels), style.height_of(scores[".metric"].nunique()))
    )


def _marginals(
    scores: pd.DataFrame, ids: list[str], parameters: Mapping[str, Parameter | None]
) -> "ggplot":
    import plotnine as p9

    axes, parts = PanelAxes(), []
    for id in ids:
        parameter = parameters[id]
        x = axes.place(scores[id], parameter.log_base if parameter else None)
        parts.append(scores.assign(x_=x, panel_=id))
    data = pd.concat(parts, ignore_index=True)
    data["folds_"] = folds_run(data)
    data = data.sort_values("folds_", ascending=False)  # so that the full means are on top
    data["metric_"] = style.categories(data[".metric"])
    # Trailing spaces keep two parameters with one title apart.
    titles = {id: title_of(id, parameters[id]) + " " * at for at, id in enumerate(ids)}
    data["panel_"] = pd.Categorical(data["panel_"].map(titles), list(titles.values()))
    labelled = any(kind_of(scores[id]) != "numeric" for id in ids)
    return (
        p9.ggplot(data, p9.aes("x_", "mean", color="folds_"))
        + p9.geom_point(alpha=0.75, size=1.8, show_legend=data["folds_"].nunique() > 1)
        + p9.scale_color_manual(values=FOLDS_RUN)
        + p9.facet_grid("metric_", "panel_", scales="free")
        + p9.scale_x_continuous(breaks=axes.breaks, labels=axes.labels, expand=(0.1, 0))
        + p9.labs(x="", y="", color="")
        + style.theme(
            min(max(6.4, 1 + 2.1 * len(ids)), 24), style.height_of(scores[".metric"].nunique())
        )
        + p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right") if labelled else None)
    )


def _labels(scores: pd.DataFrame, ids: list[str], *, named: bool) -> "pd.Categorical[str]":
    """A label for each row's values of some parameters, in the order that they first appear."""

    def shown(id: str, value: object) -> str:
        text = number_label(value) if isinstance(value, float) else str(value)
        return style.text(f"{id}: {text}" if named else text)

    keys = [tuple(map(str, row)) for row in zip(*(scores[id] for id in ids), strict=True)]
    labels: dict[tuple[str, ...], str] = {}
    for key, row in zip(keys, scores[ids].itertuples(index=False), strict=False):
        if key not in labels:
            label = "\n".join(map(shown, ids, row))
            while label in labels.values():
                label += " "
            labels[key] = label
    return pd.Categorical(
        [labels[key] for key in keys] or [""] * len(scores), [*labels.values()] or [""]
    )
