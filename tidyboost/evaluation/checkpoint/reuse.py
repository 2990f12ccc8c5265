"""Tell, in a worker, which stored fits were made on the rows that it has."""

from dataclasses import replace
from typing import Any

from tidyboost.evaluation.assessing import assess
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import FoldData, Job, Task
from tidyboost.protocols.engine import Engine
from tidyboost.runtime.context import FitContext


def rows_digest(fold_data: FoldData, engine: Engine[Any, Any], context: FitContext) -> str:
    """All that a fit sees but its arguments. A worker's library may differ from its client's."""
    preprocessed, outcome = fold_data.preprocessed, fold_data.preprocessed.input_pipeline.outcome
    seen = (
        preprocessed.train,
        preprocessed.validation,
        preprocessed.calibration,
        fold_data.assessment,
        outcome,
        context.seed,
        *engine.engine_classes,
    )
    return context.fold_cache.get("digest", lambda: digest_of(seen), len)


def reused_records(job: Job, task: Task, fold_data: FoldData, data: str) -> dict[int, FoldResult]:
    """The records of those candidates that have been fitted on these very rows."""
    assert task.stored is not None
    records = {}
    for number in task.fit.points:
        if fit := next((fit for fit in task.stored[number] if fit.data == data), None):
            record = FoldResult(number, task.fold.number, fit.scores)
            if fit.prediction:
                options = job, number, task.fold, fold_data, fit.prediction
                record = assess(*options, save_pred=task.save_pred)
            notes = fold_data.notes + fit.notes + record.notes
            records[number] = replace(
                record, best_iteration=fit.best_iteration, notes=notes, reused=True
            )
    return records
