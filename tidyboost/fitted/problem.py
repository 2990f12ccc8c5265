"""Read a whole table for a workflow, and judge it once, before any fitting."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tidyboost.data.checks import check_outcome, check_predictors
from tidyboost.data.encoding import Encoder
from tidyboost.data.frames import with_text_names
from tidyboost.data.identity import Identity
from tidyboost.data.misreads import check_text
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.reading import Reader
from tidyboost.data.sample import Sample
from tidyboost.errors import DataError, SpecError
from tidyboost.fitted.failures import blaming
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.pipeline import Pipeline, Prepared
from tidyboost.running.run import Run


@dataclass(frozen=True)
class Problem:
    """A whole table, standardized. Folds take their rows from `sample`.

    `width` is the number of columns that the engine sees.
    """

    reader: Reader
    sample: Sample
    outcome: Outcome
    width: int


def read_table(pipeline: Pipeline, data: pd.DataFrame, identity: Identity) -> tuple[Reader, Sample]:
    """The columns that a workflow reads, unless they were plainly misread."""
    model, weights = pipeline.extract_spec_parsnip(), pipeline.case_weights
    model.require_mode()
    engine, frame = model.load_engine(), with_text_names(data)
    if weights and not engine.takes_weights:
        raise SpecError(f"The {engine.name} engine cannot use case weights. Choose another engine.")
    inputs = pipeline.extract_preprocessor().inputs(frame, [weights.column] if weights else [])
    if not len(frame):
        raise DataError("There are no rows to train on.")
    reader, sample = Reader.learn(inputs, frame, identity, weights)

    suspects = {sample.outcome: sample.y} | ({} if engine.encoding == "none" else sample.x)
    for name, values in suspects.items():
        if name in sample.text and name not in inputs.meant:
            check_text(name, values, outcome=name == sample.outcome)
    return reader, sample


def learn(pipeline: Pipeline, rows: Sample, run: Run) -> tuple[Prepared, Sample]:
    """Let a workflow's preprocessor learn from some rows."""
    with blaming("The preprocessor"):
        return pipeline.extract_preprocessor().learn(rows, run)


def judge(pipeline: Pipeline, reader: Reader, sample: Sample, processed: Sample) -> Problem:
    """The problem, if the engine can learn from the whole table as it is `processed`."""
    model = pipeline.extract_spec_parsnip()
    engine = model.load_engine()
    outcome = check_outcome(processed, model.require_mode(), float32=engine.float32)
    if engine.encoding != "none":
        check_predictors(
            processed, engine.name, takes_gaps=engine.takes_gaps, float32=engine.float32
        )
    width = sum(Encoder.learn(processed, engine.encoding).widths)
    if not width and not engine.takes_no_columns:
        raise DataError(f"No predictor is left for the model of {outcome.name!r}. Give it one.")
    return Problem(reader, sample, outcome, width)


def engine_outcome(
    engine: Engine[Any, Any], args: Args, outcome: Outcome, event_level: EventLevel = None
) -> Outcome:
    """The outcome as an engine codes it, once the arguments are known to suit it.

    A control's `event_level` reaches the engine only if an argument depends on it, so that it
    otherwise changes no fit.
    """
    engine.check(args, outcome)
    if "stop_iter" in args and not engine.held_out(args):
        raise SpecError(
            "`stop_iter` needs rows to watch, but `validation` is 0. Leave `validation` out, "
            "which holds out a tenth of the rows."
        )
    needy = engine.event_args(args) if len(outcome.levels) == 2 else ()
    outcome = outcome.with_event(args.get("event_level", event_level if needy else None))
    for name in needy:
        outcome.require_event(f"`{name}`")
    return replace(outcome, event=outcome.event or 0) if outcome.levels else outcome
