"""Run one task: preprocess a fold, fit once, and score each candidate that shares the fit."""

from collections.abc import Iterator
from dataclasses import replace

from tidyboost.data.prediction import Prediction
from tidyboost.data.row_hashes import RowHashes
from tidyboost.errors import TidyboostError, wrap_errors
from tidyboost.evaluation.assessment import assess
from tidyboost.evaluation.fold_models import fit_fold_model
from tidyboost.evaluation.folds import data_digest, open_fold
from tidyboost.evaluation.records import FoldResult, Note, as_notes
from tidyboost.evaluation.schedule import Fit
from tidyboost.evaluation.tasks import Fold, FoldData, Job, Task
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.training import EngineFit, train
from tidyboost.runtime.context import CancelledError, FitContext
from tidyboost.runtime.warnings import caught_warnings


def run_task(job: Job, task: Task, threads: int) -> list[FoldResult]:
    """Fit and score a task. Returns a record for each of its candidates, or none if cancelled.

    An error does not propagate: it becomes the records of the candidates that it affects.
    """
    if task.fit.config.keep:
        return fit_fold_model(job, task, threads)
    fit, location, notes = task.fit, "preprocessor", tuple[Note, ...]()
    engine = fit.config.workflow.extract_spec_parsnip().load_engine()
    with caught_warnings() as messages:
        try:
            with wrap_errors("Preparing the fold"):
                fold_data, context = open_fold(job, task.fold, fit.config, threads)
            digest, reused, location, notes = None, {}, "model", fold_data.notes
            if task.stored is not None:
                with wrap_errors("Looking in the checkpoint"):
                    digest = data_digest(fold_data, engine, context)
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
            notes, before = notes + as_notes(location, messages), len(messages)
            for n, prediction in _predictions(engine_fit, fold_data.assessment, fit, context):
                found = notes + as_notes(location, messages[before:])
                record = assess(job, n, task.fold, fold_data, prediction, task.save_pred)
                best, found = engine_fit.best_iteration_at(fit.points[n]), found + record.notes
                record = replace(record, best_iteration=best, notes=found, data=digest)
                records.append(_with_model(job, record, task.fold, fit, engine_fit, fold_data))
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


def _with_model(
    job: Job, record: FoldResult, fold: Fold, fit: Fit, engine_fit: EngineFit, fold_data: FoldData
) -> FoldResult:
    """Add to a record the fitted model of a last fit, and what `extract` takes from the model."""
    if not (job.final or job.control.extract):
        return record
    reader, outcome = job.validated.reader, job.validated.outcome
    hashes = RowHashes.of(job.validated.dataset, fold.analysis) if job.final else None
    workflow, censoring = fit.config.workflow, fold_data.censoring
    model = FittedModel(workflow, reader, outcome, engine_fit, censoring, hashes)
    extract, notes = None, record.notes
    try:
        with wrap_errors("`extract`"):
            extract = job.control.extract(model) if job.control.extract else None
    except TidyboostError as error:
        notes += (Note("extract", "error", str(error)),)
    return replace(record, notes=notes, extract=extract, model=model if job.final else None)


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
