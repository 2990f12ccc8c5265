"""Design matrices and weighted least squares, for the steps that impute by regression."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tidyboost.data.columns import Floats, Ints

Source: TypeAlias = tuple[Floats, int]
"""A column, and its number of levels: 0 for numbers."""


def indicators(values: Floats, levels: int) -> Floats:
    """One row of indicators for each level, all NaN for a missing value. Numbers stay one row."""
    if not levels:
        return values[None]
    return np.where(np.isnan(values), np.nan, values == np.arange(levels)[:, None])


def dense_design(sources: Sequence[Source], rows: Ints) -> Floats:
    """The design matrix for some rows, with a column for each number and each level."""
    return np.vstack([indicators(values[rows], levels) for values, levels in sources]).T


def sparse_design(sources: Sequence[Source], rows: Ints) -> Any:
    """The same matrix in CSR form, for rows that have no missing values."""
    from scipy.sparse import csr_array

    values = np.column_stack([values[rows] for values, _ in sources])
    levels = np.array([levels for _, levels in sources])
    ends = levels.clip(1).cumsum()
    places = (ends - levels.clip(1) + np.where(levels, values, 0)).astype(np.int32)
    starts = np.arange(0, values.size + 1, len(sources), dtype=np.int32)
    parts = np.where(levels, 1, values).ravel(), places.ravel(), starts
    return csr_array(parts, shape=(len(rows), ends[-1]))


def least_squares(x: Any, y: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Regress one column `y` on `x`. Return the means of `x`, the slopes and the mean of `y`.

    `x` may be overwritten. If several solutions fit equally well, this gives the one whose
    standardized slopes have the minimum norm.
    """
    center, mean = (counts @ each / counts.sum() for each in (x, y))
    solve = _dense_slopes if isinstance(x, np.ndarray) else _sparse_slopes
    return center, solve(x, center, y[:, 0] - mean, counts)[:, None], mean


def _dense_slopes(x: Floats, center: Floats, y: Floats, counts: Floats) -> Floats:
    from scipy.linalg import lapack

    x -= center
    if (counts != 1).any():
        x, y = x * np.sqrt(counts)[:, None], y * np.sqrt(counts)
    lengths = _lengths(np.einsum("ij,ij->j", x, x), center, counts)
    x /= lengths
    if len(x) > len(lengths):
        # The normal equations take a fifth of the time, and serve unless columns nearly coincide.
        gram = x.T @ x
        factor, failed = lapack.dpotrf(gram)
        if not failed and lapack.dpocon(factor, np.linalg.norm(gram, 1))[0] > 1e-6:
            return np.asarray(lapack.dpotrs(factor, y @ x)[0] / lengths)
    return np.asarray(np.linalg.lstsq(x, y, rcond=1e-9)[0] / lengths)


def _sparse_slopes(x: Any, center: Floats, y: Floats, counts: Floats) -> Floats:
    from scipy.sparse.linalg import LinearOperator, lsmr

    roots, each = np.sqrt(counts), np.repeat(counts, np.diff(x.indptr))
    unstored = counts.sum() - np.bincount(x.indices, each, len(center))
    # A full column is centered here. Centering an indicator would fill it in, so that waits.
    shift = np.where(unstored, center, 0)
    x.data -= (center - shift)[x.indices]
    squares = np.bincount(x.indices, each * (x.data - shift[x.indices]) ** 2, len(center))
    lengths = _lengths(squares + unstored * shift**2, center, counts)

    def forward(slopes: Floats) -> Any:
        return (x @ (slopes / lengths) - shift @ (slopes / lengths)) * roots

    def backward(residuals: Floats) -> Any:
        return ((residuals * roots) @ x - shift * (residuals @ roots)) / lengths

    operator: Any = LinearOperator
    standardized = operator(x.shape, forward, backward, dtype=float)
    found = lsmr(standardized, y * roots, atol=1e-13, btol=1e-13, maxiter=20 * len(center))
    return np.asarray(found[0] / lengths)


def _lengths(squares: Floats, center: Floats, counts: Floats) -> Floats:
    """The centered columns' lengths. That of a constant one is infinite, to give it no slope."""
    lengths = np.sqrt(squares)
    return np.where(lengths > 1e-12 * np.abs(center) * np.sqrt(counts.sum()), lengths, np.inf)
