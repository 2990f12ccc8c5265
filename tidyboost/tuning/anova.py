"""The test that drops candidates from a race."""

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats


def worse_than_best(losses: Floats, alpha: float) -> NDArray[np.bool_]:
    """Which candidates are worse than the best, given losses by candidate and fold.

    The model has a fixed effect for each candidate and a random one for each fold. As every
    candidate has every fold, its REML fit has a closed form.
    """
    from scipy.special import ndtri

    candidates, folds = losses.shape
    if candidates < 2 or folds < 2:
        return np.zeros(candidates, bool)
    means = losses.mean(axis=1)
    within = losses - means[:, None]
    residuals = within - within.mean(axis=0)
    # The second is the lesser when the folds' variance is estimated as zero.
    variance = min(
        (residuals**2).sum() / ((candidates - 1) * (folds - 1)),
        (within**2).sum() / (candidates * (folds - 1)),
    )
    return np.asarray(means - means.min() > ndtri(1 - alpha / 2) * np.sqrt(2 * variance / folds))
