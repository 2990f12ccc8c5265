"""The engines of `naive_Bayes`, which takes the predictors to be independent within a class."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tidyboost.arguments import flag
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import label
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.discriminant.densities import POINTS, Sample, interpolate
from tidyboost.engines.discriminant.priors import BayesClassifier, posterior, prior_of
from tidyboost.engines.discriminant.shapes import require_shape
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_UNSEEN = 0.001
"""The probability of a level that a class never had, which is `threshold` in R."""


@dataclass(frozen=True, eq=False)
class NaiveBayesState:
    """A fitted naive Bayes model. Each array of floats has a row for each class.

    Attributes:
        prior: The classes' prior probabilities.
        factors: The positions of the categorical columns.
        tables: For each of those, the probability of each level.
        numbers: The positions of the numeric columns.
        locations: For each of those, its mean, or the first point of its kernel density's grid.
        scales: Its standard deviation, or the step of that grid.
        heights: The kernel density at each point, or None for normal densities.
        interpolates: Whether a density is read between two points, and not at the nearer one.
    """

    prior: Floats
    factors: Ints
    tables: tuple[Floats, ...]
    numbers: Ints
    locations: Floats
    scales: Floats
    heights: Floats | None
    interpolates: bool

    def predict(self, x: Floats) -> Floats:
        """The probability of each class, for each row. A missing value is left out."""
        scores, numbers = np.tile(np.log(self.prior), (len(x), 1)), x.T[self.numbers]
        for column, table in zip(self.factors, self.tables, strict=True):
            known = ~np.isnan(x[:, column])
            scores[known] += np.log(table).T[x[known, column].astype(np.intp)]
        known, numbers = ~np.isnan(numbers), np.nan_to_num(numbers)
        for k in range(len(self.prior)):
            scores[:, k] += self._log_densities(numbers, k).sum(axis=0, where=known)
        return posterior(scores)

    def _log_densities(self, numbers: Floats, k: int) -> Floats:
        z = (numbers - self.locations[k, :, None]) / self.scales[k, :, None]
        if self.heights is None:
            return np.asarray(-(z**2) / 2 - np.log(self.scales[k, :, None]))
        z = z.clip(0, POINTS - 1)
        return np.log(interpolate(self.heights[k], z if self.interpolates else np.ceil(z - 0.5)))

    def after_loading(self) -> "NaiveBayesState":
        """Raise unless the arrays fit together."""
        (classes,), (width,) = self.prior.shape, self.numbers.shape
        require_shape(self.locations, classes, width)
        require_shape(self.scales, classes, width)
        if self.heights is not None:
            require_shape(self.heights, classes, width, POINTS)
        require_shape(self.factors, len(self.tables))
        for table in self.tables:
            require_shape(table, classes, table.shape[-1])
        return self


class _Summaries(NamedTuple):
    """Each class's counts of levels and sample of numbers, with the positions of their columns."""

    factors: Ints
    counts: list[Ints]
    numbers: Ints
    samples: list[Sample]


class Klar(BayesClassifier[_Summaries, NaiveBayesState]):
    """Naive Bayes, with the probabilities of R's `klaR::NaiveBayes`."""

    name = "klaR"
    encoding = "codes"
    supports_missing = True
    takes_weights = False
    native_names = {"smoothness": "adjust", "Laplace": "fL"}
    defaults = {"Laplace": 0.0, "usekernel": True}
    interpolates = False

    def native_args(self) -> Collection[str]:
        """`prior`, and `usekernel=False` for normal densities."""
        return (*super().native_args(), "usekernel")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise if normal densities are given a `smoothness`."""
        super().check(args, outcome)
        if not flag("usekernel", args["usekernel"]) and "smoothness" in args:
            raise SpecError("`smoothness` is for kernel densities. Leave it or `usekernel` out.")

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> _Summaries:
        """Count each class's levels, and sort its numbers.

        A column that is constant, or that some class always lacks, cannot compare the classes.
        """
        columns, encoder = train.matrix(order="F").T, train.encoder
        by_class = [columns[:, train.y == k] for k in range(train.classes)]
        usable = np.fmin.reduce(columns, axis=1) < np.fmax.reduce(columns, axis=1)
        for own in by_class:
            usable &= ~np.isnan(own).all(axis=1)
        logical = [name in (encoder.logical or ()) for name in encoder.names]
        levels = np.where(logical, 2, encoder.level_counts)
        factors, numbers = (np.flatnonzero(usable & kind) for kind in (levels > 0, levels == 0))
        counts = [np.array([_count(own[j], levels[j]) for own in by_class]) for j in factors]
        return _Summaries(factors, counts, numbers, [Sample.of(own[numbers]) for own in by_class])

    def fit(
        self, data: _Summaries, train: DesignMatrix, args: Args, context: FitContext
    ) -> NaiveBayesState:
        """Smooth the counts and the numbers."""
        padded = [counts + args["Laplace"] for counts in data.counts]
        tables = tuple(np.where(n > 0, n / n.sum(axis=1, keepdims=True), _UNSEEN) for n in padded)
        if args["usekernel"]:
            grids = [sample.densities(args.get("smoothness", 1)) for sample in data.samples]
            locations, scales, heights = map(np.array, zip(*grids, strict=True))
        else:
            locations, scales, heights = *_normal_densities(data, train), None
        numeric = data.numbers, locations, scales, heights, self.interpolates
        return NaiveBayesState(prior_of(train, args), data.factors, tables, *numeric)

    def predict(
        self, state: NaiveBayesState, rows: DesignMatrix, context: FitContext
    ) -> Prediction:
        """Predict the posterior probabilities."""
        return Prediction.of_probabilities(state.predict(rows.matrix(order="F")))


class Naivebayes(Klar):
    """Naive Bayes, with the probabilities of R's `naivebayes::naive_bayes`."""

    name = "naivebayes"
    native_names = {"smoothness": "adjust", "Laplace": "laplace"}
    interpolates = True


def _count(codes: Floats, levels: int) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=levels)


def _normal_densities(data: _Summaries, train: DesignMatrix) -> tuple[Floats, Floats]:
    """Each class's means and standard deviations, none of which may be 0."""
    for level, sample in zip(train.outcome.levels, data.samples, strict=True):
        if constant := [train.encoder.names[j] for j in data.numbers[sample.deviations == 0]]:
            raise DataError(
                f"Class {label(level)!r} has no variance in {listing(constant)}, and a normal "
                "density needs some. Make such columns categorical, or leave out usekernel=False."
            )
    return np.array([s.means for s in data.samples]), np.array([s.deviations for s in data.samples])
