"""The links and distributions of generalized linear models, and how such a model is fitted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import boxcox, expit, gammaln, logit, ndtr, ndtri, xlogy

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.absorbing import FactorMatrix
from tidyboost.engines.linear.least_squares import DenseMatrix, Solution
from tidyboost.engines.linear.scaling import Centering
from tidyboost.errors import FitError, warn
from tidyboost.runtime.context import FitContext

EPSILON = float(np.finfo(float).eps)
TWEEDIE_POWER = 1.5
_HALVINGS = 30
_MAX_START_WEIGHT = 1000
_STIRLING_SHAPE = 1e6


class Link(NamedTuple):
    """A link function (`score`), its inverse (`mean`), and the inverse's derivative (`slope`)."""

    score: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    slope: Callable[[Floats, Floats], Floats]


def _exp(scores: Floats) -> Floats:
    return np.exp(np.minimum(scores, 700))


LINKS = {
    "identity": Link(np.asarray, np.asarray, lambda _, mean: np.ones_like(mean)),
    "log": Link(np.log, _exp, lambda _, mean: mean),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda _, mean: -(mean**2)),
    "sqrt": Link(np.sqrt, np.square, lambda score, _: 2 * score),
    "logit": Link(logit, expit, lambda _, mean: mean * (1 - mean)),
    "probit": Link(ndtri, ndtr, lambda score, _: _exp(-(score**2) / 2) / np.sqrt(2 * np.pi)),
    "cloglog": Link(
        lambda mean: np.log(-np.log1p(-mean)),
        lambda score: -np.expm1(-_exp(score)),
        lambda score, _: _exp(score - _exp(score)),
    ),
}


class Family(NamedTuple):
    """The distribution of a generalized linear model's outcome, as in R's `family` objects.

    Attributes:
        links: Those that suit it. The first is the default.
        variance: Of a row, given its mean and before dispersion.
        deviance: Of each row, given the outcome and the mean.
        start: The means to start from, given the outcome and weights.
        log_likelihood: Given the outcome, means, weights and total deviance.
        dispersed: Whether its dispersion is estimated.
    """

    links: tuple[str, ...]
    variance: Callable[[Floats], Floats]
    deviance: Callable[[Floats, Floats], Floats]
    start: Callable[[Floats, Floats], Floats]
    log_likelihood: Callable[[Floats, Floats, Floats, float], float]
    dispersed: bool


def _normal(y: Floats, _: Floats, weights: Floats, deviance: float) -> float:
    """The Gaussian log-likelihood."""
    return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)) / 2


def _gamma(y: Floats, _: Floats, weights: Floats, deviance: float) -> float:
    """The Gamma log-likelihood, with the shape estimated from the deviance."""
    shape = weights.sum() / deviance
    if shape > _STIRLING_SHAPE:  # the exact terms would cancel
        constant = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)
    else:
        constant = shape * np.log(shape) - shape - gammaln(shape)
    return float(weights @ (constant - 0.5 - np.log(y)))


def _log_ratio(y: Floats, mean: Floats) -> Floats:
    """The log of `y / mean`, which keeps its digits where the two are close. It is 0 where y is."""
    excess = (y - mean) / mean
    return np.where(np.abs(excess) < 0.5, np.log1p(excess), np.log(np.where(y, y, mean) / mean))


def _poisson_deviance(y: Floats, mean: Floats) -> Floats:
    return np.where(mean > 0, 2 * (y * _log_ratio(y, mean) - (y - mean)), np.nan)


def tweedie(power: float) -> Family:
    """The family whose variance is this power of the mean. Its likelihood has no closed form."""

    def deviance(y: Floats, mean: Floats) -> Floats:
        ratio = y / mean  # Box-Cox keeps its digits at powers near 1 and 2, where it becomes a log
        excess = np.where(y, ratio * boxcox(ratio, 1 - power), 0) - boxcox(ratio, 2 - power)
        return np.where(mean > 0, 2 * mean ** (2 - power) * excess, np.nan)

    return Family(
        ("log", "identity", "sqrt", "inverse"),
        lambda mean: mean**power,
        deviance,
        lambda y, weights: (y + (np.average(y, weights=weights) or 0.1)) / 2,
        lambda y, mean, weights, deviance: np.nan,
        dispersed=True,
    )


def _binomial_start(y: Floats, weights: Floats) -> Floats:
    """R's starting means. With no limit on the weights, they would reach 0 or 1."""
    weights = np.minimum(weights, _MAX_START_WEIGHT)
    return (weights * y + 0.5) / (weights + 1)


FAMILIES = {
    "gaussian": Family(
        ("identity", "log", "inverse"),
        np.ones_like,
        lambda y, mean: (y - mean) ** 2,
        lambda y, _: y,
        _normal,
        dispersed=True,
    ),
    "binomial": Family(
        ("logit", "probit", "cloglog"),
        lambda mean: mean * (1 - mean),
        lambda y, mean: -2 * (y * np.log(mean) + (1 - y) * np.log1p(-mean)),
        _binomial_start,
        lambda y, mean, weights, deviance: -deviance / 2,
        dispersed=False,
    ),
    "poisson": Family(
        ("log", "identity", "sqrt"),
        np.asarray,
        _poisson_deviance,
        lambda y, _: y + min(0.1, 10 * y.mean() or 0.1),
        lambda y, mean, weights, _: float(weights @ (xlogy(y, mean) - mean - gammaln(y + 1))),
        dispersed=False,
    ),
    "Gamma": Family(
        ("inverse", "identity", "log"),
        np.square,
        lambda y, mean: 2 * ((y - mean) / mean - _log_ratio(y, mean)),
        lambda y, _: y,
        _gamma,
        dispersed=True,
    ),
    "tweedie": tweedie(TWEEDIE_POWER),
}


class IrlsFit(NamedTuple):
    """The result of `fit_irls`: its solution, the means, the deviances and Pearson's statistic.

    With an offset, `null_deviance` is only that of an estimate of the null model.
    """

    solution: Solution
    means: Floats
    deviance: float
    null_deviance: float
    pearson: float


@np.errstate(all="ignore")  # a step that leaves the family's range is seen in the deviance
def fit_irls(
    xy: Floats | FactorMatrix, y: Floats, weights: Floats, family: Family, link: Link,
    context: FitContext, *, intercept: bool = True, centering: Centering | None = None,
    offset: Floats | None = None, maxit: int = 25, epsilon: float = 1e-8,
) -> IrlsFit:  # fmt: skip
    """Iteratively reweighted least squares, which takes R's steps while they lower the deviance.

    After one that does not, the fit starts again from the null model if that is better than the
    last step. Otherwise the step is halved. `xy` is the model matrix. An array must have a spare
    last column, which is overwritten.
    """
    x = xy if isinstance(xy, FactorMatrix) else DenseMatrix(xy, intercept, centering)
    binomial = family is FAMILIES["binomial"]

    def evaluate(scores: Floats) -> tuple[Floats, Floats, float]:
        scores = scores if offset is None else scores + offset
        means = np.clip(link.mean(scores), EPSILON, 1 - EPSILON) if binomial else link.mean(scores)
        return scores, means, float(weights @ family.deviance(y, means))

    null = np.zeros(x.width)
    null[:intercept] = _null_intercept(y, weights, link, offset)
    *null_fit, null_deviance = evaluate(np.full(1, null.sum()))
    # R adds 0.1 to the deviance, which in other units may be all of it, or less than its rounding.
    padding = 0.1
    if 0 < null_deviance < np.inf and np.ptp(y):
        padding = min(max(padding, 1e-8 * null_deviance), 1e-2 * null_deviance)
    means = family.start(y, weights)
    scores, deviance, previous = link.score(means), float(weights @ family.deviance(y, means)), None
    for _ in range(maxit):
        context.check()
        slope = link.slope(scores, means)
        slope = np.maximum(slope, EPSILON) if binomial else slope
        roots = np.sqrt(weights / family.variance(means)) * slope
        working = (scores if offset is None else scores - offset) + (y - means) / slope
        solution = x.regress(working, roots)
        coefficients, before = solution.coefficients, deviance
        limit = np.inf if previous is None else before + epsilon * (abs(before) + padding)
        for _ in range(_HALVINGS):
            scores, means, deviance = evaluate(x.times(coefficients))
            if deviance < limit:
                break
            if previous is None or null_deviance < before:
                coefficients, (scores, means), deviance = null, null_fit, null_deviance
                before = np.inf
                break
            coefficients = (coefficients + previous) / 2
        if not np.isfinite(deviance):
            raise FitError("glm found no coefficients that suit the outcome. Try another `link`.")
        previous = coefficients
        if abs(deviance - before) < epsilon * (abs(deviance) + padding):
            break
    else:
        warn(f"glm did not converge in {maxit} steps. Raise `maxit`, or use the glmnet engine.")
    pearson = np.square(roots * (y - means) / link.slope(scores, means)).sum()
    solution = solution._replace(coefficients=coefficients).restored(centering)
    return IrlsFit(solution, means, deviance, null_deviance, float(pearson))


def _null_intercept(y: Floats, weights: Floats, link: Link, offset: Floats | None) -> Floats:
    """The intercept that gives the outcome's mean: nearly, if a logit or the like has an offset."""

    def score_of_average(values: Floats) -> Floats:
        return link.score(np.average(values, weights=weights, keepdims=True))

    target = score_of_average(y)
    if offset is None:
        return target
    guess = target - np.average(offset, weights=weights)
    return guess + target - score_of_average(link.mean(guess + offset))
