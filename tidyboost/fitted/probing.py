"""Ask a model what it would predict for a table if one column held other values."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.identity import Identity
from tidyboost.data.prediction import Prediction
from tidyboost.data.sample import Sample
from tidyboost.data.schema import Field
from tidyboost.errors import DataError, SpecError, did_you_mean, listing
from tidyboost.fitted.feeding import Batch
from tidyboost.fitted.predicting import run_for
from tidyboost.frozen import Frozen
from tidyboost.protocols.pipeline import Unchanged
from tidyboost.running.catching import caught_warnings

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel

_CELLS = 2**19
_ROWS_WORTH_SAVING = 100_000


@runtime_checkable
class Blended(Protocol):
    """Fitted models that each read the table, and whose predictions are blended."""

    def extract_members(self) -> dict[str, "FittedModel"]:
        """The models, by name."""

    def predict(self, new_data: NewData) -> pd.DataFrame:
        """Numbers or classes."""

    def blend(self, answers: Mapping[str, Prediction], rows: int) -> Prediction:
        """One prediction from the models' own."""


Explained: TypeAlias = "FittedModel | Blended"


def readers(model: Explained) -> "list[FittedModel]":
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
        names = inputs.sources(name for name in inputs.columns if name not in inputs.optional)
        fields |= {name: each.reader.schema.fields[name] for name in names}
    return fields


class Probe(Frozen, eq=False):
    """A table's own columns, in their training types, with the model that reads them.

    `whole` is what is explained: `model` itself, or a blend of which it is the first member.
    """

    model: "FittedModel"
    frame: pd.DataFrame
    rows: Sample
    whole: Explained

    @classmethod
    def of(cls, whole: Explained, data: NewData) -> "Probe":
        """Read a table once."""
        model = readers(whole)[0]
        frame = with_text_names(model.reader.frame(data))
        if not len(frame):
            raise DataError("The table has no rows to explain the model with.")
        columns: Columns = {}
        for each in readers(whole):
            inputs = each.reader.inputs
            read = [name for name in inputs.columns if name not in inputs.optional or name in frame]
            columns |= each.reader.schema.conform(frame, inputs.sources(read))
        rows = Sample(columns, None, model.reader.inputs.outcome, Identity.plain(len(frame)))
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

    def distinct(self, name: str, values: Values) -> tuple[Values, Ints]:
        """Those values of a column that the model can tell apart, and which stands for each."""
        trained, inputs = self.model.trained, self.model.reader.inputs
        feed = trained.feed
        terms = [term for term in feed.encoder.terms if name in dict(term)]
        as_it_is = (
            self.whole is self.model
            and isinstance(feed.prepared, Unchanged)
            and name not in inputs.sources(inputs.derived)
            and terms == [((name, "number"),)]
        )
        plain = isinstance(values, np.ndarray) and (np.abs(values) < np.finfo(np.float32).max).all()
        if not (as_it_is and plain and len(values) * len(self.rows) > _ROWS_WORTH_SAVING):
            return values, np.arange(len(values))
        keys = trained.engine.alike(trained.state, feed.encoder.names.index(name), values)
        _, first, stand_ins = np.unique(keys, return_index=True, return_inverse=True)
        return values[first], stand_ins

    def blocks(self, copies: int) -> Iterator[slice]:
        """Runs of copies of the table that are best predicted in one call."""
        step = max(_CELLS // (len(self.rows) * max(len(self.rows.x), 1)), 1)
        return (slice(start, min(start + step, copies)) for start in range(0, copies, step))

    def changed(self, rows: Ints | None, name: str, values: Values) -> Sample:
        """Some rows (which may repeat), or else all, with other values in one column."""
        taken = self.rows if rows is None else self.rows.take(rows)
        return replace(taken, x={**taken.x, name: values})

    def batch(self, model: "FittedModel", rows: Sample) -> Batch:
        """Rows as a model's engine takes them. Only the unchanged table gives warnings."""
        with nullcontext() if rows is self.rows else caught_warnings():
            return model.trained.feed.batch(model.reader.reread(rows), model.trained.engine)

    def predict(self, rows: Sample, wanted: str | None = None) -> Prediction:
        """The predictions for the table's rows, changed or not."""

        def ask(model: "FittedModel", wanted: str | None) -> Prediction:
            batch = self.batch(model, rows)
            return model.trained.predict(batch, replace(run_for(batch), wanted=wanted))

        if not isinstance(self.whole, Blended):
            return ask(self.whole, wanted)
        answers = {name: ask(each, None) for name, each in self.whole.extract_members().items()}
        return self.whole.blend(answers, len(rows))
