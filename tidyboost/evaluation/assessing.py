"""Turn a fold's predictions into a record, and say why any row has none."""

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, gaps
from tidyboost.data.prediction import Prediction
from tidyboost.errors import counted, listing
from tidyboost.evaluation.pooling import NO_PREDICTION
from tidyboost.evaluation.records import Held, Note, Record
from tidyboost.evaluation.tasks import Fold, Job, Sides
from tidyboost.evaluation.unscored import find_unscored, require_most_scored
from tidyboost.running.catching import caught_warnings
from tidyboost.running.failures import blaming


def assess(
    job: Job, number: int, fold: Fold, sides: Sides, prediction: Prediction, *, save_pred: bool
) -> Record:
    """The record of a candidate's predictions, with a note if some are missing.

    Raises:
        DataError: If most of them are.
    """
    batch, notes = sides.assessment, explain_missing(job, fold, sides, prediction)
    assert batch.truth is not None
    held = Held(prediction, batch.truth, batch.weights)
    if job.predicts_only:
        scores = np.full(len(job.scorer.names), np.nan)
        return Record(number, fold.number, scores, held=held, notes=notes)
    with blaming("A metric"):
        scores = job.scorer(held.truth, prediction, held.weights)
        unscored = find_unscored(job.scorer, held, scores) if notes else None
    # A checkpoint finds unscored rows again from the predictions.
    kept = held if save_pred or (notes and job.control.checkpoint is not None) else None
    return Record(number, fold.number, scores, held=kept, notes=notes, unscored=unscored)


def explain_missing(job: Job, fold: Fold, sides: Sides, prediction: Prediction) -> tuple[Note, ...]:
    """A note on why some rows have no prediction, if any has none. Raises if most have none."""
    if not (missing := prediction.missing).any():
        return ()
    batch = sides.assessment
    assert batch.truth is not None
    if (key := missing.tobytes()) not in sides.causes:
        sides.causes[key] = _cause(job, fold, sides, missing)
    if not job.predicts_only:
        require_most_scored(Held(prediction, batch.truth, batch.weights), sides.causes[key])
    return (Note("preprocessor", "warning", sides.causes[key]),)


def _cause(job: Job, fold: Fold, sides: Sides, missing: NDArray[np.bool_]) -> str:
    rows = job.problem.sample.take(fold.assessment[missing])
    with caught_warnings():  # the fold has given them
        names = _incomplete(sides.stage.feed.process(rows).x)
    if not set(names) <= set(rows.x):  # a step has made new columns, which the user may not know
        names = list(dict.fromkeys(_incomplete(rows.x) + names))
    start = f"The model {NO_PREDICTION} {counted(len(rows), 'row')}, left out of the metrics"
    if not names:
        return f"{start}. Look for extreme values, or try another engine."
    return (
        f"{start}, with missing or infinite values in {listing(names)}. Fill them in, as "
        "step_impute_median() does, or use an engine that takes missing values."
    )


def _incomplete(x: Columns) -> list[str]:
    """The columns with missing or infinite values. If some are in every row, only those."""
    bad = {
        name: ~np.isfinite(values) if values.dtype.kind == "f" else gaps(values)
        for name, values in x.items()
    }
    return [name for name in bad if bad[name].all()] or [name for name in bad if bad[name].any()]
