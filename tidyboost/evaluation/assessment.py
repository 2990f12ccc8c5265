"""Score a candidate's predictions on a fold, and explain why any row has no prediction."""

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, missing_mask
from tidyboost.data.prediction import Prediction
from tidyboost.data.sparse import columns_with, dense_only
from tidyboost.errors import counted, listing, wrap_errors
from tidyboost.evaluation.held_scores import score_held
from tidyboost.evaluation.pooling import NO_PREDICTION
from tidyboost.evaluation.records import FoldResult, HoldoutPredictions, Note
from tidyboost.evaluation.tasks import Fold, FoldData, Job
from tidyboost.evaluation.unscored import find_unscored, require_most_scored
from tidyboost.fitting.survival import at_times
from tidyboost.runtime.warnings import caught_warnings


def assess(
    job: Job, number: int, fold: Fold, fold_data: FoldData, prediction: Prediction, save_pred: bool
) -> FoldResult:
    """Score candidate `number`'s predictions. The record has a note if some are missing.

    Raises:
        DataError: If most of the predictions are missing.
    """
    prediction = at_times(prediction, job.scorer.eval_time, fold_data.censoring_weights)
    prediction = job.scorer.with_groups(prediction, fold.assessment)
    batch, notes = fold_data.assessment, explain_missing(job, fold, fold_data, prediction)
    assert batch.truth is not None
    held = HoldoutPredictions(
        prediction, batch.truth, batch.weights, batch.horizon, fold_data.scales
    )
    if job.predicts_only:
        scores = np.full(len(job.scorer.names), np.nan)
        return FoldResult(number, fold.number, scores, held=held, notes=notes)
    with wrap_errors("A metric"):
        scores = score_held(job.scorer, held)
        unscored = find_unscored(job.scorer, held, scores) if notes else None
    # A checkpoint finds unscored rows again from the predictions.
    kept = held if save_pred or (notes and job.control.checkpoint is not None) else None
    return FoldResult(number, fold.number, scores, held=kept, notes=notes, unscored=unscored)


def explain_missing(
    job: Job, fold: Fold, fold_data: FoldData, prediction: Prediction
) -> tuple[Note, ...]:
    """A note on why some rows have no prediction, if any has none. Raises if most have none."""
    if not (missing := prediction.missing).any():
        return ()
    batch = fold_data.assessment
    assert batch.truth is not None
    if (key := missing.tobytes()) not in fold_data.causes:
        fold_data.causes[key] = _cause(fold, fold_data, missing)
    if not job.predicts_only:
        held = HoldoutPredictions(prediction, batch.truth, batch.weights)
        require_most_scored(held, fold_data.causes[key])
    return (Note("preprocessor", "warning", fold_data.causes[key]),)


def _cause(fold: Fold, fold_data: FoldData, missing: NDArray[np.bool_]) -> str:
    """The message for rows with no prediction, which names the columns that are to blame."""
    rows = fold_data.source.take(fold.assessment[missing])
    with caught_warnings():  # preprocessing the fold has already reported them
        names = _incomplete_columns(fold_data.preprocessed.input_pipeline.process(rows).x)
    if not set(names) <= set(rows.x):  # a step has made new columns, which the user may not know
        names = list(dict.fromkeys(_incomplete_columns(rows.x) + names))
    start = f"The model {NO_PREDICTION} {counted(len(rows), 'row')}, left out of the metrics"
    if not names:
        return f"{start}. Look for extreme values, or try another engine."
    return (
        f"{start}, with missing or infinite values in {listing(names)}. Fill them in, as "
        "step_impute_median() does, or use an engine that takes missing values."
    )


def _incomplete_columns(x: Columns) -> list[str]:
    """The columns with missing or infinite values. If some are in every row, only those."""
    bad = {
        name: ~np.isfinite(values) if values.dtype.kind == "f" else missing_mask(values)
        for name, values in dense_only(x).items()
    }
    some = [name for name in bad if bad[name].any()] + columns_with(x, lambda c: ~np.isfinite(c))
    return [name for name in bad if bad[name].all()] or some
