"""Tell, in a worker, which stored fits were made on the rows that it has."""

from typing import Any

from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.evaluation.records import Held, Record
from tidyboost.evaluation.tasks import Job, Sides, Task
from tidyboost.protocols.engine import Engine
from tidyboost.running.failures import blaming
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
    assert task.stored is not None and sides.assessment.truth is not None
    truth, weights, records = sides.assessment.truth, sides.assessment.weights, {}
    for number in task.fit.points:
        if fit := next((fit for fit in task.stored[number] if fit.data == data), None):
            scores, held = (
                fit.scores,
                Held(fit.prediction, truth, weights) if fit.prediction else None,
            )
            if scores is None and held:
                with blaming("A metric"):
                    scores = job.scorer(truth, held.prediction, weights)
            records[number] = Record(
                number,
                task.fold.number,
                scores,
                fit.best_iteration,
                held if task.save_pred else None,
                sides.notes + fit.notes,
                reused=True,
            )
    return records
