"""Out-of-bag predictions and metrics, from the trees or members that did not see each row."""

from dataclasses import replace

import pandas as pd

from tidyboost.data.outcome import EventLevel
from tidyboost.errors import DataError, SpecError
from tidyboost.fitting.augment import prepend_columns
from tidyboost.fitting.state import FitState
from tidyboost.fitting.training import OutOfBagRecord
from tidyboost.recipes.spec import Recipe
from tidyboost.scoring.sets import as_metric_set


def oob_predictions(model: FitState, /) -> pd.DataFrame:
    """Get the out-of-bag prediction of each training row of a forest or a bagged model.

    A row's out-of-bag prediction comes from the trees or members whose sample left that row out.
    It is missing if the row was in every sample, or if a recipe step dropped it.

    Args:
        model: A fitted `rand_forest` (engine "ranger" or "randomForest"), `bag_tree` or `bagging`.

    Returns:
        A data frame with the training table's index. It has the predictions, `.row` (the row's
        position, from 0) and the outcome.

    Examples:
        >>> model = tb.rand_forest("regression", trees=20).fit("Y ~ X", tb.datasets.sine())
        >>> model.oob_predictions().columns.tolist()
        ['.pred', '.row', 'Y']
    """
    record, outcome = _record(model), model.outcome
    if record.table is None:
        raise SpecError("Inside a search, use oob_metrics(), or collect_predictions() afterwards.")
    index, columns = record.table.index, outcome.prediction_columns(record.prediction)
    truth = pd.Series(outcome.decode(record.truth), record.source, name=outcome.name)
    predicted = pd.DataFrame(columns, record.source).reindex(record.table)
    added = {name: predicted[name].array for name in columns} | {".row": range(len(index))}
    return prepend_columns(truth.reindex(record.table).set_axis(index).to_frame(), added)


def oob_metrics(
    model: FitState, /, metrics: object = None, *, event_level: EventLevel = None
) -> pd.DataFrame:
    """Score the out-of-bag predictions of a forest or a bagged model.

    This estimates the performance on new data without resampling.

    Args:
        model: A fitted `rand_forest` (engine "ranger" or "randomForest"), `bag_tree` or `bagging`.
        metrics: A metric or a metric set. Default: `rmse` and `rsq` for regression; `roc_auc`,
            `accuracy` and `brier_class` for classification.
        event_level: The positive class, for a metric such as `sens`. Default: the model's event.

    Returns:
        A data frame with one row for each metric: `.metric`, `.estimator` and `.estimate`.

    Examples:
        >>> model = tb.rand_forest("regression", trees=20).fit("Y ~ X", tb.datasets.sine())
        >>> model.oob_metrics()[".metric"].tolist()
        ['rmse', 'rsq']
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
    """The out-of-bag predictions after the tailor. Raise if there are none, or they would leak."""
    if (record := model.engine_fit.out_of_bag_record) is None:
        raise SpecError(
            f"The {model.engine_fit.engine.name} engine records no out-of-bag predictions in "
            f"{model.outcome.mode}, or the model was loaded from a file, which leaves them out. "
            "Estimate the error with fit_resamples(), or in regression and classification use "
            "bagging() or a ranger forest."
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
    recipe = model.workflow.extract_preprocessor()
    if isinstance(recipe, Recipe) and recipe.reveals_outcome:
        raise SpecError(
            "A step of the recipe learned from every training row's outcome, as step_pls(), "
            "step_select_vip() and one with `cross_fit = False` do, so out-of-bag predictions "
            "would be too good. Use fit_resamples(), or put the recipe inside bagging()."
        )
    tailor = model.engine_fit.tailor
    return replace(record, prediction=tailor.apply(record.prediction)) if tailor else record
