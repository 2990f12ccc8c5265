"""Ask a model what it would predict for a table if one column held other values."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Ints, Values
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.identity import Identity
from tidyboost.data.sample import Sample
from tidyboost.errors import DataError, SpecError, did_you_mean, listing
from tidyboost.fitted.feeding import Batch
from tidyboost.frozen import Frozen
from tidyboost.protocols.pipeline import Unchanged
from tidyboost.running.catching import caught_warnings

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel

_CELLS = 2**19
_ROWS_WORTH_SAVING = 100_000


class Probe(Frozen, eq=False):
    """A table's own columns, in their training types, with the model that reads them."""

    model: "FittedModel"
    frame: pd.DataFrame
    rows: Sample

    @classmethod
    def of(cls, model: "FittedModel", data: NewData) -> "Probe":
        """Read a table once."""
        reader, frame = model.reader, with_text_names(model.reader.frame(data))
        if not len(frame):
            raise DataError("The table has no rows to explain the model with.")
        inputs = reader.inputs
        read = [name for name in inputs.columns if name not in inputs.optional or name in frame]
        columns = reader.schema.conform(frame, inputs.sources(read))
        return cls(model, frame, Sample(columns, None, inputs.outcome, Identity.plain(len(frame))))

    @cached_property
    def predictors(self) -> list[str]:
        """The table's columns that the model needs."""
        inputs = self.model.reader.inputs
        return inputs.sources(name for name in inputs.columns if name not in inputs.optional)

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
            isinstance(feed.prepared, Unchanged)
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

    def unchanged(self) -> Batch:
        """The rows as they are, with any warning about them."""
        return self._batch(self.rows)

    def changed(self, rows: Ints | None, name: str, values: Values) -> Batch:
        """Some rows (which may repeat), or else all, with other values in one column."""
        taken = self.rows if rows is None else self.rows.take(rows)
        with caught_warnings():
            return self._batch(replace(taken, x={**taken.x, name: values}))

    def _batch(self, rows: Sample) -> Batch:
        trained = self.model.trained
        return trained.feed.batch(self.model.reader.reread(rows), trained.engine)
