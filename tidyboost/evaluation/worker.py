"""Run one task: preprocess a fold, fit once, and score each candidate on the fit's path."""

import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from tidyboost.data.columns import Ints
from tidyboost.data.prediction import Prediction
from tidyboost.errors import TidyboostError, counted
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.records import Held, Note, Record
from tidyboost.evaluation.schedule import Config, Fit
from tidyboost.fitted.failures import blaming
from tidyboost.fitted.feeding import Batch, Stage, preprocess
from tidyboost.fitted.model import FittedModel
from tidyboost.fitted.problem import Problem
from tidyboost.fitted.training import Trained, train
from tidyboost.running.cache import Cache
from tidyboost.running.catching import caught_warnings
from tidyboost.running.run import CancelledError, Run
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True)
class Workspace:
    """A search's cache and stop signal. Each process that it is sent to has one of its own."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    cache: Cache = field(default_factory=Cache)
    cancel: threading.Event = field(default_factory=threading.Event)

    def __reduce__(self) -> tuple[Any, ...]:
        return _workspace_in_this_process, (self.name,)


@lru_cache(maxsize=2)
def _workspace_in_this_process(name: str) -> Workspace:
    return Workspace(name)


@dataclass(frozen=True)
class Job:
    """What every task of a search shares. `final` keeps the fitted model."""

    problem: Problem
    scorer: Scorer
    control: Control
    final: bool
    workspace: Workspace = field(default_factory=Workspace)


@dataclass(frozen=True)
class Fold:
    """A split, as row positions, with the seed of its fits."""

    number: int
    analysis: Ints
    assessment: Ints
    seed: int


@dataclass(frozen=True)
class Task:
    """One fit on one fold."""

    fold: Fold
    fit: Fit
    save_pred: bool


@dataclass(frozen=True)
class Sides:
    """A fold's rows after preprocessing, and what went amiss on the way."""

    stage: Stage
    assessment: Batch
    notes: tuple[Note, ...]

    @property
    def nbytes(self) -> int:
        """The memory that the rows take."""
        return self.stage.train.sample.nbytes + self.assessment.design.sample.nbytes


def open_fold(job: Job, fold: Fold, config: Config, threads: int) -> tuple[Sides, Run]:
    """A fold's rows for one preprocessor setting, from the cache if they are there."""
    engine = config.pipeline.extract_spec_parsnip().load_engine()
    held_out, sample = engine.held_out(config.args), job.problem.sample
    run = Run(
        seed=fold.seed,
        threads=threads,
        keep=job.final or job.control.extract is not None,
        shelf=job.workspace.cache.shelf(
            (fold.number, config.setting, held_out, config.outcome.event)
        ),
        cancel=job.workspace.cancel,
    )

    def build() -> Sides:
        with caught_warnings() as messages:
            rows = sample.take(fold.analysis)
            stage = preprocess(config.pipeline, rows, config.outcome, held_out, run)
            batch = stage.feed.batch(sample.take(fold.assessment), engine)
        if batch.scorable is not None:
            messages.append(
                f"{engine.name} cannot score {counted(int((~batch.scorable).sum()), 'row')} with "
                "missing, unseen or infinite values. They are left out of the metrics."
            )
        return Sides(stage, batch, _notes("preprocessor", messages))

    run.check()
    return run.shelf.get("sides", build, lambda sides: sides.nbytes), run


def run_task(job: Job, task: Task, threads: int) -> list[Record]:
    """A record for each of the task's candidates. A failure is a record too."""
    fit, location, notes = task.fit, "preprocessor", tuple[Note, ...]()
    with caught_warnings() as messages:
        try:
            with blaming("Preparing the fold"):
                sides, run = open_fold(job, task.fold, fit.config, threads)
            location, notes = "model", sides.notes
            engine = fit.config.pipeline.extract_spec_parsnip().load_engine()
            trained = train(engine, sides.stage, fit.args, run)
            notes += _notes(location, messages)
            return [
                _record(job, task, number, trained, sides.assessment, prediction, notes)
                for number, prediction in _predictions(trained, sides.assessment, fit, run)
            ]
        except CancelledError:
            return []
        except TidyboostError as error:
            failure = error
    if location == "model" and len(fit.points) > 1:
        # The far end of a path can fail where its start does not.
        alone = (Fit(fit.config, {**fit.args, **p}, {n: {}}) for n, p in fit.points.items())
        return [r for one in alone for r in run_task(job, replace(task, fit=one), threads)]
    return [Record.failed(n, task.fold.number, location, failure, *notes) for n in fit.points]


def _predictions(
    trained: Trained, batch: Batch, fit: Fit, run: Run
) -> Iterator[tuple[int, Prediction]]:
    numbers = list(fit.points)
    if len(numbers) == 1:
        yield numbers[0], trained.predict(batch, run)
        return
    for position, prediction in trained.predict_path(batch, list(fit.points.values()), run):
        yield numbers[position], prediction


def _record(
    job: Job,
    task: Task,
    number: int,
    trained: Trained,
    batch: Batch,
    prediction: Prediction,
    notes: tuple[Note, ...],
) -> Record:
    assert batch.truth is not None
    with blaming("A metric"):
        scores = job.scorer(batch.truth, prediction, batch.weights)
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
    return Record(
        number,
        task.fold.number,
        scores,
        trained.best_iteration_at(task.fit.points[number]),
        Held(prediction, batch.truth, batch.weights) if task.save_pred else None,
        notes,
        extract=extract,
        model=model if job.final else None,
    )


def _notes(location: str, messages: list[str]) -> tuple[Note, ...]:
    return tuple(Note(location, "warning", message) for message in messages)
