"""SHAP values: what each column contributes to a boosted model's prediction for each row."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Values
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.frames import NewData, free_name
from tidyboost.data.sparse import from_dense
from tidyboost.data.sparse_tables import MAX_DENSE_RESULT, sparse_frame
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, wrap_errors
from tidyboost.fitting.prediction import read_design
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.runtime.context import FitContext, core_count


@shared_args(MODEL_ARGS)
def shap_values(model: FitState, /, new_data: NewData) -> pd.DataFrame:
    """Compute SHAP values, which split each prediction into a contribution from each column.

    This needs the xgboost, lightgbm or catboost engine, and uses that library's exact method. The
    values of a row sum to the model's raw score (its margin), before any tailor. With two classes
    that is the log odds of the class in `.level`. Any offset is part of `.bias`. In quantile
    regression they sum to each level's own prediction, before any that cross are sorted. In
    censored regression they sum to the log of the time or, with a Cox objective, of the hazard.

    Returns:
        A data frame with a column for each column that the engine sees, and then `.bias`, the
        baseline score. Classification adds `.level`, and quantile regression `.quantile_level`. It
        has one row for each row of `new_data`, or one for each row and level, or with more than
        two classes one for each row and class. If the model's columns are sparse and the frame
        would take over 268 MB, its columns are pandas sparse columns.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ X", sine)
        >>> values = model.shap_values(sine)
        >>> values.columns.tolist()
        ['X', '.bias']
        >>> np.allclose(values.sum(axis="columns"), model.predict(sine)[".pred"], atol=1e-5)
        True
    """
    frame, batch = read_design(model, new_data)
    pipeline, parts = model.engine_fit.input_pipeline, contributions(model, batch.design)
    names = [*pipeline.encoder.names, free_name(".bias", pipeline.encoder.names)]
    rows, first = len(frame), next(parts)
    margins = first.shape[1]
    scored = np.ones(rows, bool) if batch.scorable is None else batch.scorable
    flat = (part.reshape(-1, len(names)) for part in chain([first], parts))
    huge = batch.design.is_sparse and rows * margins * len(names) > MAX_DENSE_RESULT
    table = (_sparse_table if huge else _dense_table)(
        flat, scored.repeat(margins), frame.index.repeat(margins), names
    )
    if (levels := margin_levels(model, margins)) is None:
        return table
    name = free_name(".quantile_level" if model.outcome.quantile_levels else ".level", names)
    first_column = pd.DataFrame({name: levels[np.tile(np.arange(margins), rows)]}, table.index)
    return pd.concat([first_column, table], axis="columns")


def margin_levels(model: FitState, margins: int) -> Values | None:
    """The class or the quantile level of each of a model's raw scores, if they have one."""
    if model.outcome.mode != "classification":
        return np.array(model.outcome.quantile_levels) if model.outcome.quantile_levels else None
    pipeline = model.engine_fit.input_pipeline
    event = pipeline.present[pipeline.training_outcome.event or 0]
    return model.outcome.classes(np.array(pipeline.present if margins > 1 else [event]))


def mean_absolute_shap(model: FitState, new_data: NewData) -> Floats:
    """The mean size of each column's SHAP values, over the rows that can be scored."""
    total, count = np.zeros(model.engine_fit.input_pipeline.encoder.width), 0
    for part in contributions(model, read_design(model, new_data)[1].design):
        total += np.abs(part, out=part)[:, :, :-1].sum(axis=(0, 1))
        count += part.shape[0] * part.shape[1]
    return total / count


def contributions(model: FitState, design: DesignMatrix) -> Iterator[Floats]:
    """The SHAP values of each part of the rows, by row, margin and column, with the bias last."""
    if not len(design):
        raise DataError("The table has no row that the model can score, so none to explain.")
    fit, context = model.engine_fit, FitContext(threads=core_count())
    for part in design.parts():
        with wrap_errors(fit.engine.name):
            found = np.array(fit.engine.contributions(fit.state, part, context), float)
        found = found.reshape(len(part), -1, part.width + 1)
        found *= fit.input_pipeline.rescaling.scale
        found[..., -1] += fit.input_pipeline.rescaling.shift
        yield found


def _dense_table(
    parts: Iterable[Floats], scored: NDArray[np.bool_], index: "pd.Index[Any]", names: list[str]
) -> pd.DataFrame:
    values, positions, start = np.full((len(index), len(names)), np.nan), np.flatnonzero(scored), 0
    for part in parts:
        values[positions[start : start + len(part)]] = part
        start += len(part)
    return pd.DataFrame(values, index, names, copy=False)


def _sparse_table(
    parts: Iterable[Floats], scored: NDArray[np.bool_], index: "pd.Index[Any]", names: list[str]
) -> pd.DataFrame:
    """Store no zeros, which are all that a column contributes if no tree splits on it."""
    from scipy.sparse import vstack

    matrix = vstack([*map(from_dense, parts), from_dense(np.full((1, len(names)), np.nan))], "csr")
    return sparse_frame(matrix[np.where(scored, scored.cumsum() - 1, -1)], index, names)
