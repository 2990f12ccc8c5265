"""CV+ intervals (Barber, Candès, Ramdas and Tibshirani), from the models of the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tidyboost.conformal.calibration import refuse_forecasts, require_regression, score_weights
from tidyboost.conformal.cv_bounds import FoldErrors, outer_bound
from tidyboost.conformal.model import ConformalModel
from tidyboost.conformal.scaled import Regressor, predict_each, predict_rows
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.sparse_tables import AnyFrame, for_reading
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.search import SearchHistory
from tidyboost.fitted import FittedModel
from tidyboost.protocols.workflow import Unchanged, WorkflowLike
from tidyboost.recipes import Recipe
from tidyboost.resampling import Plan
from tidyboost.results import TuneResults
from tidyboost.results.predictions import one_candidate
from tidyboost.results.selection import Parameters
from tidyboost.results.state import RESULTS_ARGS
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.conformal_scores import ConformalScores, coverage_shares, rounded_outwards


@dataclass(frozen=True, eq=False, repr=False)
class CVConformal(ConformalModel):
    """Each fold's model and its errors on the rows that it left out, and all those errors."""

    models: tuple[FittedModel, ...]
    errors: tuple[FoldErrors, ...]
    scores: ConformalScores

    @property
    def _regressor(self) -> Regressor:
        return self.models[0]

    @property
    def _heading(self) -> str:
        return f"CV+ conformal intervals, from {len(self.models):,} folds"

    def _intervals(self, table: AnyFrame, level: float) -> tuple[Floats, Floats, Floats]:
        self.scores.quantile(level, "Lower the level, or resample more data.")
        predictions = predict_each(self.models, table)
        lower, upper = (outer_bound(predictions, self.errors, level, side) for side in (-1, 1))
        mean = np.mean([prediction.estimate for prediction in predictions], axis=0)
        return mean, *rounded_outwards(np.minimum(lower, upper), np.maximum(lower, upper))

    def after_loading(self) -> Self:
        """Check that each loaded model has its errors."""
        if not 0 < len(self.models) == len(self.errors):
            raise ValueError("the folds' models do not match their errors")
        return self


@shared_args(RESULTS_ARGS)
def int_conformal_cv(
    results: TuneResults, /, parameters: "Parameters | None" = None
) -> ConformalModel:
    """Make prediction intervals from cross-validation, by the CV+ method.

    Every row both trains and calibrates, so it suits small data. The intervals usually cover their
    level or a little more, and `.pred` is the mean of the predictions of the folds' models. The
    plan's groups and the workflow's case weights apply.

    Args:
        results: The results of `fit_resamples` or of a search, on a plan that holds each row out
            once, such as `vfold_cv` or `group_vfold_cv`. The folds' models are fitted again, unless
            the control kept them with `extract=lambda model: model`.

    Returns:
        A `ConformalModel`, whose `predict` takes any `level`.

    Examples:
        >>> results = tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=5))
        >>> tb.int_conformal_cv(results).predict({"X": 0}, level=0.9).round(1)
           .pred  .pred_lower  .pred_upper
        0    0.0         -1.0          1.1
    """
    if not isinstance(results, TuneResults):
        raise SpecError(
            "int_conformal_cv() takes the results of fit_resamples() or of a search, not a "
            f"{type(results).__name__}. For a fitted model, use int_conformal_split()."
        )
    history, search = results.history, results.history.search
    search.workflow.extract_preprocessor()  # results from a checkpoint have none
    require_regression(history.outcome, "int_conformal_cv")
    refuse_forecasts(search.workflow, "int_conformal_cv")
    if results.details.inner is not None:
        raise SpecError(
            "A nested search chooses no one model. Give int_conformal_cv() the results of the same "
            "search on a plan of the whole table."
        )
    held_out, frame = _held_out_rows(search.plan), for_reading(search.plan.data)
    models = _fold_models(history, one_candidate(results, parameters))

    table, errors = models[0].reader.read(frame, outcome=True), np.empty(len(frame))
    with caught_warnings():  # the search has reported them
        for model, rows in zip(models, held_out, strict=True):
            errors[rows] = predict_rows(model, table.take(rows)).scores()
    weights, groups = score_weights(search.workflow, frame), search.plan.row_metadata.group
    shares, _, _ = coverage_shares(errors, weights, groups)
    by_fold = tuple(FoldErrors.of(errors[rows], shares[:, rows]) for rows in held_out)
    return CVConformal(tuple(models), by_fold, ConformalScores.of(errors, weights, groups))


def _held_out_rows(plan: Plan) -> list[Ints]:
    """The rows that each fold holds out. Raise unless that is each row once."""
    held_out = [split.assessment_rows for split in plan]
    if (np.bincount(np.concatenate(held_out), minlength=len(plan.row_metadata)) != 1).any():
        raise SpecError(
            f"CV+ needs each row to be held out exactly once, and this plan ({plan.description}) "
            "does not do that. Resample with vfold_cv() or group_vfold_cv(), without repeats. For "
            "rows in time order, calibrate on the latest with int_conformal_split()."
        )
    return held_out


def _fold_models(history: SearchHistory, number: int) -> Sequence[FittedModel]:
    """A candidate's model on each fold: those that the search kept, or the same ones again."""
    search, values = history.search, history.candidates[number]
    records = [record for record in history.records if record.candidate == number]
    workflow = search.workflow.with_values(values)
    kept = [record.extract for record in records if _is_whole_model(record.extract, workflow)]
    if len(kept) == len(search.plan):
        return kept
    if not any(record.error for record in records):
        control = replace(search.control, extract=lambda model: model, checkpoint=None)
        evaluator = Evaluator(replace(search, control=control), history.parameters, [values])
        evaluator.evaluate(evaluator.add([values]))
        records = list(evaluator.history().records)
    if error := next((record.error for record in records if record.error), None):
        raise SpecError(f"CV+ needs the model of every fold, but one failed: {error}") from error
    return [record.extract for record in records]


def _is_whole_model(extract: object, workflow: WorkflowLike) -> bool:
    """Whether an extract is this workflow's model, and not a member or a model with no recipe."""
    if not isinstance(extract, FittedModel) or repr(extract.workflow) != repr(workflow):
        return False
    unprocessed = isinstance(extract.engine_fit.input_pipeline.prepared, Unchanged)
    return not (unprocessed and isinstance(workflow.extract_preprocessor(), Recipe))
