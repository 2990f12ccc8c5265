"""Read a whole table for a workflow, and judge it once, before any fitting."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.checks import check_outcome, check_predictors
from tidyboost.data.encoding import Encoder
from tidyboost.data.frames import with_text_names
from tidyboost.data.identity import Identity
from tidyboost.data.misreads import check_heading, check_text, check_totals
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.reading import Reader
from tidyboost.data.sample import Sample
from tidyboost.engines.constraints import require_names
from tidyboost.errors import DataError, Faults, SpecError, TidyboostError
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.pipeline import Pipeline, Prepared
from tidyboost.recipes.spec import Recipe
from tidyboost.running.catching import caught_warnings
from tidyboost.running.failures import blaming
from tidyboost.running.run import Run
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class Problem:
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
    """The columns that a workflow reads. If any was misread, one error lists all that is wrong."""
    model, weights = pipeline.extract_spec_parsnip(), pipeline.case_weights
    model.require_mode()
    engine, frame = model.load_engine(), with_text_names(data)
    if weights and engine.encoding != "none":  # members say so by name
        require_weights(engine)
    inputs = pipeline.extract_preprocessor().inputs(frame, [weights.column] if weights else [])
    if not len(frame):
        raise DataError("There are no rows to train on.")
    faults, read = Faults(), None
    for each in dict.fromkeys([weights, None]):  # faulty weights must not hide the other faults
        with faults.gathered():
            read = read or Reader.learn(inputs, frame, identity, each)
    if read is None:
        faults.raise_any()
    assert read is not None
    reader, sample = read
    with faults.gathered():
        check_totals({**sample.x, sample.outcome: sample.y})
    judge_read(pipeline, reader, sample, faults, outcome=True)
    return reader, sample


def require_weights(engine: Engine[Any, Any]) -> None:
    """Raise unless an engine can use case weights."""
    if not engine.takes_weights:
        part = getattr(engine, "unweighted", None)
        culprit = f"The {engine.name} engine" if part is None else type(part).__name__
        advice = "Choose another engine." if part is None else "Choose another estimator."
        raise SpecError(f"{culprit} cannot use case weights. {advice}")


def judge_read(
    pipeline: Pipeline, reader: Reader, sample: Sample, faults: Faults, *, outcome: bool
) -> None:
    """Raise if there are faults or misread columns, with those that preprocessing then shows."""
    engine = pipeline.extract_spec_parsnip().load_engine()
    text = sample.x if engine.encoding == "none" else engine.text_columns(sample)
    names = [sample.outcome] * outcome + [name for name in sample.x if name not in text]
    misread = _misread(reader, sample, names, faults)
    if faults and not pipeline.extract_preprocessor().tunables():
        # What fails here may only follow from a fault that is known, so it is not reported.
        with suppress(TidyboostError), caught_warnings():
            processed = _without(learn(pipeline, sample.weighted(), Run())[1], misread)
            sound = sample.outcome not in misread
            _judge_columns(pipeline, reader, sample, processed, faults, outcome=sound)
    faults.raise_any()


def _misread(reader: Reader, sample: Sample, names: Iterable[str], faults: Faults) -> set[str]:
    """Those of these columns that were plainly misread, each of which adds a fault."""
    found = set()
    for name in (name for name in names if name not in reader.inputs.meant):
        known = len(faults)
        with faults.gathered():
            if not (outcome := name == sample.outcome):
                check_heading(name, sample.x[name])
            if name in sample.text:
                check_text(name, sample.y if outcome else sample.x[name], outcome=outcome)
        if len(faults) > known:
            found.add(name)
    return found


def _without(rows: Sample, names: Collection[str]) -> Sample:
    x = {name: values for name, values in rows.x.items() if name not in names}
    if terms := rows.terms:
        terms = replace(terms, products=tuple(t for t in terms.products if x.keys() >= set(t)))
    return replace(rows, x=x, terms=terms)


def learn(pipeline: Pipeline, rows: Sample, run: Run) -> tuple[Prepared, Sample]:
    """Let a workflow's preprocessor learn from some rows."""
    engine = pipeline.extract_spec_parsnip().load_engine()
    # LightGBM splits indicators just above 0, so to it their averages are every level at once.
    averages = not any(getattr(kind, "name", None) == "lightgbm" for kind in engine.kinds)
    needs_values = not engine.takes_gaps or getattr(engine, "imputes", False)
    rows = replace(rows, fill_levels=averages and needs_values)
    preprocessor = pipeline.extract_preprocessor()
    if isinstance(preprocessor, Recipe) and preprocessor.columns_depend_on_rows:
        require_names(pipeline.extract_spec_parsnip().engine_args())
    with blaming("The preprocessor"):
        return preprocessor.learn(rows, run)


def judge(pipeline: Pipeline, reader: Reader, sample: Sample, processed: Sample) -> Problem:
    """The problem, if the engine can learn from the whole table as it is `processed`."""
    engine = pipeline.extract_spec_parsnip().load_engine()
    outcome, widths = _judge_columns(pipeline, reader, sample, processed, faults := Faults())
    faults.raise_any()
    width = sum(Encoder.learn(processed, engine.encoding).widths)
    if not width and not engine.takes_no_columns:
        raise DataError(f"No predictor is left for the model of {outcome.name!r}. Give it one.")
    return Problem(reader, sample, outcome, width, widths)


def _judge_columns(
    pipeline: Pipeline,
    reader: Reader,
    sample: Sample,
    processed: Sample,
    faults: Faults,
    *,
    outcome: bool = True,
) -> tuple[Outcome, Mapping[str, int]]:
    """The outcome and members' widths, which mean nothing if this adds to the faults."""
    model, found = pipeline.extract_spec_parsnip(), None
    engine, mode, widths = model.load_engine(), model.require_mode(), dict[str, int]()
    if outcome:
        with faults.gathered():
            engine.check_classes(found := check_outcome(processed, mode), processed)
    if found is None:  # a made-up outcome lets members find the predictors' faults
        processed = replace(processed, y=np.arange(len(processed)) % 2.0)
        found = Outcome(sample.outcome, (0, 1) if mode == "classification" else ())
    try:
        with faults.gathered():
            if engine.encoding != "none":
                check_predictors(processed, engine.name, takes_gaps=engine.takes_gaps)
            else:
                widths.update(_judge_members(pipeline, reader, sample, processed, found, faults))
    except TidyboostError:
        if not faults:  # or else it may only follow from one of them
            raise
    return found, widths


def _judge_members(
    pipeline: Pipeline,
    reader: Reader,
    sample: Sample,
    processed: Sample,
    outcome: Outcome,
    faults: Faults,
) -> Mapping[str, int]:
    """Text that reaches an ensemble's members as it was read is theirs to judge."""
    passed = {
        name
        for name in sample.text & processed.text & processed.x.keys()
        if processed.x[name].dtype == sample.x[name].dtype and name not in reader.inputs.meant
    }
    _misread(reader, sample, [name for name in sample.x if name not in passed], faults)
    model, preprocessor = pipeline.extract_spec_parsnip(), pipeline.extract_preprocessor()
    engine, args = model.load_engine(), model.engine_args()
    recipe = preprocessor if isinstance(preprocessor, Recipe) else None
    synthetic = bool(recipe and recipe.synthesizes_rows)
    rows = replace(processed, text=frozenset(passed))
    widths = engine.judge_members(args, rows, outcome, synthetic=synthetic)
    undone = tailor_of(pipeline).method
    if recipe and recipe.changes_class_rates and not undone and engine.members_calibrate(args):
        raise SpecError(
            "The ensemble's recipe changes how often each outcome occurs, as step_downsample() "
            "does, so a member would be calibrated to those rates and not to the real ones. Put "
            "the calibration on the ensemble's own workflow, or the step in the members' recipes."
        )
    return widths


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
