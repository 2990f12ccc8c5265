"""Confidence and prediction intervals."""

from typing import TYPE_CHECKING

import numpy as np

from tidyboost.data.columns import Columns
from tidyboost.data.levels import label
from tidyboost.fitted.feeding import Batch

if TYPE_CHECKING:
    from tidyboost.fitted.training import Trained

KINDS = ("conf_int", "pred_int")


def interval_columns(
    trained: "Trained", batch: Batch, kind: str, level: float, *, std_error: bool
) -> Columns:
    """The ends for each row of a batch: of the mean, of a new outcome, or of each probability."""
    lower, upper, error = trained.engine.interval(trained.state, batch.design, kind, level)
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
