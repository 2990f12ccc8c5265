"""Fit the elastic net along a path of penalties, each from the solution at the last.

The algorithm is the pathwise coordinate descent of Friedman, Hastie and Tibshirani,
"Regularization Paths for Generalized Linear Models via Coordinate Descent", Journal of
Statistical Software 33(1), 2010: soft thresholding on a quadratic approximation of the loss, with
warm starts and a working set, which holds the coefficients that are not 0 or may soon leave it.

The paper has two ways to minimize the quadratic. `covariance_updates` suits tall, dense data, and
`naive_updates` suits wide or sparse data. This module has what they share.
"""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from tidyboost.data.columns import Floats
from tidyboost.errors import warn

Family: TypeAlias = Literal["gaussian", "binomial", "multinomial", "poisson"]

JITTER = 1e-11
"""Added to a Hessian's diagonal, as a fraction of it, so that collinear columns can be solved."""
MAX_STEPS = 100
_HALVINGS = 30
_MAX_LOG_MEAN = 300
"""A trial step's means are cut off here, so that their products do not overflow."""


class ElasticNetSolver(ABC):
    """Solves the elastic net at falling penalties. It keeps the last solution as a warm start.

    Args:
        width: The number of slopes for each row of `y`.
        y: One row of numbers or of the second class's indicator, or a row for each class.
        weights: The rows' weights in the loss.
        offset: What is added to each row's scores, or None. Classes may be at most two.
        family: The distribution of the outcome.
        lower_limit: The minimum of each slope: 0, or minus infinity.

    Attributes:
        beta: A row for each row of `y`, of its intercept and then its slopes.
        gradient: The loss's gradient, in the order of `beta.ravel()`.
    """

    gradient: Floats
    loss: float

    def __init__(
        self, width: int, y: Floats, weights: Floats, offset: Floats | None, family: Family,
        lower_limit: float,
    ) -> None:  # fmt: skip
        self.offset = np.zeros(len(weights)) if offset is None else offset
        self.y, self.weights, self.family, self.lower_limit = y, weights, family, lower_limit
        self.beta = np.zeros((len(y), 1 + width))
        self.penalized = np.tile(np.arange(1 + width) > 0, len(y))
        if family == "poisson":
            self.beta[0, 0] = np.log((y[0] @ weights) / (np.exp(self.offset) @ weights))
        elif family != "gaussian":
            priors = np.clip(y @ weights, JITTER, 1 - JITTER)
            self.beta[:, 0] = np.log(priors / (1 - priors) if family == "binomial" else priors)
            if offset is not None:
                self.beta[0, 0] = _logistic_intercept(self.beta[0, 0], weights, offset)
        self.means: Floats = np.empty(y.shape)
        self._evaluate()
        self.null_loss = self.loss

    @abstractmethod
    def solve(self, l1: float, l2: float) -> Floats:
        """The coefficients at these penalties, in the shape of `beta`."""

    @abstractmethod
    def _evaluate(self) -> None:
        """Find the loss and the means at `beta`."""

    def _line_search(self, step: Floats, l1: float, l2: float) -> bool:
        """Halve a step until it lowers the objective, and say whether it had to be halved."""
        origin, objective = self.beta, self._objective(l1, l2)
        for halvings in range(_HALVINGS):
            self.beta = origin + step / 2**halvings
            self._evaluate()
            if self._objective(l1, l2) <= objective:
                break
        return halvings > 0

    def _objective(self, l1: float, l2: float) -> float:
        return self.loss + penalty(self.beta[:, 1:], l1, l2)

    def _descent_rates(self) -> Floats:
        """How fast the loss falls as each slope leaves 0, to a side where it may go."""
        return -self.gradient if self.lower_limit == 0 else np.abs(self.gradient)

    def _unconverged(self) -> Floats:
        warn("glmnet did not converge at some penalties. Remove columns that are nearly equal.")
        return self.beta


def _logistic_intercept(log_odds: float, weights: Floats, offset: Floats) -> float:
    """The intercept at which the mean probability, with the offset, has these log odds."""
    share = expit(log_odds)
    ends = log_odds - offset.max() - 1, log_odds - offset.min() + 1
    return float(brentq(lambda intercept: weights @ expit(intercept + offset) - share, *ends))


def penalty(slopes: Floats, l1: float, l2: float) -> float:
    """The elastic net's penalty on these slopes."""
    return float(l1 * np.abs(slopes).sum() + l2 / 2 * np.vdot(slopes, slopes))


def row_losses(scores: Floats, y: Floats, family: Family) -> tuple[Floats, Floats]:
    """Each row's loss, and its mean for each output."""
    if family == "gaussian":
        return np.square(scores[0] - y[0]) / 2, scores
    if family == "poisson":
        scores = np.minimum(scores, _MAX_LOG_MEAN)
        means, log_ratios = np.exp(scores), scores - np.log(np.where(y, y, 1))
        return np.where(y, y * (np.expm1(log_ratios) - log_ratios), means)[0], means
    if family == "multinomial":
        logs = scores - scores.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return -(logs * y).sum(axis=0), np.exp(logs)
    # log1p takes twice as long, for digits that the subtraction below would lose.
    totals = np.maximum(scores, 0) + np.log(1 + np.exp(-np.abs(scores)))
    return (totals - scores * y)[0], np.exp(scores - totals)
