"""Validate, train and predict with one member, on rows that its ensemble has preprocessed."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.dataset import Dataset
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.schema import Field, Schema
from tidyboost.data.selectors import everything
from tidyboost.data.sparse_tables import SparseTable, for_reading
from tidyboost.ensembles.parallel import wrap_member_errors
from tidyboost.errors import Faults, SpecError
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.outcome_transforms import read_inputs
from tidyboost.fitting.preprocessing import fit_preprocessor, preprocess
from tidyboost.fitting.time_order import time_of
from tidyboost.fitting.training import train
from tidyboost.fitting.validation import check_parsing, engine_outcome, validate_training_data
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.recipes.steps.lags import LookBack
from tidyboost.runtime.cache import FoldCache
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.spec import tailor_of
from tidyboost.workflows._workflow import Workflow

Members = Mapping[str, Workflow]
"""Members by name. One with no preprocessor takes the ensemble's columns as they are."""


def engine_of(member: Workflow) -> tuple[Engine[Any, Any], Args]:
    """A member's engine and arguments."""
    model = member.extract_spec_parsnip()
    return model.load_engine(), model.engine_args()


def gives_probabilities(member: Workflow) -> bool:
    """Whether a member that classifies predicts probabilities."""
    engine, args = engine_of(member)
    return engine.gives_probabilities(args)


def outcome_of(member: Workflow, outcome: Outcome) -> Outcome:
    """The outcome as a member encodes it. Raise unless its arguments and tailor suit it."""
    return engine_outcome(*engine_of(member), outcome, tailor=member.tailor)


def outer_id(name: str, tunable: Tunable) -> str:
    """The id that a member's parameter has in its ensemble."""
    return tunable.id if tunable.named else f"{name}.{tunable.id}"


@dataclass(frozen=True, eq=False)
class MemberData:
    """A member's workflow, its reader, and the columns of the training rows that it reads."""

    workflow: Workflow
    reader: Reader
    rows: Dataset

    @classmethod
    def of(cls, member: Workflow, rows: Dataset) -> "MemberData":
        """Let a member choose its columns from an ensemble's."""
        columns = {**rows.x, rows.outcome: rows.y}
        if member.preprocessor is None:
            inputs = Inputs(rows.outcome, tuple(rows.x), terms=rows.terms)
            member = member.add_variables(rows.outcome, everything())
        elif time_of(member):
            raise SpecError(
                "Its recipe has set_time(), but an ensemble feeds back its combined forecast, and "
                "not each member's own. Put set_time() and the lags in the ensemble's recipe."
            )
        elif any(isinstance(step, LookBack) for step in getattr(member.preprocessor, "steps", ())):
            raise SpecError(
                "Its recipe has lags, but an ensemble does not give its members the rows in the "
                "order of the table. Put the lags in the ensemble's recipe."
            )
        else:
            reserved = [rows.weights_column] if rows.weights_column else []
            table = for_reading(SparseTable(columns, pd.RangeIndex(len(rows))))
            if rows.offset is not None and member.preprocessor.has_offset:
                raise SpecError(
                    "It has an offset, and so has the ensemble, which hands its own to every "
                    "member. Leave it out of one of them."
                )
            inputs = read_inputs(member, table, reserved)
        if inputs.outcome != rows.outcome:
            raise SpecError(
                f"Its outcome is {inputs.outcome!r}, but the ensemble's is {rows.outcome!r}. "
                "Give them the same one."
            )
        read = set(inputs.sources([*inputs.columns, *inputs.offset_columns, rows.outcome]))
        fields = {n: Field.of(x, text=n in rows.text) for n, x in columns.items() if n in read}
        reader = Reader(inputs, Schema(fields))
        return cls(member, reader, reader.reread(rows))

    def fit(self, outcome: Outcome, context: FitContext) -> FittedModel:
        """Train the member."""
        engine, args = engine_of(self.workflow)
        context = replace(context, fold_cache=FoldCache(), as_model=None, started=time.monotonic())
        own = outcome_of(self.workflow, outcome)
        preprocessed = preprocess(self.workflow, self.rows, own, engine.held_out(args), context)
        engine_fit = train(engine, preprocessed, args, context)
        return FittedModel(self.workflow, self.reader, outcome, engine_fit)


def validate_each(members: Members, rows: Dataset) -> dict[str, int]:
    """Validate the table for each member, and count the columns behind each parameter.

    One error lists all the faults, each under the first member that has it.
    """
    named, widths = dict[str, str](), dict[str, int]()
    for name, member in members.items():
        with wrap_member_errors(name), (faults := Faults()).gathered():
            widths |= _validate_member(name, member, rows)
        for fault in faults:
            named.setdefault(re.sub(r"^(In '.*?': )+", "", fault), f"In {name!r}: {fault}")
    Faults(named.values()).raise_any()
    return widths


def _validate_member(name: str, member: Workflow, rows: Dataset) -> dict[str, int]:
    engine, _ = engine_of(member)
    with caught_warnings():  # its fit will give the warnings
        if rows.weights is not None and not isinstance(engine, MetaEngine):
            engine.require_weights()
        data = MemberData.of(member, rows)
        check_parsing(data.workflow, data.reader, data.rows, Faults(), outcome=False)
        prepared, processed = fit_preprocessor(data.workflow, data.rows, FitContext())
        if processed.y is not rows.y and not tailor_of(member).undoes_scale:
            _require_same_outcome(prepared.apply(data.rows), rows)
        validated = validate_training_data(data.workflow, data.reader, data.rows, processed)
    widths = validated.widths
    return {outer_id(name, t): widths.get(t.id, validated.width) for t in member.tunables()}


def predict_member(model: FittedModel, rows: Dataset, context: FitContext) -> Prediction:
    """A fitted member's predictions for rows that the ensemble has preprocessed."""
    engine_fit, rows = model.engine_fit, model.reader.reread(replace(rows, y=None))
    batch = engine_fit.input_pipeline.batch(rows, engine_fit.engine)
    return engine_fit.predict(batch, replace(context, fold_cache=FoldCache(), level=None))


def _require_same_outcome(own: Dataset, rows: Dataset) -> None:
    if not np.array_equal(np.asarray(own.y, dtype=object), np.asarray(rows.y, dtype=object)):
        raise SpecError(
            f"It transforms the outcome {rows.outcome!r}, so its predictions would be on a scale "
            "of their own. Transform the outcome in the ensemble's formula or recipe instead, or "
            "give the member tailor().adjust_outcome_scale()."
        )
