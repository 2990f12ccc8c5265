"""Choose between a dense and a sparse matrix, for a library that takes either."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from tidyboost.data.design_matrix import DesignMatrix

_MIN_SPARSE_CELLS = 2**20


def trains_sparse(train: DesignMatrix) -> bool:
    """Whether to train on a sparse matrix.

    A library may break ties or draw columns in another order on one. So a small table, which has
    little to gain, stays dense and gives the model that it gives in R.
    """
    return train.cells > _MIN_SPARSE_CELLS and train.is_sparse


def training_predictors(
    train: DesignMatrix, dtype: DTypeLike = np.float64, order: Literal["C", "F"] = "C"
) -> Any:
    """The training matrix. If it is sparse, `order` chooses between CSR and CSC."""
    if trains_sparse(train):
        return train.sparse(dtype, "csr" if order == "C" else "csc")
    return train.matrix(dtype, order)


def new_predictors(
    rows: DesignMatrix,
    dtype: DTypeLike = np.float64,
    order: Literal["C", "F"] = "C",
    threads: int = 1,
) -> Any:
    """The matrix of new rows, for a model that predicts the same from a dense one and from CSR."""
    return rows.sparse(dtype) if rows.is_sparse else rows.matrix(dtype, order, threads=threads)


def has_stored_nan(x: Any) -> bool:
    """Whether a matrix is sparse and has missing values, which scikit-learn's trees refuse."""
    return not isinstance(x, np.ndarray) and bool(np.isnan(x.data).any())
