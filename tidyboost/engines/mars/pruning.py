"""Find a good subset of the terms for each size, and score the sizes.

The searches read `r`, the triangle of the QR decomposition of the terms and then the responses. It
gives the same least squares fits as the rows do. The first term is the intercept, which stays.
"""

import math
from collections.abc import Callable

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.least_squares import triangle
from tidyboost.errors import FitError
from tidyboost.runtime.context import FitContext

_MAX_EXHAUSTIVE_TERMS, _MAX_BRANCHES = 31, 200_000
_IMPROVED = 1 - 1e-9  # rounding error must not decide between equal subsets


class Subsets:
    """The best subset that a search has met of each size up to `limit`, and its squared error."""

    def __init__(self, r: Floats, terms: int, limit: int, context: FitContext) -> None:
        self.r, self.terms, self.context = r, terms, context
        self.errors = np.full(min(limit, terms), np.inf)
        self.members: list[list[int]] = [[] for _ in self.errors]

    def offer(self, order: list[int], *, prefixes: bool = True) -> Floats:
        """Consider these terms, and each prefix. Return their triangle, with the responses."""
        self.context.check()
        r = triangle(np.hstack([self.r[:, order], self.r[:, self.terms :]]))
        squares = np.append(np.square(r[:, len(order) :]).sum(axis=1), 0)
        errors = squares[::-1].cumsum()[::-1][1:][: min(len(order), len(self.errors))]
        for last in np.flatnonzero(errors < _IMPROVED * self.errors[: len(errors)]):
            if prefixes or last + 1 == len(order):
                self.record(order[: last + 1], errors[last])
        return r

    def record(self, members: list[int], error: float) -> None:
        """Keep one subset, if it is the best of its size."""
        if error < _IMPROVED * self.errors[len(members) - 1]:
            self.errors[len(members) - 1], self.members[len(members) - 1] = error, sorted(members)

    def best_addition(self, members: list[int], candidates: list[int]) -> tuple[int, float]:
        """The candidate that helps these terms most, and the squared error with it."""
        self.context.check()
        q = np.linalg.qr(self.r[:, members]).Q
        left = self.r - q @ (q.T @ self.r)
        x, y = left[:, candidates], left[:, self.terms :]
        gains = np.square(y.T @ x).sum(axis=0) / np.square(x).sum(axis=0)
        return candidates[gains.argmax()], max(np.square(y).sum() - gains.max(), 0)

    def others(self, members: list[int]) -> list[int]:
        """The terms that are not among these."""
        return sorted(set(range(self.terms)).difference(members))


def _none(subsets: Subsets) -> None:
    """Keep the terms in the order of the forward pass."""
    subsets.offer(list(range(subsets.terms)))


def _backward(subsets: Subsets) -> None:
    """Remove the term that is missed least, and repeat.

    With one response, as in earth, the first few of the terms that are left compete too.
    """
    order = list(range(subsets.terms))
    while size := len(order):
        r = subsets.offer(order, prefixes=subsets.r.shape[1] == subsets.terms + 1)
        inverse = np.linalg.inv(r[:size, :size])
        losses = np.square(inverse @ r[:size, size:]).sum(axis=1) / np.square(inverse).sum(axis=1)
        losses[0] = np.inf
        del order[losses.argmin()]


def _forward(subsets: Subsets) -> None:
    """Add the term that helps most, and repeat."""
    order = [0]
    while len(order) < len(subsets.errors):
        order.append(subsets.best_addition(order, subsets.others(order))[0])
    subsets.offer(order)


def _sequential_replacement(subsets: Subsets) -> None:
    """As `_forward`, but after each addition swap single terms for others while that helps."""
    subsets.offer(members := [0])
    while len(members) < len(subsets.errors):
        term, error = subsets.best_addition(members, subsets.others(members))
        members, settled = [*members, term], 1
        while settled < len(members) - 1:
            rest = [0, *members[2:]]
            term, lower = subsets.best_addition(rest, subsets.others(rest))
            settled = 1 if lower < _IMPROVED * error else settled + 1
            members, error = [*rest, term if settled == 1 else members[1]], min(lower, error)
        subsets.record(members, error)


def _exhaustive(subsets: Subsets) -> None:
    """Branch and bound: no subset of some terms can fit better than all of them."""
    limit = len(subsets.errors)
    branches = sum(math.comb(subsets.terms - 1, size) for size in range(limit - 1))
    if subsets.terms > _MAX_EXHAUSTIVE_TERMS and branches > _MAX_BRANCHES:
        raise FitError(
            f"prune_method='exhaustive' would take too long to choose up to {limit} of "
            f"{subsets.terms} terms. Give a smaller `num_terms`, set the engine's `nk` to "
            f"{_MAX_EXHAUSTIVE_TERMS} or less, or use 'seqrep'."
        )

    def search(members: list[int], rest: list[int]) -> None:
        """Visit the supersets of `members`. The first of `rest` is the one that they drop first."""
        size = len(members)
        order = [*members, *rest[::-1], *range(subsets.terms, subsets.r.shape[1])]
        left = triangle(subsets.r[:, order])[size:, size:]
        x, y = left[:, : len(rest)], left[:, len(rest) :]
        squares = np.square(y).sum(axis=1)
        gains = np.square(y.T @ x).sum(axis=0) / np.square(x).sum(axis=0)
        subsets.record([*members, rest[-1 - gains.argmax()]], max(squares.sum() - gains.max(), 0))
        bounds = (squares.sum() - squares.cumsum()[: len(rest)])[::-1]
        subsets.context.check()
        for place in range(len(rest) - 1 if size + 2 <= limit else 0):
            if bounds[place] >= _IMPROVED * subsets.errors[size + 1]:
                break
            search([*members, rest[place]], rest[place + 1 :])

    _backward(subsets)
    strongest = [0]
    while others := subsets.others(strongest):  # without these first, the bounds are soon too high
        strongest.append(subsets.best_addition(strongest, others)[0])
    if limit > 1:
        search([0], strongest[1:])


SEARCHES: dict[str, Callable[[Subsets], None]] = {
    "backward": _backward,
    "none": _none,
    "exhaustive": _exhaustive,
    "forward": _forward,
    "seqrep": _sequential_replacement,
    "cv": _backward,
}
"""The search behind each `prune_method`."""


def gcv(errors: Floats, rows: int, penalty: float) -> Floats:
    """Generalized cross-validation: each size's mean squared error, raised for its parameters.

    Each term is a parameter, and each knot, of which a pair of terms has one, is `penalty` more.
    """
    sizes = np.arange(1, len(errors) + 1)
    spare = 1 - (sizes + penalty * (sizes - 1) / 2) / rows
    scores = np.full(len(errors), np.inf)
    np.divide(errors / rows, spare**2, out=scores, where=spare > 0)
    return scores


def winning_sizes(scores: Floats) -> list[int]:
    """The sizes that score lower than all smaller ones. Each is the best under some limit."""
    wins = scores[1:] < _IMPROVED * np.minimum.accumulate(scores)[:-1]
    return [1, *map(int, 2 + np.flatnonzero(wins))]
