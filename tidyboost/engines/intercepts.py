"""The intercept that a booster starts from when its rows have an offset.

Given an offset, each library drops its own intercept, and starts from the offset alone. Its trees
would then be spent on reaching the overall rate, and a few trees would never get there.
"""

import numpy as np
from scipy.special import expit, logit, logsumexp

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.errors import DataError

_MAX_LOG_RANGE = 80
"""The exponential of a larger number is beyond the libraries' 32 bits."""
_MIN_RATE = 1e-30


def offset_of(rows: DesignMatrix) -> Floats | None:
    """The rows' offset, negated if the booster models the first class and not the second."""
    if rows.offset is not None and rows.classes and rows.event == 0:
        return -rows.offset
    return rows.offset


def net_outcome(train: DesignMatrix) -> Floats:
    """What is left for the model to explain under the identity link."""
    return train.y if train.offset is None else train.y - train.offset


def weighted_quantile(values: Floats, level: float, weights: Floats | None) -> float:
    """The constant with the lowest pinball loss."""
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def log_intercept(train: DesignMatrix, power: float) -> float:
    """The best intercept under a log link, if the variance is this power of the mean.

    The power is 1 for Poisson counts, where this is the logarithm of the overall rate.
    """
    assert train.offset is not None
    offset, weights = train.offset, np.ones(len(train)) if train.weights is None else train.weights
    if np.ptp(offset) > _MAX_LOG_RANGE:
        raise DataError(
            f"The offset goes from {offset.min():.3g} to {offset.max():.3g}, but under this "
            "objective it is on the log scale. Give the logarithm, as in offset(log(exposure))."
        )
    observed = logsumexp((1 - power) * offset, b=weights * np.maximum(train.y, _MIN_RATE))
    return float(observed - logsumexp((2 - power) * offset, b=weights))


def logit_intercept(train: DesignMatrix, labels: Floats) -> float:
    """The intercept at which the mean probability is the mean of the labels."""
    from scipy.optimize import brentq

    offset, eps = offset_of(train), np.finfo(np.float32).eps
    assert offset is not None
    rate = float(np.clip(np.average(labels, weights=train.weights), eps, 1 - eps))

    def excess(intercept: float) -> float:
        return float(np.average(expit(intercept + offset), weights=train.weights)) - rate

    return float(brentq(excess, logit(rate) - offset.max() - 1, logit(rate) - offset.min() + 1))
