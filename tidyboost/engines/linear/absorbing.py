"""Least squares with a factor of many levels, in about the time that the other columns take.

The factor's columns share no row, so each is projected out of the other columns by subtracting a
mean, and only those others are decomposed (the Frisch-Waugh-Lovell theorem). The coefficients,
their covariance and the choice of collinear columns are those of decomposing the whole matrix.
"""

import numpy as np
from scipy.linalg import solve_triangular

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.sparse import MIN_SPARSE_COLUMNS, SparseMatrix, cell_rows, from_dense, hstack
from tidyboost.engines.linear.least_squares import (
    COLLINEAR,
    Absorbed,
    Solution,
    collinearity_limits,
    solve,
    solve_with_limits,
    weighted_triangle,
)
from tidyboost.engines.linear.scaling import far_variables


class FactorMatrix:
    """A sparse model matrix `x`, whose columns at `levels` share no row. It is never modified."""

    def __init__(self, x: SparseMatrix, levels: Ints, others: Ints) -> None:
        self.x, self.levels, self.others, self.width = x, levels, others, x.shape[1]
        self.factor, self.dense = x[:, levels].tocsr(), x[:, others].toarray(order="C")

    @classmethod
    def of(cls, rows: DesignMatrix, weights: Floats) -> "FactorMatrix | None":
        """The rows' model matrix, if most of it is one factor and no column needs centering."""
        if rows.width < MIN_SPARSE_COLUMNS or rows.stored_cells > rows.cells / 2:
            return None
        intercept = rows.encoder.intercept
        x = hstack([from_dense(np.ones((len(rows), int(intercept)))), rows.sparse()], 0, "csr")
        levels = _longest_disjoint_run(x)
        if len(levels) < rows.width / 2 or far_variables(rows):
            return None
        others, sizes = np.delete(np.arange(x.shape[1]), levels), np.sqrt(weights @ x.power(2))
        x, levels = x.tocsc(), levels[sizes[levels] > 0]
        whole = cls(x, levels, others)
        if not (null := whole._null_space(np.sqrt(weights), intercept)).size:
            return whole
        collinear = _last_independent_rows(null * np.where(sizes, sizes, 1)[:, None])
        return cls(x, np.setdiff1d(levels, collinear), np.setdiff1d(others, collinear))

    def times(self, coefficients: Floats) -> Floats:
        """The matrix times a coefficient for each column."""
        by_level = self.factor @ coefficients[self.levels]
        return np.asarray(by_level + self.dense @ coefficients[self.others])

    def regress(self, y: Floats, roots: Floats) -> Solution:
        """Regress `y` on the columns, with the squares of `roots` as weights."""
        xy = np.column_stack([self.dense, y])
        totals, means = self._absorb(xy, roots)
        inner = solve(weighted_triangle(xy, roots), intercept=False)
        coefficients, kept = np.zeros(self.width), np.zeros(self.width, bool)
        coefficients[self.others], kept[self.others] = inner.coefficients, inner.kept
        coefficients[self.levels] = means @ np.append(-inner.coefficients, 1)
        kept[self.levels] = True
        absorbed = Absorbed(self.levels, totals, means[:, :-1][:, inner.kept])
        return inner._replace(coefficients=coefficients, kept=kept, absorbed=absorbed)

    def _absorb(self, x: Floats, roots: Floats) -> tuple[Floats, Floats]:
        """Subtract each level's means from `x`, in place. Return the levels' weights and means."""
        weighted = self.factor.copy()
        weighted.data *= np.repeat(np.square(roots), np.diff(weighted.indptr))
        squares = weighted.data * self.factor.data
        totals = np.asarray(np.bincount(weighted.indices, squares, len(self.levels)), float)
        means = weighted.T @ x / totals[:, None]
        x -= self.factor @ means
        return totals, means

    def _null_space(self, roots: Floats, intercept: bool) -> Floats:
        """A basis of the sets of coefficients that give every row a score of 0."""
        xy = np.column_stack([self.dense, roots])  # any outcome will do
        limits = collinearity_limits(weighted_triangle(xy, roots), intercept=intercept)
        _, means = self._absorb(xy, roots)
        r = weighted_triangle(xy, roots)
        kept = solve_with_limits(r.copy(), limits).kept
        null, r = np.zeros((self.width, np.count_nonzero(~kept))), r[:, :-1]
        null[self.others[~kept]] = np.eye(null.shape[1])
        if kept.any() and not kept.all():
            q, upper = np.linalg.qr(r[:, kept])
            null[self.others[kept]] = -solve_triangular(upper, q.T @ r[:, ~kept])
        null[self.levels] = -means[:, :-1] @ null[self.others]
        return null


def _longest_disjoint_run(x: SparseMatrix) -> Ints:
    """The most consecutive columns of a CSR matrix of which no two have a cell in one row."""
    neighbors, starts = np.diff(cell_rows(x)) == 0, np.zeros(x.shape[1], x.indices.dtype)
    np.maximum.at(starts, x.indices[1:][neighbors], x.indices[:-1][neighbors] + 1)
    starts = np.maximum.accumulate(starts)
    last = np.argmax(np.arange(len(starts)) - starts)
    return np.arange(starts[last], last + 1)


def _last_independent_rows(null: Floats) -> list[int]:
    """The last rows that span a null space's. Their columns are collinear with earlier ones."""
    rows, found = np.linalg.qr(null)[0], list[int]()
    basis = np.zeros((rows.shape[1], rows.shape[1]))
    for position in reversed(range(len(rows))):
        known, rest = basis[: len(found)], rows[position]
        for _ in range(2):  # the second pass removes the rounding errors of the first
            rest = rest - (known @ rest) @ known
        if (length := np.linalg.norm(rest)) > COLLINEAR:
            basis[len(found)] = rest / length
            found.append(position)
            if len(found) == len(basis):
                break
    return found
