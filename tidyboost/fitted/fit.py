"""Fit a workflow to one table. `fit_workflow` is what every `fit` method calls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from tidyboost.data.dataset import RowMetadata
from tidyboost.data.outcome import EventLevel
from tidyboost.data.row_hashes import RowHashes
from tidyboost.data.sparse_tables import AnyFrame
from tidyboost.errors import SpecError, did_you_mean, listing, warn
from tidyboost.fitted.model import FittedModel
from tidyboost.fitted.modes import with_inferred_mode
from tidyboost.fitting.preprocessing import (
    encode_training_rows,
    fit_preprocessor,
    preprocess,
    trainable,
)
from tidyboost.fitting.survival import learn_censoring
from tidyboost.fitting.training import EngineFit, train
from tidyboost.fitting.validation import engine_outcome, read_table, validate_training_data
from tidyboost.params.placeholders import as_values
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Tuned, WorkflowLike
from tidyboost.runtime.context import FitContext, core_count
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tailors.spec import tailor_of

T = TypeVar("T", bound=Tuned)

FINAL = "final"
"""Takes the place of a fold's id in the seed of a fit that is not part of a search."""


def fit_workflow(
    workflow: WorkflowLike,
    data: AnyFrame,
    row_metadata: RowMetadata,
    seed: int | None = None,
    event_level: EventLevel = None,
    threads: int | None = None,
) -> FittedModel:
    """Validate a table, preprocess it, and train the workflow's model on it.

    Args:
        workflow: The preprocessor, the model spec, and any case weights and tailor.
        data: The training table.
        row_metadata: The rows' groups and time order, which any held-out rows must respect.
        seed: The seed of the fit. By default, the last `set_seed` value.
        event_level: The event that a search's control named, if any.
        threads: The number of threads for the engine. By default, one for each core.
    """
    require_finalized(workflow, "fit")
    context = FitContext(derive_seed(resolve_seed(seed), FINAL), threads or core_count())
    workflow = with_inferred_mode(workflow, data)
    spec = workflow.extract_spec_parsnip()
    engine, args = spec.load_engine(), spec.engine_args()

    # 1. Validate. The engine's requirements apply after preprocessing, which may impute or encode.
    reader, dataset = read_table(workflow, data, row_metadata)
    dataset = trainable(workflow, dataset)
    with caught_warnings() as messages:
        prepared, processed = fit_preprocessor(workflow, dataset, context)
    validated = validate_training_data(workflow, reader, dataset, processed)
    tailor, held_out = tailor_of(workflow), engine.held_out(args)
    outcome = engine_outcome(engine, args, validated.outcome, event_level, tailor)

    # 2. Preprocess. The preprocessor above saw every row, so it is kept only if none is held out.
    if held_out or tailor.held_out:
        rows = preprocess(workflow, dataset, outcome, held_out, context)
    else:
        rows = encode_training_rows(workflow, prepared, processed, outcome)
        for message in messages:
            warn(message)

    # 3. Train the engine, and then the tailor.
    censoring = learn_censoring(outcome, dataset)

    def as_model(state: object) -> FittedModel:
        partial = EngineFit(rows.input_pipeline, engine, args, state, calibration=rows.calibration)
        tailored = partial.with_tailor(rows.tailor, context)
        return FittedModel(workflow, reader, validated.outcome, tailored, censoring)

    engine_fit = train(engine, rows, args, replace(context, as_model=as_model))
    hashes = RowHashes.of(dataset)
    model = FittedModel(workflow, reader, validated.outcome, engine_fit, censoring, hashes)
    if isinstance(engine, MetaEngine):  # or it would hold every document of a text column
        model = model.for_saving()
    return model.trained_on(data.index, row_metadata)


def require_finalized(workflow: WorkflowLike, verb: str) -> None:
    """Raise if any parameter is still a `tune()` placeholder."""
    if ids := [tunable.id for tunable in workflow.tunables()]:
        raise SpecError(
            f"{verb}() needs a value for every parameter, but {listing(ids)} is marked with "
            "tune(). Search with tune_grid(), then fill it in with finalize_workflow()."
        )


def finalized(unfilled: T, parameters: object) -> T:
    """Fill the `tune()` placeholders of a workflow, model or recipe from a dict or one row."""
    values, known = as_values(parameters), ParameterSet.of(unfilled.tunables())
    # A frame from results has other columns too. A dict was typed, so an unknown name is a typo.
    for id in values if isinstance(parameters, Mapping) and ".config" not in parameters else ():
        known.tunable(id)
    if missing := [id for id in known if id not in values]:
        raise SpecError(
            f"`parameters` has no value for {listing(missing)}, which is marked with tune()."
            f"{did_you_mean(missing[0], values)}"
        )
    return unfilled.with_values(values)
