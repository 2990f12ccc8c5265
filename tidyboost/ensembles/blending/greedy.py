"""Greedy ensemble selection with replacement (Caruana and others, 2004)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tidyboost.data.columns import Floats, Ints

ROUNDS = 50

_LEAST_PROBABILITY = float(np.finfo(float).eps)

_Trial: TypeAlias = Callable[[Floats, Ints], Floats]
"""From how often each candidate has been picked, the loss after one more pick of each listed one.

A candidate that is known not to be the best may get infinity instead.
"""


@dataclass(frozen=True, eq=False)
class SquaredError:
    """The mean squared error, as a loss that `greedy_weights` minimizes quickly.

    Attributes:
        truth: The outcome. Predictions are a vector like it, or one column.
        weights: The case weights, if any.
    """

    truth: Floats
    weights: Floats | None = None

    def __call__(self, prediction: Floats) -> float:
        """Score one prediction of every row."""
        return float(np.average((prediction.ravel() - self.truth) ** 2, weights=self.weights))


@dataclass(frozen=True, eq=False)
class LogLoss:
    """The mean log loss, as a loss that `greedy_weights` minimizes quickly.

    Attributes:
        truth: Each row's class, as the number of its column. Predictions have one for every class.
        weights: The case weights, if any.
    """

    truth: Ints
    weights: Floats | None = None

    def __call__(self, prediction: Floats) -> float:
        """Score one prediction of every row."""
        return float(-np.average(np.log(self.likelihoods(prediction)), weights=self.weights))

    def likelihoods(self, prediction: Floats) -> Floats:
        """The probability of each row's own class, kept above 0."""
        own = prediction[np.arange(len(self.truth)), self.truth]
        return np.maximum(own, _LEAST_PROBABILITY, dtype=float)


def greedy_weights(
    predictions: Sequence[Floats],
    loss: Callable[[Floats], float],
    *,
    rounds: int = ROUNDS,
    max_members: int | None = None,
) -> Floats:
    """Weigh candidates by adding to a mean, in each round, the one that lowers its loss most.

    A candidate can be picked many times, and its weight is its share of the picks. The best round
    is kept, so the blend is never worse than the best candidate. Of ties, the earliest wins.

    Args:
        predictions: Each candidate's held-out predictions, all of one shape.
        loss: What to minimize, as a function of such predictions. `SquaredError` and `LogLoss` are
            many times faster than other functions. A missing loss counts as the worst.
        rounds: The number of picks.
        max_members: The most candidates that may have a weight, or None for any number.

    Returns:
        A weight for each candidate. They sum to one.
    """
    return np.array(greedy_path(predictions, loss, rounds=rounds, max_members=max_members)[-1])


def greedy_path(
    predictions: Sequence[Floats],
    loss: Callable[[Floats], float],
    *,
    rounds: int,
    max_members: int | None,
) -> Floats:
    """What `greedy_weights` gives for each number of rounds up to `rounds`, a row for each."""
    counts, allowed = np.zeros(len(predictions)), np.arange(len(predictions))
    best, lowest, path = counts, np.inf, []
    with np.errstate(all="ignore"):
        trial = _trial(predictions, loss)
        for picked in range(rounds):
            losses = np.fmin(trial(counts, allowed), np.inf)
            counts[allowed[losses.argmin()]] += 1
            if not picked or losses.min() < lowest - 1e-12 * abs(lowest):  # more than rounding
                best, lowest = counts.copy(), losses.min()
            path.append(best / best.sum())
            if np.count_nonzero(counts) == max_members:
                allowed = np.flatnonzero(counts)
    return np.array(path)


def _trial(predictions: Sequence[Floats], loss: Callable[[Floats], float]) -> _Trial:
    if isinstance(loss, SquaredError):
        return _squared_error_trial(predictions, loss)
    if isinstance(loss, LogLoss):
        return _log_loss_trial(predictions, loss)

    def trial(counts: Floats, allowed: Ints) -> Floats:
        total = sum(count * each for count, each in zip(counts, predictions, strict=True) if count)
        picks = counts.sum() + 1
        return np.array([loss((total + predictions[each]) / picks) for each in allowed.tolist()])

    return trial


def _squared_error_trial(predictions: Sequence[Floats], loss: SquaredError) -> _Trial:
    """A blend's error follows from the products of its members' residuals, without the rows."""
    residuals = np.array([each.ravel() for each in predictions], dtype=float)
    residuals -= loss.truth
    residuals *= np.sqrt(_shares(loss))
    products = residuals @ residuals.T

    def trial(counts: Floats, allowed: Ints) -> Floats:
        members = np.flatnonzero(counts)
        cross = products[:, members] @ counts[members]
        squares = counts[members] @ cross[members] + 2 * cross + products.diagonal()
        return np.asarray(squares[allowed] / (counts.sum() + 1) ** 2)

    return trial


def _log_loss_trial(predictions: Sequence[Floats], loss: LogLoss) -> _Trial:
    """The loss is convex, so its tangent rules out most candidates without a logarithm."""
    likelihoods, shares = np.array([loss.likelihoods(each) for each in predictions]), _shares(loss)

    def trial(counts: Floats, allowed: Ints) -> Floats:
        picks, total = counts.sum(), np.zeros(len(shares))
        for member in np.flatnonzero(counts):
            total += counts[member] * likelihoods[member]
        bounds = np.full(len(allowed), -np.inf)
        if picks:
            mean = total / picks
            slopes = 1 - (likelihoods @ (shares / mean))[allowed]
            bounds = slopes / (picks + 1) - shares @ np.log(mean) - 1e-12
        losses, lowest = np.full(len(allowed), np.inf), np.inf
        for each in np.argsort(bounds, kind="stable"):
            if bounds[each] > lowest:
                break
            losses[each] = np.log(picks + 1) - shares @ np.log(total + likelihoods[allowed[each]])
            lowest = min(lowest, losses[each])
        return losses

    return trial


def _shares(loss: SquaredError | LogLoss) -> Floats:
    weights = np.ones(len(loss.truth)) if loss.weights is None else loss.weights
    return np.asarray(weights / weights.sum())
