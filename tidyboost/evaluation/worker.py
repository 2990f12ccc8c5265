"""Run one task: preprocess a fold, fit once, and score each candidate on the fit's path."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidyboost.data.prediction import Prediction
from tidyboost.errors import TidyboostError, wrap_errors
from tidyboost.evaluation.assessing import assess, explain_missing
from tidyboost.evaluation.records import FoldResult, Note
from tidyboost.evaluation.schedule import Config, Fit
from tidyboost.evaluation.tasks import Fold, FoldData, Job, Task
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.preprocessing import can_cast_to_float32, preprocess
from tidyboost.fitting.training import EngineFit, train
from tidyboost.runtime.context import CancelledError, FitContext
from tidyboost.runtime.warnings import caught_warnings, is_ignored
from tidyboost.tailors.spec import tailor_of


def open_fold(job: Job, fold: Fold, config: Config, threads: int) -> tuple[FoldData, FitContext]:
    """A fold's rows for one preprocessor setting, from the cache if they are there."""
    engine = config.workflow.extract_spec_parsnip().load_engine()
    held_out, dataset = engine.held_out(config.args), job.validated.dataset
    shares = held_out, tailor_of(config.workflow).held_out
    units = engine.outcome_invariance(config.args), engine.predictor_invariance(config.args)
    coding = engine.encoding, engine.supports_missing, engine.float32, units
    context = FitContext(
        seed=fold.seed,
        threads=threads,
        keep_model=job.final or job.control.extract is not None,
        prediction_type=job.prediction_type,
        fold_cache=job.workspace.cache.fold_cache(
            (fold.number, config.setting, shares, coding, config.outcome.event)
        ),
        cancel=job.workspace.cancel,
    )

    def build() -> FoldData:
        with caught_warnings() as messages:
            float32 = can_cast_to_float32(config.workflow, dataset)
            rows = dataset.take(fold.analysis, float32=float32)
            preprocessed = preprocess(config.workflow, rows, config.outcome, held_out, context)
            batch = preprocessed.input_pipeline.batch(
                dataset.take(fold.assessment, float32=float32), engine
            )
        # Candidates that share these rows may each have a tailor of their own.
        return FoldData(replace(preprocessed, tailor=None), batch, _notes("preprocessor", messages))

    context.check()
    fold_data = context.fold_cache.get("sides", build, lambda fold_data: fold_data.nbytes)
    if (scorable := fold_data.assessment.scorable) is not None:  # spares a fit that would fail
        explain_missing(job, fold, fold_data, Prediction(np.where(scorable, 0, np.nan)))
    return fold_data, context


def run_task(job: Job, task: Task, threads: int) -> list[FoldResult]:
    """A record for each of the task's candidates, or none if cancelled. A failure is one too."""
    fit, location, notes = task.fit, "preprocessor", tuple[Note, ...]()
    engine = fit.config.workflow.extract_spec_parsnip().load_engine()
    with caught_warnings() as messages:
        try:
            with wrap_errors("Preparing the fold"):
                fold_data, context = open_fold(job, task.fold, fit.config, threads)
            data, reused, location, notes = None, {}, "model", fold_data.notes
            if task.stored is not None:
                from tidyboost.evaluation.checkpoint.reuse import reused_records, rows_digest

                with wrap_errors("Looking in the checkpoint"):
                    data = rows_digest(fold_data, engine, context)
                reused = reused_records(job, task, fold_data, data)
            if len(reused) == len(fit.points):
                return list(reused.values())
            fit = fit.only([number for number in fit.points if number not in reused], engine)
            engine_fit, rest = (
                train(engine, fold_data.preprocessed, fit.args, context),
                replace(task, fit=fit),
            )
            if len(fit.points) == 1:
                engine_fit = engine_fit.tailored(fit.tailors.get(next(iter(fit.points))), context)
            records, batch, fitting = list(reused.values()), fold_data.assessment, len(messages)
            notes += _notes(location, messages)
            for number, prediction in _predictions(engine_fit, batch, fit, context):
                said = notes + _notes(location, messages[fitting:])
                records.append(
                    _record(job, rest, number, engine_fit, fold_data, prediction, said, data)
                )
            return records
        except CancelledError:
            return []
        except TidyboostError as error:
            failure = error
    if location == "model" and len(parts := task.fit.parts()) > 1:
        # The far end of a path can fail where its start does not.
        alone = (task.fit.only(numbers, engine) for numbers in parts)
        return [r for one in alone for r in run_task(job, replace(task, fit=one), threads)]
    return [
        FoldResult.failed(n, task.fold.number, location, failure, *notes) for n in task.fit.points
    ]


def _predictions(
    engine_fit: EngineFit, batch: EncodedBatch, fit: Fit, context: FitContext
) -> Iterator[tuple[int, Prediction]]:
    numbers = list(fit.points)
    if len(numbers) == 1:
        yield numbers[0], engine_fit.predict(batch, context)
        return
    points, tailors = list(fit.points.values()), [fit.tailors[n] for n in numbers if fit.tailors]
    for position, prediction in engine_fit.predict_path(batch, points, context, tailors):
        yield numbers[position], prediction


def _record(
    job: Job,
    task: Task,
    number: int,
    engine_fit: EngineFit,
    fold_data: FoldData,
    prediction: Prediction,
    notes: tuple[Note, ...],
    data: str | None,
) -> FoldResult:
    record = assess(job, number, task.fold, fold_data, prediction, save_pred=task.save_pred)
    notes += record.notes
    model = extract = None
    if job.final or job.control.extract:
        model = FittedModel(
            task.fit.config.workflow, job.validated.reader, job.validated.outcome, engine_fit
        )
    if job.control.extract and model:
        try:
            with wrap_errors("`extract`"):
                extract = job.control.extract(model)
        except TidyboostError as error:
            notes += (Note("extract", "error", str(error)),)
    return replace(
        record,
        best_iteration=engine_fit.best_iteration_at(task.fit.points[number]),
        notes=notes,
        extract=extract,
        model=model if job.final else None,
        data=data,
    )


def _notes(location: str, messages: list[str]) -> tuple[Note, ...]:
    return tuple(Note(location, "warning", text) for text in messages if not is_ignored(text))
