"""Center and standardize the columns of a model matrix.

Linear models center the columns that are far from zero, such as timestamps, so as not to lose
their digits. Models that measure distances standardize theirs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.sparse import dense_only, select_columns, sparse_runs

_FAR = 2.0**12
"""A variable is far from zero if this many times its range does not reach there."""
_FIRST_ROWS = 16


@dataclass(frozen=True)
class Centering:
    """How a model matrix with variables far from zero was changed, column by column.

    Attributes:
        shifts: What was subtracted. All are 0 unless there is an intercept to absorb them.
        variation: The product of the coefficients of variation of the column's far variables.
            A timestamp times a dummy differs from a multiple of the dummy by only this proportion.
    """

    shifts: Floats
    variation: Floats

    def restore(self, coefficients: Floats) -> Floats:
        """Coefficients, with a row for each centered column, as those of the original columns."""
        restored = coefficients.copy()
        restored[0] -= self.shifts @ coefficients
        return restored


def center(x: Floats, rows: DesignMatrix) -> Centering | None:
    """Center the rows' model matrix in place, if it has a variable that is far from zero."""
    encoder, far = rows.encoder, far_variables(rows)
    if not far:
        return None
    by_term = [np.prod([far.get(name, 1.0) for name, _ in term]) for term in encoder.terms]
    variation = np.concatenate([[1.0] * encoder.intercept, np.repeat(by_term, encoder.widths)])
    shifts = np.zeros(len(variation))
    if encoder.intercept:
        for column in np.flatnonzero(variation < 1):
            shifts[column] = x[:, column].mean()
            x[:, column] -= shifts[column]
    return Centering(shifts, variation)


def far_variables(rows: DesignMatrix) -> dict[str, float]:
    """The coefficient of variation of each variable that is far from zero."""
    columns = dense_only(rows.dataset.x)
    for run, block in sparse_runs(rows.dataset.x):  # a column that has a zero is not far from it
        columns |= select_columns(rows.dataset.x, run.named(block.counts == len(rows)))
    return {
        name: float(np.std(values / values[0], dtype=np.float64))
        for name, values in columns.items()
        if name not in rows.encoder.levels and _is_far(np.asarray(values))
    }


def _is_far(values: Floats) -> bool:
    """Whether a variable is far from zero. The first rows rule that out for most columns."""
    limit = abs(values[0]) / _FAR
    return bool(np.ptp(values[:_FIRST_ROWS]) < limit and 0 < np.ptp(values) < limit)


def standardize(x: Floats, which: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Give some columns a mean of 0 and an SD of 1, in place. Return the centres and scales.

    A constant column is only centred.
    """
    centres = np.where(which, x.mean(axis=0), 0)
    x -= centres
    scales = np.sqrt(np.einsum("ij,ij->j", x, x) / max(len(x) - 1, 1))
    scales = np.where(which & (x != x[0]).any(axis=0), scales, 1)
    x /= scales
    return centres, scales
