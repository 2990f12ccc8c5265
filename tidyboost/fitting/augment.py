"""Add a model's predictions to a table, as new columns."""

from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import flag, proportion
from tidyboost.data.columns import Columns, Values
from tidyboost.data.dataset import Dataset
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.outcome import EvalTime, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.fitting.prediction import interval_columns, predict_batch
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.fitting.survival import at_times, weights_of
from tidyboost.r_names import refusing_r_arguments
from tidyboost.recipes.learned import timed_steps


@refusing_r_arguments
@shared_args(MODEL_ARGS)
def augment(
    model: FitState,
    /,
    new_data: NewData,
    *,
    eval_time: EvalTime = None,
    level: float | None = None,
    one_step: bool = False,
) -> pd.DataFrame:
    """Add the model's predictions to a table.

    If the formula or the recipe transforms the outcome, as in `log(y) ~ x`, the result has the
    transformed outcome, so that it can be compared with the predictions. With
    `adjust_outcome_scale`, both are in the original units.

    Args:
        level: In regression, also add prediction intervals of this level, as `.pred_lower` and
            `.pred_upper`. They are those of `predict(type="pred_int")`. Default: no intervals.
        one_step: If True, a recipe with `set_time` looks back on the table's own outcomes, so that
            each row is predicted one period ahead. Default: False, which uses forecasts of them.

    Returns:
        A copy of `new_data` with new columns in front. For classification they are `.pred_class`
        and each `.pred_<level>`. For regression they are `.pred`, and `.resid` (the outcome minus
        the prediction) if the table has the outcome. Quantile regression has a column for each
        level, and censored regression has `.pred_time` and `.pred_linear_pred`. With `eval_time`
        each row is repeated for each time, with `.eval_time`, `.pred_survival` and, if the table
        has the outcome, the `.weight_censored` that survival metrics need.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
        >>> tb.linear_reg().fit("y ~ x", train).augment(train.head(2)).round(1)
           .pred  .resid  x    y
        0    2.3    -0.3  1  2.0
        1    4.1     0.9  2  5.0
    """
    engine_fit, times = model.engine_fit, model.outcome.evaluation_times(eval_time)
    level = None if level is None else proportion("level", level)
    if level and model.outcome.mode != "regression":
        raise SpecError(f"`level` adds intervals in regression, not in {model.outcome.mode}.")
    given, pipeline = model.reader.frame(new_data), engine_fit.input_pipeline
    if timed_steps(pipeline.prepared):
        named = with_text_names(given)
        rows = model.reader.read(named, outcome=model.reader.has_outcome(named))
        one_step = flag("one_step", one_step)
        batch = pipeline.batch(rows, engine_fit.engine, one_step=one_step, truth=False)
        frame, truth = _scaled(model, given, rows, pipeline.scored_outcome(rows))
    elif one_step is not False:
        raise SpecError("`one_step` is for a recipe with set_time(). Leave it out.")
    else:
        frame, processed, truth = with_truth(model, given)
        batch = pipeline.encode(replace(processed, y=None), engine_fit.engine)
    prediction = predict_batch(engine_fit, batch, eval_time=times, level=level)
    if level and prediction.lower is None:  # no tailor has made any, so the engine must
        lower, upper = interval_columns(
            engine_fit, batch, "pred_int", level, std_error=False
        ).values()
        prediction = replace(prediction, lower=lower, upper=upper)
    prediction = at_times(prediction, times, weights_of(model.censoring, truth, times))
    return augmented(frame, prediction, model.outcome, truth, times)


def with_truth(
    model: FitState, frame: pd.DataFrame
) -> tuple[pd.DataFrame, Dataset, NDArray[Any] | None]:
    """Preprocess new data, with its outcome if it has one.

    Returns:
        The table with its outcome on the model's scale, the preprocessed rows, and the encoded
        outcome if there are residuals to compute from it.
    """
    named = with_text_names(frame)
    rows = model.reader.read(named, outcome=model.reader.has_outcome(named))
    processed = model.engine_fit.input_pipeline.process(rows)
    frame, truth = _scaled(model, frame, rows, processed.y)
    return frame, processed, truth


def _scaled(
    model: FitState, frame: pd.DataFrame, rows: Dataset, y: Values
) -> tuple[pd.DataFrame, NDArray[Any] | None]:
    """A table with its outcome as preprocessing left it, in `y`, and the truth for residuals."""
    if y is None:
        return frame, None
    outcome = model.outcome
    changed = outcome.name in model.reader.inputs.derived or not _equal(rows.y, y)
    if changed and not outcome.is_censored:
        frame = on_model_scale(frame, outcome.name, outcome.decode(outcome.encode(y)))
    # Classes have no residuals, so new data may hold one that training did not.
    return frame, None if outcome.mode == "classification" else outcome.encode(y)


def augmented(
    frame: pd.DataFrame,
    prediction: Prediction,
    outcome: Outcome,
    truth: NDArray[Any] | None,
    eval_time: tuple[float, ...],
) -> pd.DataFrame:
    """Put predictions in front of a table's columns. Its rows repeat for each evaluation time."""
    if not eval_time:
        return prepend_columns(frame, augmented_columns(prediction, outcome, truth))
    rows, columns = outcome.prediction_table(prediction, eval_time)
    return prepend_columns(frame.take(rows), columns)


def augmented_columns(
    prediction: Prediction, outcome: Outcome, truth: NDArray[Any] | None
) -> Columns:
    """The columns that `augment` adds: the predictions, and the residuals if there is a truth."""
    residuals = {} if truth is None else outcome.residual_columns(prediction, truth)
    return outcome.prediction_columns(prediction) | residuals


def on_model_scale(frame: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """Copy a table, with its outcome's column replaced by values on the model's scale."""
    frame = frame.copy(deep=False)
    frame[next((own for own in frame.columns if str(own) == name), name)] = values
    return frame


def prepend_columns(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Put new columns in front of a table's own. Raise if a name is taken."""
    if clashes := [name for name in columns if name in frame.columns]:
        raise DataError(
            f"The data already has a column {listing(clashes)}, which the predictions would "
            "overwrite. Rename or drop it."
        )
    added = pd.DataFrame(columns, index=pd.RangeIndex(len(frame)))
    return pd.concat([added, frame.reset_index(drop=True)], axis="columns").set_axis(frame.index)


def _equal(before: Any, after: Any) -> bool:
    return before is after or pd.Series(before).equals(pd.Series(after))
