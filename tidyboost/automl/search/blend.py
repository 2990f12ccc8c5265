"""Score held-out predictions, and choose the weights of their blend."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.automl.search.table import Table
from tidyboost.automl.state import blended
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles.aggregation import prediction_from_mean
from tidyboost.ensembles.blending.greedy import LogLoss, SquaredError, greedy_weights
from tidyboost.errors import DataError
from tidyboost.resampling.inner import inner_folds
from tidyboost.scoring import mn_log_loss, rmse
from tidyboost.scoring.metric import Metric, Scorer
from tidyboost.scoring.sets import as_metric_set

_PARTS, _ROUNDS = 5, 40
_MIN_WEIGHT = 0.04
"""A lighter member would add to the model's size and to its time, but hardly to its score."""
_TRIAL_WEIGHT, _HOPELESS_ERRORS = 0.1, 2.5


def scorer_for(metric: Metric | None, outcome: Outcome) -> Scorer:
    """Bind the user's metric, or the default, to an outcome. Raise unless it suits that."""
    metric = metric or (rmse if outcome.mode == "regression" else mn_log_loss)
    return as_metric_set(metric, mode=outcome.mode, probabilities=True).bind(outcome)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some rows of the table, on which predictions are scored.

    A prediction here is a matrix, with one column of numbers or a column for each class. Case
    weights of either kind count, since the scores decide what the model is.
    """

    table: Table
    scorer: Scorer
    rows: Ints

    @cached_property
    def truth(self) -> NDArray[Any]:
        """The rows' encoded outcome."""
        return self.table.truth[self.rows]

    @cached_property
    def weights(self) -> Floats | None:
        """The rows' case weights."""
        weights = self.table.rows.weights
        return None if weights is None else weights[self.rows]

    @cached_property
    def parts(self) -> list[tuple[Ints, Ints]]:
        """Folds of these rows, as positions among them. There are none if the rows are one unit."""
        metadata = replace(self.table.rows.row_metadata.take(self.rows), order=None)
        if not np.ptp(metadata.units):
            return []
        return inner_folds(metadata, self.truth, v=_PARTS, seed=0)

    def take(self, positions: Ints) -> "HeldOut":
        """Some of these rows."""
        return replace(self, rows=self.rows[positions])

    def score(self, prediction: Floats) -> float:
        """The metric's value."""
        own = prediction_from_mean(prediction, self.table.outcome, soft=True)
        return float(self.scorer(self.truth, own, self.weights)[0])

    def std_err(self, prediction: Floats) -> float:
        """The standard error of `score`, from its spread over the `parts`."""
        scores = [self.take(part).score(prediction[part]) for _, part in self.parts]
        scores = [score for score in scores if math.isfinite(score)]
        return float(np.std(scores, ddof=1)) / len(scores) ** 0.5 if len(scores) > 1 else math.nan

    def as_loss(self, score: float) -> float:
        """A score, turned so that lower is better. A missing one is the worst."""
        loss = {"minimize": score, "maximize": -score, "zero": abs(score)}
        return math.inf if math.isnan(score) else loss[self.scorer.directions[0]]

    @cached_property
    def smooth_loss(self) -> SquaredError | LogLoss:
        """The loss that most candidates are trained on."""
        kind = SquaredError if self.scorer.mode == "regression" else LogLoss
        return kind(self.truth, self.weights)

    @cached_property
    def loss(self) -> Callable[[Floats], float]:
        """The metric as a function to minimize, or `smooth_loss` if it is that or is undefined."""
        constant = np.full(
            (len(self.rows), self.scorer.classes or 1), 1 / (self.scorer.classes or 1)
        )
        undefined = self.scorer.metrics[0].needs == "prob" and math.isnan(self.score(constant))
        if undefined or self.scorer.metrics[0] in (rmse, mn_log_loss):
            return self.smooth_loss
        return lambda prediction: self.as_loss(self.score(prediction))

    def require_defined_score(self, constant: Floats) -> None:
        """Raise if the metric cannot rank predictions of these rows, going by a constant one."""
        classes = self.scorer.classes
        perfect = np.eye(classes)[self.truth] if classes else self.truth[:, None]
        score = self.score(constant)
        if math.isinf(score) or (math.isnan(score) and math.isnan(self.score(perfect))):
            raise DataError(
                f"{self.scorer.names[0]} is {score} on the held-out rows, so it cannot compare the "
                "candidates. Choose a `metric` that is defined for this outcome."
            )

    def scorable(self, predictions: Sequence[Floats]) -> list[int]:
        """The positions of the predictions that the metric is defined for."""
        if self.loss is self.smooth_loss:
            return list(range(len(predictions)))
        return [at for at, each in enumerate(predictions) if self.loss(each) < math.inf]

    def is_hopeless(self, prediction: Floats, blend: Floats) -> bool:
        """Whether a little of a prediction would make a blend worse, beyond reasonable doubt."""
        mixed = blend + _TRIAL_WEIGHT * (prediction - blend)
        clearly = len(self.rows) >= 50 and self.is_worse(mixed, blend, _HOPELESS_ERRORS)
        return clearly and self.loss(mixed) > self.loss(blend)

    def is_worse(self, prediction: Floats, other: Floats, errors: float) -> bool:
        """Whether a prediction's `smooth_loss` exceeds another's by so many standard errors."""
        if isinstance(loss := self.smooth_loss, LogLoss):
            harm = np.log(loss.likelihoods(other) / loss.likelihoods(prediction))
        else:
            harm = (prediction[:, 0] - self.truth) ** 2 - (other[:, 0] - self.truth) ** 2
        harm = harm if self.weights is None else harm * self.weights
        return bool(harm.mean() > errors * harm.std() / len(harm) ** 0.5)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weight for each of some candidates, and the kind of mean that combines them."""

    weights: Floats
    geometric: bool = False

    @classmethod
    def fit(cls, predictions: Sequence[Floats], rows: HeldOut, max_members: int | None) -> "Blend":
        """Choose the weights by greedy selection, and for classes the mean that scores better.

        A candidate gets no weight if the metric is undefined for it, as a Poisson loss is for a
        negative prediction, since it would be for the blend on some new rows. If that goes for all
        of them, the `smooth_loss` decides.
        """
        weights, scorable = np.zeros(len(predictions)), rows.scorable(predictions)
        loss = rows.loss if scorable else rows.smooth_loss
        able = scorable or list(range(len(predictions)))
        weights[able] = greedy_weights(
            [predictions[at] for at in able], loss, rounds=_ROUNDS, max_members=max_members
        )
        weights[weights < min(_MIN_WEIGHT, weights.max())] = 0
        weights /= weights.sum()
        if rows.scorer.mode == "regression":
            return cls(weights)
        blends = cls(weights), cls(weights, geometric=True)
        return min(blends, key=lambda blend: loss(blend.apply(predictions)))

    def apply(self, predictions: Sequence[Floats]) -> Floats:
        """Blend the candidates' predictions."""
        return blended(predictions, self.weights, geometric=self.geometric)


def cross_fitted(predictions: Sequence[Floats], rows: HeldOut, max_members: int | None) -> Floats:
    """Blend each row's predictions by weights that were chosen on other rows."""
    predictions = [predictions[at] for at in rows.scorable(predictions)] or predictions
    if not rows.parts:
        return np.asarray(np.mean(predictions, axis=0))
    crossed = np.empty_like(predictions[0])
    for others, own in rows.parts:
        blend = Blend.fit([each[others] for each in predictions], rows.take(others), max_members)
        crossed[own] = blend.apply([each[own] for each in predictions])
    return crossed
