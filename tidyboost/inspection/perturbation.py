"""Predict a table with some columns changed, for permutation importance and partial dependence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.dataset import Dataset, RowMetadata
from tidyboost.data.frames import NewData
from tidyboost.data.prediction import Prediction
from tidyboost.data.schema import Field
from tidyboost.data.sparse import SparseColumn, stored_cells
from tidyboost.data.sparse_tables import for_reading
from tidyboost.errors import DataError, SpecError, did_you_mean, listing
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.prediction import context_for, predict_batch
from tidyboost.fitting.state import FitState
from tidyboost.fitting.survival import at_times
from tidyboost.protocols.workflow import Unchanged
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.scoring.metric import Scorer


@runtime_checkable
class Blended(Protocol):
    """A fitted model stack: models that each read the table, and whose predictions are blended."""

    def extract_members(self) -> dict[str, FitState]:
        """The fitted members, by name."""

    def predict(self, new_data: NewData) -> pd.DataFrame:
        """Predict numbers or classes."""

    def blend(self, predictions: Mapping[str, Prediction], rows: int, /) -> Prediction:
        """Combine the members' predictions into one."""


Explainable: TypeAlias = "FitState | Blended"


def explained_models(model: Explainable) -> "list[FitState]":
    """A blend's members, or else the model itself. They all have the same outcome."""
    found = list(model.extract_members().values()) if isinstance(model, Blended) else [model]
    if not found:
        raise SpecError("No member has a weight, so no column matters. Lower the `penalty`.")
    return found


def predictors_of(model: Explainable) -> dict[str, Field]:
    """The table's columns that a model needs, with their training types."""
    fields: dict[str, Field] = {}
    for each in explained_models(model):
        inputs = each.reader.inputs
        names = inputs.sources(inputs.needed())
        fields |= {name: each.reader.schema.fields[name] for name in names}
    return fields


_MAX_CELLS = 2**19


class ColumnOverride(NamedTuple):
    """New values for some columns, at the positions `rows` (which may repeat), or in every row."""

    rows: Ints | None
    columns: Columns

    def apply(self, table: Dataset) -> Dataset:
        """Take those rows of a table, and put the new values in."""
        taken = table if self.rows is None else table.take(self.rows)
        return replace(taken, x={**taken.x, **self.columns})


@dataclass(frozen=True, eq=False)
class PerturbedPredictor:
    """Predicts one table again and again, each time with other values in some columns.

    Attributes:
        model: The fitted model, or the first member of a blend.
        frame: The table.
        rows: The table's predictors and offsets before preprocessing, in their training types.
        explained: What is explained: `model` itself, or the blend.
    """

    model: FitState
    frame: pd.DataFrame
    rows: Dataset
    explained: Explainable

    @classmethod
    def of(cls, explained: Explainable, data: NewData) -> "PerturbedPredictor":
        """Read a table once."""
        model = explained_models(explained)[0]
        if not all(each.rows_are_independent for each in explained_models(explained)):
            raise SpecError(
                "The model looks back on earlier rows, so one row cannot be changed by itself. "
                "Explain model.extract_fit_parsnip() on model.extract_recipe().bake(data), in "
                "which each lag is a column."
            )
        frame = for_reading(model.reader.table(data))
        if not len(frame):
            raise DataError("The table has no rows to explain the model with.")
        columns: Columns = {}
        for each in explained_models(explained):
            columns |= each.reader.schema.conform(frame, each.reader.inputs.to_predict(frame))
        rows = Dataset(columns, None, model.reader.inputs.outcome, RowMetadata.plain(len(frame)))
        return cls(model, frame, rows, explained)

    @cached_property
    def predictors(self) -> dict[str, Field]:
        """The table's columns that the model needs."""
        return predictors_of(self.explained)

    @property
    def weights(self) -> Floats | None:
        """The weights that metrics use, if the workflow has them and the table does too."""
        weights = self.model.workflow.case_weights
        if weights is None or not weights.scored or weights.column not in self.frame:
            return None
        return weights.read(self.frame[weights.column])

    def column(self, name: object) -> Values:
        """One predictor's values."""
        if str(name) not in self.predictors:
            raise SpecError(
                f"The model has no predictor {name!r}.{did_you_mean(name, self.predictors)} "
                f"Name one of the table's own columns: {listing(self.predictors)}."
            )
        values = self.rows.x[str(name)]
        return np.asarray(values) if isinstance(values, SparseColumn) else values

    def blocks(self, copies: int) -> Iterator[slice]:
        """Split some copies of the table into blocks that are small enough to predict at once."""
        step = max(_MAX_CELLS // max(stored_cells(self.rows.x), len(self.rows)), 1)
        return (slice(start, min(start + step, copies)) for start in range(0, copies, step))

    def batch(self, model: FitState, change: ColumnOverride | None = None) -> EncodedBatch:
        """Encode the table for a model's engine. Only the unchanged table gives warnings."""
        pipeline, engine = model.engine_fit.input_pipeline, model.engine_fit.engine
        if change is None:
            return pipeline.batch(model.reader.reread(self.rows), engine)
        with caught_warnings():
            if change.columns.keys() <= self._direct and self._encoded.scorable is None:
                # On a wide table, encoding only these columns saves a third of the time.
                design = self._encoded.design
                matched = pipeline.encoder.match(change.columns)
                if pipeline.scorable(matched, engine) is None:
                    dataset = change._replace(columns=matched).apply(design.dataset)
                    return EncodedBatch(replace(design, dataset=dataset))
            return pipeline.batch(model.reader.reread(change.apply(self.rows)), engine)

    def predict(
        self, change: ColumnOverride | None = None, scorer: Scorer | None = None
    ) -> Prediction:
        """Predict the table, with or without a change. A `scorer` says what is needed of that."""
        if not isinstance(self.explained, Blended):
            batch = self.batch(self.model, change)
            context = context_for(batch)
            if scorer:
                needs = scorer.metrics[0].needs
                kind = needs if needs in ("class", "prob") else None
                context = replace(
                    context, prediction_type=kind, eval_time=scorer.eval_time, level=scorer.level
                )
            return at_times(self.model.engine_fit.predict(batch, context), context.eval_time)
        by_member = {
            name: predict_batch(member.engine_fit, self.batch(member, change))
            for name, member in self.explained.extract_members().items()
        }
        rows = self.rows if change is None or change.rows is None else change.rows
        return self.explained.blend(by_member, len(rows))

    @cached_property
    def _direct(self) -> set[str]:
        """The columns that reach the encoder unchanged, and that nothing is computed from."""
        inputs, prepared = self.model.reader.inputs, self.model.engine_fit.input_pipeline.prepared
        if self.explained is not self.model or not isinstance(prepared, Unchanged):
            return set()
        return set(inputs.columns) - {*inputs.sources(inputs.derived), *inputs.offset_columns}

    @cached_property
    def _encoded(self) -> EncodedBatch:
        return self.batch(self.model)
