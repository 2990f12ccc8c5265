"""Shrink the means of levels towards their overall mean, as a linear mixed model does.

The model has a random intercept for each level, and is fitted by REML. A level's estimate is its
mean after the overall mean is mixed in with some weight, the `prior`, which is the ratio of the
variance within levels to that between them.
"""

import numpy as np

from tidyboost.data.columns import Floats

_LARGEST_PRIOR = 1e9
_HALVINGS = 26


def shrunken_means(
    means: Floats, weights: Floats, within: Floats, count: float, least: float
) -> tuple[Floats, Floats]:
    """Estimate each level's mean and the overall mean, for each of several outcomes.

    Args:
        means: The weighted means, with a row for each outcome and a column for each level.
        weights: The total weight of each level, above zero.
        within: For each outcome, the weighted sum of squares about the means of the levels.
        count: The number of observations.
        least: The smallest prior allowed, in observations.
    """
    unit = weights.sum() / count
    sizes, pooled = weights / unit, means @ weights / weights.sum()
    centered = means - pooled[:, None]
    # With one observation in each level, nothing tells differences between levels from noise.
    if len(sizes) == 1 or count < len(sizes) + 0.5:
        return np.broadcast_to(pooled[:, None], means.shape), pooled
    prior = _prior(centered, sizes, within / unit, count, least)[:, None]
    trust = sizes / (sizes + prior)
    overall = (trust * centered).sum(axis=1, keepdims=True) / trust.sum(axis=1, keepdims=True)
    shift = overall + trust * (centered - overall)
    # A trace of a difference would be magnified by a later step that scales the column.
    alike = prior[:, 0] > _LARGEST_PRIOR / 2
    shift[alike] = overall[alike] = 0
    return pooled[:, None] + shift, pooled + overall[:, 0]


def _prior(means: Floats, sizes: Floats, within: Floats, count: float, least: float) -> Floats:
    """The prior at which the slope of the restricted likelihood is zero, by bisection."""
    # Levels of one size enter the likelihood only through these sums, and sizes are few.
    sizes, which, levels = np.unique(sizes, return_inverse=True, return_counts=True)
    sums, squares = (np.array([np.bincount(which, m) for m in each]) for each in (means, means**2))
    step = np.log(_LARGEST_PRIOR / least) / 2
    log_prior = np.full((len(means), 1), np.log(least) + step)
    for _ in range(_HALVINGS):
        precision = 1 / (1 / sizes + np.exp(-log_prior))
        total, squared = precision @ levels, precision**2
        overall = (np.vecdot(precision, sums) / total)[:, None]
        between = squares - overall * (2 * sums - overall * levels)
        variance = (within + np.vecdot(precision, between)) / (count - 1)
        too_large = np.vecdot(squared, between) > variance * (total - squared @ levels / total)
        step /= 2
        log_prior += np.where(too_large, -step, step)[:, None]
    return np.asarray(np.exp(log_prior[:, 0]))
