"""What each column adds to a booster's prediction for each row."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.data.frames import NewData, free_name
from tidyboost.errors import DataError
from tidyboost.fitted.predicting import read_batch
from tidyboost.running.failures import blaming
from tidyboost.running.run import Run, core_count

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel


def shap_values(model: "FittedModel", /, new_data: NewData) -> pd.DataFrame:
    """The SHAP values of an xgboost, LightGBM or CatBoost model, by the library's own method.

    There is a column for each that the engine sees, then `.bias`. A row sums to the model's
    margin, before any tailor. In classification that is the margin of the class in `.level`: with
    two classes there is one, in log odds, and with more there is a row for each.

    Example:
        `model.shap_values(new).filter(like="char").mean()`
    """
    frame, values = contributions(model, new_data)
    feed, (rows, margins, width) = model.trained.feed, values.shape
    names = [*feed.encoder.names, free_name(".bias", feed.encoder.names)]
    table = pd.DataFrame(values.reshape(-1, width), frame.index.repeat(margins), names, copy=False)
    if model.outcome.levels:
        classes = feed.present if margins > 1 else [feed.present[feed.narrowed.event or 0]]
        levels: Any = model.outcome.classes(np.tile(classes, rows))
        table.insert(0, free_name(".level", names), levels)
    return table


def contributions(model: "FittedModel", new_data: NewData) -> tuple[pd.DataFrame, Floats]:
    """New data, and its SHAP values by row, margin and column, with the bias last."""
    trained, (frame, batch) = model.trained, read_batch(model, new_data)
    if not len(batch.design):
        raise DataError("The table has no row that the model can score, so none to explain.")
    run, parts = Run(threads=core_count()), batch.design.parts()
    with blaming(trained.engine.name):
        each = [trained.engine.contributions(trained.state, part, run) for part in parts]
    found = np.concatenate(each, dtype=float).reshape(len(batch.design), -1, batch.design.width + 1)
    found *= trained.feed.rescaling.scale
    found[..., -1] += trained.feed.rescaling.shift
    if batch.scorable is None:
        return frame, found
    values = np.full((len(frame), *found.shape[1:]), np.nan)
    values[batch.scorable] = found
    return frame, values
