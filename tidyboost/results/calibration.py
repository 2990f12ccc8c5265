"""Draw calibration, from a search's results or from a frame of predictions."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, proportion, require_known, whole
from tidyboost.data.frames import with_text_names
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, SpecError
from tidyboost.evaluation.search import SearchHistory
from tidyboost.plots import style
from tidyboost.plots.calibration import plot_agreement, plot_reliability
from tidyboost.results.out_of_fold import OutOfFold
from tidyboost.results.predictions import one_candidate, predicted_records
from tidyboost.results.selection import Parameters
from tidyboost.scoring import reliability
from tidyboost.scoring.class_probabilities import ClassProbabilities
from tidyboost.scoring.reading import with_event
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import Data, Groups, Weights
from tidyboost.scoring.thresholds import threshold_table

if TYPE_CHECKING:
    from plotnine import ggplot

    from tidyboost.results.tune_results import TuneResults

Predictions: TypeAlias = "TuneResults | Data"


class PredictionOptions(TypedDict, total=False):
    """Which predictions to read. `threshold_perf` says what each option means."""

    event_level: EventLevel
    case_weights: Weights
    parameters: "Parameters | None"


def read_probabilities(
    data: Any, truth: Selection | None, estimate: Selection | None, options: PredictionOptions
) -> ClassProbabilities:
    """The probabilities in a frame, or those of one candidate of a search."""
    event_level = options.get("event_level")
    if not (found := one_candidates_rows(data, truth, estimate, options)):
        return ClassProbabilities.read(
            data, truth, estimate, options.get("case_weights"), event_level
        )
    outcome, rows = found
    if rows.estimate.ndim == 1:
        remedy = "Use another engine." if outcome.levels else "Use cal_plot_regression()."
        raise SpecError(f"These results have no class probabilities. {remedy}")
    return ClassProbabilities(Groups(pd.DataFrame()), with_event(outcome, event_level), rows)


def one_candidates_rows(
    data: Any, truth: Selection | None, estimate: Selection | None, options: PredictionOptions
) -> tuple[Outcome, Rows] | None:
    """One candidate's predictions, with an entry for each row. None if `data` is not results."""
    if not isinstance(history := getattr(data, "history", None), SearchHistory):
        if options.get("parameters") is not None:
            raise SpecError("`parameters` chooses among a search's results. Filter the frame.")
        return None
    if not (truth is None and estimate is None and options.get("case_weights") is None):
        raise SpecError("Results know their own truth, predictions and weights. Leave those out.")
    records = predicted_records(history, [one_candidate(data, options.get("parameters"))])
    rows, weights = OutOfFold.of(history, records), None
    if (counts := history.search.workflow.case_weights) and counts.frequency:
        weights = counts.read(with_text_names(history.search.plan.data)[counts.column])
    prediction = rows.prediction
    values = pd.DataFrame(prediction.estimate if prediction.prob is None else prediction.prob)
    # A row that was scored several times is still one observation.
    positions, first = np.unique(rows.positions, return_index=True)
    means = values.groupby(rows.positions).mean().to_numpy(float)
    means = means[:, 0] if prediction.prob is None else means
    weights = None if weights is None else weights[positions]
    return history.outcome, Rows(rows.truth[first], means, weights, len(history.outcome.levels))


def check_options(options: PredictionOptions, known: Collection[str]) -> None:
    """Raise if an option is not among those known."""
    advice = " For a line a group, give frame.groupby(...)." * ("by" in options)
    require_known(options, known, "There is no argument", advice)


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
    if found := one_candidates_rows(data, truth, estimate, {"parameters": parameters}):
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


def threshold_perf(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    thresholds: Iterable[float] | float | None = None,
    *,
    metrics: object = None,
    **options: Unpack[PredictionOptions],
) -> pd.DataFrame:
    """Score predictions of two classes at each `.threshold` on the event's probability.

    Args:
        data: A search's results, a frame of predictions, or `frame.groupby(...)`.
        truth: A frame's column of observed classes.
        estimate: A frame's column of the event's probability. By default, `.pred_<level>`.
        thresholds: The values to try. By default, as in R, 21 from 0.5 to 1.
        metrics: Metrics of classes. By default `sensitivity`, `specificity` and `j_index`. With
            the first two comes `distance`, the sum of their squared shortfalls from 1.
        **options: `event_level`; a frame's `case_weights`; and, for results, the `parameters` of
            the candidate to read, which is by default the best.

    Example:
        `results.threshold_perf(thresholds=np.linspace(0, 1, 51))`
    """
    check_options(options, PredictionOptions.__annotations__)
    return threshold_table(read_probabilities(data, truth, estimate, options), thresholds, metrics)
