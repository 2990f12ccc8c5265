"""Bayes' rule: the classes' prior probabilities, and their posterior ones."""

from collections.abc import Collection
from typing import ClassVar, TypeVar

import numpy as np

from tidyboost.arguments import proportion
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.errors import SpecError, listing
from tidyboost.protocols.engine import Args, Engine

Native = TypeVar("Native")
State = TypeVar("State")


class BayesClassifier(Engine[Native, State]):
    """An engine that multiplies each class's prior probability by the density of a row in it."""

    modes: ClassVar[tuple[Mode, ...]] = ("classification",)
    data_args = ()

    def native_args(self) -> Collection[str]:
        """`prior` replaces the classes' shares of the training rows."""
        return ("prior",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless any `prior` has a probability for each class."""
        if "prior" in args:
            _checked(args["prior"], outcome)


def prior_of(train: DesignMatrix, args: Args) -> Floats:
    """The given prior probabilities, or else the classes' shares of the training rows."""
    if "prior" in args:
        return _checked(args["prior"], train.outcome)
    totals = np.bincount(train.y, train.weights, train.classes)
    return np.asarray(totals / totals.sum())


def posterior(scores: Floats) -> Floats:
    """Probabilities, from each class's log of prior times density."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _checked(prior: object, outcome: Outcome) -> Floats:
    if isinstance(prior, list | tuple | np.ndarray) and len(prior) == len(outcome.levels):
        values = np.array([proportion("prior", each, one=True) for each in prior])
        if abs(values.sum() - 1) < 1e-5:
            return values
    raise SpecError(
        "`prior` must be a list of probabilities that sum to 1, with one for each class of the "
        f"training rows, in the order {listing(outcome.levels)}. It is {prior!r}."
    )
