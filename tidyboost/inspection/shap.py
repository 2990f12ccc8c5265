"""What each column adds to a booster's prediction for each row."""

from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.data.frames import NewData, free_name
from tidyboost.errors import DataError, wrap_errors
from tidyboost.fitting.prediction import read_batch
from tidyboost.fitting.state import FitState
from tidyboost.runtime.context import FitContext, core_count


def shap_values(model: FitState, /, new_data: NewData) -> pd.DataFrame:
    """The SHAP values of an xgboost, LightGBM or CatBoost model, by the library's own method.

    There is a column for each that the engine sees, then `.bias`. A row sums to the model's
    margin, before any tailor. In classification that is the margin of the class in `.level`: with
    two classes there is one, in log odds, and with more there is a row for each.

    Example:
        `model.shap_values(new).filter(like="char").mean()`
    """
    frame, values = contributions(model, new_data)
    input_pipeline, (rows, margins, width) = model.engine_fit.input_pipeline, values.shape
    names = [*input_pipeline.encoder.names, free_name(".bias", input_pipeline.encoder.names)]
    table = pd.DataFrame(values.reshape(-1, width), frame.index.repeat(margins), names, copy=False)
    if model.outcome.levels:
        classes = (
            input_pipeline.present
            if margins > 1
            else [input_pipeline.present[input_pipeline.narrowed.event or 0]]
        )
        levels: Any = model.outcome.classes(np.tile(classes, rows))
        table.insert(0, free_name(".level", names), levels)
    return table


def contributions(model: FitState, new_data: NewData) -> tuple[pd.DataFrame, Floats]:
    """New data, and its SHAP values by row, margin and column, with the bias last."""
    engine_fit, (frame, batch) = model.engine_fit, read_batch(model, new_data)
    if not len(batch.design):
        raise DataError("The table has no row that the model can score, so none to explain.")
    context, parts = FitContext(threads=core_count()), batch.design.parts()
    with wrap_errors(engine_fit.engine.name):
        each = [engine_fit.engine.contributions(engine_fit.state, part, context) for part in parts]
    found = np.concatenate(each, dtype=float).reshape(len(batch.design), -1, batch.design.width + 1)
    found *= engine_fit.input_pipeline.rescaling.scale
    found[..., -1] += engine_fit.input_pipeline.rescaling.shift
    if batch.scorable is None:
        return frame, found
    values = np.full((len(frame), *found.shape[1:]), np.nan)
    values[batch.scorable] = found
    return frame, values
