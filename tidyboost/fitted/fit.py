"""Fit a workflow to one table."""

from collections.abc import Mapping
from typing import TypeVar

import pandas as pd

from tidyboost.data.dataset import RowMetadata
from tidyboost.data.outcome import EventLevel
from tidyboost.errors import SpecError, did_you_mean, listing, warn
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.preprocessing import encode_training_rows, preprocess
from tidyboost.fitting.training import train
from tidyboost.fitting.validation import (
    engine_outcome,
    fit_preprocessor,
    read_table,
    validate_training_data,
)
from tidyboost.params.placeholders import as_values
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Tuned, WorkflowLike
from tidyboost.runtime.context import FitContext, core_count
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tailors.spec import tailor_of

T = TypeVar("T", bound=Tuned)

FINAL = "final"
"""What stands for the fold in the seed of a fit that a user keeps."""


def fit_workflow(
    workflow: WorkflowLike,
    data: pd.DataFrame,
    row_metadata: RowMetadata,
    seed: int | None = None,
    event_level: EventLevel = None,
    threads: int | None = None,
) -> FittedModel:
    """Judge the table, then fit on all its rows."""
    require_finalized(workflow, "fit")
    context = FitContext(derive_seed(resolve_seed(seed), FINAL), threads or core_count())
    model = workflow.extract_spec_parsnip()
    engine, args = model.load_engine(), model.engine_args()

    reader, dataset = read_table(workflow, data, row_metadata)
    dataset = dataset.weighted()
    with caught_warnings() as messages:
        prepared, processed = fit_preprocessor(workflow, dataset, context)
    validated = validate_training_data(workflow, reader, dataset, processed)
    tailor, held_out = tailor_of(workflow), engine.held_out(args)
    outcome = engine_outcome(engine, args, validated.outcome, event_level, tailor)
    if held_out or tailor.held_out:
        rows = preprocess(workflow, dataset, outcome, held_out, context)
    else:
        rows = encode_training_rows(workflow, prepared, processed, outcome)
        for message in messages:
            warn(message)
    fitted = FittedModel(workflow, reader, validated.outcome, train(engine, rows, args, context))
    return fitted.trained_on(data.index, row_metadata)


def require_finalized(workflow: WorkflowLike, verb: str) -> None:
    """Raise if any parameter is still marked with `tune()`."""
    if ids := [tunable.id for tunable in workflow.tunables()]:
        raise SpecError(
            f"{verb}() needs a value for every parameter, but {listing(ids)} is marked with "
            "tune(). Search with tune_grid(), then fill it in with finalize_workflow()."
        )


def finalized(marked: T, parameters: object) -> T:
    """A workflow, model or recipe with a one-row frame's or a dict's values filled in."""
    values, known = as_values(parameters), ParameterSet.of(marked.tunables())
    # A frame from results has other columns too. A dict was typed, so a stray name is a slip.
    for id in values if isinstance(parameters, Mapping) and ".config" not in parameters else ():
        known.tunable(id)
    if missing := [id for id in known if id not in values]:
        raise SpecError(
            f"`parameters` has no value for {listing(missing)}, which is marked with tune()."
            f"{did_you_mean(missing[0], values)}"
        )
    return marked.with_values(values)
