"""Fairness metrics: how much a classifier's rates differ between groups of people."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.scoring.classes import detection_prevalence, sens, spec
from tidyboost.scoring.decorators import EventMetric, Score
from tidyboost.scoring.metric import Metric
from tidyboost.scoring.rows import Rows

__all__ = ["demographic_parity", "equal_opportunity", "equalized_odds"]

_ARGS = {
    "by": """Name of the column that holds each row's group, such as a sex or a region. In a search
        it is a column of the resampled table, and need not be a predictor. Missing values form
        a group."""
}


@dataclass(frozen=True, repr=False, eq=False)
class GroupwiseMetric(EventMetric):
    """A metric whose kernel gets each of some `rates`, in each group of the column `by`."""

    rates: tuple[Metric, ...] = ()

    arity = 1

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Call the kernel on a matrix with a row for each rate and a column for each group."""
        if (codes := rows.groups.get(str(self.by))) is None:
            return np.nan  # the training rows that `tune_iterations` scores have no groups
        parts = [rows.take(codes == code) for code in np.unique(codes)]
        rates = [[rate.score(part, estimator, event) for part in parts] for rate in self.rates]
        return self.kernel(np.array(rates))


def _largest_gap(rates: Floats) -> Score:
    """A fairness metric: the largest difference in a rate between two groups.

    It ranges from 0 to 1, and lower is fairer. It is undefined if there is only one group, or if a
    group lacks the class that the rate is of.
    """
    return float(np.ptp(rates, axis=1).max()) if rates.shape[1] > 1 else np.nan


def _groupwise(name: str, by: object, *rates: Metric, symmetric: bool) -> Metric:
    if not isinstance(by, str):
        raise SpecError(
            f'{name}() takes the name of a column, and makes a metric: {name}("sex")(data, '
            f'"y", ".pred_class"). It cannot take a {type(by).__name__}.'
        )
    return GroupwiseMetric(
        name,
        _largest_gap,
        "minimize",
        estimators=sens.estimators,
        symmetric=symmetric,
        by=by,
        rates=rates,
    )


@shared_args(_ARGS)
def demographic_parity(by: str) -> Metric:
    """Make a metric of how much the fraction of rows predicted as events differs between groups.

    It is the range of `detection_prevalence` over the groups, and ignores the observed classes.

    Returns:
        A `Metric` of predicted classes, from 0 for equal rates to 1. Lower is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 0, 1, 0], ".pred_class": [1, 1, 1, 0], "g": [*"aabb"]})
        >>> tb.demographic_parity("g")(d, "y", ".pred_class")
                      .metric .by .estimator  .estimate
        0  demographic_parity   g     binary        0.5
    """
    return _groupwise("demographic_parity", by, detection_prevalence, symmetric=True)


@shared_args(_ARGS)
def equal_opportunity(by: str) -> Metric:
    """Make a metric of how much the fraction of events that are found differs between groups.

    It is the range of `sens` over the groups.

    Returns:
        A `Metric` of predicted classes, from 0 for equal rates to 1. Lower is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 0, 1, 0], ".pred_class": [1, 1, 1, 0], "g": [*"aabb"]})
        >>> tb.equal_opportunity("g")(d, "y", ".pred_class")
                     .metric .by .estimator  .estimate
        0  equal_opportunity   g     binary        0.0
    """
    return _groupwise("equal_opportunity", by, sens, symmetric=False)


@shared_args(_ARGS)
def equalized_odds(by: str) -> Metric:
    """Make a metric of how much either kind of error differs between groups.

    It is the larger of the ranges of `sens` and of `spec` over the groups.

    Returns:
        A `Metric` of predicted classes, from 0 for equal rates to 1. Lower is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 0, 1, 0], ".pred_class": [1, 1, 1, 0], "g": [*"aabb"]})
        >>> tb.equalized_odds("g")(d, "y", ".pred_class")
                  .metric .by .estimator  .estimate
        0  equalized_odds   g     binary        1.0
    """
    return _groupwise("equalized_odds", by, sens, spec, symmetric=True)
