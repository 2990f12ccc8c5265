"""Predict new data, with any type of prediction, at one setting or several."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, one_of, proportion
from tidyboost.data.columns import Columns
from tidyboost.data.frames import NewData
from tidyboost.data.levels import label
from tidyboost.data.outcome import EvalTime
from tidyboost.data.prediction import Prediction
from tidyboost.data.sparse_tables import AnyFrame, for_reading
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.fitting.survival import at_times
from tidyboost.fitting.training import EngineFit
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext, core_count

PredictionType: TypeAlias = Literal[
    "numeric", "class", "prob", "quantile", "time", "survival", "linear_pred"
]

_MAX_ROWS_ON_ONE_THREAD = 1000


@shared_args(MODEL_ARGS)
def predict(
    model: FitState,
    /,
    new_data: NewData,
    type: PredictionType | Literal["conf_int", "pred_int"] | None = None,
    *,
    eval_time: EvalTime = None,
    level: float = 0.95,
    std_error: bool = False,
    penalty: float | None = None,
) -> pd.DataFrame:
    """Predict the outcome for each row of new data.

    The rows go through the model's formula or recipe first, and the predictions through its
    tailor. A row that the engine cannot score, such as one with a missing value for a linear
    model, gets a missing prediction.

    Args:
        type: What to predict. "numeric" gives the column `.pred`, "class" gives `.pred_class`, and
            "prob" gives `.pred_<level>` for each class. With the "lm" and "glm" engines,
            "conf_int" gives a confidence interval for the mean, as `.pred_lower` and
            `.pred_upper`. "pred_int" gives a prediction interval for a new outcome, with "lm" or
            any regression model whose tailor has `adjust_conformal_interval`.
            "quantile" gives a column such as `.pred_0.05` for each level. In censored regression,
            "time" gives `.pred_time`, "linear_pred" gives `.pred_linear_pred`, and "survival"
            gives `.pred_survival`. Default: "numeric", "class", "quantile" or "time", by the mode.
        level: Confidence level of the intervals. Default: 0.95.
        std_error: If True, intervals come with a `.std_error` column. Default: False.

    Returns:
        A data frame with one row for each row of `new_data`, in the same order and with its index.
        For "survival" it has one for each row and time, labelled by `.row` (the row's position,
        from 0) and `.eval_time`.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
        >>> model = tb.linear_reg().fit("y ~ x", train)
        >>> model.predict(pd.DataFrame({"x": [0, 10]})).round(1)
           .pred
        0    0.5
        1   18.5
        >>> model.predict({"x": 10}, type="conf_int").columns.tolist()
        ['.pred_lower', '.pred_upper']
    """
    engine_fit, level = at_penalty(model.engine_fit, penalty), proportion("level", level)
    std_error, times = flag("std_error", std_error), _times_for(model, type, eval_time)
    if isinstance(type, str) and type in ("conf_int", "pred_int"):
        frame, batch = read_batch(model, new_data)
        bounds = interval_columns(engine_fit, batch, type, level, std_error=std_error)
        return pd.DataFrame(bounds, index=frame.index)
    if std_error or level != 0.95:
        raise SpecError("`level` and `std_error` are about intervals. Add type='conf_int'.")
    names = prediction_names(model, type)
    frame, batch = read_batch(model, new_data)
    type = type or cast(PredictionType, model.outcome.prediction_types[0])
    prediction = predict_batch(engine_fit, batch, type, eval_time=times)
    rows, columns = model.outcome.prediction_table(prediction, times)
    if times:
        return pd.DataFrame({".row": rows, **_chosen(columns, names)}, frame.index[rows])
    return pd.DataFrame(_chosen(columns, names), frame.index)


def _times_for(model: FitState, type: object, eval_time: EvalTime) -> tuple[float, ...]:
    """Validate `eval_time`, which one type of prediction needs and no other takes."""
    times = model.outcome.evaluation_times(eval_time)
    survival = isinstance(type, str) and type == "survival"
    if times and not survival:
        raise SpecError("`eval_time` is about probabilities of survival. Add type='survival'.")
    if survival and not times and type in model.outcome.prediction_types:
        raise SpecError("type='survival' needs the times to predict at, as in eval_time=[30, 90].")
    return times


def _chosen(columns: Columns, names: list[str]) -> Columns:
    if lacking := [name for name in names if name not in columns]:
        raise SpecError(f"This engine does not predict {listing(lacking)}. Use another `type`.")
    return {name: columns[name] for name in names}


def prediction_names(model: FitState, type: str | None) -> list[str]:
    """The column names of a type of prediction. Raise if the model does not give that type."""
    types = model.outcome.prediction_types
    type = one_of("type", types[0] if type is None else type, types)
    engine = model.engine_fit.engine
    if type == "prob" and not engine.gives_probabilities(model.engine_fit.args):
        raise SpecError(
            f"With these arguments the {engine.name} engine gives classes, but no probabilities. "
            "Use type='class', or another objective or engine."
        )
    return model.outcome.prediction_names(type)


def read_batch(model: FitState, new_data: NewData) -> tuple[AnyFrame, EncodedBatch]:
    """Read new data, and return it as a table and as a batch for the model's engine."""
    frame = model.reader.table(new_data)
    named = for_reading(frame)
    # Rows of the past look back on the outcomes in their table.
    outcome = model.feeds_back and model.reader.has_outcome(named)
    rows = model.reader.read(named, outcome=outcome)
    return frame, model.engine_fit.input_pipeline.batch(rows, model.engine_fit.engine, truth=False)


def read_design(model: FitState, new_data: NewData) -> tuple[AnyFrame, EncodedBatch]:
    """Like `read_batch`, for reading the design: it has any forecasts that rows look back on."""
    frame, batch = read_batch(model, new_data)
    return frame, model.engine_fit.completed(batch, context_for(batch))


def context_for(batch: EncodedBatch) -> FitContext:
    """The context for predicting outside a search: every core, if the batch is large."""
    return FitContext(threads=core_count() if len(batch.design) > _MAX_ROWS_ON_ONE_THREAD else 1)


def predict_batch(
    fit: EngineFit,
    batch: EncodedBatch,
    type: str | None = None,
    *,
    eval_time: tuple[float, ...] = (),
    level: float | None = None,
) -> Prediction:
    """Predict outside a search. Given a `type`, the engine may skip the work of the others."""
    context = replace(context_for(batch), prediction_type=type, eval_time=eval_time, level=level)
    return at_times(fit.predict(batch, context), eval_time)


def interval_columns(
    engine_fit: EngineFit, batch: EncodedBatch, kind: str, level: float, *, std_error: bool
) -> Columns:
    """Each row's bounds: for the mean, for a new outcome, or for each class's probability."""
    if tailor := engine_fit.tailor:
        tailor.spec.check_interval(kind, std_error=std_error)
    if tailor and tailor.interval and kind == "pred_int":
        prediction = predict_batch(engine_fit, batch, level=level)
        return {".pred_lower": prediction.lower, ".pred_upper": prediction.upper}
    if batch.is_recursive:
        raise SpecError(
            "An engine's own intervals would be too narrow for rows that look back on forecasts. "
            "Add tailor().adjust_conformal_interval(), and ask for type='pred_int'."
        )
    lower, upper, error = engine_fit.engine.interval(engine_fit.state, batch.design, kind, level)
    if tailor:
        lower, upper = tailor.adjust_bounds(lower, upper)
    columns = {".pred_lower": lower, ".pred_upper": upper}
    if (outcome := batch.design.outcome).mode == "classification":
        columns = {
            f"{name}_{label(each)}": bounds[:, position]
            for position, each in enumerate(outcome.levels)
            for name, bounds in columns.items()
        }
    if std_error:
        columns[".std_error"] = error
    if batch.scorable is None:
        return columns
    positions = np.where(batch.scorable, batch.scorable.cumsum() - 1, -1)
    return {name: np.append(values, np.nan)[positions] for name, values in columns.items()}


@shared_args(MODEL_ARGS)
def multi_predict(
    model: FitState,
    /,
    new_data: NewData,
    type: PredictionType | None = None,
    *,
    eval_time: EvalTime = None,
    **values: Any,
) -> pd.DataFrame:
    """Predict new data at several values of `trees`, `neighbors` or `penalty`, from one fit.

    The predictions are those that separate fits with these values would give. After early
    stopping, `trees=k` means the best round among the first k.

    Args:
        type: What to predict, as in `predict`, but no interval. Default: as in `predict`.
        **values: The values of a parameter, as in `trees=[1, 20, 100]`. A number of trees cannot
            exceed the model's own.

    Returns:
        A data frame with one row for each row of `new_data`, each value and any `eval_time`. Its
        columns are `.row` (the row's position, from 0), the parameters and the predictions.

    Examples:
        >>> train = pd.DataFrame({"x": range(1, 11), "y": range(10, 110, 10)})
        >>> spec = tb.nearest_neighbor("regression", neighbors=3, weight_func="rectangular")
        >>> spec.fit("y ~ x", train).multi_predict({"x": 0}, neighbors=[1, 3]).round()
           .row  neighbors  .pred
        0     0          1   10.0
        0     0          3   20.0
    """
    names, points = prediction_names(model, type), path_points(model, values)
    times = _times_for(model, type, eval_time)
    frame, batch = read_batch(model, new_data)
    context = replace(context_for(batch), eval_time=times)
    found = dict(model.engine_fit.predict_path(batch, points, context))
    rows, at = np.divmod(np.arange(len(frame) * len(points)), len(points))
    stacked = Prediction.concatenate([found[position] for position in range(len(points))])
    ordered = at_times(stacked.take(at * len(frame) + rows), times)
    lines, columns = model.outcome.prediction_table(ordered, times)
    rows, at, shown = rows[lines], at[lines], values or points[0]
    settings = {name: np.array([point[name] for point in points])[at] for name in shown}
    return pd.DataFrame({".row": rows, **settings, **_chosen(columns, names)}, frame.index[rows])


def path_points(model: FitState, values: Mapping[str, Any]) -> list[Args]:
    """Check some values of path parameters, and return each combination as a point of the path."""
    engine, fitted = model.engine_fit.engine, model.engine_fit.args
    path = list(engine.path_params(fitted))
    for name in values if path else ["any parameter"]:
        if name not in path:
            raise SpecError(
                f"This {engine.name} fit cannot be read at other values of {name!r}."
                + (f"{did_you_mean(name, path)} It can for {listing(path)}." if path else "")
            )
    lists = {n: list(v) if isinstance(v, Iterable) else [v] for n, v in values.items()}
    if empty := [name for name, listed in lists.items() if not listed]:
        raise SpecError(f"{listing(empty)} has no values. Give at least one.")
    spec, points = model.workflow.extract_spec_parsnip().with_placeholders(lists), []
    for combination in product(*lists.values()):
        args = spec.with_values(dict(zip(lists, combination, strict=True))).engine_args()
        engine.check(args, model.outcome)
        points.append({name: (args if name in lists else fitted)[name] for name in path})
        engine.check_point(fitted, points[-1])
    return list(points)


def at_penalty(engine_fit: EngineFit, penalty: float | None) -> EngineFit:
    """The fit at another glmnet penalty, with its tailor refitted. None keeps its own."""
    if penalty is None:
        return engine_fit
    state = engine_fit.engine.at_penalty(engine_fit.state, number("penalty", penalty, minimum=0))
    tailor = engine_fit.tailor.spec if engine_fit.tailor else None
    return replace(engine_fit, state=state).with_tailor(tailor, FitContext())
