"""Turn training rows into the design matrix that an engine trains on.

`preprocess` takes three steps. It holds out rows for calibration and for early stopping, fits the
formula or recipe on the rest (`fit_preprocessor`), and encodes the result for the engine
(`encode_training_rows`).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Rescaling, extreme_columns
from tidyboost.data.sparse import without_repeated_zeros
from tidyboost.data.validation import check_float32
from tidyboost.engines.constraints import require_names
from tidyboost.errors import DataError, Faults, wrap_errors
from tidyboost.fitting.input_pipeline import EncodedBatch, InputPipeline
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Model, Prepared, WorkflowLike
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.inner import inner_split
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class PreprocessedData:
    """Everything that `training.train` needs, apart from the engine and its arguments.

    Attributes:
        input_pipeline: The fitted preprocessor and encoder.
        train: The rows that the engine trains on.
        validation: The validation set on which a booster is evaluated after each round, if any.
        tailor: The adjustments to fit after the engine, if any.
        calibration: The rows that the tailor's calibrator learns from, if any.
    """

    input_pipeline: InputPipeline
    train: DesignMatrix
    validation: DesignMatrix | None
    tailor: Tailor | None = None
    calibration: EncodedBatch | None = None


def preprocess(
    workflow: WorkflowLike,
    rows: Dataset,
    outcome: Outcome,
    held_out: float,
    context: FitContext,
    validation: Dataset | None = None,
) -> PreprocessedData:
    """Hold rows out, then fit the preprocessor and the encoder on the rest.

    `held_out` is the fraction for the validation set. The split comes first, so that nothing about
    the held-out rows leaks into the preprocessor. If `validation` is given, it is the validation
    set, and none is held out.
    """
    if not len(rows := rows.weighted()):
        raise DataError("Every training row has a weight of zero.")
    tailor = tailor_of(workflow)
    rows, calibration = _hold_out(rows, outcome, tailor.held_out, context, "calibration")
    if validation is None:
        rows, validation = _hold_out(rows, outcome, held_out, context, "validation")
    prepared, train = fit_preprocessor(workflow, rows, context)
    data = encode_training_rows(workflow, prepared, train, outcome, validation)
    if calibration is None:
        return data
    engine = workflow.extract_spec_parsnip().load_engine()
    with caught_warnings():  # the user did not choose these rows, so unseen levels need no warning
        return replace(data, calibration=data.input_pipeline.batch(calibration, engine))


def fit_preprocessor(
    workflow: WorkflowLike, rows: Dataset, context: FitContext
) -> tuple[Prepared, Dataset]:
    """Fit a workflow's formula or recipe, and return it with the transformed rows."""
    spec, preprocessor = workflow.extract_spec_parsnip(), workflow.extract_preprocessor()
    rows = replace(rows, fill_levels=spec.load_engine().fills_levels)
    if isinstance(preprocessor, Recipe) and preprocessor.columns_depend_on_rows:
        require_names(spec.engine_args())
    with wrap_errors("The preprocessor"):
        return preprocessor.learn(rows, context)


def encode_training_rows(
    workflow: WorkflowLike,
    prepared: Prepared,
    train: Dataset,
    outcome: Outcome,
    validation: Dataset | None = None,
) -> PreprocessedData:
    """Fit the encoder, and encode the rows. `train` is already preprocessed, `validation` not."""
    if not len(train):
        raise DataError("No rows are left to train on.")
    y = outcome.encode(train.y)
    present = outcome.present_classes(y)
    if len(present) == 1:
        raise DataError(
            f"The training rows have one class of {outcome.name!r} only, "
            f"{outcome.levels[present[0]]!r}. Split with strata={outcome.name!r}."
        )
    if validation is not None:
        # The user did not choose these rows, so their unseen levels need no warning.
        with caught_warnings(), wrap_errors("The preprocessor"):
            validation = prepared.apply(validation)
    spec = workflow.extract_spec_parsnip()
    engine = spec.load_engine()
    encoder = Encoder.learn(train, engine.encoding, validation)
    pipeline = InputPipeline(prepared, encoder, outcome, present)
    if not isinstance(engine, MetaEngine):  # each member has a pipeline of its own
        pipeline = _adapt_to_engine(pipeline, spec, train, y)
    design, tailor = pipeline.design(train, y), tailor_of(workflow) if workflow.tailor else None
    held_out = None if validation is None else _encode_validation_set(validation, pipeline, engine)
    return PreprocessedData(pipeline, design, held_out, tailor)


def can_cast_to_float32(workflow: WorkflowLike, dataset: Dataset) -> bool:
    """Whether the engine gets the predictors unchanged as float32, so a fold may store them so."""
    return (
        workflow.extract_spec_parsnip().load_engine().float32_only
        and not isinstance(workflow.extract_preprocessor(), Recipe)
        and not (dataset.terms and any(len(term) > 1 for term in dataset.terms.products))
    )


def _hold_out(
    rows: Dataset, outcome: Outcome, fraction: float, context: FitContext, purpose: str
) -> tuple[Dataset, Dataset | None]:
    """Split rows into those that are kept and a held-out fraction, which is None if that is 0."""
    if not fraction:
        return rows, None
    seed, strata = derive_seed(context.seed, purpose), outcome.strata(rows.y)
    kept, held_out = inner_split(rows.row_metadata, strata, held_out=fraction, seed=seed)
    return rows.take(kept), rows.take(held_out)


def _adapt_to_engine(
    pipeline: InputPipeline, spec: Model, train: Dataset, y: NDArray[Any]
) -> InputPipeline:
    """Add what the engine needs: values for unknown levels, and units that keep its precision."""
    engine, args, encoder = spec.load_engine(), spec.engine_args(), pipeline.encoder
    if not engine.supports_missing or engine.encoding == "labels":
        encoder = encoder.with_level_shares(train)
    regression = pipeline.outcome.mode == "regression"
    y_rescaling = Rescaling.of_outcome(y, engine.outcome_invariance(args) if regression else "none")
    invariance, rescalings = engine.predictor_invariance(args), {}
    if engine.float32 or invariance != "none":
        columns = encoder.numeric_columns(train) | ({train.outcome: y} if regression else {})
        extreme = {name: without_repeated_zeros(columns[name]) for name in extreme_columns(columns)}
        for name, values in extreme.items():
            if name != train.outcome and (rescaling := Rescaling.of_predictor(values, invariance)):
                rescalings[name] = rescaling
        faults, units = Faults(), {**rescalings, train.outcome: y_rescaling}
        for name, values in extreme.items() if engine.float32 else ():
            with faults.gathered():  # one at a time, since sparse columns now differ in length
                check_float32({name: values}, units, engine.name)
        faults.raise_any()
    encoder = replace(encoder, rescalings=rescalings) if rescalings else encoder
    return replace(pipeline, encoder=encoder, rescaling=y_rescaling)


def _encode_validation_set(
    processed: Dataset, pipeline: InputPipeline, engine: Engine[Any, Any]
) -> DesignMatrix:
    """Encode the validation set, without the rows that cannot be scored."""
    with caught_warnings():
        rows = pipeline.design(processed, pipeline.outcome.encode(processed.y))
    usable = rows.outcome.is_observed(rows.y)
    if (scorable := pipeline.scorable(rows.dataset.x, engine)) is not None:
        usable &= scorable
    if not usable.any():
        raise DataError("None of the rows set aside for `validation` can be scored. Raise it.")
    return rows if usable.all() else rows.take(np.flatnonzero(usable))
