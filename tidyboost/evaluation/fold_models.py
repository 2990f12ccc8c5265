"""Run the task of a candidate that keeps its fold models: fit one, or load it from a checkpoint."""

import time
from dataclasses import replace

from tidyboost.errors import FitError, TidyboostError, wrap_errors
from tidyboost.evaluation.assessment import assess
from tidyboost.evaluation.folds import data_digest, open_fold
from tidyboost.evaluation.records import FoldModel, FoldResult, as_notes
from tidyboost.evaluation.schedule import Keep
from tidyboost.evaluation.tasks import Job, Task
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.training import EngineFit, train
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import CancellationToken, CancelledError
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving.verbs import from_bytes
from tidyboost.tailors.spec import tailor_of

OUT_OF_TIME = "It needs more time."
_SPACING, _SPAN = 1.3, 12


def fit_fold_model(job: Job, task: Task, threads: int) -> list[FoldResult]:
    """Return a record with the fold's model, and its predictions along its path.

    The record's scores are those of the path's last point. A cancelled task has no record.
    """
    config, start = task.fit.config, time.monotonic()
    assert config.keep is not None
    keep, engine = config.keep, config.workflow.extract_spec_parsnip().load_engine()
    stop = CancellationToken(job.workspace.cancel)
    stop.after(2 * keep.seconds)
    try:
        with caught_warnings() as messages, wrap_errors("Fitting the fold"):
            fold_data, context = open_fold(job, task.fold, config, threads)
            context = replace(context, cancel=stop, deadline=start + keep.seconds)
            digest = None if task.stored is None else data_digest(fold_data, engine, context)
            if not (kept := _stored(task, keep, digest)):
                rows, cut = fold_data.preprocessed, not config.stops_on_assessment
                engine_fit = train(engine, rows, config.args, context, cut=cut)
                engine_fit = engine_fit.with_tailor(tailor_of(config.workflow), context)
                engine_fit = replace(engine_fit, out_of_bag_record=None, calibration=None)
                model = FittedModel(config.workflow, keep.reader, job.validated.outcome, engine_fit)
            engine_fit = (kept.model if kept else model).engine_fit
            points = _rounds(engine_fit) if config.stops_on_assessment else [*keep.points]
            cut_short = context.past_deadline
            context = replace(context, cancel=job.workspace.cancel)
            if points == [{}]:
                found = {0: engine_fit.predict(fold_data.assessment, context)}
            else:
                found = dict(engine_fit.predict_path(fold_data.assessment, points, context))
            path = tuple((point, found[at]) for at, point in enumerate(points))
            record = assess(job, config.number, task.fold, fold_data, path[-1][1], False)
    except CancelledError:
        if job.workspace.cancel.is_set():
            return []
        return task.failed("model", FitError(OUT_OF_TIME))
    except TidyboostError as error:
        return task.failed("model", error)
    record = replace(record, notes=as_notes("model", messages) + record.notes)
    if kept:
        return [replace(record, kept=replace(kept, path=path), reused=True)]
    kept = FoldModel(model, time.monotonic() - start, cut_short, path)
    return [replace(record, kept=kept, data=digest)]


def _stored(task: Task, keep: Keep, digest: str | None) -> FoldModel | None:
    """The checkpoint's model of this data, unless it was cut short and now has far more time."""
    for fit in task.stored[task.fit.config.number] if task.stored else ():
        stored = fit.model if fit.data == digest else None
        if stored and not (stored.cut_short and keep.seconds > 3 * stored.seconds):
            model = from_bytes(stored.saved, "the checkpoint's model")
            return FoldModel(model, stored.seconds, stored.cut_short)
    return None


def _rounds(fit: EngineFit) -> list[Args]:
    """The counts of rounds to predict at, which are the same for every fold, and then the last."""
    assert fit.losses is not None
    trained = len(fit.losses)
    counts = {round(_SPACING**power) for power in range(50)}
    counts = {count for count in counts if trained / _SPAN <= count < trained}
    return [{fit.rounds_arg: count} for count in sorted({*counts, trained})]
