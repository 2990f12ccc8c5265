"""Read a whole table for a workflow, and judge it once, before any fitting."""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Any

import pandas as pd

from tidyboost.data.checks import check_outcome, check_predictors
from tidyboost.data.encoding import Encoder
from tidyboost.data.frames import with_text_names
from tidyboost.data.identity import Identity
from tidyboost.data.misreads import check_heading, check_text, check_totals
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.reading import Reader
from tidyboost.data.sample import Sample
from tidyboost.errors import DataError, SpecError
from tidyboost.frozen import Frozen
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.pipeline import Pipeline, Prepared
from tidyboost.recipes.spec import Recipe
from tidyboost.running.failures import blaming
from tidyboost.running.run import Run
from tidyboost.tailors.spec import Tailor


class Problem(Frozen, eq=False):
    """A whole table, standardized. Folds take their rows from `sample`.

    `width` is the number of columns that the engine sees. `widths` has that of an ensemble's
    members, by their parameters' ids.
    """

    reader: Reader
    sample: Sample
    outcome: Outcome
    width: int
    widths: Mapping[str, int] = field(default_factory=dict)


def read_table(pipeline: Pipeline, data: pd.DataFrame, identity: Identity) -> tuple[Reader, Sample]:
    """The columns that a workflow reads, unless they were plainly misread."""
    model, weights = pipeline.extract_spec_parsnip(), pipeline.case_weights
    model.require_mode()
    engine, frame = model.load_engine(), with_text_names(data)
    if weights and not engine.takes_weights and engine.encoding != "none":  # members say so by name
        raise SpecError(f"The {engine.name} engine cannot use case weights. Choose another engine.")
    inputs = pipeline.extract_preprocessor().inputs(frame, [weights.column] if weights else [])
    if not len(frame):
        raise DataError("There are no rows to train on.")
    reader, sample = Reader.learn(inputs, frame, identity, weights)

    check_totals({**sample.x, sample.outcome: sample.y})
    judge_text(reader, sample, [sample.outcome, *(() if engine.encoding == "none" else sample.x)])
    return reader, sample


def judge_text(reader: Reader, sample: Sample, names: Iterable[str]) -> None:
    """Raise if one of these columns was plainly misread."""
    for name in (name for name in names if name not in reader.inputs.meant):
        if not (outcome := name == sample.outcome):
            check_heading(name, sample.x[name])
        if name in sample.text:
            check_text(name, sample.y if outcome else sample.x[name], outcome=outcome)


def learn(pipeline: Pipeline, rows: Sample, run: Run) -> tuple[Prepared, Sample]:
    """Let a workflow's preprocessor learn from some rows."""
    engine = pipeline.extract_spec_parsnip().load_engine()
    rows = replace(rows, fill_levels=not engine.takes_gaps)
    with blaming("The preprocessor"):
        return pipeline.extract_preprocessor().learn(rows, run)


def judge(pipeline: Pipeline, reader: Reader, sample: Sample, processed: Sample) -> Problem:
    """The problem, if the engine can learn from the whole table as it is `processed`."""
    model = pipeline.extract_spec_parsnip()
    engine = model.load_engine()
    outcome = check_outcome(processed, model.require_mode(), float32=engine.float32)
    engine.check_classes(outcome, processed)
    widths: Mapping[str, int] = {}
    if engine.encoding == "none":
        widths = _judge_members(pipeline, reader, sample, processed, outcome)
    else:
        check_predictors(
            processed, engine.name, takes_gaps=engine.takes_gaps, float32=engine.float32
        )
    width = sum(Encoder.learn(processed, engine.encoding).widths)
    if not width and not engine.takes_no_columns:
        raise DataError(f"No predictor is left for the model of {outcome.name!r}. Give it one.")
    return Problem(reader, sample, outcome, width, widths)


def _judge_members(
    pipeline: Pipeline, reader: Reader, sample: Sample, processed: Sample, outcome: Outcome
) -> Mapping[str, int]:
    """Text that reaches an ensemble's members as it was read is theirs to judge."""
    passed = {
        name
        for name in sample.text & processed.text & processed.x.keys()
        if processed.x[name].dtype == sample.x[name].dtype and name not in reader.inputs.meant
    }
    judge_text(reader, sample, [name for name in sample.x if name not in passed])
    model, preprocessor = pipeline.extract_spec_parsnip(), pipeline.extract_preprocessor()
    return model.load_engine().judge_members(
        model.engine_args(),
        replace(processed, text=frozenset(passed)),
        outcome,
        synthetic=isinstance(preprocessor, Recipe) and preprocessor.synthesizes_rows,
    )


def engine_outcome(
    engine: Engine[Any, Any],
    args: Args,
    outcome: Outcome,
    event_level: EventLevel = None,
    tailor: Tailor | None = None,
) -> Outcome:
    """The outcome as an engine codes it, once the arguments are known to suit it.

    A control's `event_level` reaches the engine only if an argument or the tailor depends on it,
    so that it otherwise changes no fit.
    """
    engine.check(args, outcome)
    if "stop_iter" in args and not engine.held_out(args):
        raise SpecError(
            "`stop_iter` needs rows to watch, but `validation` is 0. Leave `validation` out, "
            "which holds out a tenth of the rows."
        )
    needy = list(engine.event_args(args)) if len(outcome.levels) == 2 else []
    if tailor:
        tailor.check(outcome, probabilities=engine.gives_probabilities(args))
        needy += ["threshold"] * (tailor.threshold is not None)
    outcome = outcome.with_event(args.get("event_level", event_level if needy else None))
    for name in needy:
        outcome.require_event(f"`{name}`")
    return replace(outcome, event=outcome.event or 0) if outcome.levels else outcome
