"""Turn training rows into the design matrix that an engine trains on.

`preprocess` takes three steps. It holds out rows for the tailor and for early stopping, fits the
formula or recipe on the rest (`fit_preprocessor`), and encodes the result for the engine
(`encode_training_rows`).
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Rescaling, extreme_columns
from tidyboost.data.sparse import without_repeated_zeros
from tidyboost.data.validation import check_float32
from tidyboost.engines.constraints import require_names
from tidyboost.errors import DataError, Faults, wrap_errors
from tidyboost.fitting.held_out_periods import calibration_rows
from tidyboost.fitting.input_pipeline import CalibrationRows, InputPipeline
from tidyboost.fitting.outcome_transforms import (
    check_invertible,
    outcome_scale,
    with_formula_outcome,
)
from tidyboost.fitting.recursion import feedback
from tidyboost.fitting.time_order import time_of
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Model, Prepared, WorkflowLike
from tidyboost.recipes.learned import timed_steps
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.inner import inner_split
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed
from tidyboost.tailors.fitted import Purpose
from tidyboost.tailors.spec import HeldOut, Tailor, tailor_of

_MAX_ROWS_FOR_WIDTHS = 2000
_SHARE_FOR_WIDTHS = 0.15
_MIN_UNITS_TO_SHARE = 40


@dataclass(frozen=True, eq=False)
class PreprocessedData:
    """Everything that `training.train` needs, apart from the engine and its arguments.

    Attributes:
        input_pipeline: The fitted preprocessor and encoder.
        train: The rows that the engine trains on.
        validation: The validation set on which a booster is evaluated after each round, if any.
        tailor: The adjustments to fit after the engine, if any.
        calibration: The rows that the tailor learns from, if any.
    """

    input_pipeline: InputPipeline
    train: DesignMatrix
    validation: DesignMatrix | None
    tailor: Tailor | None = None
    calibration: CalibrationRows | None = None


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
    if rows.weights is not None and not rows.weights.any():
        raise DataError("Every training row has a weight of zero.")
    rows, timed = trainable(workflow, rows), time_of(workflow) is not None
    kept, for_tailor = _tailor_rows(rows, outcome, tailor_of(workflow).held_out, context)
    if validation is None and held_out:
        kept, stopping = _hold_out(rows, kept, outcome, held_out, context, "validation")
        validation = rows.take(stopping)
    if Purpose.COVERAGE in for_tailor and not timed:
        for_tailor |= _width_rows(rows, for_tailor[Purpose.COVERAGE], outcome, context)
        rng = np.random.default_rng(derive_seed(context.seed, "widths") % 2**32)
        sample = rng.choice(kept, min(len(kept), _MAX_ROWS_FOR_WIDTHS), replace=False)
        for_tailor[Purpose.TRAINING] = np.sort(sample)
    training = rows if len(kept) == len(rows) else rows.take(kept)
    prepared, train = fit_preprocessor(workflow, training, context)
    data = encode_training_rows(workflow, prepared, train, outcome, validation)
    engine = workflow.extract_spec_parsnip().load_engine()
    if timed and len(kept) < len(rows):
        return _with_held_out_periods(data, engine, rows, kept, for_tailor)
    if not for_tailor:
        return data
    with caught_warnings():  # the user did not choose these rows, so unseen levels need no warning
        batch = data.input_pipeline.batch(rows.take(np.concatenate([*for_tailor.values()])), engine)
    purposes = np.repeat(list(for_tailor), [len(each) for each in for_tailor.values()])
    return replace(data, calibration=CalibrationRows(**vars(batch), purposes=purposes))


def trainable(workflow: WorkflowLike, rows: Dataset) -> Dataset:
    """The rows that a preprocessor learns from. Lags need even those that have no weight."""
    return rows if time_of(workflow) else rows.weighted()


def fit_preprocessor(
    workflow: WorkflowLike, rows: Dataset, context: FitContext
) -> tuple[Prepared, Dataset]:
    """Fit a workflow's formula or recipe, and return it with the transformed rows."""
    spec, preprocessor = workflow.extract_spec_parsnip(), workflow.extract_preprocessor()
    rows = replace(rows, fill_levels=spec.load_engine().fills_levels)
    if isinstance(preprocessor, Recipe) and preprocessor.columns_depend_on_rows:
        require_names(spec.engine_args())
    with wrap_errors("The preprocessor"):
        prepared, processed = preprocessor.learn(with_formula_outcome(workflow, rows), context)
    check_invertible(workflow, prepared, rows)
    return prepared, processed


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
            validation = prepared.apply(with_formula_outcome(workflow, validation))
        validation = validation.weighted() if time_of(workflow) else validation
    if (steps := timed_steps(prepared)) and steps.lead(train.outcome) < math.inf:
        feedback(steps, outcome)  # which raises now if forecasts could not be fed back
    spec = workflow.extract_spec_parsnip()
    engine = spec.load_engine()
    encoder = Encoder.learn(train, engine.encoding, validation)
    pipeline = InputPipeline(prepared, encoder, outcome, present)
    if scale := outcome_scale(workflow, prepared, train.outcome):
        pipeline = replace(pipeline, outcome_scale=scale.limited_by(y))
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


def _tailor_rows(
    rows: Dataset, outcome: Outcome, fractions: HeldOut, context: FitContext
) -> tuple[Ints, dict[Purpose, Ints]]:
    """The positions of the rows that are kept, and of those that a tailor holds out."""
    kept: Ints = np.arange(len(rows))
    held_out: dict[Purpose, Ints] = {}
    for purpose, fraction in (
        (Purpose.COVERAGE, fractions.coverage),
        (Purpose.CALIBRATION, fractions.calibration / (1 - fractions.coverage)),
    ):
        if fraction:
            name = purpose.name.lower()
            kept, held_out[purpose] = _hold_out(rows, kept, outcome, fraction, context, name)
    return kept, held_out


def _width_rows(
    rows: Dataset, coverage: Ints, outcome: Outcome, context: FitContext
) -> dict[Purpose, Ints]:
    """Give some of the rows for the coverage of intervals to their widths, if there are enough."""
    if len(np.unique(rows.row_metadata.units[coverage])) < _MIN_UNITS_TO_SHARE:
        return {}
    sides = _hold_out(rows, coverage, outcome, 1 - _SHARE_FOR_WIDTHS, context, "widths")
    return dict(zip((Purpose.WIDTHS, Purpose.COVERAGE), sides, strict=True))


def _with_held_out_periods(
    data: PreprocessedData,
    engine: Engine[Any, Any],
    rows: Dataset,
    kept: Ints,
    for_tailor: dict[Purpose, Ints],
) -> PreprocessedData:
    """Forecast the latest periods for the tailor, and then add all of them to the history."""
    pipeline, calibration = data.input_pipeline, None
    steps = timed_steps(pipeline.prepared)
    assert steps is not None
    with caught_warnings(), wrap_errors("The preprocessor"):
        if for_tailor:
            calibration = calibration_rows(pipeline, steps, engine, rows, kept, for_tailor)
        steps = steps.updated(rows.take(np.delete(np.arange(len(rows)), kept)))
    return replace(data, input_pipeline=replace(pipeline, prepared=steps), calibration=calibration)


def _hold_out(
    rows: Dataset, among: Ints, outcome: Outcome, fraction: float, context: FitContext, purpose: str
) -> tuple[Ints, Ints]:
    """Split some positions into those that are kept and a held-out fraction."""
    seed, strata = derive_seed(context.seed, purpose), outcome.strata(rows.y[among])
    kept, held_out = inner_split(
        rows.row_metadata.take(among), strata, held_out=fraction, seed=seed
    )
    return among[kept], among[held_out]


def _adapt_to_engine(
    pipeline: InputPipeline, spec: Model, train: Dataset, y: NDArray[Any]
) -> InputPipeline:
    """Add what the engine needs: values for unknown levels, and units that keep its precision."""
    engine, args, encoder = spec.load_engine(), spec.engine_args(), pipeline.encoder
    if not engine.supports_missing or engine.encoding == "labels":
        encoder = encoder.with_level_shares(train)
    regression = pipeline.outcome.is_numeric
    rescalable = regression and train.offset is None
    y_rescaling = Rescaling.of_outcome(y, engine.outcome_invariance(args) if rescalable else "none")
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
