"""The distributions of parametric survival models: of a time or its logarithm, standardized."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import erfcx, expit, log_expit, log_ndtr

from tidyboost.data.columns import Floats

Derivatives: TypeAlias = tuple[Floats, Floats, Floats]
"""A function's values, its first derivatives, and its second derivatives negated."""


class Noise(NamedTuple):
    """A distribution with a location of 0 and a scale of 1. Both of its functions are concave."""

    log_density: Callable[[Floats], Derivatives]
    log_survival: Callable[[Floats], Derivatives]

    @np.errstate(all="ignore")  # at an infinite `z`, only the unused derivatives are undefined
    def survival(self, z: Floats) -> Floats:
        """The probability of exceeding `z`."""
        return np.exp(self.log_survival(z)[0])


def _extreme_density(z: Floats) -> Derivatives:
    hazard = np.exp(z)
    return z - hazard, 1 - hazard, hazard


def _extreme_survival(z: Floats) -> Derivatives:
    hazard = np.exp(z)
    return -hazard, -hazard, hazard


def _normal_density(z: Floats) -> Derivatives:
    return -(z**2 + np.log(2 * np.pi)) / 2, -z, np.ones_like(z)


def _normal_survival(z: Floats) -> Derivatives:
    hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))
    return log_ndtr(-z), -hazard, hazard * (hazard - z)


def _logistic_density(z: Floats) -> Derivatives:
    below = expit(z)
    return z + 2 * log_expit(-z), 1 - 2 * below, 2 * below * (1 - below)


def _logistic_survival(z: Floats) -> Derivatives:
    below = expit(z)
    return log_expit(-z), -below, below * (1 - below)


EXTREME = Noise(_extreme_density, _extreme_survival)
NORMAL = Noise(_normal_density, _normal_survival)
LOGISTIC = Noise(_logistic_density, _logistic_survival)


class Distribution(NamedTuple):
    """The distribution of a time.

    Attributes:
        noise: That of the time, or of its logarithm if `logged`, once it is standardized.
        scale: The scale, if it is not estimated.
    """

    noise: Noise
    logged: bool
    scale: float | None = None

    @np.errstate(divide="ignore")
    def transform(self, time: Floats) -> Floats:
        """Convert times to the scale of the linear predictor."""
        return np.log(time) if self.logged else time


DISTRIBUTIONS = {
    "weibull": Distribution(EXTREME, logged=True),
    "exponential": Distribution(EXTREME, logged=True, scale=1.0),
    "gaussian": Distribution(NORMAL, logged=False),
    "logistic": Distribution(LOGISTIC, logged=False),
    "lognormal": Distribution(NORMAL, logged=True),
    "loglogistic": Distribution(LOGISTIC, logged=True),
}
