"""Judge, train and ask one member, on rows that its ensemble has preprocessed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.sample import Sample
from tidyboost.data.schema import Field, Schema
from tidyboost.data.selectors import everything
from tidyboost.errors import Faults, SpecError, TidyboostError
from tidyboost.fitted.model import FittedModel
from tidyboost.fitted.problem import engine_outcome, judge, judge_read, learn, require_weights
from tidyboost.fitted.staging import preprocess
from tidyboost.fitted.training import train
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.engine import Args, Engine
from tidyboost.running.cache import Shelf
from tidyboost.running.catching import caught_warnings
from tidyboost.running.run import CancelledError, Run
from tidyboost.workflows.bundle import Workflow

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
    """The outcome as a member codes it, if its arguments and tailor suit it."""
    return engine_outcome(*engine_of(member), outcome, tailor=member.tailor)


def outer_id(name: str, tunable: Tunable) -> str:
    """The id that a member's parameter has in its ensemble."""
    return tunable.id if tunable.named else f"{name}.{tunable.id}"


@contextmanager
def blaming_member(name: str) -> Iterator[None]:
    """Say in any error which member it is about."""
    try:
        yield
    except CancelledError:
        raise
    except TidyboostError as error:
        raise type(error)(f"In {name!r}: {error}") from error.__cause__


@dataclass(frozen=True, eq=False)
class Seat:
    """A member with the training rows, as it reads them."""

    workflow: Workflow
    reader: Reader
    rows: Sample

    @classmethod
    def of(cls, member: Workflow, rows: Sample) -> "Seat":
        """Let a member choose its columns from an ensemble's."""
        columns = {**rows.x, rows.outcome: rows.y}
        if member.preprocessor is None:
            inputs = Inputs(rows.outcome, tuple(rows.x), terms=rows.terms)
            member = member.add_variables(rows.outcome, everything())
        else:
            frame = pd.DataFrame(columns, copy=False)
            inputs = member.preprocessor.inputs(frame, [rows.weighed_by] if rows.weighed_by else [])
        if inputs.outcome != rows.outcome:
            raise SpecError(
                f"Its outcome is {inputs.outcome!r}, but the ensemble's is {rows.outcome!r}. "
                "Give them the same one."
            )
        read = set(inputs.sources([*inputs.columns, rows.outcome]))
        fields = {n: Field.of(x, text=n in rows.text) for n, x in columns.items() if n in read}
        reader = Reader(inputs, Schema(fields))
        return cls(member, reader, reader.reread(rows))

    def fit(self, outcome: Outcome, run: Run) -> FittedModel:
        """Train the member."""
        engine, args = engine_of(self.workflow)
        run, own = replace(run, shelf=Shelf()), outcome_of(self.workflow, outcome)
        stage = preprocess(self.workflow, self.rows, own, engine.held_out(args), run)
        return FittedModel(self.workflow, self.reader, outcome, train(engine, stage, args, run))


def judge_each(members: Members, rows: Sample) -> dict[str, int]:
    """Judge the table for each member, and count the columns behind each of their parameters.

    One error lists all the faults, each under the first member that has it.
    """
    named, widths = dict[str, str](), dict[str, int]()
    for name, member in members.items():
        with blaming_member(name), (faults := Faults()).gathered():
            widths |= _judge_member(name, member, rows)
        for fault in faults:
            named.setdefault(re.sub(r"^(In '.*?': )+", "", fault), f"In {name!r}: {fault}")
    Faults(named.values()).raise_any()
    return widths


def _judge_member(name: str, member: Workflow, rows: Sample) -> dict[str, int]:
    engine = member.extract_spec_parsnip().load_engine()
    with caught_warnings():  # its fit will give the warnings
        if rows.weights is not None and engine.encoding != "none":
            require_weights(engine)
        seat = Seat.of(member, rows)
        judge_read(seat.workflow, seat.reader, seat.rows, Faults(), outcome=False)
        prepared, processed = learn(seat.workflow, seat.rows, Run())
        if processed.y is not rows.y:
            _require_same_outcome(prepared.apply(seat.rows), rows)
        problem = judge(seat.workflow, seat.reader, seat.rows, processed)
    return {outer_id(name, t): problem.widths.get(t.id, problem.width) for t in member.tunables()}


def answer(model: FittedModel, rows: Sample, run: Run) -> Prediction:
    """A fitted member's predictions for rows that the ensemble has preprocessed."""
    trained, rows = model.trained, model.reader.reread(replace(rows, y=None))
    return trained.predict(trained.feed.batch(rows, trained.engine), replace(run, shelf=Shelf()))


def _require_same_outcome(own: Sample, rows: Sample) -> None:
    if not np.array_equal(np.asarray(own.y, dtype=object), np.asarray(rows.y, dtype=object)):
        raise SpecError(
            f"It transforms the outcome {rows.outcome!r}, so its predictions would be on a scale "
            "of their own. Transform the outcome in the ensemble's formula or recipe instead."
        )
