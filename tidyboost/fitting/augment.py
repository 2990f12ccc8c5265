"""Put predictions beside the table that they are about."""

from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns
from tidyboost.data.dataset import Dataset
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, listing
from tidyboost.fitting.prediction import context_for
from tidyboost.fitting.state import FitState


def augment(model: FitState, /, new_data: NewData) -> pd.DataFrame:
    """New data with the predictions in front: classes and probabilities, or `.pred` and `.resid`.

    An outcome that the formula or recipe transforms is given on the model's scale.
    """
    frame, processed, truth = with_truth(model, model.reader.frame(new_data))
    batch = model.engine_fit.input_pipeline.encode(
        replace(processed, y=None), model.engine_fit.engine
    )
    prediction = model.engine_fit.predict(batch, context_for(batch))
    return beside(frame, augmented_columns(prediction, model.outcome, truth))


def with_truth(
    model: FitState, frame: pd.DataFrame
) -> tuple[pd.DataFrame, Dataset, NDArray[Any] | None]:
    """New data with its outcome on the model's scale, its processed rows, and any true numbers."""
    named, outcome = with_text_names(frame), model.outcome
    rows = model.reader.read(named, outcome=model.reader.has_outcome(named))
    processed = model.engine_fit.input_pipeline.process(rows)
    if processed.y is not None and (
        outcome.name in model.reader.inputs.derived or not _same(rows.y, processed.y)
    ):
        frame = on_model_scale(frame, outcome.name, outcome.decode(outcome.encode(processed.y)))
    truth = (
        None
        if processed.y is None or outcome.mode == "classification"
        else outcome.encode(processed.y)
    )
    return frame, processed, truth


def augmented_columns(
    prediction: Prediction, outcome: Outcome, truth: NDArray[Any] | None
) -> Columns:
    """The columns that `augment` adds."""
    residuals = {} if truth is None else outcome.residual_columns(prediction, truth)
    return outcome.prediction_columns(prediction) | residuals


def on_model_scale(frame: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """A user's table with its outcome on the model's scale."""
    frame = frame.copy(deep=False)
    frame[next((own for own in frame.columns if str(own) == name), name)] = values
    return frame


def beside(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Our columns, then the user's."""
    if clashes := [name for name in columns if name in frame.columns]:
        raise DataError(
            f"The data already has a column {listing(clashes)}, which the predictions would "
            "overwrite. Rename or drop it."
        )
    ours = pd.DataFrame(columns, index=pd.RangeIndex(len(frame)))
    return pd.concat([ours, frame.reset_index(drop=True)], axis="columns").set_axis(frame.index)


def _same(before: Any, after: Any) -> bool:
    return before is after or pd.Series(before).equals(pd.Series(after))
