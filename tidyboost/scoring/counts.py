"""Metrics of counts, rates and amounts, which are never negative."""

import numpy as np

from tidyboost.arguments import number
from tidyboost.data.columns import Floats
from tidyboost.errors import SpecError
from tidyboost.scoring.decorators import Score, numeric_metric

__all__ = ["poisson_log_loss", "poisson_log_loss_vec", "tweedie_deviance", "tweedie_deviance_vec"]


@numeric_metric(direction="minimize")
def poisson_log_loss(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Poisson log loss: the mean of minus the log probability of each count, given its mean.

    It ranges from 0 upwards, and lower is better. It is undefined if a count or a prediction is
    negative. The observed values may be fractions, such as rates that are weighted by exposure.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 1, 2, 5], ".pred": [0.5, 1, 2, 4]})
        >>> tb.poisson_log_loss(d, "y", ".pred")
                    .metric .estimator  .estimate
        0  poisson_log_loss   standard   1.165718
        >>> round(tb.poisson_log_loss_vec(d["y"], d[".pred"]), 3)
        1.166
    """
    from scipy.special import gammaln

    if truth.min() < 0 or estimate.min() < 0:
        return np.nan
    return np.average(estimate - _xlogy(truth, estimate) + gammaln(truth + 1), weights=weights)


def _power(name: str, value: object) -> float:
    if 0 < (power := number(name, value)) < 1:
        raise SpecError(f"No Tweedie distribution has the `{name}` {value!r}. Use 0, or 1 or more.")
    return power


@numeric_metric(direction="minimize", checks={"power": _power})
def tweedie_deviance(
    truth: Floats, estimate: Floats, weights: Floats | None, power: float = 1.5
) -> Score:
    """Mean Tweedie deviance, for an outcome whose variance is a power of its mean.

    This is scikit-learn's `mean_tweedie_deviance`. It ranges from 0 upwards, and lower is better.
    Unless the power is 0, it is undefined if a prediction is not positive. From a power of 1 the
    observed values cannot be negative, and from 2 they cannot be 0.

    Args:
        power: 0 gives the squared error, 1 the Poisson deviance and 2 the gamma deviance. A power
            between 1 and 2 suits amounts that are often 0, such as claims. Default: 1.5.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 1, 2, 5], ".pred": [0.5, 1, 2, 4]})
        >>> tb.tweedie_deviance(d, "y", ".pred")
                    .metric .estimator  .estimate
        0  tweedie_deviance   standard   0.734971
        >>> round(tb.tweedie_deviance_vec(d["y"], d[".pred"], power=1), 3)
        0.308
    """
    if power == 0:
        return np.average((truth - estimate) ** 2, weights=weights)
    least = truth.min()
    if estimate.min() <= 0 or (power >= 1 and least < 0) or (power >= 2 and least == 0):
        return np.nan
    if power == 1:
        half = _xlogy(truth, truth / estimate) - truth + estimate
    elif power == 2:
        half = np.log(estimate / truth) + truth / estimate - 1
    else:
        a, b = 1 - power, 2 - power
        half = np.maximum(truth, 0) ** b / (a * b) + estimate**a * (estimate / b - truth / a)
    return 2 * np.average(half, weights=weights)


def _xlogy(x: Floats, y: Floats) -> Floats:
    """`x * log(y)`, which is 0 where `x` is."""
    return x * np.log(np.where(x == 0, 1, y))


poisson_log_loss_vec = poisson_log_loss.vec
tweedie_deviance_vec = tweedie_deviance.vec
