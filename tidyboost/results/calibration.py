"""Draw calibration, from a search's results or from a frame of predictions."""

from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, proportion, whole
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, SpecError
from tidyboost.plots import style
from tidyboost.plots.calibration import plot_agreement, plot_reliability
from tidyboost.results.predictions import (
    PredictionOptions,
    Predictions,
    candidate_rows,
    check_options,
    read_probabilities,
)
from tidyboost.results.selection import Parameters
from tidyboost.scoring import reliability
from tidyboost.scoring.sources import Groups

if TYPE_CHECKING:
    from plotnine import ggplot


class PlotOptions(PredictionOptions, total=False):
    """How to draw a calibration curve. `cal_plot_breaks` says what each option means."""

    conf_level: float
    include_ribbon: bool
    include_rug: bool
    include_points: bool


def cal_plot_breaks(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    *,
    num_breaks: int = 10,
    **options: Unpack[PlotOptions],
) -> "ggplot":
    """Plot the event rate in equal bins of the predicted probability.

    Args:
        data: A search's results, a frame of predictions, or `frame.groupby(...)` for several lines.
        truth: A frame's column of observed classes.
        estimate: A frame's columns of probabilities. By default, `.pred_<level>`.
        num_breaks: The number of bins.
        **options: Those of `threshold_perf`; the band's `conf_level`, which is 0.9; and
            `include_ribbon`, `include_rug` and `include_points`.

    Example:
        `cal_plot_breaks(model.augment(test), "type", ".pred_spam")`
    """
    bins = whole("num_breaks", num_breaks, 2, 10_000)
    edges = np.arange(bins + 1) / bins
    return _draw(
        data, truth, estimate, partial(reliability.window_rates, edges[:-1], edges[1:]), options
    )


def cal_plot_windowed(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    *,
    window_size: float = 0.1,
    step_size: float | None = None,
    **options: Unpack[PlotOptions],
) -> "ggplot":
    """`cal_plot_breaks` with windows that overlap. By default they step by half their size."""
    size = proportion("window_size", window_size)
    step = number("step_size", size / 2 if step_size is None else step_size, 1e-4, size)
    rates = partial(reliability.window_rates, *reliability.sliding(size, step))
    return _draw(data, truth, estimate, rates, options)


def cal_plot_logistic(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    *,
    smooth: bool = True,
    **options: Unpack[PlotOptions],
) -> "ggplot":
    """`cal_plot_breaks` with a logistic regression in place of bins: with `smooth`, on a spline."""
    rates = partial(reliability.logistic_rates, flag("smooth", smooth))
    return _draw(data, truth, estimate, rates, {"include_points": False, **options})


def cal_plot_regression(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    *,
    smooth: bool = True,
    parameters: "Parameters | None" = None,
    **aesthetics: Any,
) -> "ggplot":
    """Plot observed numbers against their predictions, with their trend.

    Args:
        data: A search's results, a frame of predictions, or `frame.groupby(...)` for panels.
        truth: A frame's column of observed numbers.
        estimate: A frame's column of predictions. By default, `.pred`.
        smooth: Whether the trend is a curve, or a straight line.
        parameters: For results, the candidate to draw. By default, the best.
        **aesthetics: How the points look, as in `alpha=0.2`.
    """
    if found := candidate_rows(data, truth, estimate, {"parameters": parameters}):
        outcome, rows, groups = *found, Groups(pd.DataFrame())
        if outcome.levels:
            raise SpecError("These results are of classes. Draw them with cal_plot_breaks().")
    else:
        groups = Groups.of(data)  # type: ignore[arg-type]
        outcome, read = groups.inputs(["numeric"], [], truth, estimate or ".pred", None).numbers()
        rows = read["numeric"]
    smooth, points, trends = flag("smooth", smooth), [], []
    for group, part in enumerate(groups.split(rows)):
        part = part.take(np.isfinite(part.truth) & np.isfinite(part.estimate))
        if len(part.truth):
            points.append(pd.DataFrame({"x": part.estimate, "y": part.truth, "group": group}))
            line = reliability.trend(part.estimate, part.truth, part.weights, smooth)
            trends.append(line.assign(group=group))
    if not points:
        raise DataError("No row has both a truth and a prediction.")
    names = _group_names(groups)
    tables = (pd.concat(each, ignore_index=True) for each in (points, trends))
    dots, lines = (table.assign(panel=names[table["group"].to_numpy()]) for table in tables)
    return plot_agreement(dots, lines, outcome.name, aesthetics)


def _draw(
    data: Predictions,
    truth: Selection | None,
    estimate: Selection | None,
    rates: reliability.Rates,
    options: PlotOptions,
) -> "ggplot":
    check_options(options, PlotOptions.__annotations__)
    parts = ("include_ribbon", "include_rug", "include_points")
    ribbon, rug, points = (flag(name, options.get(name, True)) for name in parts)
    chances = read_probabilities(data, truth, estimate, options)
    found = reliability.reliability(chances, rates, options.get("conf_level", 0.9))
    names, keys = _group_names(chances.groups), chances.groups.keys
    lines, marks = (
        table.assign(
            line=names[table["group"].to_numpy()],
            panel=style.categories(chances.outcome.classes(table["level"].to_numpy())),
        )
        for table in (found.curves, found.rug)
    )
    legend = "" if keys is None else ", ".join(map(str, keys))
    return plot_reliability(lines, marks if rug else None, legend, ribbon=ribbon, points=points)


def _group_names(groups: Groups) -> "pd.Categorical[str]":
    return pd.Categorical([""]) if groups.keys is None else style.line_names(groups.keys)
