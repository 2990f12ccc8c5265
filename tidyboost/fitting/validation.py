"""Read a whole table for a workflow, and judge it once, before any fitting."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.dataset import Dataset, RowMetadata
from tidyboost.data.encoding import Encoder
from tidyboost.data.frames import with_text_names
from tidyboost.data.outcome import (
    MODES,
    EventLevel,
    Outcome,
)
from tidyboost.data.parsing_checks import check_heading, check_text, check_totals
from tidyboost.data.reading import Reader
from tidyboost.data.validation import check_outcome, check_predictors
from tidyboost.engines.constraints import require_names
from tidyboost.errors import DataError, Faults, SpecError, TidyboostError, wrap_errors
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Prepared, WorkflowLike
from tidyboost.recipes.spec import Recipe
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class ValidatedData:
    """A whole table, standardized. Folds take their rows from `dataset`.

    `width` is the number of columns that the engine sees. `widths` has that of an ensemble's
    members, by their parameters' ids.
    """

    reader: Reader
    dataset: Dataset
    outcome: Outcome
    width: int
    widths: Mapping[str, int] = field(default_factory=dict)


def read_table(
    workflow: WorkflowLike, data: pd.DataFrame, row_metadata: RowMetadata
) -> tuple[Reader, Dataset]:
    """The columns that a workflow reads. If any was misread, one error lists all that is wrong."""
    model, weights = workflow.extract_spec_parsnip(), workflow.case_weights
    model.require_mode()
    engine, frame = model.load_engine(), with_text_names(data)
    if weights and not isinstance(engine, MetaEngine):  # members say so by name
        engine.require_weights()
    inputs = workflow.extract_preprocessor().inputs(frame, [weights.column] if weights else [])
    if not len(frame):
        raise DataError("There are no rows to train on.")
    faults, read = Faults(), None
    for each in dict.fromkeys([weights, None]):  # faulty weights must not hide the other faults
        with faults.gathered():
            read = read or Reader.learn(inputs, frame, row_metadata, each)
    if read is None:
        faults.raise_any()
    assert read is not None
    reader, dataset = read
    with faults.gathered():
        check_totals({**dataset.x, dataset.outcome: dataset.y})
    judge_read(workflow, reader, dataset, faults, outcome=True)
    return reader, dataset


def judge_read(
    workflow: WorkflowLike, reader: Reader, dataset: Dataset, faults: Faults, *, outcome: bool
) -> None:
    """Raise if there are faults or misread columns, with those that preprocessing then shows."""
    engine = workflow.extract_spec_parsnip().load_engine()
    text = dataset.x if isinstance(engine, MetaEngine) else engine.text_columns(dataset)
    names = [dataset.outcome] * outcome + [name for name in dataset.x if name not in text]
    misread = _misread(reader, dataset, names, faults)
    if faults and not workflow.extract_preprocessor().tunables():
        # What fails here may only follow from a fault that is known, so it is not reported.
        with suppress(TidyboostError), caught_warnings():
            processed = _without(
                fit_preprocessor(workflow, dataset.weighted(), FitContext())[1], misread
            )
            sound = dataset.outcome not in misread
            _judge_columns(workflow, reader, dataset, processed, faults, outcome=sound)
    faults.raise_any()


def _misread(reader: Reader, dataset: Dataset, names: Iterable[str], faults: Faults) -> set[str]:
    """Those of these columns that were plainly misread, each of which adds a fault."""
    found = set()
    for name in (name for name in names if name not in reader.inputs.declared_categorical):
        known = len(faults)
        with faults.gathered():
            if not (outcome := name == dataset.outcome):
                check_heading(name, dataset.x[name])
            if name in dataset.text:
                check_text(name, dataset.y if outcome else dataset.x[name], outcome=outcome)
        if len(faults) > known:
            found.add(name)
    return found


def _without(rows: Dataset, names: Collection[str]) -> Dataset:
    x = {name: values for name, values in rows.x.items() if name not in names}
    if terms := rows.terms:
        terms = replace(terms, products=tuple(t for t in terms.products if x.keys() >= set(t)))
    return replace(rows, x=x, terms=terms)


def fit_preprocessor(
    workflow: WorkflowLike, rows: Dataset, context: FitContext
) -> tuple[Prepared, Dataset]:
    """Let a workflow's preprocessor learn from some rows."""
    engine = workflow.extract_spec_parsnip().load_engine()
    rows = replace(rows, fill_levels=engine.fills_levels)
    preprocessor = workflow.extract_preprocessor()
    if isinstance(preprocessor, Recipe) and preprocessor.columns_depend_on_rows:
        require_names(workflow.extract_spec_parsnip().engine_args())
    with wrap_errors("The preprocessor"):
        return preprocessor.learn(rows, context)


def validate_training_data(
    workflow: WorkflowLike, reader: Reader, dataset: Dataset, processed: Dataset
) -> ValidatedData:
    """The problem, if the engine can learn from the whole table as it is `processed`."""
    engine = workflow.extract_spec_parsnip().load_engine()
    outcome, widths = _judge_columns(workflow, reader, dataset, processed, faults := Faults())
    faults.raise_any()
    width = sum(Encoder.learn(processed, engine.encoding).widths)
    if not width and not engine.supports_no_predictors:
        raise DataError(f"No predictor is left for the model of {outcome.name!r}. Give it one.")
    return ValidatedData(reader, dataset, outcome, width, widths)


def _judge_columns(
    workflow: WorkflowLike,
    reader: Reader,
    dataset: Dataset,
    processed: Dataset,
    faults: Faults,
    *,
    outcome: bool = True,
) -> tuple[Outcome, Mapping[str, int]]:
    """The outcome and members' widths, which mean nothing if this adds to the faults."""
    model, found = workflow.extract_spec_parsnip(), None
    engine, mode, widths = model.load_engine(), model.require_mode(), dict[str, int]()
    if outcome:
        with faults.gathered():
            engine.check_classes(found := check_outcome(processed, mode), processed)
    if found is None:  # a made-up outcome lets members find the predictors' faults
        processed = replace(processed, y=np.arange(len(processed)) % 2.0)
        found = MODES[mode].learn(dataset.outcome, np.arange(2.0))
    try:
        with faults.gathered():
            if not isinstance(engine, MetaEngine):
                check_predictors(processed, engine.name, supports_missing=engine.supports_missing)
            else:
                widths.update(_judge_members(workflow, reader, dataset, processed, found, faults))
    except TidyboostError:
        if not faults:  # or else it may only follow from one of them
            raise
    return found, widths


def _judge_members(
    workflow: WorkflowLike,
    reader: Reader,
    dataset: Dataset,
    processed: Dataset,
    outcome: Outcome,
    faults: Faults,
) -> Mapping[str, int]:
    """Text that reaches an ensemble's members as it was read is theirs to judge."""
    passed = {
        name
        for name in dataset.text & processed.text & processed.x.keys()
        if processed.x[name].dtype == dataset.x[name].dtype
        and name not in reader.inputs.declared_categorical
    }
    _misread(reader, dataset, [name for name in dataset.x if name not in passed], faults)
    model, preprocessor = workflow.extract_spec_parsnip(), workflow.extract_preprocessor()
    engine, args = model.load_engine(), model.engine_args()
    assert isinstance(engine, MetaEngine)
    recipe = preprocessor if isinstance(preprocessor, Recipe) else None
    synthetic = bool(recipe and recipe.synthesizes_rows)
    rows = replace(processed, text=frozenset(passed))
    widths = engine.validate_members(args, rows, outcome, synthetic=synthetic)
    undone = tailor_of(workflow).method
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
    return outcome.with_default_event()
