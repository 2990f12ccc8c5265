"""Predict new data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, one_of, proportion
from tidyboost.data.columns import Columns
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.levels import label
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.state import FitState
from tidyboost.fitting.training import EngineFit
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext, core_count

_ROWS_FOR_THREADS = 1000


def predict(
    model: FitState,
    /,
    new_data: NewData,
    type: Literal["numeric", "class", "prob", "conf_int", "pred_int"] | None = None,
    *,
    level: float = 0.95,
    std_error: bool = False,
    penalty: float | None = None,
) -> pd.DataFrame:
    """Predict each row of new data, in order and with its index.

    Args:
        model: A fitted model.
        new_data: A table, an array, one row as a dict, or a list of dicts. It needs no outcome.
        type: `"numeric"` gives `.pred`, `"class"` gives `.pred_class`, and `"prob"` gives
            `.pred_<level>` for each class. The default is numbers or classes, by the mode.
            With `lm` and `glm`, `"conf_int"` gives `.pred_lower` and `.pred_upper` for the mean,
            and with `lm`, `"pred_int"` gives them for a new outcome.
        level: The coverage of intervals.
        std_error: Whether intervals come with `.std_error`.
        penalty: For glmnet, another penalty than the model's own.

    Example:
        `model.predict(new, type="prob")`
    """
    engine_fit, level = at_penalty(model.engine_fit, penalty), proportion("level", level)
    std_error = flag("std_error", std_error)
    if isinstance(type, str) and type in KINDS:
        if engine_fit.tailor and not engine_fit.tailor.spec.only_decides:
            raise SpecError(
                "Intervals are those of the model before its tailor, so they would not match the "
                "predictions. Ask the model of a workflow without it: see remove_tailor()."
            )
        frame, batch = read_batch(model, new_data)
        ends = interval_columns(engine_fit, batch, type, level, std_error=std_error)
        return pd.DataFrame(ends, index=frame.index)
    if std_error or level != 0.95:
        raise SpecError("`level` and `std_error` are about intervals. Add type='conf_int'.")
    names = prediction_names(model, type)
    frame, batch = read_batch(model, new_data)
    context = replace(context_for(batch), prediction_type=type or "class")
    columns = model.outcome.prediction_columns(engine_fit.predict(batch, context))
    return pd.DataFrame({name: columns[name] for name in names}, index=frame.index)


def prediction_names(model: FitState, type: str | None) -> list[str]:
    """The columns of a type of prediction, if the model gives that type."""
    types = model.outcome.prediction_types
    if (type := one_of("type", types[0] if type is None else type, types)) == "prob":
        require_probabilities(model)
    return model.outcome.prediction_names(type)


def read_batch(model: FitState, new_data: NewData) -> tuple[pd.DataFrame, EncodedBatch]:
    """New data as a frame, and as rows ready for the model's engine."""
    frame = model.reader.frame(new_data)
    rows = model.reader.read(with_text_names(frame))
    return frame, model.engine_fit.input_pipeline.batch(rows, model.engine_fit.engine)


def context_for(batch: EncodedBatch) -> FitContext:
    """The circumstances of a user's own prediction."""
    return FitContext(threads=core_count() if len(batch.design) > _ROWS_FOR_THREADS else 1)


def require_probabilities(model: FitState) -> None:
    """Raise unless the model predicts probabilities."""
    engine = model.engine_fit.engine
    if not engine.gives_probabilities(model.engine_fit.args):
        raise SpecError(
            f"With these arguments the {engine.name} engine gives classes, but no probabilities. "
            "Use type='class', or another objective or engine."
        )


KINDS = ("conf_int", "pred_int")


def interval_columns(
    engine_fit: EngineFit, batch: EncodedBatch, kind: str, level: float, *, std_error: bool
) -> Columns:
    """The ends for each row of a batch: of the mean, of a new outcome, or of each probability."""
    lower, upper, error = engine_fit.engine.interval(engine_fit.state, batch.design, kind, level)
    columns = {".pred_lower": lower, ".pred_upper": upper}
    if classes := batch.design.outcome.levels:
        columns = {
            f"{name}_{label(each)}": ends[:, position]
            for position, each in enumerate(classes)
            for name, ends in columns.items()
        }
    if std_error:
        columns[".std_error"] = error
    if batch.scorable is None:
        return columns
    places = np.where(batch.scorable, batch.scorable.cumsum() - 1, -1)
    return {name: np.append(values, np.nan)[places] for name, values in columns.items()}


def multi_predict(
    model: FitState,
    /,
    new_data: NewData,
    type: Literal["numeric", "class", "prob"] | None = None,
    **values: Any,
) -> pd.DataFrame:
    """What separate fits with other values of `trees`, `neighbors` or `penalty` would predict.

    The frame has `.row`, the parameters and the predictions, with a row for each data row and
    value. After early stopping, `trees=k` means the best round among the first k.

    Example:
        `model.multi_predict(new, trees=[1, 20, 100])`
    """
    names, points = prediction_names(model, type), path_points(model, values)
    frame, batch = read_batch(model, new_data)
    found = dict(model.engine_fit.predict_path(batch, points, context_for(batch)))
    rows, at = np.divmod(np.arange(len(frame) * len(points)), len(points))
    stacked = Prediction.concatenate([found[position] for position in range(len(points))])
    columns = model.outcome.prediction_columns(stacked.take(at * len(frame) + rows))
    shown = values or points[0]
    settings = {name: np.array([point[name] for point in points])[at] for name in shown}
    return pd.DataFrame(
        {".row": rows, **settings, **{name: columns[name] for name in names}}, frame.index[rows]
    )


def path_points(model: FitState, values: Mapping[str, Any]) -> list[Args]:
    """Every combination of some values of path parameters, checked, as points of the path."""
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
    """The fit, read at another penalty if one is given."""
    if penalty is None:
        return engine_fit
    state = engine_fit.engine.at_penalty(engine_fit.state, number("penalty", penalty, minimum=0))
    tailor = engine_fit.tailor.spec if engine_fit.tailor else None
    return replace(engine_fit, state=state).tailored(tailor, FitContext())
