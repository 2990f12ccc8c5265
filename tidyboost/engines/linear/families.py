"""The links and distributions of generalized linear models, and how such a model is fitted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit, ndtr, ndtri, xlogy

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.least_squares import Solution, solve, weighted_triangle
from tidyboost.errors import FitError, warn
from tidyboost.running.run import Run

EPSILON = float(np.finfo(float).eps)
_HALVINGS = 30


class Link(NamedTuple):
    """From a mean to its score, back again, and the slope of the way back."""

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
    """A distribution.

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
    return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)) / 2


def _gamma(y: Floats, mean: Floats, weights: Floats, deviance: float) -> float:
    shape = weights.sum() / deviance
    scaled = shape * y / mean
    return float(weights @ (shape * np.log(scaled) - scaled - np.log(y) - gammaln(shape)))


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
        lambda y, weights: (weights * y + 0.5) / (weights + 1),
        lambda y, mean, weights, deviance: -deviance / 2,
        dispersed=False,
    ),
    "poisson": Family(
        ("log", "identity", "sqrt"),
        np.asarray,
        lambda y, mean: 2 * (xlogy(y, y) - y * np.log(mean) - y + mean),
        lambda y, _: y + 0.1,
        lambda y, mean, weights, _: float(weights @ (xlogy(y, mean) - mean - gammaln(y + 1))),
        dispersed=False,
    ),
    "Gamma": Family(
        ("inverse", "identity", "log"),
        np.square,
        lambda y, mean: 2 * ((y - mean) / mean - np.log(y / mean)),
        lambda y, _: y,
        _gamma,
        dispersed=True,
    ),
}


class Reweighted(NamedTuple):
    """The last step's solution, the rows' means, and the deviance and Pearson's statistic."""

    solution: Solution
    means: Floats
    deviance: float
    pearson: float


@np.errstate(all="ignore")  # a step that leaves the family's range is seen in the deviance
def reweight(
    xy: Floats, y: Floats, weights: Floats, family: Family, link: Link, run: Run,
    *, intercept: bool = True, maxit: int = 25, epsilon: float = 1e-8,
) -> Reweighted:  # fmt: skip
    """Iteratively reweighted least squares, which starts and stops where R's does.

    `xy` is the model matrix with a spare last column, which is overwritten.
    """
    means, binomial = family.start(y, weights), family is FAMILIES["binomial"]
    scores, deviance, previous = link.score(means), weights @ family.deviance(y, means), None
    for _ in range(maxit):
        run.check()
        slope = link.slope(scores, means)
        slope = np.maximum(slope, EPSILON) if binomial else slope
        roots = np.sqrt(weights / family.variance(means)) * slope
        xy[:, -1] = scores + (y - means) / slope
        solution, before = solve(weighted_triangle(xy, roots), intercept=intercept), deviance
        for _ in range(_HALVINGS):
            scores = xy[:, :-1] @ solution.coefficients
            means = link.mean(scores)
            if binomial:
                means = np.clip(means, EPSILON, 1 - EPSILON)
            deviance = weights @ family.deviance(y, means)
            if np.isfinite(deviance) or previous is None:
                break
            solution = solution._replace(coefficients=(solution.coefficients + previous) / 2)
        if not np.isfinite(deviance):
            raise FitError("glm found no coefficients that suit the outcome. Try another `link`.")
        previous = solution.coefficients
        if abs(deviance - before) < epsilon * (abs(deviance) + 0.1):
            break
    else:
        warn(f"glm did not converge in {maxit} steps. Raise `maxit`, or use the glmnet engine.")
    pearson = np.square(roots * (y - means) / link.slope(scores, means)).sum()
    return Reweighted(solution, means, float(deviance), float(pearson))
