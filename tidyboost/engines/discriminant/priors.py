"""Bayes' rule: the classes' prior probabilities, and their posterior ones."""

from collections.abc import Collection, Mapping
from typing import ClassVar, TypeVar

import numpy as np

from tidyboost.arguments import proportion, require_known
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import label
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
        """Raise unless any `prior` gives probabilities to the outcome's classes."""
        if "prior" in args:
            classes = [label(level) for level in outcome.levels]
            require_known(
                _by_class(args["prior"], outcome), classes, "`prior` has the unknown class"
            )


def prior_of(train: DesignMatrix, args: Args) -> Floats:
    """The given prior probabilities, or else the classes' shares of the training rows."""
    if "prior" in args:
        given, classes = _by_class(args["prior"], train.outcome), train.outcome.levels
        if lacking := [level for level in classes if not given.get(label(level))]:
            raise SpecError(f"`prior` must give {listing(lacking)} a probability above 0.")
        totals = np.array([given[label(level)] for level in classes])
    else:
        totals = np.bincount(train.y, train.weights, train.classes)
    return np.asarray(totals / totals.sum())


def posterior(scores: Floats) -> Floats:
    """Probabilities, from each class's log of prior times density."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _by_class(prior: object, outcome: Outcome) -> dict[str, float]:
    """The user's `prior`, by the labels of the classes."""
    if isinstance(prior, list | tuple | np.ndarray) and len(prior) == len(outcome.levels):
        prior = dict(zip(outcome.levels, prior, strict=True))
    if isinstance(prior, Mapping):
        shares = {label(k): proportion("prior", v, zero=True, one=True) for k, v in prior.items()}
        if abs(sum(shares.values()) - 1) < 1e-5:
            return shares
    raise SpecError(
        "`prior` must hold probabilities that sum to 1: a dict by class, or, if every class has "
        f"training rows, a list in the order {listing(outcome.levels)}. It is {prior!r}."
    )
