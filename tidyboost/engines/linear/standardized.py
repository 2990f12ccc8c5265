"""Standardize the elastic net's training data, and restore the units of its coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csc_array

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.sparse import SparseMatrix
from tidyboost.engines.linear.elastic_net import JITTER, Family
from tidyboost.engines.linear.glm import require_support
from tidyboost.engines.linear.inference import offset_of, weighted_rows
from tidyboost.errors import DataError

_QR_BLOCK_SIZE = 64


@dataclass(frozen=True)
class Standardized:
    """The training data for an `ElasticNetSolver`, with what was subtracted and divided by.

    A dense `x` is in Fortran order, and starts with the intercept's column. A sparse `x` is in CSC
    format, and has no such column. `y_centre` and `y_scale` are on the scale of the link, and the
    solver's penalties are in units of `penalty_scale`.
    """

    x: Floats | SparseMatrix
    y: Floats
    weights: Floats
    centres: Floats
    scales: Floats
    offset: Floats | None = None
    y_centre: float = 0
    y_scale: float = 1
    penalty_scale: float = 1

    def restore(self, beta: Floats) -> Floats:
        """Restore the units of coefficients, indexed by penalty, output and term, in place."""
        beta *= self.y_scale
        beta[..., 1:] /= self.scales
        beta[..., 0] += self.y_centre - beta[..., 1:] @ self.centres
        if beta.shape[1] > 1:
            beta[..., 0] -= beta[..., 0].mean(axis=1, keepdims=True)
        return beta


class RowSpan:
    """Wide, dense columns, rotated into as many as there are rows."""

    def __init__(self, x: Floats) -> None:
        self.reflectors, self.blocks, _ = lapack.dgeqrt(min(_QR_BLOCK_SIZE, len(x)), x.T)
        self.x = np.asfortranarray(np.triu(self.reflectors[: len(x)]).T)

    def restore(self, beta: Floats) -> Floats:
        """Convert coefficients, indexed by penalty, output and term, to the original columns'."""
        slopes = np.zeros((*beta.shape[:2], len(self.reflectors)))
        slopes[..., : len(self.x)] = beta[..., 1:]
        columns = slopes.reshape(-1, len(self.reflectors)).T
        rotated, _ = lapack.dgemqrt(self.reflectors, self.blocks, columns, overwrite_c=True)
        return np.concatenate([beta[..., :1], rotated.T.reshape(slopes.shape)], axis=2)


def standardized(train: DesignMatrix, family: Family, *, scale: bool) -> Standardized:
    """Standardize the data. A tall, dense regression becomes a square one with the same loss."""
    rows, weights = weighted_rows(train)
    weights = weights / weights.sum()
    x: Floats | SparseMatrix
    if train.is_sparse:
        x, centres, scales = _sparse_columns(rows.sparse(format="csc"), weights, scale)
    else:
        x = np.zeros((len(rows), 1 + rows.width), order="F")
        rows.encoder.fill(x[:, 1:], rows.dataset.x, slice(None))
        x[:, 0], (centres, scales) = 1, _standardize(x[:, 1:], weights, scale)
    if train.mode == "classification":
        classes = rows.y == np.arange(train.classes == 2, train.classes)[:, None]
        return Standardized(x, 1.0 * classes, weights, centres, scales, rows.offset)
    if family == "poisson":
        ratios, offset, log_rate, mean = _relative_counts(rows, weights)
        return Standardized(x, ratios, weights, centres, scales, offset, log_rate, 1, mean)
    y: Floats = np.array([rows.y - offset_of(rows)], np.float64)
    (y_centre,), (y_scale,) = _standardize(y.T, weights, scale=True)
    if not train.is_sparse and len(x) > 2 * (x.shape[1] + 1):
        x, y = _square(x, y, weights)
        weights = np.ones(len(x))
    return Standardized(x, y, weights, centres, scales, None, y_centre, y_scale, y_scale)


def _relative_counts(
    rows: DesignMatrix, weights: Floats
) -> tuple[Floats, Floats | None, float, float]:
    """Divide counts by their mean, and shift their offset to end at 0, so units do not matter.

    Returns:
        Those counts and that offset, what the intercept must gain to undo both, and the mean.
    """
    y, offset = rows.y, rows.offset
    require_support(y, rows.outcome, "poisson")
    if not y.any():
        raise DataError(
            f"The outcome {rows.outcome.name!r} is 0 in every training row, so glmnet can learn no "
            "rate. Use more rows, or stratify the resamples by it."
        )
    mean = float(weights @ y if np.ptp(y) else y[0])
    shift = 0 if offset is None else offset.max()
    return y[None] / mean, None if offset is None else offset - shift, np.log(mean) - shift, mean


def _standardize(x: Floats, weights: Floats, scale: bool) -> tuple[Floats, Floats]:
    """Centre dense columns and perhaps scale them, in place. Return the centres and scales."""
    origin = x[0].copy()
    x -= origin  # so that a constant column is exactly 0
    x -= (centres := weights @ x)
    scales = _scales(np.einsum("i,ij,ij->j", weights, x, x), scale)
    x /= scales
    return centres + origin, scales


def _sparse_columns(
    x: SparseMatrix, weights: Floats, scale: bool
) -> tuple[SparseMatrix, Floats, Floats]:
    """Scale sparse columns. Only those with no zero are centred, as they may be far from it."""
    counts, centres = np.diff(x.indptr), np.zeros(x.shape[1])
    x = csc_array((x.data.copy(), x.indices, x.indptr), x.shape)
    for j in np.flatnonzero(counts == x.shape[0]):
        column = x.data[x.indptr[j] : x.indptr[j + 1], None]
        centres[j] = _standardize(column, weights, scale=False)[0][0]
    squares = weights @ csc_array((np.square(x.data), x.indices, x.indptr), x.shape)
    scales = _scales(np.maximum(squares - np.square(weights @ x), JITTER * squares), scale)
    x.data /= np.repeat(scales, counts)
    return x, centres, scales


def _scales(variances: Floats, scale: bool) -> Floats:
    return np.sqrt(np.where((variances > 0) & scale, variances, 1))


def _square(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The fewest unweighted rows that have the same cross-products. `x` is overwritten."""
    roots = np.sqrt(weights)
    x *= roots[:, None]
    y = y * roots
    gram = np.block([[x.T @ x, (y @ x).T], [y @ x, y @ y.T]])
    gram += np.diag(JITTER * np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    xy = np.linalg.cholesky(gram).T
    return xy[:, :-1], xy[:, -1:].T
