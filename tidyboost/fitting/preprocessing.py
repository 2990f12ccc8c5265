"""Set training rows aside, and take the rest through a preprocessor that learns from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Rescaling
from tidyboost.data.validation import check_float32
from tidyboost.errors import DataError, wrap_errors
from tidyboost.fitting.input_pipeline import EncodedBatch, InputPipeline
from tidyboost.fitting.validation import fit_preprocessor
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Prepared, WorkflowLike
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.inner import inner_split
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class PreprocessedData:
    """Training rows, preprocessed, and the rows that were set aside.

    Attributes:
        validation: The rows to watch while a booster grows.
        tailor: The adjustments that the fit is to get.
        calibration: The rows that their calibrator learns from.
    """

    input_pipeline: InputPipeline
    train: DesignMatrix
    validation: DesignMatrix | None
    tailor: Tailor | None = None
    calibration: EncodedBatch | None = None


def can_cast_to_float32(workflow: WorkflowLike, dataset: Dataset) -> bool:
    """Whether the predictors go straight into 32-bit numbers, so that a fold's copy may too."""
    return (
        workflow.extract_spec_parsnip().load_engine().float32_only
        and not isinstance(workflow.extract_preprocessor(), Recipe)
        and not (dataset.terms and any(len(term) > 1 for term in dataset.terms.products))
    )


def preprocess(
    workflow: WorkflowLike, rows: Dataset, outcome: Outcome, held_out: float, context: FitContext
) -> PreprocessedData:
    """Set rows aside, and only then let the preprocessor learn from the rest."""
    if not len(rows := rows.weighted()):
        raise DataError("Every training row has a weight of zero.")
    rows, apart = _set_aside(rows, outcome, tailor_of(workflow).held_out, context, "calibration")
    rows, watched = _set_aside(rows, outcome, held_out, context, "validation")
    staged = encode_training_rows(
        workflow, *fit_preprocessor(workflow, rows, context), outcome, watched
    )
    if apart is None:
        return staged
    with caught_warnings():  # as for the watched rows
        calibration = staged.input_pipeline.batch(
            apart, workflow.extract_spec_parsnip().load_engine()
        )
    return replace(staged, calibration=calibration)


def _set_aside(
    rows: Dataset, outcome: Outcome, held_out: float, context: FitContext, purpose: str
) -> tuple[Dataset, Dataset | None]:
    if not held_out:
        return rows, None
    seed = derive_seed(context.seed, purpose)
    kept, held = inner_split(
        rows.row_metadata, outcome.strata(rows.y), held_out=held_out, seed=seed
    )
    return rows.take(kept), rows.take(held)


def encode_training_rows(
    workflow: WorkflowLike,
    prepared: Prepared,
    train: Dataset,
    outcome: Outcome,
    held: Dataset | None = None,
) -> PreprocessedData:
    """Encode the training rows that a preprocessor gave, and any that it did not see."""
    if not len(train):
        raise DataError("No rows are left to train on.")
    engine, y = workflow.extract_spec_parsnip().load_engine(), outcome.encode(train.y)
    present = outcome.present_classes(y)
    if len(present) == 1:
        raise DataError(
            f"The training rows have one class of {outcome.name!r} only, "
            f"{outcome.levels[present[0]]!r}. Split with strata={outcome.name!r}."
        )
    tailor = tailor_of(workflow) if workflow.tailor else None
    if held is None:
        encoder = Encoder.learn(train, engine.encoding)
        input_pipeline = _learn_feed(
            workflow, InputPipeline(prepared, encoder, outcome, present), train, y
        )
        return PreprocessedData(input_pipeline, input_pipeline.design(train, y), None, tailor)
    # Which rows are watched is not the user's choice, so their rare levels are no news.
    with caught_warnings(), wrap_errors("The preprocessor"):
        held = prepared.apply(held)
        encoder = Encoder.learn(train, engine.encoding, held)
        input_pipeline = _learn_feed(
            workflow, InputPipeline(prepared, encoder, outcome, present), train, y
        )
        validation = input_pipeline.design(held, outcome.encode(held.y))
    return PreprocessedData(
        input_pipeline,
        input_pipeline.design(train, y),
        _usable(validation, input_pipeline, engine),
        tailor,
    )


def _learn_feed(
    workflow: WorkflowLike, plain: InputPipeline, train: Dataset, y: NDArray[Any]
) -> InputPipeline:
    """A feed with what its engine needs: values for unknown levels, and units that it can hold."""
    model = workflow.extract_spec_parsnip()
    engine, args, encoder = model.load_engine(), model.engine_args(), plain.encoder
    if isinstance(engine, MetaEngine):
        return plain
    if not engine.supports_missing or engine.encoding == "labels":
        encoder = encoder.filling(train)
    encoder = encoder.rescaling(train, engine.predictor_invariance(args))
    numeric = plain.outcome.mode == "regression"
    rescaling = Rescaling.of_outcome(y, engine.outcome_invariance(args) if numeric else "none")
    if engine.float32:
        columns = encoder.numeric_columns(train) | ({train.outcome: y} if numeric else {})
        check_float32(columns, {**encoder.rescalings, train.outcome: rescaling}, engine.name)
    return replace(plain, encoder=encoder, rescaling=rescaling)


def _usable(
    validation: DesignMatrix, input_pipeline: InputPipeline, engine: Engine[Any, Any]
) -> DesignMatrix:
    usable = validation.outcome.is_observed(validation.y)
    if (scorable := input_pipeline.scorable(validation.dataset.x, engine)) is not None:
        usable &= scorable
    if not usable.any():
        raise DataError("None of the rows set aside for `validation` can be scored. Raise it.")
    return validation if usable.all() else validation.take(np.flatnonzero(usable))
