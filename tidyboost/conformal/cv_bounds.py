"""The bounds of CV+, found without a matrix of training rows by new rows.

For a new row, each training row proposes a bound: the prediction of the model that left it out,
plus its own error. The upper bound is the conformal quantile of those proposals, and the lower
bound is its mirror image. A fold's proposals are in the order of its errors, so one binary search
counts those within any value, and bisection on that count finds the quantile.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tidyboost.conformal.scaled import ScaledPrediction
from tidyboost.data.columns import Floats, Ints
from tidyboost.tailors.conformal_scores import ROUNDING


@dataclass(frozen=True, eq=False)
class FoldErrors:
    """The errors of one fold's model.

    Attributes:
        sizes: The absolute errors in ascending order, between -inf and inf.
        coverage: What the first 0, 1, 2, ... of them add to the coverage, with a row for each way
            of counting it, as in `coverage_shares`.
    """

    sizes: Floats
    coverage: Floats

    @classmethod
    def of(cls, errors: Floats, shares: Floats) -> Self:
        """Sort the errors that have a share of the coverage."""
        usable = np.flatnonzero(shares[0])
        order = usable[np.argsort(errors[usable])]
        sizes = np.concatenate([[-np.inf], errors[order], [np.inf]])
        return cls(sizes, np.pad(shares[:, order].cumsum(axis=1), ((0, 0), (1, 0))))

    def after_loading(self) -> Self:
        """Check that each loaded error has a coverage."""
        if self.sizes.ndim != 1 or self.coverage.shape[1:] != (len(self.sizes) - 1,):
            raise ValueError("a fold's errors do not match their coverage")
        return self


def outer_bound(
    predictions: Sequence[ScaledPrediction], errors: Sequence[FoldErrors], level: float, side: int
) -> Floats:
    """Each new row's upper bound if `side` is 1, or its lower bound if it is -1."""
    folds = [_Proposals(*pair, side) for pair in zip(predictions, errors, strict=True)]
    every = np.arange(len(predictions[0].scaled))
    # The quantile is always from `low` to `high`. Both are NaN for a row with no prediction.
    low = np.min([fold.at(every, fold.errors.sizes[1]) for fold in folds], axis=0)
    high = np.max([fold.at(every, fold.errors.sizes[-2]) for fold in folds], axis=0)
    while len(rows := np.flatnonzero(low < high)):
        middle = np.minimum((low[rows] + high[rows]) / 2, np.nextafter(high[rows], -np.inf))
        coverage, below, above = np.zeros(1), low[rows], high[rows]
        for fold in folds:
            count, sizes = fold.count_within(rows, middle), fold.errors.sizes
            coverage = coverage + fold.errors.coverage[:, count]
            below = np.maximum(below, fold.at(rows, sizes[count]))
            above = np.minimum(above, fold.at(rows, sizes[count + 1]))
        # An end moves past the middle to the nearest proposal, so about log2(n) steps are enough.
        enough = coverage.min(axis=0) >= level - ROUNDING
        high[rows] = np.where(enough, np.minimum(below, middle), high[rows])
        low[rows] = np.where(enough, low[rows], np.maximum(above, np.nextafter(middle, np.inf)))
    return np.asarray(side * high)


class _Proposals:
    """The bounds that one fold's rows propose, times `side`, so that they rise with the error."""

    def __init__(self, prediction: ScaledPrediction, errors: FoldErrors, side: int) -> None:
        self.errors, self._side = errors, side
        self._centre, self._scale = prediction.scaled, prediction.scale
        self._outwards = -side if prediction.scale.decreases else side

    def at(self, rows: Ints, error: Floats) -> Floats:
        """What an error proposes for some new rows."""
        return self._side * self._scale.backward(self._centre[rows] + self._outwards * error)

    def count_within(self, rows: Ints, bounds: Floats) -> Ints:
        """For some new rows, how many proposals are at most these bounds."""
        error = self._outwards * (self._scale.forward(self._side * bounds) - self._centre[rows])
        return np.searchsorted(self.errors.sizes[1:-1], error, "right")
