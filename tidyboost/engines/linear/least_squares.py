"""Least squares by QR. As in R, a column that is collinear with earlier ones is left out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, qr_delete

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.engines.linear.blas import row_blocks
from tidyboost.engines.linear.scaling import Centering

INTERCEPT = "(Intercept)"

# A column is left out if what earlier ones do not explain is under the first proportion of its
# spread, or under the second of its size, which is rounding error.
COLLINEAR, _ROUNDING = 1e-7, 1e-12
_LAST_DIGITS = 1e-14
"""The proportion of what centering removed that may be left in a column as rounding error."""
_QR_BLOCK_SIZE = 32
_WELL_CONDITIONED = 1e-6
"""Cross-products whose reciprocal condition number is above this keep ten digits."""


class Absorbed(NamedTuple):
    """Columns that share no row, and were projected out of the others before the decomposition.

    Attributes:
        columns: Their positions.
        totals: Their weighted sums of squares.
        means: For each, its coefficient in a regression of each other kept column on it.
    """

    columns: Ints
    totals: Floats
    means: Floats


class Solution(NamedTuple):
    """The solution of a least squares problem.

    Attributes:
        coefficients: One for each column, which is 0 if the column is not `kept`.
        triangle: R of the kept columns' QR decomposition, without any that are `absorbed`.
        residual: The root of the sum of squared errors.
    """

    coefficients: Floats
    kept: NDArray[np.bool_]
    triangle: Floats
    residual: float
    absorbed: Absorbed | None = None

    @property
    def rank(self) -> int:
        """The number of kept columns."""
        return int(np.count_nonzero(self.kept))

    def root(self, scale: float = 1) -> Floats:
        """A matrix whose product with its transpose is the covariance, if errors have this SD."""
        root, count = np.zeros((len(self.kept), self.rank)), len(self.triangle)
        inverse = scale * (lapack.dtrtri(self.triangle)[0] if count else self.triangle)
        decomposed = self.kept.copy()
        if self.absorbed:
            columns, totals, means = self.absorbed
            decomposed[columns] = False
            root[columns, :count] = -means @ inverse
            root[columns, np.arange(count, self.rank)] = scale / np.sqrt(totals)
        root[decomposed, :count] = inverse
        return root

    def restored(self, centering: Centering | None) -> "Solution":
        """The solution for the columns as they were before centering."""
        if centering is None or not centering.shifts.any():
            return self
        triangle = self.triangle.copy()
        triangle[0] += triangle[0, 0] * centering.shifts[self.kept]
        return self._replace(coefficients=centering.restore(self.coefficients), triangle=triangle)


class DenseMatrix:
    """A model matrix `xy` with a spare last column, which each regression overwrites."""

    def __init__(self, xy: Floats, intercept: bool, centering: Centering | None) -> None:
        self.xy, self.intercept, self.centering = xy, intercept, centering
        self.width = xy.shape[1] - 1

    def times(self, coefficients: Floats) -> Floats:
        """The matrix times a coefficient for each column."""
        return self.xy[:, :-1] @ coefficients

    def regress(self, y: Floats, roots: Floats) -> Solution:
        """Regress `y` on the columns, with the squares of `roots` as weights."""
        self.xy[:, -1] = y
        r = weighted_triangle(self.xy, roots)
        return solve(r, intercept=self.intercept, centering=self.centering)


def model_matrix(rows: DesignMatrix, spare: int = 0) -> Floats:
    """The columns, in Fortran order, after any intercept's and before some `spare` ones."""
    first = int(rows.encoder.intercept)
    x = np.zeros((len(rows), first + rows.width + spare), order="F")
    x[:, :first] = 1
    rows.encoder.fill(x[:, first:], rows.dataset.x, slice(None))
    return x


def triangle(xy: Floats) -> Floats:
    """The factor R of a matrix's QR decomposition. The matrix is overwritten."""
    factored, _, _ = lapack.dgeqrt(min(_QR_BLOCK_SIZE, *xy.shape), xy, overwrite_a=True)
    return np.asarray(np.triu(factored[: xy.shape[1]]))


@np.errstate(all="ignore")  # products that overflow fail the test of their condition
def weighted_triangle(xy: Floats, roots: Floats) -> Floats:
    """`triangle` of the rows times `roots`, by the far quicker Cholesky where that is accurate."""
    if len(xy) > xy.shape[1]:
        blocks = (xy[rows] * roots[rows, None] for rows in row_blocks(*xy.shape))
        products = np.asarray(sum(block.T @ block for block in blocks))
        sizes = np.sqrt(products.diagonal())
        products /= np.outer(sizes, sizes)
        r, failed = lapack.dpotrf(products)
        norm = np.linalg.norm(products, 1)
        usable = not failed and np.isfinite(norm) and sizes.min() > 1e-100
        if usable and lapack.dpocon(r, norm)[0] > _WELL_CONDITIONED:
            return np.asarray(r * sizes)
    return triangle(xy * roots[:, None])


def solve(r: Floats, *, intercept: bool, centering: Centering | None = None) -> Solution:
    """Regress a matrix's last column on its others, given its `triangle`."""
    return solve_with_limits(r, collinearity_limits(r, intercept=intercept, centering=centering))


def collinearity_limits(
    r: Floats, *, intercept: bool, centering: Centering | None = None
) -> Floats:
    """For each column but the last, how much of it earlier ones must leave for it to be kept."""
    spreads, sizes = np.hypot.reduce(r[intercept:, :-1], initial=0), np.hypot.reduce(r[:, :-1])
    limits = _ROUNDING * sizes
    if centering is not None:
        removed = np.abs(centering.shifts * r[0, 0])
        spreads = np.minimum(spreads, centering.variation * np.hypot(sizes, removed))
        limits += _LAST_DIGITS * removed
    return np.asarray(limits + COLLINEAR * spreads)


def solve_with_limits(r: Floats, limits: Floats) -> Solution:
    """Like `solve`, given the `collinearity_limits`."""
    columns, unused_q = np.arange(len(limits)), np.eye(len(r), order="F")
    while True:
        rank = min(len(r), len(columns))
        weak = np.flatnonzero(np.abs(r.diagonal()[:rank]) <= limits[columns[:rank]])
        if not len(weak):
            break
        _, r = qr_delete(unused_q, r, weak[0], which="col", overwrite_qr=True, check_finite=False)
        columns = np.delete(columns, weak[0])
    coefficients, kept = np.zeros(len(limits)), np.zeros(len(limits), bool)
    if rank:
        coefficients[columns[:rank]] = lapack.dtrtrs(r[:rank, :rank], r[:rank, -1])[0]
        kept[columns[:rank]] = True
    return Solution(coefficients, kept, r[:rank, :rank], float(np.linalg.norm(r[rank:, -1])))
