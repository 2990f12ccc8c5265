"""Everything that a model predicts, in one table, for the server, MLflow and the command."""

from contextlib import nullcontext, suppress

import pandas as pd

from tidyboost.arguments import proportion
from tidyboost.data.frames import NewData
from tidyboost.data.outcome import EvalTime
from tidyboost.errors import SpecError
from tidyboost.fitting.prediction import interval_columns, predict_batch, read_batch
from tidyboost.fitting.state import FitState
from tidyboost.scoring.metric import DEFAULT_LEVEL
from tidyboost.serving.inputs import input_fields
from tidyboost.serving.predictors import Predictor


def predict_all(
    model: Predictor, new_data: NewData, *, level: float | None = None, eval_time: EvalTime = None
) -> pd.DataFrame:
    """Predict classes with their probabilities, or numbers with any prediction intervals.

    The result has one row for each row of `new_data`, with its index. A `level` is refused by a
    model that has no intervals. Each `eval_time` adds a column such as `.pred_survival_30`.
    """
    level = None if level is None else proportion("level", level)
    if not isinstance(model, FitState):
        if eval_time is not None:
            raise SpecError("`eval_time` is for censored regression. Leave it out.")
        return model.all_predictions(new_data, level)
    fit, outcome = model.engine_fit, model.outcome
    times, regression = outcome.evaluation_times(eval_time), outcome.mode == "regression"
    if level and not regression:
        raise SpecError(f"`level` adds intervals in regression, not in {outcome.mode}.")
    frame, batch = read_batch(model, new_data)
    coverage = (level or DEFAULT_LEVEL) if regression else None
    prediction = predict_batch(fit, batch, eval_time=times, level=coverage)
    columns = outcome.prediction_columns(prediction)
    # An engine's own intervals reach only some of a forecast's rows, so they must be asked for.
    if coverage and prediction.lower is None and (level or not model.feeds_back):
        with nullcontext() if level else suppress(SpecError):  # from an engine that has none
            columns |= interval_columns(fit, batch, "pred_int", coverage, std_error=False)
    if times and prediction.survival is not None:
        names = (f".pred_survival_{time:.15g}" for time in times)
        columns |= dict(zip(names, prediction.survival.T, strict=True))
    return pd.DataFrame(columns, frame.index)


def no_predictions(model: Predictor, level: float | None, eval_time: EvalTime) -> pd.DataFrame:
    """The columns that `predict_all` gives, with no rows. It raises if an argument is wrong."""
    no_rows = pd.DataFrame(columns=list(input_fields(model)))
    return predict_all(model, no_rows, level=level, eval_time=eval_time)
