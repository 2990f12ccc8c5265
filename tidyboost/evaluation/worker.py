"""Run one task: preprocess a fold, fit once, and score each candidate that shares the fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tidyboost.data.prediction import Prediction
from tidyboost.errors import TidyboostError, wrap_errors
from tidyboost.evaluation.assessment import assess, explain_missing
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.evaluation.records import FoldResult, Note
from tidyboost.evaluation.schedule import Config, Fit
from tidyboost.evaluation.tasks import Fold, FoldData, Job, Task
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.preprocessing import can_cast_to_float32, preprocess
from tidyboost.fitting.training import EngineFit, train
from tidyboost.protocols.engine import Engine
from tidyboost.runtime.context import CancelledError, FitContext
from tidyboost.runtime.warnings import caught_warnings, is_ignored
from tidyboost.tailors.spec import tailor_of


def open_fold(job: Job, fold: Fold, config: Config, threads: int) -> tuple[FoldData, FitContext]:
    """Preprocess a fold for a candidate, or take it from the cache, and make the fit's context."""
    engine = config.workflow.extract_spec_parsnip().load_engine()
    held_out, dataset = engine.held_out(config.args), job.validated.dataset
    shares = held_out, tailor_of(config.workflow).held_out
    units = engine.outcome_invariance(config.args), engine.predictor_invariance(config.args)
    coding = engine.encoding, engine.supports_missing, engine.float32, units
    key = fold.number, config.setting, shares, coding, config.outcome.event
    context = FitContext(
        seed=fold.seed,
        threads=threads,
        keep_model=job.final or job.control.extract is not None,
        prediction_type=job.prediction_type,
        fold_cache=job.workspace.cache.fold_cache(key),
        cancel=job.workspace.cancel,
    )

    def build() -> FoldData:
        with caught_warnings() as messages:
            float32 = can_cast_to_float32(config.workflow, dataset)
            rows = dataset.take(fold.analysis, float32=float32)
            preprocessed = preprocess(config.workflow, rows, config.outcome, held_out, context)
            assessment = dataset.take(fold.assessment, float32=float32)
            batch = preprocessed.input_pipeline.batch(assessment, engine)
        # Candidates that share these rows may each have a tailor of their own.
        return FoldData(replace(preprocessed, tailor=None), batch, _notes("preprocessor", messages))

    context.check()
    fold_data = context.fold_cache.get("fold data", build, lambda fold_data: fold_data.nbytes)
    if (scorable := fold_data.assessment.scorable) is not None:  # fail before the fit, not after
        explain_missing(job, fold, fold_data, Prediction(np.where(scorable, 0, np.nan)))
    return fold_data, context


def run_task(job: Job, task: Task, threads: int) -> list[FoldResult]:
    """Fit and score a task. Returns a record for each of its candidates, or none if cancelled.

    An error does not propagate: it becomes the records of the candidates that it affects.
    """
    fit, location, notes = task.fit, "preprocessor", tuple[Note, ...]()
    engine = fit.config.workflow.extract_spec_parsnip().load_engine()
    with caught_warnings() as messages:
        try:
            with wrap_errors("Preparing the fold"):
                fold_data, context = open_fold(job, task.fold, fit.config, threads)
            digest, reused, location, notes = None, {}, "model", fold_data.notes
            if task.stored is not None:
                with wrap_errors("Looking in the checkpoint"):
                    digest = _data_digest(fold_data, engine, context)
                reused = dict(_reused_records(job, task, fold_data, digest))
            records = list(reused.values())
            if len(reused) == len(fit.points):
                return records
            fit = fit.only([number for number in fit.points if number not in reused], engine)
            engine_fit = train(engine, fold_data.preprocessed, fit.args, context)
            if len(fit.points) == 1:
                engine_fit = engine_fit.with_tailor(
                    fit.tailors.get(next(iter(fit.points))), context
                )
            notes, before = notes + _notes(location, messages), len(messages)
            for n, prediction in _predictions(engine_fit, fold_data.assessment, fit, context):
                found = notes + _notes(location, messages[before:])
                record = assess(job, n, task.fold, fold_data, prediction, task.save_pred)
                best, found = engine_fit.best_iteration_at(fit.points[n]), found + record.notes
                record = replace(record, best_iteration=best, notes=found, data=digest)
                records.append(_with_model(job, record, fit.config, engine_fit))
            return records
        except CancelledError:
            return []
        except TidyboostError as error:
            failure = error
    if location == "model" and len(parts := task.fit.parts()) > 1:
        # A shared fit can fail where smaller ones would not, so try each part alone.
        alone = (task.fit.only(numbers, engine) for numbers in parts)
        return [r for one in alone for r in run_task(job, replace(task, fit=one), threads)]
    return task.failed(location, failure, *notes)


def _predictions(
    engine_fit: EngineFit, batch: EncodedBatch, fit: Fit, context: FitContext
) -> Iterator[tuple[int, Prediction]]:
    """Yield each of a fit's candidates, with its predictions."""
    numbers = list(fit.points)
    if len(numbers) == 1:
        yield numbers[0], engine_fit.predict(batch, context)
        return
    points, tailors = list(fit.points.values()), [fit.tailors[n] for n in numbers if fit.tailors]
    for position, prediction in engine_fit.predict_path(batch, points, context, tailors):
        yield numbers[position], prediction


def _with_model(job: Job, record: FoldResult, config: Config, engine_fit: EngineFit) -> FoldResult:
    """Add to a record the fitted model of a last fit, and what `extract` takes from the model."""
    if not (job.final or job.control.extract):
        return record
    model = FittedModel(config.workflow, job.validated.reader, job.validated.outcome, engine_fit)
    extract, notes = None, record.notes
    try:
        with wrap_errors("`extract`"):
            extract = job.control.extract(model) if job.control.extract else None
    except TidyboostError as error:
        notes += (Note("extract", "error", str(error)),)
    return replace(record, notes=notes, extract=extract, model=model if job.final else None)


def _data_digest(fold_data: FoldData, engine: Engine[Any, Any], context: FitContext) -> str:
    """A digest of all that a fit depends on, other than its arguments.

    It includes the engine's classes, as a worker's library versions may differ from its client's.
    """
    rows = fold_data.preprocessed
    batches = rows.train, rows.validation, rows.calibration, fold_data.assessment
    inputs = *batches, rows.input_pipeline.outcome, context.seed, *engine.engine_classes
    return context.fold_cache.get("digest", lambda: digest_of(inputs), len)


def _reused_records(
    job: Job, task: Task, fold_data: FoldData, digest: str
) -> Iterator[tuple[int, FoldResult]]:
    """Yield the candidates that the checkpoint has a fit of on this data, with their records."""
    assert task.stored is not None
    for n in task.fit.points:
        if fit := next((fit for fit in task.stored[n] if fit.data == digest), None):
            record = FoldResult(n, task.fold.number, fit.scores)
            if fit.prediction:
                record = assess(job, n, task.fold, fold_data, fit.prediction, task.save_pred)
            notes = fold_data.notes + fit.notes + record.notes
            yield n, replace(record, best_iteration=fit.best_iteration, notes=notes, reused=True)


def _notes(location: str, messages: list[str]) -> tuple[Note, ...]:
    return tuple(Note(location, "warning", text) for text in messages if not is_ignored(text))
