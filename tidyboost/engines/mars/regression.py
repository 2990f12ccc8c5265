"""Least squares on the terms of a MARS model, in units that cost it no precision."""

from collections.abc import Sequence

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.least_squares import triangle
from tidyboost.engines.mars.pruning import SEARCHES, Subsets
from tidyboost.engines.mars.terms import Term, basis
from tidyboost.runtime.context import FitContext


class Regression:
    """The regressions of some responses on any subset of the terms.

    Attributes:
        values: The terms' values, centered and scaled. Coefficients are for these until `restored`.
    """

    def __init__(self, terms: Sequence[Term], x: Floats, y: Floats, weights: Floats) -> None:
        values = basis(terms, x)
        self._centers = np.append(0, weights @ values[:, 1:] / weights.sum())
        self._scales = np.abs(values - self._centers).max(axis=0)
        self.values = (values - self._centers) / self._scales
        self._r = triangle(np.sqrt(weights)[:, None] * np.hstack([self.values, y]))

    def subsets(self, method: str, limit: int, context: FitContext) -> Subsets:
        """The best subset that a `prune_method` finds of each size up to the limit."""
        subsets = Subsets(self._r, len(self._scales), limit, context)
        SEARCHES[method](subsets)
        return subsets

    def coefficients(self, members: list[int]) -> Floats:
        """The least squares coefficients, with a row for each of these terms."""
        q, r = np.linalg.qr(self._r[:, members])
        return np.asarray(np.linalg.solve(r, q.T @ self._r[:, len(self._scales) :]))

    def restored(self, members: list[int], coefficients: Floats) -> Floats:
        """Coefficients for the terms in their own units."""
        restored: Floats = coefficients / self._scales[members, None]
        restored[0] -= self._centers[members] @ restored
        return restored
