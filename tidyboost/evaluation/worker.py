"""Run one task: preprocess a fold, fit once, and score each candidate on the fit's path."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidyboost.data.prediction import Prediction
from tidyboost.errors import TidyboostError
from tidyboost.evaluation.assessing import assess, explain_missing
from tidyboost.evaluation.records import Note, Record
from tidyboost.evaluation.schedule import Config, Fit
from tidyboost.evaluation.tasks import Fold, Job, Sides, Task
from tidyboost.fitted.feeding import Batch
from tidyboost.fitted.model import FittedModel
from tidyboost.fitted.staging import only_rounds, preprocess
from tidyboost.fitted.training import Trained, train
from tidyboost.running.catching import caught_warnings, is_ignored
from tidyboost.running.failures import blaming
from tidyboost.running.run import CancelledError, Run
from tidyboost.tailors.spec import tailor_of


def open_fold(job: Job, fold: Fold, config: Config, threads: int) -> tuple[Sides, Run]:
    """A fold's rows for one preprocessor setting, from the cache if they are there."""
    engine = config.pipeline.extract_spec_parsnip().load_engine()
    held_out, sample = engine.held_out(config.args), job.problem.sample
    shares = held_out, tailor_of(config.pipeline).held_out
    units = engine.outcome_invariance(config.args), engine.predictor_invariance(config.args)
    coding = engine.encoding, engine.takes_gaps, engine.float32, units
    run = Run(
        seed=fold.seed,
        threads=threads,
        keep=job.final or job.control.extract is not None,
        wanted=job.wanted,
        shelf=job.workspace.cache.shelf(
            (fold.number, config.setting, shares, coding, config.outcome.event)
        ),
        cancel=job.workspace.cancel,
    )

    def build() -> Sides:
        with caught_warnings() as messages:
            float32 = only_rounds(config.pipeline, sample)
            rows = sample.take(fold.analysis, float32=float32)
            stage = preprocess(config.pipeline, rows, config.outcome, held_out, run)
            batch = stage.feed.batch(sample.take(fold.assessment, float32=float32), engine)
        # Candidates that share these rows may each have a tailor of their own.
        return Sides(replace(stage, tailor=None), batch, _notes("preprocessor", messages))

    run.check()
    sides = run.shelf.get("sides", build, lambda sides: sides.nbytes)
    if (scorable := sides.assessment.scorable) is not None:  # spares a fit that would fail
        explain_missing(job, fold, sides, Prediction(np.where(scorable, 0, np.nan)))
    return sides, run


def run_task(job: Job, task: Task, threads: int) -> list[Record]:
    """A record for each of the task's candidates, or none if cancelled. A failure is one too."""
    fit, location, notes = task.fit, "preprocessor", tuple[Note, ...]()
    engine = fit.config.pipeline.extract_spec_parsnip().load_engine()
    with caught_warnings() as messages:
        try:
            with blaming("Preparing the fold"):
                sides, run = open_fold(job, task.fold, fit.config, threads)
            data, reused, location, notes = None, {}, "model", sides.notes
            if task.stored is not None:
                from tidyboost.evaluation.checkpoint.reuse import reused_records, rows_digest

                with blaming("Looking in the checkpoint"):
                    data = rows_digest(sides, engine, run)
                reused = reused_records(job, task, sides, data)
            if len(reused) == len(fit.points):
                return list(reused.values())
            fit = fit.only([number for number in fit.points if number not in reused], engine)
            trained, rest = train(engine, sides.stage, fit.args, run), replace(task, fit=fit)
            if len(fit.points) == 1:
                trained = trained.tailored(fit.tailors.get(next(iter(fit.points))), run)
            records, batch, fitting = list(reused.values()), sides.assessment, len(messages)
            notes += _notes(location, messages)
            for number, prediction in _predictions(trained, batch, fit, run):
                said = notes + _notes(location, messages[fitting:])
                records.append(_record(job, rest, number, trained, sides, prediction, said, data))
            return records
        except CancelledError:
            return []
        except TidyboostError as error:
            failure = error
    if location == "model" and len(parts := task.fit.parts()) > 1:
        # The far end of a path can fail where its start does not.
        alone = (task.fit.only(numbers, engine) for numbers in parts)
        return [r for one in alone for r in run_task(job, replace(task, fit=one), threads)]
    return [Record.failed(n, task.fold.number, location, failure, *notes) for n in task.fit.points]


def _predictions(
    trained: Trained, batch: Batch, fit: Fit, run: Run
) -> Iterator[tuple[int, Prediction]]:
    numbers = list(fit.points)
    if len(numbers) == 1:
        yield numbers[0], trained.predict(batch, run)
        return
    points, tailors = list(fit.points.values()), [fit.tailors[n] for n in numbers if fit.tailors]
    for position, prediction in trained.predict_path(batch, points, run, tailors):
        yield numbers[position], prediction


def _record(
    job: Job,
    task: Task,
    number: int,
    trained: Trained,
    sides: Sides,
    prediction: Prediction,
    notes: tuple[Note, ...],
    data: str | None,
) -> Record:
    record = assess(job, number, task.fold, sides, prediction, save_pred=task.save_pred)
    notes += record.notes
    model = extract = None
    if job.final or job.control.extract:
        model = FittedModel(
            task.fit.config.pipeline, job.problem.reader, job.problem.outcome, trained
        )
    if job.control.extract and model:
        try:
            with blaming("`extract`"):
                extract = job.control.extract(model)
        except TidyboostError as error:
            notes += (Note("extract", "error", str(error)),)
    return replace(
        record,
        best_iteration=trained.best_iteration_at(task.fit.points[number]),
        notes=notes,
        extract=extract,
        model=model if job.final else None,
        data=data,
    )


def _notes(location: str, messages: list[str]) -> tuple[Note, ...]:
    return tuple(Note(location, "warning", text) for text in messages if not is_ignored(text))
