"""Duan's smearing estimate: the mean outcome, from a prediction on a transformed scale."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.errors import DataError, counted
from tidyboost.tailors.outcome_scale import OutcomeScale

_NODES = 20
_BLOCK = 2**14  # rows whose arrays stay in the processor's cache
_EXHAUSTED = 1e-10


@dataclass(frozen=True, eq=False)
class Smearing:
    """A few weighted residuals that stand for all the held-out ones.

    They are the Gaussian quadrature rule of the residuals' distribution, so they have its first
    39 moments, and give the mean of a smooth inverse to within rounding.
    """

    residuals: Floats
    weights: Floats

    @classmethod
    def learn(cls, residuals: Floats, weights: Floats | None) -> "Smearing":
        """Summarize the residuals of rows that the model did not train on."""
        known = np.isfinite(residuals)
        if known.sum() < 2:
            raise DataError(
                f"The {counted(int(known.sum()), 'row')} held out for smearing cannot show the "
                "spread of the residuals. Raise the adjustment's `held_out`, or train on more rows."
            )
        values, position = np.unique(residuals[known], return_inverse=True)
        shares = np.bincount(position, None if weights is None else weights[known])
        shares = shares / shares.sum()
        return cls(values, shares) if len(values) <= _NODES else cls(*_quadrature(values, shares))

    def mean(self, estimate: Floats, scale: OutcomeScale) -> Floats:
        """The average of the inverse of each prediction plus each residual."""
        total = np.zeros(len(estimate))
        for start in range(0, len(estimate), _BLOCK):
            block = estimate[start : start + _BLOCK].astype(float)
            for residual, weight in zip(self.residuals, self.weights, strict=True):
                total[start : start + _BLOCK] += weight * scale.backward(block + residual)
        return total


def _quadrature(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The nodes and weights for sorted values, by the Lanczos and Golub-Welsch algorithms."""
    centre, width = shares @ values, values[-1] - values[0]
    x, basis = (values - centre) / width, np.empty((_NODES, len(values)))
    basis[0], count = np.sqrt(shares), 1
    while count < _NODES:
        vector = x * basis[count - 1]
        for _ in range(2):  # once leaves too much rounding error where there are outliers
            vector -= (basis[:count] @ vector) @ basis[:count]
        if (size := np.linalg.norm(vector)) < _EXHAUSTED:
            break
        basis[count], count = vector / size, count + 1
    nodes, vectors = np.linalg.eigh((basis[:count] * x) @ basis[:count].T)
    return centre + width * nodes, vectors[0] ** 2
