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

_ROUNDING = 1e-10
_KEPT = 2000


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
        unit = "rows" if weights is None else "rows (by their effective number, given the weights)"
        weights = np.ones(len(scores)) if weights is None else weights
        usable = np.flatnonzero(~np.isnan(scores) & (weights > 0))
        order = usable[np.argsort(scores[usable], kind="stable")]
        if not len(order):
            return cls(np.empty(0), np.empty(0), 0.0, unit)
        weights = weights[order] / weights[order].max()
        count, shares = weights.sum() ** 2 / (weights**2).sum(), weights.cumsum() / weights.sum()
        if groups is not None:
            found, group = np.unique(groups[order], return_inverse=True)
            within = weights / np.bincount(group, weights)[group]
            shares = np.minimum(shares, within.cumsum() / len(found))
            if len(found) < count:
                count, unit = len(found), "groups"
        kept = _thinned(len(order))
        coverage = shares[kept] * count / (count + 1)
        return cls(scores[order[kept]].astype(float), coverage, float(count), unit)

    def quantile(self, level: float, remedy: str = "Calibrate on more.") -> float:
        """The smallest score with this coverage. Raise if there are too few for any to have it."""
        at = int(np.searchsorted(self.coverage, level - _ROUNDING))
        if at == len(self.scores):
            needed = math.ceil((level - _ROUNDING) / (1 - level + _ROUNDING))
            raise DataError(
                f"An interval at level={level:g} needs at least {needed:,} {self.unit} to set its "
                f"coverage, but it has {math.floor(self.count + _ROUNDING):,}. {remedy}"
            )
        return float(self.scores[at])

    def after_loading(self) -> "ConformalScores":
        """Check that each loaded score has a coverage."""
        if self.scores.ndim != 1 or self.scores.shape != self.coverage.shape:
            raise ValueError("the conformal scores do not match their coverage")
        return self


def _thinned(count: int) -> Ints:
    """The ranks to keep: evenly spaced ones, and more towards the top, where levels are read."""
    if count <= 2 * _KEPT:
        return np.arange(count)
    from_top = np.concatenate([np.linspace(1, count, _KEPT), np.geomspace(1, count, _KEPT)])
    return np.unique(count - from_top.round().astype(int))
