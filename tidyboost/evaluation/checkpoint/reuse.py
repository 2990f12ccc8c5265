"""Tell, in a worker, which stored fits were made on the rows that it has."""

from dataclasses import replace
from typing import Any

from tidyboost.evaluation.assessing import assess
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.evaluation.records import Record
from tidyboost.evaluation.tasks import Job, Sides, Task
from tidyboost.protocols.engine import Engine
from tidyboost.running.run import Run


def rows_digest(sides: Sides, engine: Engine[Any, Any], run: Run) -> str:
    """All that a fit sees but its arguments. A worker's library may differ from its client's."""
    stage, outcome = sides.stage, sides.stage.feed.outcome
    seen = (
        stage.train,
        stage.watch,
        stage.calibration,
        sides.assessment,
        outcome,
        run.seed,
        *engine.kinds,
    )
    return run.shelf.get("digest", lambda: digest_of(seen), len)


def reused_records(job: Job, task: Task, sides: Sides, data: str) -> dict[int, Record]:
    """The records of those candidates that have been fitted on these very rows."""
    assert task.stored is not None
    records = {}
    for number in task.fit.points:
        if fit := next((fit for fit in task.stored[number] if fit.data == data), None):
            record = Record(number, task.fold.number, fit.scores)
            if fit.prediction:
                options = job, number, task.fold, sides, fit.prediction
                record = assess(*options, save_pred=task.save_pred)
            notes = sides.notes + fit.notes + record.notes
            records[number] = replace(
                record, best_iteration=fit.best_iteration, notes=notes, reused=True
            )
    return records
