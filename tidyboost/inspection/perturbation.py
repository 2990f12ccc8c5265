"""Ask a model what it would predict for a table if one column held other values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import pandas as pd

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.dataset import Dataset, RowMetadata
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.prediction import Prediction
from tidyboost.data.schema import Field
from tidyboost.errors import DataError, SpecError, did_you_mean, listing
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.prediction import context_for
from tidyboost.fitting.state import FitState
from tidyboost.protocols.workflow import Unchanged
from tidyboost.runtime.warnings import caught_warnings


@runtime_checkable
class Blended(Protocol):
    """Fitted models that each read the table, and whose predictions are blended."""

    def extract_members(self) -> dict[str, FitState]:
        """The models, by name."""

    def predict(self, new_data: NewData) -> pd.DataFrame:
        """Numbers or classes."""

    def blend(self, answers: Mapping[str, Prediction], rows: int) -> Prediction:
        """One prediction from the models' own."""


Explained: TypeAlias = "FitState | Blended"


def readers(model: Explained) -> "list[FitState]":
    """The models that read the table. The first speaks for all about the outcome."""
    found = list(model.extract_members().values()) if isinstance(model, Blended) else [model]
    if not found:
        raise SpecError("No member has a weight, so no column matters. Lower the `penalty`.")
    return found


def predictors_of(model: Explained) -> dict[str, Field]:
    """The table's columns that a model needs, with their training types."""
    fields: dict[str, Field] = {}
    for each in readers(model):
        inputs = each.reader.inputs
        names = inputs.sources(inputs.needed())
        fields |= {name: each.reader.schema.fields[name] for name in names}
    return fields


_CELLS = 2**19


class ColumnOverride(NamedTuple):
    """Other values for one column, in some rows (which may repeat) or else in all."""

    rows: Ints | None
    name: str
    values: Values

    def made_to(self, table: Dataset) -> Dataset:
        """Those rows of a table, with the other values."""
        taken = table if self.rows is None else table.take(self.rows)
        return replace(taken, x={**taken.x, self.name: self.values})


@dataclass(frozen=True, eq=False)
class PerturbedPredictor:
    """A table's own columns, in their training types, with the model that reads them.

    `whole` is what is explained: `model` itself, or a blend of which it is the first member.
    """

    model: FitState
    frame: pd.DataFrame
    rows: Dataset
    whole: Explained

    @classmethod
    def of(cls, whole: Explained, data: NewData) -> "PerturbedPredictor":
        """Read a table once."""
        model = readers(whole)[0]
        frame = with_text_names(model.reader.frame(data))
        if not len(frame):
            raise DataError("The table has no rows to explain the model with.")
        columns: Columns = {}
        for each in readers(whole):
            inputs = each.reader.inputs
            columns |= each.reader.schema.conform(frame, inputs.sources(inputs.needed(frame)))
        rows = Dataset(columns, None, model.reader.inputs.outcome, RowMetadata.plain(len(frame)))
        return cls(model, frame, rows, whole)

    @cached_property
    def predictors(self) -> dict[str, Field]:
        """The table's columns that the model needs."""
        return predictors_of(self.whole)

    @property
    def weights(self) -> Floats | None:
        """The rows' frequency weights, if the workflow has them and the table does too."""
        weights = self.model.workflow.case_weights
        if weights is None or not weights.frequency or weights.column not in self.frame:
            return None
        return weights.read(self.frame[weights.column])

    def column(self, name: object) -> Values:
        """One predictor's values."""
        if str(name) not in self.predictors:
            raise SpecError(
                f"The model has no predictor {name!r}.{did_you_mean(name, self.predictors)} "
                f"Name one of the table's own columns: {listing(self.predictors)}."
            )
        return self.rows.x[str(name)]

    def blocks(self, copies: int) -> Iterator[slice]:
        """Runs of copies of the table that are best predicted in one call."""
        step = max(_CELLS // (len(self.rows) * max(len(self.rows.x), 1)), 1)
        return (slice(start, min(start + step, copies)) for start in range(0, copies, step))

    def batch(self, model: FitState, change: ColumnOverride | None = None) -> EncodedBatch:
        """The table as a model's engine takes it. Only the unchanged table gives warnings."""
        input_pipeline, engine = model.engine_fit.input_pipeline, model.engine_fit.engine
        if change is None:
            return input_pipeline.batch(model.reader.reread(self.rows), engine)
        if change.name in self._direct and self._encoded.scorable is None:
            # Only this column need be encoded again, which on a wide table is most of the work.
            design, matched = self._encoded.design, self._matched(change.name, change.values)
            if input_pipeline.scorable({change.name: matched}, engine) is None:
                dataset = change._replace(values=matched).made_to(design.dataset)
                return EncodedBatch(replace(design, dataset=dataset), None, None, None)
        with caught_warnings():
            return input_pipeline.batch(model.reader.reread(change.made_to(self.rows)), engine)

    def predict(
        self, change: ColumnOverride | None = None, prediction_type: str | None = None
    ) -> Prediction:
        """The predictions for the table, changed or not."""

        def ask(model: FitState, prediction_type: str | None) -> Prediction:
            batch = self.batch(model, change)
            return model.engine_fit.predict(
                batch, replace(context_for(batch), prediction_type=prediction_type)
            )

        if not isinstance(self.whole, Blended):
            return ask(self.whole, prediction_type)
        answers = {name: ask(each, None) for name, each in self.whole.extract_members().items()}
        return self.whole.blend(answers, len(change.values if change else self.rows))

    @cached_property
    def _direct(self) -> set[str]:
        """The columns that reach the encoder as they are, and in no other way."""
        inputs, prepared = self.model.reader.inputs, self.model.engine_fit.input_pipeline.prepared
        if self.whole is not self.model or not isinstance(prepared, Unchanged):
            return set()
        return set(inputs.columns) - set(inputs.sources(inputs.derived))

    @cached_property
    def _encoded(self) -> EncodedBatch:
        with caught_warnings():
            return self.batch(self.model)

    def _matched(self, name: str, values: Values) -> Values:
        with caught_warnings():
            return self.model.engine_fit.input_pipeline.encoder.match({name: values})[name]
