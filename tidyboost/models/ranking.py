"""Train a model inside a recipe step, to measure the importance of the step's columns."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, kind_of
from tidyboost.data.dataset import Dataset
from tidyboost.data.outcome import Mode
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.schema import Field, Schema
from tidyboost.data.selectors import everything
from tidyboost.data.sparse import runs
from tidyboost.data.sparse_tables import to_frame
from tidyboost.errors import SpecError
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.preprocessing import preprocess
from tidyboost.fitting.training import train
from tidyboost.fitting.validation import engine_outcome, validate_training_data
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Model
from tidyboost.runtime.cache import cache_of
from tidyboost.runtime.context import FitContext
from tidyboost.workflows._workflow import Workflow


class _Spec(Model, Protocol):
    """What ranking needs of a `ModelSpec`, whose module imports it."""

    @property
    def mode(self) -> Mode | None: ...
    @property
    def modes(self) -> tuple[Mode, ...]: ...


def column_importance(spec: _Spec, rows: Dataset, method: str, context: FitContext) -> Floats:
    """Train on some rows, and measure the importance of each column of `rows.x`.

    The result is kept with the spec, so a search over how many columns to keep trains once a fold.
    """

    def measure() -> Floats:
        return _importance(_fit(spec, rows, context), rows, method, context.seed)

    columns = [(run.names, run.matrix() if run.block else run.values) for run in runs(rows.x)]
    key = digest_of((columns, replace(rows, x={}), method, context.seed))
    return cache_of(spec).get_with_warnings(key, measure)


def _fit(spec: _Spec, rows: Dataset, context: FitContext) -> FittedModel:
    if spec.mode is None and {"classification", "regression"} <= set(spec.modes):
        spec = spec.set_mode("regression" if kind_of(rows.y) == "numeric" else "classification")
    engine, args = spec.load_engine(), spec.engine_args()
    if rows.weights is not None and not isinstance(engine, MetaEngine):
        engine.require_weights()
    workflow = Workflow(model=spec).add_variables(rows.outcome, everything())
    columns = {**rows.x, rows.outcome: rows.y}
    fields = {name: Field.of(values, text=name in rows.text) for name, values in columns.items()}
    reader = Reader(Inputs(rows.outcome, tuple(rows.x)), Schema(fields))
    outcome = validate_training_data(workflow, reader, rows, rows).outcome
    own = engine_outcome(engine, args, outcome)
    preprocessed = preprocess(workflow, rows, own, engine.held_out(args), context)
    return FittedModel(workflow, reader, outcome, train(engine, preprocessed, args, context))


def _importance(model: FittedModel, rows: Dataset, method: str, seed: int) -> Floats:
    """Each column's importance: the sum over its dummy columns, or their largest coefficient."""
    options: dict[str, Any] = {"method": method}
    if method != "model":
        frame = to_frame({**rows.x, rows.outcome: rows.y}, pd.RangeIndex(len(rows)))
        options |= {"train": frame, "seed": seed}
    try:
        table = model.vi(sort=False, **options)
    except SpecError as error:  # the step supplies the rows itself
        raise SpecError(str(error).replace(", with train=data", "")) from None
    widths = 1 if method == "permute" else model.engine_fit.input_pipeline.encoder.widths
    by_column = table["Importance"].groupby(np.repeat(np.arange(len(rows.x)), widths))
    totals = by_column.max() if "Sign" in table else by_column.sum()
    return np.asarray(totals.reindex(range(len(rows.x))), float)
