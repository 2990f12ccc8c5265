"""Read the columns that a preprocessor asks for, from the training table and from new data."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, kind_of
from tidyboost.data.dataset import Dataset, RowMetadata, Terms
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import from_columns, from_records, require_columns
from tidyboost.data.levels import is_categorical
from tidyboost.data.schema import Schema
from tidyboost.data.sparse import SparseColumn, dense_only
from tidyboost.data.sparse_tables import (
    AnyFrame,
    SparseTable,
    as_any_frame,
    is_scipy_matrix,
)
from tidyboost.data.variables import Surv, Variable, columns_of, total_offset, values_of
from tidyboost.data.weights import CaseWeights
from tidyboost.errors import DataError, SpecError, counted


@dataclass(frozen=True)
class Inputs:
    """The columns that a formula or a recipe needs from a table.

    Attributes:
        outcome: The outcome's name.
        columns: The other columns, in order.
        derived: The expression behind each of the above that is computed, such as `log(x)`.
        terms: How a formula combines the columns.
        optional: Columns that are read from new data only if it has them, such as IDs.
        declared_categorical: Text columns that the user says are categories, which are exempt from
            the parsing checks.
        free_text: Columns that are read as documents, whose values are not levels.
        offsets: The variables whose sum is the offset.
    """

    outcome: str
    columns: tuple[str, ...]
    derived: Mapping[str, Expression | Surv] = field(default_factory=dict)
    terms: Terms | None = None
    optional: frozenset[str] = frozenset()
    declared_categorical: frozenset[str] = frozenset()
    free_text: frozenset[str] = frozenset()
    offsets: tuple[Variable, ...] = ()

    @property
    def surv(self) -> Surv | None:
        """The parts of the outcome, if it is a censored time."""
        found = self.derived.get(self.outcome)
        return found if isinstance(found, Surv) else None

    @property
    def offset_columns(self) -> tuple[str, ...]:
        """The columns of the table that the offset is computed from."""
        return columns_of(*self.offsets)

    def needed(self, present: Container[str] = ()) -> list[str]:
        """The columns to read from new data, which include those optional ones that it has."""
        return [name for name in self.columns if name not in self.optional or name in present]

    def to_predict(self, present: Container[str] = ()) -> list[str]:
        """The columns of a table from which its predictors and its offset are read."""
        return self.sources([*self.needed(present), *self.offset_columns])

    def sources(self, names: Iterable[str]) -> list[str]:
        """The columns of the table from which these inputs are read or computed."""
        if not self.derived:
            return list(dict.fromkeys(names))
        each = (self.derived[name].columns if name in self.derived else [name] for name in names)
        return list(dict.fromkeys(source for sources in each for source in sources))


@dataclass(frozen=True)
class Reader:
    """Reads new data into a `Dataset`, with the columns and types that training had."""

    inputs: Inputs
    schema: Schema

    @classmethod
    def learn(
        cls,
        inputs: Inputs,
        frame: pd.DataFrame,
        row_metadata: RowMetadata,
        weights: CaseWeights | None,
    ) -> tuple["Reader", Dataset]:
        """Read a training table, whose column names are text."""
        sources = inputs.sources([*inputs.columns, inputs.outcome])
        wanted = set(sources)
        require_columns(frame.keys(), [*sources, *inputs.offset_columns], "the model")
        for name in inputs.sources([inputs.outcome]):  # or it could be taken for an indicator
            if isinstance(frame[name].dtype, pd.SparseDtype):
                frame = frame.assign(**{name: np.asarray(frame[name])})
        read = wanted.union(inputs.offset_columns)
        names = [name for name in frame.columns.tolist() if name in read]
        schema, columns = Schema.learn(frame, names, inputs.free_text)
        text = (name for name, each in schema.fields.items() if each.text)
        categorical = {name for name in text if is_categorical(frame[name].dtype)}
        declared = inputs.declared_categorical | categorical
        if surv := inputs.surv:
            learned = surv.learn(columns, len(frame))
            inputs = replace(inputs, derived={**inputs.derived, inputs.outcome: learned})
        reader = cls(replace(inputs, declared_categorical=declared), schema)
        dataset = reader._dataset(columns, row_metadata, inputs.columns, outcome=True)
        if weights is None:
            return reader, dataset
        require_columns(frame.columns, [weights.column], "add_case_weights()")
        if weights.column in wanted:
            raise SpecError(
                f"Column {weights.column!r} holds the case weights, so it cannot also be a "
                "predictor or the outcome. Leave it out, or copy it under another name."
            )
        if weights.exposure and weights.column in inputs.offset_columns:
            raise SpecError(
                f"Column {weights.column!r} is both in the offset and the exposure weights, so it "
                "would count twice. Model a count with the offset, or a rate with the weights."
            )
        return reader, replace(
            dataset,
            weights=weights.read(frame[weights.column]),
            frequency=weights.frequency,
            exposure=weights.exposure,
            weights_column=weights.column,
        )

    def after_loading(self) -> "Reader":
        """Check that the schema has the offset's columns."""
        if not self.schema.fields.keys() >= set(self.inputs.offset_columns):
            raise DataError("The model's offset reads a column that it does not know.")
        return self

    def with_offset_of(self, outer: "Reader") -> "Reader":
        """The reader of a part of a model, made to read any offset that the whole one gave it."""
        if not (offsets := outer.inputs.offsets):
            return self
        fields = {name: outer.schema.fields[name] for name in outer.inputs.offset_columns}
        return Reader(
            replace(self.inputs, offsets=offsets), Schema({**self.schema.fields, **fields})
        )

    def frame(self, new_data: object) -> pd.DataFrame:
        """Convert new data to a data frame."""
        table = self.table(new_data)
        return table.to_pandas() if isinstance(table, SparseTable) else table

    def table(self, new_data: object) -> AnyFrame:
        """Convert new data to a table. The columns of an array or matrix are matched by position.

        A dict is one row, or columns, and a list of dicts is rows.
        """
        if isinstance(new_data, np.ndarray) or is_scipy_matrix(new_data):  # which may be a dict
            return self._by_position(new_data)
        if isinstance(new_data, list | tuple) and all(isinstance(r, Mapping) for r in new_data):
            return from_records(new_data) if new_data else pd.DataFrame(columns=self._needed)
        if isinstance(new_data, Mapping):
            return _from_dict(new_data)
        return as_any_frame(new_data, "new_data")

    def _by_position(self, new_data: Any) -> AnyFrame:
        names = self._needed
        if new_data.ndim != 2 or new_data.shape[1] != len(names):
            raise DataError(
                f"The model needs an array with {counted(len(names), 'column')}, not one of "
                f"shape {new_data.shape}. A data frame is matched by name instead."
            )
        if isinstance(new_data, np.ndarray):
            return pd.DataFrame(new_data, columns=names, copy=False)
        return SparseTable.of(new_data, names)

    def has_outcome(self, frame: pd.DataFrame) -> bool:
        """Whether new data holds what the outcome is made from."""
        return all(name in frame for name in self.inputs.sources([self.inputs.outcome]))

    def read(self, frame: pd.DataFrame, *, outcome: bool = False) -> Dataset:
        """Read new data, whose column names are text."""
        if not outcome and (columns := self._as_they_are(frame)):
            metadata = RowMetadata.plain(len(frame))
            return Dataset(columns, None, self.inputs.outcome, metadata, terms=self.inputs.terms)
        names = self.inputs.needed(frame)
        wanted = self.inputs.sources(
            [*self.inputs.to_predict(frame), *[self.inputs.outcome] * outcome]
        )
        columns = self.schema.conform(frame, wanted)
        return self._dataset(columns, RowMetadata.plain(len(frame)), names, outcome=outcome)

    def reread(self, rows: Dataset) -> Dataset:
        """Read rows that another reader has standardized, as an ensemble's member does."""
        columns = rows.x if rows.y is None else {**rows.x, rows.outcome: rows.y}
        names = self.inputs.needed(columns)
        own = self._dataset(columns, rows.row_metadata, names, outcome=rows.y is not None)
        offset = rows.offset if own.offset is None else own.offset
        return replace(rows, x=own.x, y=own.y, text=own.text, terms=own.terms, offset=offset)

    @cached_property
    def _needed(self) -> list[str]:
        needed = set(self.inputs.to_predict())
        return [name for name in self.schema.fields if name in needed]

    @cached_property
    def _plain_numbers(self) -> list[str] | None:
        """The predictors, if all are numbers and nothing is computed from the table."""
        inputs, fields = self.inputs, self.schema.fields
        if inputs.derived or inputs.offsets or inputs.outcome in inputs.columns:
            return None
        numeric = all(fields[name].kind == "numeric" for name in inputs.columns)
        return list(inputs.columns) if numeric else None

    def _as_they_are(self, table: AnyFrame) -> Columns:
        """A sparse matrix's columns, if they are the predictors. It may have too many to check."""
        if not isinstance(table, SparseTable) or list(table.data) != self._plain_numbers:
            return {}
        return {} if dense_only(table.data) else dict(table.data)

    def _dataset(
        self, columns: Columns, row_metadata: RowMetadata, names: Iterable[str], *, outcome: bool
    ) -> Dataset:
        inputs, x, text = self.inputs, {}, set()
        for name in [*names, *[inputs.outcome] * outcome]:
            if expression := inputs.derived.get(name):
                x[name] = values_of(expression, columns, len(row_metadata))
                is_text = kind_of(x[name]) == "nominal" and not expression.declares_levels
            else:
                x[name], is_text = columns[name], self.schema.fields[name].text
            if is_text:
                text.add(name)
        y = x.pop(inputs.outcome, None)
        y = np.asarray(y) if isinstance(y, SparseColumn) else y
        offset = total_offset(inputs.offsets, columns, len(row_metadata))
        return Dataset(
            x,
            y,
            inputs.outcome,
            row_metadata,
            text=frozenset(text),
            terms=inputs.terms,
            offset=offset,
        )


def _from_dict(values: Mapping[Any, Any]) -> pd.DataFrame:
    if not any(map(pd.api.types.is_list_like, values.values())):
        return pd.DataFrame([values])
    try:
        return from_columns(values)
    except ValueError as error:
        raise DataError(f"A dict must be one row, or columns of one length ({error}).") from error
