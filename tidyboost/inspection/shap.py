"""SHAP values: what each column contributes to a boosted model's prediction for each row."""

from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.data.frames import NewData, free_name
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, wrap_errors
from tidyboost.fitting.prediction import read_batch
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.runtime.context import FitContext, core_count


@shared_args(MODEL_ARGS)
def shap_values(model: FitState, /, new_data: NewData) -> pd.DataFrame:
    """Compute SHAP values, which split each prediction into a contribution from each column.

    This needs the xgboost, lightgbm or catboost engine, and uses that library's exact method. The
    values of a row sum to the model's raw score (its margin), before any tailor. With two classes
    that is the log odds of the class in `.level`.

    Returns:
        A data frame with a column for each column that the engine sees, and then `.bias`, the
        baseline score. Classification adds `.level`. It has one row for each row of `new_data`,
        or with more than two classes one for each row and class.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ X", sine)
        >>> values = model.shap_values(sine)
        >>> values.columns.tolist()
        ['X', '.bias']
        >>> np.allclose(values.sum(axis="columns"), model.predict(sine)[".pred"], atol=1e-5)
        True
    """
    frame, values = contributions(model, new_data)
    pipeline, (rows, margins, width) = model.engine_fit.input_pipeline, values.shape
    names = [*pipeline.encoder.names, free_name(".bias", pipeline.encoder.names)]
    table = pd.DataFrame(values.reshape(-1, width), frame.index.repeat(margins), names, copy=False)
    if model.outcome.mode == "classification":
        event = pipeline.present[pipeline.training_outcome.event or 0]
        classes = pipeline.present if margins > 1 else [event]
        levels: Any = model.outcome.classes(np.tile(classes, rows))
        table.insert(0, free_name(".level", names), levels)
    return table


def contributions(model: FitState, new_data: NewData) -> tuple[pd.DataFrame, Floats]:
    """Read new data, and compute its SHAP values by row, margin and column, with the bias last."""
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
