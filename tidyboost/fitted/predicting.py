"""Predict new data."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import pandas as pd

from tidyboost.arguments import flag, one_of, proportion
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.errors import SpecError
from tidyboost.fitted.feeding import Batch
from tidyboost.fitted.intervals import KINDS, interval_columns
from tidyboost.fitted.summaries import at_penalty
from tidyboost.running.run import Run, core_count

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel

_ROWS_FOR_THREADS = 1000


def predict(
    model: "FittedModel",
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
    trained, level = at_penalty(model.trained, penalty), proportion("level", level)
    std_error = flag("std_error", std_error)
    if isinstance(type, str) and type in KINDS:
        if trained.tailor and not trained.tailor.spec.only_decides:
            raise SpecError(
                "Intervals are those of the model before its tailor, so they would not match the "
                "predictions. Ask the model of a workflow without it: see remove_tailor()."
            )
        frame, batch = read_batch(model, new_data)
        ends = interval_columns(trained, batch, type, level, std_error=std_error)
        return pd.DataFrame(ends, index=frame.index)
    if std_error or level != 0.95:
        raise SpecError("`level` and `std_error` are about intervals. Add type='conf_int'.")
    names = prediction_names(model, type)
    frame, batch = read_batch(model, new_data)
    run = replace(run_for(batch), wanted=type or "class")
    columns = trained.predict(batch, run).columns(model.outcome)
    return pd.DataFrame({name: columns[name] for name in names}, index=frame.index)


def prediction_names(model: "FittedModel", type: str | None) -> list[str]:
    """The columns of a type of prediction, if the model gives that type."""
    types = ("class", "prob") if model.outcome.levels else ("numeric",)
    if one_of("type", types[0] if type is None else type, types) != "prob":
        return [".pred_class" if model.outcome.levels else ".pred"]
    require_probabilities(model)
    return model.outcome.probability_names


def read_batch(model: "FittedModel", new_data: NewData) -> tuple[pd.DataFrame, Batch]:
    """New data as a frame, and as rows ready for the model's engine."""
    frame = model.reader.frame(new_data)
    rows = model.reader.read(with_text_names(frame))
    return frame, model.trained.feed.batch(rows, model.trained.engine)


def run_for(batch: Batch) -> Run:
    """The circumstances of a user's own prediction."""
    return Run(threads=core_count() if len(batch.design) > _ROWS_FOR_THREADS else 1)


def require_probabilities(model: "FittedModel") -> None:
    """Raise unless the model predicts probabilities."""
    engine = model.trained.engine
    if not engine.gives_probabilities(model.trained.args):
        raise SpecError(
            f"With these arguments the {engine.name} engine gives classes, but no probabilities. "
            "Use type='class', or another objective or engine."
        )
