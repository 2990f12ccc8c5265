"""Score a two-class model's predictions at many thresholds."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import proportion
from tidyboost.data.columns import Floats
from tidyboost.data.selectors import Selection
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, listing
from tidyboost.results.predictions import (
    PREDICTION_ARGS,
    PredictionOptions,
    Predictions,
    check_options,
    read_probabilities,
)
from tidyboost.scoring.classes import j_index, sensitivity, specificity
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sets import as_metric_set


@shared_args(PREDICTION_ARGS)
def threshold_perf(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    thresholds: Iterable[float] | float | None = None,
    *,
    metrics: object = None,
    **options: Unpack[PredictionOptions],
) -> pd.DataFrame:
    """Score a two-class model at many thresholds on the probability of the event.

    A row is predicted as the event if its probability is at least the threshold.

    Args:
        thresholds: The thresholds to try, from 0 to 1. Default: 21 from 0.5 to 1, as in R.
        metrics: Metrics of predicted classes. Default: `sensitivity`, `specificity` and `j_index`.
            With the first two comes `distance`, the squared distance from a perfect ROC point.

    Returns:
        A frame of any group keys, `.threshold`, `.metric`, `.estimator` and `.estimate`.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 0, 1, 1], ".pred_1": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]})
        >>> tb.threshold_perf(d, "y", ".pred_1", [0.25, 0.5], metrics=tb.sens)
           .threshold .metric .estimator  .estimate
        0        0.25    sens     binary   1.000000
        1        0.50    sens     binary   0.666667
    """
    check_options(options, PredictionOptions.__annotations__)
    probabilities = read_probabilities(data, truth, estimate, options)
    outcome = probabilities.outcome
    if len(outcome.levels) != 2:
        raise SpecError(
            f"A threshold chooses between two classes, but {outcome.name!r} has "
            f"{len(outcome.levels)}. Use roc_curve() to see each class against the rest."
        )
    given = np.arange(20, 41) / 40 if thresholds is None else thresholds
    listed = given if isinstance(given, Iterable) else [given]
    if not (cuts := [proportion("thresholds", cut, zero=True, one=True) for cut in listed]):
        raise SpecError("`thresholds` has no values. Give at least one.")
    metrics = [sensitivity, specificity, j_index] if metrics is None else metrics
    chosen = as_metric_set(metrics, mode="classification", probabilities=True)
    if unsuitable := [metric.name for metric in chosen if metric.needs != "class"]:
        raise SpecError(
            f"{listing(unsuitable)} does not depend on a threshold. Use metrics of classes."
        )
    event, scorer = outcome.require_event("threshold_perf()"), chosen.bind(outcome)

    groups, found = [], []
    for group, rows in probabilities.parts():
        groups.append(group)
        tables = _confusion_matrices(rows, event, cuts)
        found.append([scorer.score({"class": Rows.of_table(table)}) for table in tables])
    scores, names = np.array(found), list(scorer.names)
    scorer.warn_of_undefined(scores)
    kernels = [metric.kernel for metric in chosen]
    if sensitivity.kernel in kernels and specificity.kernel in kernels:
        rates = scores[:, :, [kernels.index(each.kernel) for each in (sensitivity, specificity)]]
        scores, names = np.dstack([scores, ((1 - rates) ** 2).sum(axis=2)]), [*names, "distance"]

    at, metric, cut = np.indices((len(groups), len(names), len(cuts))).reshape(3, -1)
    table = {
        ".threshold": np.take(cuts, cut),
        ".metric": np.take(names, metric),
        ".estimator": np.take([*scorer.estimators, "binary"], metric),
        ".estimate": scores[at, cut, metric],
    }
    return probabilities.groups.keyed(pd.DataFrame(table), np.take(groups, at))


def _confusion_matrices(rows: Rows, event: int, cuts: list[float]) -> Floats:
    """The confusion matrix at each threshold, from one pass over the rows."""
    ascending, places = np.unique(cuts, return_inverse=True)
    reached = np.searchsorted(ascending, rows.estimate[:, event], "right")
    cells = 2 * reached + rows.truth
    counts = np.bincount(cells, rows.weights, 2 * len(ascending) + 2).reshape(-1, 2)
    below, above = counts.cumsum(axis=0)[:-1], counts[::-1].cumsum(axis=0)[-2::-1]
    return np.stack([below, above] if event else [above, below], axis=1, dtype=float)[places]
