"""Get a fitted model from results."""

from tidyboost.arguments import flag
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.fitted.fit import finalized, fit_workflow
from tidyboost.fitted.model import FittedModel
from tidyboost.results.predictions import one_candidate
from tidyboost.results.selection import Parameters
from tidyboost.results.state import RESULTS_ARGS, ResultsState


@shared_args(RESULTS_ARGS)
def fit_best(
    results: ResultsState,
    /,
    *,
    metric: str | None = None,
    eval_time: float | None = None,
    parameters: "Parameters | None" = None,
    add_validation_set: bool | None = None,
) -> FittedModel:
    """Fit the best candidate on all the data that was resampled.

    The fit uses the search's seed, and the groups and time order of its resampling plan.

    Args:
        parameters: Values to use instead of the best, which need not be a candidate's, as a one-row
            frame or a dict. Default: the best by `metric`.
        add_validation_set: After a search on a validation set, whether to train on its rows too.
            As in R, the default is False for `validation_set` and True for `validation_split`.

    Returns:
        A `FittedModel`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
        >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
        >>> results.fit_best().predict(tb.datasets.sine()).shape
        (200, 1)
    """
    search, plan = results.history.search, results.history.search.plan
    if search.final:
        raise SpecError("A last fit has its model already. Get it with extract_workflow().")
    if results.details.inner is not None:
        raise SpecError(
            "A nested search scores the tuning procedure, and chooses no one model. Run the same "
            "search on a plan of the whole table, and call fit_best() on that."
        )
    values: object
    if parameters is None:
        values = results.history.candidates[one_candidate(results, None, metric, eval_time)]
    elif metric is None and eval_time is None:
        values = parameters
    else:
        given = "eval_time" if metric is None else "metric"
        raise SpecError(f"Give fit_best() either `{given}` or `parameters`, not both.")

    data, row_metadata = plan.data, plan.row_metadata
    if plan[0].id == "validation":
        if add_validation_set is None:
            add_validation_set = plan.source.rows is None
        if not flag("add_validation_set", add_validation_set):
            rows = plan[0].analysis_rows
            data, row_metadata = data.take(rows), row_metadata.take(rows)
    elif add_validation_set is not None:
        raise SpecError("`add_validation_set` needs a search on a validation set. Leave it out.")
    control = search.control
    threads = None if control.n_jobs == -1 else control.n_jobs
    workflow = finalized(search.workflow, values)
    return fit_workflow(workflow, data, row_metadata, control.seed, control.event_level, threads)


@shared_args(RESULTS_ARGS)
def extract_workflow(results: ResultsState, /) -> FittedModel:
    """Get the fitted model that `last_fit` trained.

    Other searches keep no model, so use `fit_best` after them.

    Returns:
        A `FittedModel`, equal to that of `fit` on the training rows.

    Examples:
        >>> results = tb.linear_reg().last_fit("Y ~ X", tb.initial_split(tb.datasets.sine()))
        >>> results.extract_workflow().predict(tb.datasets.sine()).shape
        (200, 1)
    """
    if (model := results.history.records[0].model) is None:
        raise SpecError(
            "Only last_fit() keeps a fitted model. Use fit_best() to train the best candidate; "
            "the workflow that was searched is results.workflow."
        )
    plan = results.history.search.plan
    rows = plan[0].analysis_rows
    return model.trained_on(plan.data.index[rows], plan.row_metadata.take(rows))
