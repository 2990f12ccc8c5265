"""Preprocess a fold for a candidate, once for all the candidates that can share it."""

from dataclasses import replace
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, as_floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.prediction import Prediction
from tidyboost.evaluation.assessment import explain_missing
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.evaluation.held_scores import seasons
from tidyboost.evaluation.records import as_notes
from tidyboost.evaluation.schedule import Config
from tidyboost.evaluation.tasks import Fold, FoldData, Job
from tidyboost.fitting.held_out_periods import naive_errors
from tidyboost.fitting.input_pipeline import EncodedBatch, InputPipeline
from tidyboost.fitting.preprocessing import can_cast_to_float32, preprocess
from tidyboost.fitting.survival import learn_censoring, weights_of
from tidyboost.protocols.engine import Engine
from tidyboost.recipes.learned import timed_steps
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.spec import tailor_of


def open_fold(job: Job, fold: Fold, config: Config, threads: int) -> tuple[FoldData, FitContext]:
    """Preprocess a fold for a candidate, or take it from the cache, and make the fit's context."""
    engine = config.workflow.extract_spec_parsnip().load_engine()
    held_out, dataset = engine.held_out(config.args), job.dataset_for(config)
    shares = held_out, config.stops_on_assessment, tailor_of(config.workflow).held_out
    units = engine.outcome_invariance(config.args), engine.predictor_invariance(config.args)
    coding = engine.encoding, engine.supports_missing, engine.float32, units
    key = fold.number, config.setting, shares, coding, config.outcome.event
    context = FitContext(
        seed=fold.seed,
        threads=threads,
        keep_model=job.final or job.control.extract is not None or config.keep is not None,
        prediction_type=job.prediction_type,
        fold_cache=job.workspace.cache.fold_cache(key),
        cancel=job.workspace.cancel,
        eval_time=job.scorer.eval_time,
        level=job.scorer.level,
    )

    def build() -> FoldData:
        with caught_warnings() as messages:
            float32 = can_cast_to_float32(config.workflow, dataset)
            rows = dataset.take(fold.analysis, float32=float32)
            assessment = dataset.take(fold.assessment, float32=float32)
            validation = assessment.weighted() if config.stops_on_assessment else None
            sharing = replace(context, fitted_steps=job.workspace.fitted_steps)
            preprocessed = preprocess(
                config.workflow, rows, config.outcome, held_out, sharing, validation
            )
            pipeline = preprocessed.input_pipeline
            batch = pipeline.batch(assessment, engine, one_step=job.control.one_step)
            scales = _scales(job, pipeline, rows, batch)
        censoring = learn_censoring(config.outcome, rows)
        weights = weights_of(censoring, batch.truth, context.eval_time)
        # Candidates that share these rows may each have a tailor of their own.
        notes = as_notes("preprocessor", messages)
        return FoldData(
            replace(preprocessed, tailor=None), batch, notes, dataset, censoring, weights, scales
        )

    context.check()
    fold_data = context.fold_cache.get("fold data", build, lambda fold_data: fold_data.nbytes)
    if (scorable := fold_data.assessment.scorable) is not None:  # fail before the fit, not after
        explain_missing(job, fold, fold_data, Prediction(np.where(scorable, 0, np.nan)))
    return fold_data, context


def _scales(
    job: Job, pipeline: InputPipeline, training: Dataset, batch: EncodedBatch
) -> dict[int, Floats]:
    """For each `m` of `mase`, the naive error on the training rows of each row's series."""
    steps, series, wanted = timed_steps(pipeline.prepared), batch.series, dict(seasons(job.scorer))
    if steps is None or series is None or not wanted:
        return {}
    history, y = steps.require_history(), as_floats(pipeline.scored_outcome(training))
    series = np.minimum(series, len(history.ends))
    return {m: naive_errors(history, training, y, m)[series] for m in wanted.values()}


def data_digest(fold_data: FoldData, engine: Engine[Any, Any], context: FitContext) -> str:
    """A digest of all that a fit depends on, other than its arguments.

    It includes the engine's classes, as a worker's library versions may differ from its client's.
    """
    rows = fold_data.preprocessed
    batches = rows.train, rows.validation, rows.calibration, fold_data.assessment
    asked = context.eval_time, context.level, fold_data.censoring_weights
    inputs = *batches, rows.input_pipeline.outcome, context.seed, *asked, *engine.engine_classes
    inputs += (*fold_data.scales.values(),)
    return context.fold_cache.get("digest", lambda: digest_of(inputs), len)
