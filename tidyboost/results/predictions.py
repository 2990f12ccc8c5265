"""Read the out-of-fold predictions of results, and make again those that were not kept."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal, TypeAlias, TypedDict, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import flag, require_known
from tidyboost.data.columns import Columns, Ints
from tidyboost.data.frames import free_name, with_text_names
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse_tables import for_reading
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.search import SearchHistory
from tidyboost.fitting.augment import augmented, on_model_scale
from tidyboost.results.out_of_fold import OutOfFold
from tidyboost.results.selection import Parameters, best_candidate, matching, require_scores
from tidyboost.results.state import RESULTS_ARGS, ResultsState, fold_columns
from tidyboost.scoring.confusion import ConfusionMatrix, resampled_confusion
from tidyboost.scoring.introspection import DATA_ARGS
from tidyboost.scoring.reading import with_event
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import ClassProbabilities, Data, Groups, Weights

Predictions: TypeAlias = "ResultsState | Data"

PREDICTION_ARGS = DATA_ARGS | {
    "data": "`TuneResults`, a frame of predictions, or `frame.groupby(...)` to compare groups.",
    "truth": "Name of a frame's column of observed values. Leave it out for results.",
    "estimate": "Names of a frame's columns of probabilities. Default: each `.pred_<level>`.",
    "parameters": RESULTS_ARGS["parameters"],
}


class PredictionOptions(TypedDict, total=False):
    """Options that say which predictions to read, as described in `PREDICTION_ARGS`."""

    event_level: EventLevel
    case_weights: Weights
    parameters: "Parameters | None"


@shared_args(RESULTS_ARGS)
def collect_predictions(
    results: ResultsState,
    /,
    *,
    summarize: bool = False,
    parameters: "Parameters | None" = None,
    all_configs: bool = False,
) -> pd.DataFrame:
    """Get the out-of-fold predictions: those for each fold's held-out rows.

    Args:
        summarize: If True, average the predictions of a row that was held out more than once, as in
            repeated cross-validation. Default: False.
        parameters: The candidates to include, as a frame from `select_best` or a dict. If their
            predictions were not kept, they are made again. Default: all.

    Returns:
        A frame under the data's own index, with the predictions, the fold's `id`, the outcome, the
        row's position in `.row`, and the candidate. After a search with `eval_time`, each row is
        repeated for each time, as by a fitted model's `augment`. With `set_time`, `.horizon` is
        the number of periods since the last known outcome of the row's series.

    Examples:
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2))
        >>> predictions = results.collect_predictions()
        >>> len(predictions), predictions.columns.tolist()
        (200, ['.pred', 'id', 'Y', '.row', '.config'])
    """
    history, outcome = results.history, results.history.outcome
    numbers = results.details.shown(matching(results, parameters), all_configs)
    rows = OutOfFold.of(history, predicted_records(history, numbers, remake=parameters is not None))
    if flag("summarize", summarize):
        rows = rows.averaged(history)
    lines, before = outcome.prediction_table(rows.prediction, history.search.eval_time)
    positions = rows.positions[lines]
    observed = _outcome_columns(history, rows.truth[lines], positions)
    taken = {*observed, *history.parameters.ids}
    if not summarize:
        before |= fold_columns(history, rows.folds[lines], taken)
        if rows.horizon is not None:
            before[free_name(".horizon", taken)] = rows.horizon[lines]
    if clash := next((name for name in observed if name in (*before, ".config")), None):
        raise SpecError(f"The outcome's name, {clash!r}, is that of a result. Rename it.")
    before |= {**observed, free_name(".row", taken): positions}
    table = results.beside_candidates(rows.candidates[lines], before=before, after={})
    return table.set_axis(history.search.plan.data.index[positions])


def _outcome_columns(history: SearchHistory, truth: NDArray[Any], positions: Ints) -> Columns:
    """The outcome of some rows: its own column, or else those that it is made from."""
    outcome, workflow = history.outcome, history.search.workflow
    if not outcome.is_censored:
        return {outcome.name: outcome.decode(truth)}
    frame, weights = for_reading(history.search.plan.data), workflow.case_weights
    inputs = workflow.extract_preprocessor().inputs(frame, [weights.column] if weights else [])
    return {name: frame[name].array[positions] for name in inputs.sources([inputs.outcome])}


@shared_args(RESULTS_ARGS)
def augment(results: ResultsState, /, *, parameters: "Parameters | None" = None) -> pd.DataFrame:
    """Add one candidate's out-of-fold predictions to the data that was resampled.

    Returns:
        The rows that were held out in any fold, with their predictions, and in regression their
        residuals. The predictions of a row that was held out more than once are averaged.

    Examples:
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2))
        >>> results.augment().columns.tolist()
        ['.pred', '.resid', 'X', 'Y']
    """
    history, outcome = results.history, results.history.outcome
    records = predicted_records(history, [one_candidate(results, parameters)])
    rows = OutOfFold.of(history, records).averaged(history)
    frame = history.search.plan.data.take(rows.positions)
    truth = outcome.decode(rows.truth)
    own = next((frame[name] for name in frame.columns if str(name) == outcome.name), None)
    same = own is not None and np.array_equal(own.astype(object), np.asarray(truth, dtype=object))
    if not (same or outcome.is_censored):
        frame = on_model_scale(frame, outcome.name, truth)
    return augmented(frame, rows.prediction, outcome, rows.truth, history.search.eval_time)


@overload
def conf_mat_resampled(
    results: ResultsState, /, *, parameters: "Parameters | None" = None, tidy: Literal[True] = True
) -> pd.DataFrame: ...
@overload
def conf_mat_resampled(
    results: ResultsState, /, *, parameters: "Parameters | None" = None, tidy: Literal[False]
) -> ConfusionMatrix: ...
@shared_args(RESULTS_ARGS)
def conf_mat_resampled(
    results: ResultsState, /, *, parameters: "Parameters | None" = None, tidy: bool = True
) -> pd.DataFrame | ConfusionMatrix:
    """Compute one candidate's confusion matrix, averaged over the folds.

    As in R, with repeated cross-validation the folds of each repeat are added up, and the mean is
    over the repeats.

    Args:
        tidy: If True, return a frame rather than a `ConfusionMatrix`. Default: True.

    Returns:
        A frame of `Prediction`, `Truth` and the mean count, `Freq`, or a `ConfusionMatrix`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.spam(), v=2)
        >>> tb.logistic_reg().fit_resamples("type ~ your", folds).conf_mat_resampled()
          Prediction    Truth    Freq
        0    nonspam  nonspam  1240.0
        1    nonspam     spam   498.0
        2       spam  nonspam   154.0
        3       spam     spam   408.5
    """
    history = results.history
    if history.outcome.mode != "classification":
        raise SpecError("A confusion matrix needs a classification model.")
    records = predicted_records(history, [one_candidate(results, parameters)])
    folds = [(r.held.truth, r.held.prediction.estimate, r.held.weights) for r in records if r.held]
    repeats = {split.labels["id"] for split in history.search.plan}
    per_repeat = len(history.search.plan) / len(repeats)
    return resampled_confusion(folds, history.outcome, tidy, per_repeat)


def one_candidate(
    results: ResultsState,
    parameters: "Parameters | None",
    metric: object = None,
    eval_time: float | None = None,
) -> int:
    """The number of the candidate that `parameters` names, or else of the best."""
    if parameters is None:
        only = len(results.candidates) == 1 and all(r.feasible for r in results.history.records)
        results.history.scorer.position(metric, eval_time)  # a wrong one is an error either way
        return 0 if only else best_candidate(results.history, metric, eval_time)
    numbers = matching(results, parameters)
    if len(numbers) > 1:
        raise SpecError(f"`parameters` matches {len(numbers)} candidates. Give one, in full.")
    return int(numbers[0])


def predicted_records(
    history: SearchHistory, numbers: Any, *, remake: bool = True
) -> list[FoldResult]:
    """These candidates' successful fold results, refitted if their predictions were not kept."""
    history.search.workflow.extract_preprocessor()  # results from a checkpoint have none
    require_scores(history)
    wanted = set(map(int, numbers))
    records = [r for r in history.records if r.candidate in wanted and r.scores is not None]
    if not records:
        raise SpecError("Every fit of that candidate failed. collect_notes() says why.")
    lacking = [record for record in records if record.held is None]
    if not lacking:
        return records
    again = sorted({record.candidate for record in lacking})
    if len(again) > 1 and not remake:
        raise SpecError(
            f"The predictions of {counted(len(again), 'candidate')} were not kept. Ask for one's "
            "with parameters=results.select_best(), or search with control_grid(save_pred=True)."
        )
    control = replace(history.search.control, save_pred=True, extract=None)
    candidates = [history.candidates[number] for number in again]
    evaluator = Evaluator(replace(history.search, control=control), history.parameters, candidates)
    evaluator.evaluate(evaluator.add(candidates), sorted({record.fold for record in lacking}))
    made = {(again[r.candidate], r.fold): r for r in evaluator.history().records}
    return [
        replace(made[r.candidate, r.fold], candidate=r.candidate) if r.held is None else r
        for r in records
    ]


def read_probabilities(
    data: Any, truth: Selection | None, estimate: Selection | None, options: PredictionOptions
) -> ClassProbabilities:
    """Read the class probabilities in a frame, or those of one candidate of a search."""
    event_level = options.get("event_level")
    if not (found := candidate_rows(data, truth, estimate, options)):
        weights = options.get("case_weights")
        return ClassProbabilities.read(data, truth, estimate, weights, event_level)
    outcome, rows = found
    if rows.estimate.ndim == 1:
        remedy = "cal_plot_regression()" if outcome.mode == "regression" else "another engine"
        raise SpecError(f"These results have no class probabilities. Use {remedy}.")
    return ClassProbabilities(Groups(pd.DataFrame()), with_event(outcome, event_level), rows)


def candidate_rows(
    data: Any, truth: Selection | None, estimate: Selection | None, options: PredictionOptions
) -> tuple[Outcome, Rows] | None:
    """Read one candidate's predictions, one for each row. None if `data` is not results."""
    if not isinstance(data, ResultsState):
        if options.get("parameters") is not None:
            raise SpecError("`parameters` chooses among a search's results. Filter the frame.")
        return None
    if not (truth is None and estimate is None and options.get("case_weights") is None):
        raise SpecError("Results know their own truth, predictions and weights. Leave those out.")
    history = data.history
    if (mode := history.outcome.mode) not in ("classification", "regression"):
        raise SpecError(
            f"Calibration plots and thresholds are for classification or regression, not {mode}. "
            "Draw the frame from collect_predictions() instead."
        )
    records = predicted_records(history, [one_candidate(data, options.get("parameters"))])
    rows, weights = OutOfFold.of(history, records), None
    if (counts := history.search.workflow.case_weights) and counts.scored:
        weights = counts.read(with_text_names(history.search.plan.data)[counts.column])
    prediction = rows.prediction
    values = pd.DataFrame(prediction.estimate if prediction.prob is None else prediction.prob)
    # A row that was scored several times is still one observation.
    positions, first = np.unique(rows.positions, return_index=True)
    means = values.groupby(rows.positions).mean().to_numpy(float)
    means = means[:, 0] if prediction.prob is None else means
    weights = None if weights is None else weights[positions]
    return history.outcome, Rows(rows.truth[first], means, weights, len(history.outcome.levels))


def check_options(options: PredictionOptions, known: Collection[str]) -> None:
    """Raise if an option is not among those known."""
    advice = " For a line for each group, give frame.groupby(...)." * ("by" in options)
    require_known(options, known, "There is no argument", advice)
