"""Plot calibration, from a search's results or from a frame of predictions."""

from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, proportion, whole
from tidyboost.data.selectors import Selection
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError
from tidyboost.plots import style
from tidyboost.plots.calibration import plot_agreement, plot_reliability
from tidyboost.results.predictions import (
    PREDICTION_ARGS,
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

_ARGS = PREDICTION_ARGS | {
    "conf_level": "Confidence level of the band around the curve. Default: 0.9.",
    "include_ribbon": "Whether to draw the confidence band. Default: True.",
    "include_rug": """Whether to draw ticks at the probabilities of the events (top) and of the
        non-events (bottom). Default: True.""",
    "include_points": "Whether to draw a point for each bin or window. Default: True.",
}


class PlotOptions(PredictionOptions, total=False):
    """Options that say how to draw a calibration curve, as described in `_ARGS`."""

    conf_level: float
    include_ribbon: bool
    include_rug: bool
    include_points: bool


@shared_args(_ARGS)
def cal_plot_breaks(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    *,
    num_breaks: int = 10,
    **options: Unpack[PlotOptions],
) -> "ggplot":
    """Plot a calibration curve: the observed event rate in equal bins of predicted probability.

    Well-calibrated probabilities follow the diagonal. If there are more than two classes, or
    neither of two is the event, each class gets a panel.

    Args:
        num_breaks: Number of bins between 0 and 1. Default: 10.

    Returns:
        A plotnine plot.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 0, 1, 1], ".pred_1": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]})
        >>> plot = tb.cal_plot_breaks(d, "y", ".pred_1", num_breaks=2)
        >>> plot.data[["x", "y"]].round(2)
             x     y
        0  0.2  0.33
        1  0.8  0.67
    """
    bins = whole("num_breaks", num_breaks, 2, 10_000)
    edges = np.arange(bins + 1) / bins
    rates = partial(reliability.window_rates, edges[:-1], edges[1:])
    return _plot_curves(data, truth, estimate, rates, options)


@shared_args(_ARGS)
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
    """Plot a calibration curve from overlapping windows of predicted probability.

    It is smoother than the curve of `cal_plot_breaks`. Well-calibrated probabilities follow the
    diagonal.

    Args:
        window_size: Width of each window, between 0 and 1. Default: 0.1.
        step_size: Distance from one window to the next. Default: half of `window_size`.

    Returns:
        A plotnine plot.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 0, 1, 1], ".pred_1": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]})
        >>> plot = tb.cal_plot_windowed(d, "y", ".pred_1", window_size=0.5)
        >>> plot.data["y"].round(2).tolist()
        [0.0, 0.33, 0.5, 0.67, 1.0]
    """
    size = proportion("window_size", window_size)
    step = number("step_size", size / 2 if step_size is None else step_size, 1e-4, size)
    rates = partial(reliability.window_rates, *reliability.sliding_windows(size, step))
    return _plot_curves(data, truth, estimate, rates, options)


@shared_args(_ARGS)
def cal_plot_logistic(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    *,
    smooth: bool = True,
    **options: Unpack[PlotOptions],
) -> "ggplot":
    """Plot a calibration curve from a logistic regression of the events on the predicted log odds.

    It needs no bins, so it suits small data. Well-calibrated probabilities follow the diagonal.

    Args:
        smooth: If True, the regression has a spline too, so the curve can bend. Default: True.
        include_points: Whether to draw points along the curve. Default: False.

    Returns:
        A plotnine plot.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 0, 1, 1], ".pred_1": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]})
        >>> tb.cal_plot_logistic(d, "y", ".pred_1", smooth=False).labels.y
        'Event rate'
    """
    rates = partial(reliability.logistic_rates, flag("smooth", smooth))
    return _plot_curves(data, truth, estimate, rates, {"include_points": False, **options})


@shared_args(_ARGS)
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
    """Plot a regression model's calibration: observed against predicted values, with their trend.

    The trend of well-calibrated predictions follows the diagonal. Each group gets a panel.

    Args:
        estimate: Name of a frame's column of predictions. Default: ".pred".
        smooth: If True, the trend is a spline. If False, it is a straight line. Default: True.
        **aesthetics: How the points look, as plotnine's `geom_point` takes it, such as `alpha=0.2`.

    Returns:
        A plotnine plot.

    Examples:
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2))
        >>> results.cal_plot_regression(smooth=False).labels.y
        'Observed Y'
    """
    if found := candidate_rows(data, truth, estimate, {"parameters": parameters}):
        outcome, rows, groups = *found, Groups(pd.DataFrame())
        if outcome.mode == "classification":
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


def _plot_curves(
    data: Predictions,
    truth: Selection | None,
    estimate: Selection | None,
    rates: reliability.Rates,
    options: PlotOptions,
) -> "ggplot":
    """Read the probabilities, compute their curves with `rates`, and draw them."""
    check_options(options, PlotOptions.__annotations__)
    parts = ("include_ribbon", "include_rug", "include_points")
    ribbon, rug, points = (flag(name, options.get(name, True)) for name in parts)
    probabilities = read_probabilities(data, truth, estimate, options)
    found = reliability.reliability(probabilities, rates, options.get("conf_level", 0.9))
    names, keys = _group_names(probabilities.groups), probabilities.groups.keys
    lines, ticks = (
        table.assign(
            line=names[table["group"].to_numpy()],
            panel=style.categories(probabilities.outcome.classes(table["level"].to_numpy())),
        )
        for table in found
    )
    legend = "" if keys is None else ", ".join(map(str, keys))
    return plot_reliability(lines, ticks if rug else None, legend, ribbon=ribbon, points=points)


def _group_names(groups: Groups) -> "pd.Categorical[str]":
    return pd.Categorical([""]) if groups.keys is None else style.line_names(groups.keys)
