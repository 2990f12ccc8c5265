"""Predict and score the training rows from the members of an ensemble that never saw them."""

from dataclasses import replace

import pandas as pd

from tidyboost.data.outcome import EventLevel
from tidyboost.errors import DataError, SpecError
from tidyboost.fitting.augment import beside
from tidyboost.fitting.state import FitState
from tidyboost.fitting.training import OutOfBagRecord
from tidyboost.recipes.spec import Recipe
from tidyboost.scoring.sets import as_metric_set


def oob_predictions(model: FitState, /) -> pd.DataFrame:
    """Each training row's prediction from the trees that never saw it, its `.row` and outcome.

    A row that was in every bag, or that a step dropped, has a missing prediction.

    Example:
        `rand_forest(mode="regression").fit("y ~ .", train).oob_predictions()`
    """
    record, outcome = _record(model), model.outcome
    if record.table is None:
        raise SpecError("Inside a search, use oob_metrics(), or collect_predictions() afterwards.")
    index, columns = record.table.index, outcome.prediction_columns(record.prediction)
    truth = pd.Series(outcome.decode(record.truth), record.source, name=outcome.name)
    predicted = pd.DataFrame(columns, record.source).reindex(record.table)
    ours = {name: predicted[name].array for name in columns} | {".row": range(len(index))}
    return beside(truth.reindex(record.table).set_axis(index).to_frame(), ours)


def oob_metrics(
    model: FitState, /, metrics: object = None, *, event_level: EventLevel = None
) -> pd.DataFrame:
    """Score the out-of-bag predictions: an estimate of the error on new rows, with no resampling.

    Args:
        model: A fitted forest or bag.
        metrics: A metric or a metric set. The default is that of `fit_resamples`.
        event_level: The class that a metric such as `sens` is about. By default, the engine's.
    """
    record, outcome = _record(model), model.named_outcome.with_event(event_level)
    probabilities = record.prediction.prob is not None
    scorer = as_metric_set(metrics, mode=outcome.mode, probabilities=probabilities).bind(outcome)
    if record.prediction.missing.all():
        raise DataError("Every row was in every bag, so there is none to score. Draw fewer rows.")
    scores = scorer(record.truth, record.prediction, record.weights)
    table = {".metric": scorer.names, ".estimator": scorer.estimators, ".estimate": scores}
    return pd.DataFrame(table).take(scorer.report_order).reset_index(drop=True)


def _record(model: FitState) -> OutOfBagRecord:
    if (record := model.engine_fit.out_of_bag_record) is None:
        raise SpecError(
            f"The {model.engine_fit.engine.name} engine records no out-of-bag predictions, or the "
            "model was loaded from a file, which holds no training rows. "
            "Use bagging() or a ranger forest, or estimate the error with fit_resamples()."
        )
    if record.has_copies:
        raise SpecError(
            "Some training rows are copies of others, or were made from them, by a step such as "
            "step_upsample() or by a bootstrap. A row out of the bag may have its copy inside, "
            "so its prediction would be too good. Use fit_resamples() instead."
        )
    if record.related:
        raise SpecError(
            "The training rows have groups or a time order, which bags take no account of. A row "
            "out of the bag has its group, or later rows, inside, so its prediction would be too "
            "good. Use fit_resamples() instead."
        )
    if (
        isinstance(recipe := model.workflow.extract_preprocessor(), Recipe)
        and recipe.reveals_outcome
    ):
        raise SpecError(
            "A step of the recipe learned from every training row's outcome (`cross_fit = False`), "
            "so out-of-bag predictions would be too good. Use fit_resamples(), or put the recipe "
            "inside bagging()."
        )
    tailor = model.engine_fit.tailor
    return replace(record, prediction=tailor.apply(record.prediction)) if tailor else record
