"""Join the predictors, the outcome and the weights that `fit_xy` is given into one table."""

from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.frames import as_frame, free_name, to_pandas, with_text_names
from tidyboost.data.selectors import everything
from tidyboost.data.sparse_tables import AnyFrame, SparseTable, is_scipy_matrix, with_columns
from tidyboost.data.weights import CaseWeights, importance_weights
from tidyboost.errors import DataError
from tidyboost.workflows.preprocessors import Variables, workflow_variables


def join_xy(x: Any, y: Any, weights: Any) -> tuple[AnyFrame, Variables, CaseWeights | None]:
    """Return the joined table, its outcome and predictors, and its column of weights if any."""
    if isinstance(x, np.ndarray | list):
        if np.ndim(x) != 2:
            raise DataError(f"`x` must have rows and columns, but its shape is {np.shape(x)}.")
        x = pd.DataFrame(x, copy=False)
    frame = SparseTable.of(x) if is_scipy_matrix(x) else with_text_names(as_frame(x, "x"))
    values = _column("y", y, frame)
    if (
        isinstance(frame, pd.DataFrame)
        and values.name in frame
        and frame[str(values.name)].equals(values)
    ):
        raise DataError(f"The outcome {values.name!r} is among the predictors. Drop it from `x`.")
    outcome = free_name(values.name if isinstance(values.name, str) else ".outcome", frame.columns)
    columns = {outcome: values}
    if weights is not None and not isinstance(weights, CaseWeights):
        name = free_name(".weights", [*frame.columns, outcome])
        columns[name], weights = _column("case_weights", weights, frame), importance_weights(name)
    table: AnyFrame
    if isinstance(frame, SparseTable):
        table = with_columns(frame, columns)
    else:  # adding columns one by one would warn of a fragmented frame
        table = pd.concat([frame, pd.DataFrame(columns)], axis="columns")
    return table, workflow_variables(outcome, everything()), weights


def _column(argument: str, given: Any, frame: AnyFrame) -> "pd.Series[Any]":
    """Convert a vector to a Series with the frame's index, matching the rows by position."""
    given = given.toarray() if is_scipy_matrix(given) else to_pandas(given)
    if np.ndim(given) == 2 and np.shape(given)[1] == 1:
        given = pd.DataFrame(given).iloc[:, 0]
    if np.shape(given) != (len(frame),):
        raise DataError(
            f"`{argument}` must have one value for each of the {len(frame):,} rows of `x`, but "
            f"its shape is {np.shape(given)}."
        )
    values, rows = pd.Series(given), frame.index
    own = isinstance(given, pd.Series) and not values.index.equals(rows)
    if own and values.index.is_unique and values.index.isin(rows).all():
        raise DataError(
            f"`{argument}` has the index of `x` in another order. Line them up with "
            f"{argument}.loc[x.index], or pass {argument}.to_numpy() to go by position."
        )
    return values.set_axis(rows)
