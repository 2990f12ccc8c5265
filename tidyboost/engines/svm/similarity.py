"""The kernels of support vector machines."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.runtime.context import FitContext

_CHUNK_CELLS = 2**18


@dataclass(frozen=True)
class Kernel:
    """A kernel, under libsvm's names."""

    kernel: str
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    def of_products(self, products: Floats, squares: Floats, other_squares: Floats) -> Floats:
        """The similarities of pairs of rows, from their inner products and squared lengths."""
        if self.kernel == "rbf":
            return np.exp(-self.gamma * np.maximum(other_squares + squares - 2 * products, 0))
        return (self.gamma * products + self.coef0) ** self.degree

    def weighted_sums(
        self, x: Floats, vectors: Floats, weights: Floats, context: FitContext
    ) -> Floats:
        """The matrix of similarities between rows and vectors, times `weights`."""
        if self.kernel == "linear":
            return x @ (vectors.T @ weights)
        sums, sizes = np.empty((len(x), weights.shape[1])), np.square(vectors).sum(axis=1)
        height = max(_CHUNK_CELLS // max(len(vectors), 1), 32)
        for rows in (slice(start, start + height) for start in range(0, len(x), height)):
            context.check()
            squares = np.square(x[rows]).sum(axis=1, keepdims=True)
            sums[rows] = self.of_products(x[rows] @ vectors.T, squares, sizes) @ weights
        return sums
