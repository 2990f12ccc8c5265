"""Fitted models from results."""

from typing import TYPE_CHECKING

from tidyboost.arguments import flag
from tidyboost.errors import SpecError
from tidyboost.fitted.fitting import finalized, fit_pipeline
from tidyboost.fitted.model import FittedModel
from tidyboost.results.predictions import one_candidate
from tidyboost.results.selecting import Parameters

if TYPE_CHECKING:
    from tidyboost.results.type import TuneResults


def fit_best(
    results: "TuneResults",
    /,
    *,
    metric: str | None = None,
    parameters: "Parameters | None" = None,
    add_validation_set: bool | None = None,
) -> FittedModel:
    """Fit the best candidate on the plan's whole table, with the plan's groups and order.

    Args:
        results: The results of any search.
        metric: What to choose by. By default, the first metric.
        parameters: The values to use instead, which need not be a candidate's.
        add_validation_set: After a search on a validation set, whether to train on its rows too.
            As in R, the default is False for `validation_set` and True for `validation_split`.
    """
    search, plan = results.ledger.search, results.ledger.search.plan
    if search.final:
        raise SpecError("A last fit has its model already. Get it with extract_workflow().")
    if results.course.inner is not None:
        raise SpecError(
            "A nested search scores the tuning procedure, and chooses no one model. Run the same "
            "search on a plan of the whole table, and call fit_best() on that."
        )
    values: object
    if parameters is None:
        values = results.ledger.candidates[one_candidate(results, None, metric)]
    elif metric is None:
        values = parameters
    else:
        raise SpecError("Give fit_best() either `metric` or `parameters`, not both.")

    data, identity = plan.data, plan.identity
    if plan[0].id == "validation":
        default = plan.source.rows is None
        if not flag(
            "add_validation_set", default if add_validation_set is None else add_validation_set
        ):
            rows = plan[0].analysis_rows
            data, identity = data.take(rows), identity.take(rows)
    elif add_validation_set is not None:
        raise SpecError("`add_validation_set` needs a search on a validation set. Leave it out.")
    control = search.control
    threads = None if control.n_jobs == -1 else control.n_jobs
    pipeline = finalized(search.pipeline, values)
    return fit_pipeline(pipeline, data, identity, control.seed, control.event_level, threads)


def extract_workflow(results: "TuneResults", /) -> FittedModel:
    """The model that `last_fit` trained."""
    if (model := results.ledger.records[0].model) is None:
        raise SpecError(
            "Only last_fit() keeps a fitted model. Use fit_best() to train the best candidate; "
            "the workflow that was searched is results.workflow."
        )
    plan = results.ledger.search.plan
    rows = plan[0].analysis_rows
    return model.trained_on(plan.data.index[rows], plan.identity.take(rows))
