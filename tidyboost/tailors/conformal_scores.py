"""The conformal quantile of held-out scores, which sets the coverage of every conformal interval.

Of n exchangeable scores, the k-th smallest is at least a new one with probability k / (n + 1).

With groups, n counts the groups, and each has the same weight. That is the hierarchical conformal
prediction of Lee, Barber and Willett, whose coverage holds for a row of a new group. Metrics pool
the rows, so the quantile is also no smaller than that of the pooled rows.

With weights, the coverage is the weighted one. A row of weight 100 is still one draw, so n is at
most Kish's effective number of rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import DataError

ROUNDING = 1e-10
_KEPT = 2000
_SLACK = 1e-13


@dataclass(frozen=True, eq=False)
class ConformalScores:
    """The scores of held-out rows, from which a quantile can be read at any level.

    Attributes:
        scores: The scores in ascending order. Of very many, a few thousand are kept.
        coverage: For each, the probability that a new row's score is no larger.
        count: The effective number of independent units behind them.
        unit: What those units are, such as "groups".
    """

    scores: Floats
    coverage: Floats
    count: float
    unit: str

    @classmethod
    def of(
        cls, scores: Floats, weights: Floats | None = None, groups: Ints | None = None
    ) -> "ConformalScores":
        """Rank scores. `weights` are those that metrics use. A missing score is left out."""
        shares, count, unit = coverage_shares(scores, weights, groups)
        usable = np.flatnonzero(shares[0])
        order = usable[np.argsort(scores[usable], kind="stable")]
        kept, coverage = _thinned(len(order)), shares[:, order].cumsum(axis=1).min(axis=0)
        return cls(scores[order[kept]].astype(float), coverage[kept], count, unit)

    def quantile(self, level: float, remedy: str = "Calibrate on more.") -> float:
        """The smallest score with this coverage. Raise if there are too few for any to have it."""
        at = int(np.searchsorted(self.coverage, level - ROUNDING))
        if at == len(self.scores):
            needed = math.ceil((level - ROUNDING) / (1 - level + ROUNDING))
            raise DataError(
                f"An interval at level={level:g} needs at least {needed:,} {self.unit} to set its "
                f"coverage, but it has {math.floor(self.count + ROUNDING):,}. {remedy}"
            )
        return float(self.scores[at])

    def after_loading(self) -> "ConformalScores":
        """Check that each loaded score has a coverage."""
        if self.scores.ndim != 1 or self.scores.shape != self.coverage.shape:
            raise ValueError("the conformal scores do not match their coverage")
        return self


def coverage_shares(
    scores: Floats, weights: Floats | None, groups: Ints | None
) -> tuple[Floats, float, str]:
    """What each score adds to the coverage, and the number and the name of the independent units.

    The shares have a row for the pooled rows and, with groups, one that weighs each group alike.
    The coverage of some scores is the smaller of their sums.
    """
    unit = "rows" if weights is None else "rows (by their effective number, given the weights)"
    weights = np.ones(len(scores)) if weights is None else weights
    usable = np.flatnonzero(~np.isnan(scores) & (weights > 0))
    shares = np.zeros((1 if groups is None else 2, len(scores)))
    if not len(usable):
        return shares, 0.0, unit
    weights = weights[usable] / weights[usable].max()
    count, shares[0, usable] = weights.sum() ** 2 / (weights**2).sum(), weights / weights.sum()
    if groups is not None:
        found, group = np.unique(groups[usable], return_inverse=True)
        shares[1, usable] = weights / np.bincount(group, weights)[group] / len(found)
        if len(found) < count:
            count, unit = len(found), "groups"
    return shares * count / (count + 1), float(count), unit


def rounded_outwards(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Widen bounds by more than their rounding error, since tied outcomes lie exactly on them."""
    slack = _SLACK * np.maximum(np.abs(lower), np.abs(upper))
    return lower - slack, upper + slack


def _thinned(count: int) -> Ints:
    """The ranks to keep: evenly spaced ones, and more towards the top, where levels are read."""
    if count <= 2 * _KEPT:
        return np.arange(count)
    from_top = np.concatenate([np.linspace(1, count, _KEPT), np.geomspace(1, count, _KEPT)])
    return np.unique(count - from_top.round().astype(int))
