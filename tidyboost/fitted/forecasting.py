"""The verbs of a model whose recipe has `set_time`: forecast, take in newer rows, and plot."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.dataset import Dataset, RowMetadata
from tidyboost.data.frames import NewData, Table, as_frame, require_columns, with_text_names
from tidyboost.data.levels import label
from tidyboost.data.memory import require_memory
from tidyboost.data.periods import read_times
from tidyboost.errors import DataError, SpecError, counted, listing, wrap_errors
from tidyboost.fitting.augment import augment, with_truth
from tidyboost.fitting.future import MAX_HORIZON
from tidyboost.fitting.state import FitState
from tidyboost.plots.forecasts import plot_series
from tidyboost.recipes.learned import LearnedSteps, timed_steps
from tidyboost.runtime.warnings import caught_warnings

if TYPE_CHECKING:
    from plotnine import ggplot

M = TypeVar("M", bound=FitState)

_MAX_PANELS = 24


def forecast(model: FitState, /, h: int, *, level: float | None = None) -> pd.DataFrame:
    """Forecast the next periods of every series, from where each one ends.

    Predictors that never change within a series keep their values. If the model needs the future
    values of any other, give those rows to `predict` or `augment` instead.

    Args:
        model: A fitted model whose recipe has `set_time`.
        h: The number of periods to forecast.
        level: Also give prediction intervals of this level, as `.pred_lower` and `.pred_upper`.
            The tailor needs `adjust_conformal_interval`. Default: no intervals.

    Returns:
        A data frame with a row for each series and period. It has the series, the time, `.horizon`
        (1 for the next period) and the prediction columns of `augment`.

    Examples:
        >>> train = pd.DataFrame({"day": range(1, 6), "y": [1, 2, 4, 8, 16]})
        >>> rec = tb.recipe("y ~ 1", train).set_time("day").step_lag("y").step_naomit("lag_1_y")
        >>> tb.linear_reg().fit(rec, train).forecast(2).round()
           day  .horizon  .pred
        0  6.0         1   32.0
        1  7.0         2   64.0
    """
    steps, h = _steps(model, "forecast"), whole("h", h, 1, MAX_HORIZON)
    history, inputs = steps.require_history(), model.reader.inputs
    index, stored = history.index, {**history.keys, **history.constants}
    others = [name for name in inputs.needed() if name not in (*stored, index.time)]
    if unknown := [*(name for name in others if steps.lead(name) < h), *inputs.offset_columns]:
        raise DataError(
            f"To forecast {counted(h, 'period')}, the model needs the future values of "
            f"{listing(unknown)}. Give predict() those rows, or use only lags of at least {h}."
        )
    require_memory("The forecast", 8 * h * len(history.ends), "Lower `h`.")
    series, ahead = np.divmod(np.arange(h * len(history.ends)), h)
    at, periods = pd.factorize(history.ends[series] + ahead + 1)
    times = history.frequency.times(periods, model.reader.schema.fields[index.time].zone)[at]
    known = {name: pd.Series(each).array.take(series) for name, each in stored.items()}
    rows = pd.DataFrame({**known, **dict.fromkeys(others, np.nan), index.time: times})
    predicted = augment(model, rows, level=level).drop(columns=rows.columns)
    places = rows[list(index.columns)].assign(**{".horizon": ahead + 1})
    return pd.concat([places, predicted], axis="columns")


def update_history(model: M, /, new_data: NewData) -> M:
    """Take in newer observations, so that forecasts start after them. Nothing is fitted again.

    Args:
        model: A fitted model whose recipe has `set_time`.
        new_data: Rows that are later than the history of their series, or of new series. They need
            the time, the series, the outcome, and any predictor that is lagged or is constant
            within a series.

    Returns:
        A new fitted model. The old one is unchanged.

    Examples:
        >>> train = pd.DataFrame({"day": range(1, 6), "y": [1, 2, 4, 8, 16]})
        >>> rec = tb.recipe("y ~ 1", train).set_time("day").step_lag("y").step_naomit("lag_1_y")
        >>> tb.linear_reg().fit(rec, train).update_history({"day": 6, "y": 50}).forecast(1).round()
           day  .horizon  .pred
        0  7.0         1  100.0
    """
    steps, reader = _steps(model, "update_history"), model.reader
    history, inputs = steps.require_history(), reader.inputs
    frame = with_text_names(reader.frame(new_data))
    names = [n for n in inputs.columns if n in (*history.index.columns, *history.constants)]
    names += [name for name in inputs.columns if steps.is_recorded(name)]
    outcome = inputs.sources([inputs.outcome])
    require_columns(frame.columns, [*names, *outcome], "update_history()")
    columns = reader.schema.conform(frame, dict.fromkeys([*names, *outcome]))
    x, y = {name: columns[name] for name in names}, columns[outcome[0]]
    rows = Dataset(x, y, inputs.outcome, RowMetadata.plain(len(frame)))
    with wrap_errors("The preprocessor"):
        pipeline = replace(model.engine_fit.input_pipeline, prepared=steps.updated(rows))
    return replace(model, engine_fit=replace(model.engine_fit, input_pipeline=pipeline))


def plot_forecast(model: FitState, /, forecast: Table, history: Table) -> "ggplot":
    """Plot forecasts and any intervals after the observed values, in a panel for each series.

    Args:
        model: A fitted regression or quantile model whose recipe has `set_time`.
        forecast: Rows from the model's `forecast` or `augment`, of at most 24 series.
        history: The observed rows to draw, which may overlap the forecast. Those of other series
            are left out.

    Returns:
        A plotnine plot.

    Examples:
        >>> train = pd.DataFrame({"day": range(1, 6), "y": [1, 2, 4, 8, 16]})
        >>> model = tb.linear_reg().fit(tb.recipe("y ~ day", train).set_time("day"), train)
        >>> model.plot_forecast(model.forecast(2), train).data["line"].value_counts().to_dict()
        {'Observed': 5, 'Forecast': 2}
    """
    index, outcome = _steps(model, "plot_forecast").require_history().index, model.outcome
    if not outcome.is_numeric:
        raise SpecError(f"plot_forecast() draws numbers, and this model does {outcome.mode}.")
    ahead = with_text_names(as_frame(forecast, "forecast"))
    names = outcome.prediction_names(outcome.prediction_types[0])
    require_columns(ahead.columns, [*index.columns, *names], "plot_forecast()")
    observed = with_text_names(as_frame(history, "history"))
    require_columns(observed.columns, [*index.columns, outcome.name], "plot_forecast()")

    def placed(rows: pd.DataFrame, **columns: str) -> pd.DataFrame:
        keys = rows[list(index.by)].itertuples(index=False)
        panel = [", ".join(map(label, key)) for key in keys] if index.by else ""
        values = {role: rows[name].to_numpy(float) for role, name in columns.items()}
        return pd.DataFrame(
            {"x": read_times(index.time, rows[index.time]), **values, "panel": panel}
        )

    ends = names if len(names) > 1 else [n for n in (".pred_lower", ".pred_upper") if n in ahead]
    bounds = {"low": ends[0], "high": ends[-1]} if ends else {}
    drawn = placed(ahead, y=names[len(names) // 2], **bounds)
    if not 0 < (count := drawn["panel"].nunique()) <= _MAX_PANELS:
        raise DataError(
            f"`forecast` has {count:,} series, and a plot shows 1 to {_MAX_PANELS}. Filter it."
        )
    with caught_warnings():
        past = placed(with_truth(model, observed)[0], y=outcome.name)
    return plot_series(past[past["panel"].isin(drawn["panel"])], drawn, index.time, outcome.name)


def describe_history(model: FitState) -> list[str]:
    """The line about its series in a model's `repr`, if it has any."""
    if (steps := timed_steps(model.engine_fit.input_pipeline.prepared)) is None:
        return []
    history = steps.require_history()
    time, count = history.index.time, len(history.ends)
    zone = model.reader.schema.fields[time].zone
    last = pd.Index(history.frequency.times(history.ends.max(keepdims=True), zone)).astype(str)[0]
    return [f"  history: {count:,} series, up to {time} {last}"]


def _steps(model: FitState, verb: str) -> LearnedSteps:
    if (steps := timed_steps(model.engine_fit.input_pipeline.prepared)) is None:
        raise SpecError(f"{verb}() needs a model whose recipe names its times with set_time().")
    return steps
