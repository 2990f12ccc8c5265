"""Standardize columns, for the engines that measure distances."""

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats


def standardize(x: Floats, which: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Give some columns a mean of 0 and a sample SD of 1, in place. Return the two removed.

    A constant column is only centred.
    """
    centres = np.where(which, x.mean(axis=0), 0)
    x -= centres
    scales = np.sqrt(np.einsum("ij,ij->j", x, x) / max(len(x) - 1, 1))
    scales = np.where(which & (x != x[0]).any(axis=0), scales, 1)
    x /= scales
    return centres, scales
