"""The means and covariances of classes, which are all that discriminant analysis learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import label
from tidyboost.data.memory import require_memory
from tidyboost.errors import DataError, listing

COLLINEAR = 1e-8
"""A correlation matrix has no variance in a direction whose eigenvalue is below this."""
_WORKING_MATRICES = 5


@dataclass(frozen=True, eq=False)
class Moments:
    """The size, mean and scatter of each class.

    Attributes:
        counts: Each class's number of rows. A frequency weight counts as that many.
        means: A row for each class.
        scatters: Each class's sums of squares and products about its mean. If the moments are
            pooled, there is only their total.
        columns: The names of the columns.
        classes: The names of the classes.
    """

    counts: Floats
    means: Floats
    scatters: Floats
    columns: Sequence[str]
    classes: Sequence[str]

    @classmethod
    def of(
        cls,
        train: DesignMatrix,
        *,
        pooled: bool,
        x: Floats | None = None,
        names: Sequence[str] = (),
    ) -> "Moments":
        """Summarize the training rows' own matrix, or else the columns `x` with these `names`.

        Weights other than frequencies are relative: they are scaled to a mean of 1, over all rows
        if the moments are pooled, and otherwise in each class.
        """
        width, kept = train.width if x is None else x.shape[1], 1 if pooled else train.classes
        subject, remedy = f"The covariances of {width:,} columns", "Make fewer with step_pca()."
        require_memory(subject, (3 * kept + _WORKING_MATRICES) * width**2, remedy)
        x, names = (train.matrix(), train.encoder.names) if x is None else (x, names)
        weights = np.ones(len(x)) if train.weights is None else train.weights
        if not train.dataset.frequency:
            weights = _with_mean_of_one(weights, np.zeros_like(train.y) if pooled else train.y)
        means, scatters = np.zeros((train.classes, width)), np.zeros((kept, width, width))
        for k in np.unique(train.y):
            own, w = x[train.y == k], weights[train.y == k]
            # Subtracting a row first leaves a constant column with a variance of exactly 0.
            own -= (first := own[0].copy())
            own -= (mean := w @ own / w.sum())
            own *= np.sqrt(w)[:, None]
            means[k] = first + mean
            scatters[0 if pooled else k] += own.T @ own
        counts = np.bincount(train.y, weights, train.classes).astype(float)
        return cls(counts, means, scatters, names, [label(each) for each in train.outcome.levels])

    def separates_without_variance(self, covariance: Floats, rank: int) -> bool:
        """Whether the means differ in a direction in which this covariance, of this rank, is 0.

        Raises:
            DataError: If that direction is a column, which must then give the class away.
        """
        differences = self.means - self.means[0]
        if (exact := (covariance.diagonal() == 0) & differences.any(axis=0)).any():
            raise DataError(
                f"No class has any variance in {listing(compress(self.columns, exact))}, and "
                "discriminant analysis needs some. Remove any column that is made from the "
                "outcome, or use discrim_regularized() with a `frac_identity` above 0."
            )
        if rank == np.count_nonzero(covariance.diagonal()):
            return False
        return int(whitening(covariance + differences.T @ differences).shape[1]) > rank


def whitening(covariance: Floats, tolerance: float = COLLINEAR) -> Floats:
    """A matrix that turns rows into uncorrelated columns of variance 1.

    Constant and collinear columns add none. The columns' units do not affect that judgement.
    """
    deviations = np.sqrt(covariance.diagonal())
    scales = np.divide(1, deviations, out=np.zeros(len(deviations)), where=deviations > 0)
    values, vectors = np.linalg.eigh(covariance * scales * scales[:, None])
    kept = values > tolerance
    return np.asarray(scales[:, None] * vectors[:, kept] / np.sqrt(values[kept]))


def _with_mean_of_one(weights: Floats, groups: Ints) -> Floats:
    return np.asarray(weights * np.bincount(groups)[groups] / np.bincount(groups, weights)[groups])
