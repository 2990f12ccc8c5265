"""Blend candidates as a weighted mean, whose weights greedy selection finds for any metric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import prediction_from_mean
from tidyboost.ensembles.blending.greedy import LogLoss, SquaredError, greedy_path
from tidyboost.resampling.splits import Plan
from tidyboost.scoring import mn_log_loss, rmse
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True, eq=False)
class WeightedMean:
    """The weights of a greedy blend.

    Attributes:
        weights: Each candidate's weight. They sum to one.
        fills: Each candidate's mean features, which stand in where it has no prediction.
    """

    weights: Floats
    fills: Floats

    def predict(self, features: Sequence[Floats], outcome: Outcome) -> Prediction:
        """Average the candidates' `meta_features`."""
        members = np.flatnonzero(self.weights).tolist()
        columns = {each: _votes(features[each], self.fills[each], outcome) for each in members}
        return prediction_from_mean(_mean(columns, self.weights), outcome, soft=True)


@dataclass(frozen=True, eq=False)
class GreedySelection:
    """Greedy selection on some rows' held-out predictions.

    Attributes:
        outcome: The outcome that is predicted.
        scorer: The metric to optimize.
        truth: Each row's encoded outcome.
        weights: The case weights, if any.
        scored: Whether those count in reported scores, as well as in the selection.
        rounds: The number of picks.
        max_members: The most candidates that may have a weight, or None.
    """

    outcome: Outcome
    scorer: Scorer
    truth: NDArray[Any]
    weights: Floats | None
    scored: bool
    rounds: int
    max_members: int | None

    def fit(self, features: Sequence[Floats], plan: Plan) -> tuple[WeightedMean, Floats]:
        """Weigh the candidates on all the rows, and cross-validate that selection.

        Also returns the score after each round, of rows that had no say in their own weights.
        """
        fills = np.array([_finite_mean(each) for each in features])
        votes = [_votes(*pair, self.outcome) for pair in zip(features, fills, strict=True)]
        folds = [plan[fold] for fold in range(len(plan))]
        paths = [self._path(votes, fold.analysis_rows) for fold in folds]
        parts = [dict(enumerate(each[fold.assessment_rows] for each in votes)) for fold in folds]
        held = np.concatenate([fold.assessment_rows for fold in folds])
        counts = self.weights[held] if self.weights is not None and self.scored else None
        scores = []
        for weights in zip(*paths, strict=True):
            mean = np.concatenate([_mean(*pair) for pair in zip(parts, weights, strict=True)])
            scores.append(self._score(self.truth[held], mean, counts))
        path = self._path(votes, np.arange(len(self.truth)))
        return WeightedMean(path[-1].copy(), fills), np.array(scores)

    def _path(self, votes: Sequence[Floats], rows: Ints) -> Floats:
        own = [each[rows] for each in votes]
        return greedy_path(own, self._loss(rows), rounds=self.rounds, max_members=self.max_members)

    def _loss(self, rows: Ints) -> Callable[[Floats], float]:
        truth, weights = self.truth[rows], None if self.weights is None else self.weights[rows]
        (metric,) = self.scorer.metrics
        if metric.kernel is rmse.kernel:
            return SquaredError(truth, weights)
        if metric.kernel is mn_log_loss.kernel:
            return LogLoss(truth, weights)

        def loss(mean: Floats) -> float:
            score = self._score(truth, mean, weights)
            return {"minimize": score, "maximize": -score, "zero": abs(score)}[metric.direction]

        return loss

    def _score(self, truth: NDArray[Any], mean: Floats, weights: Floats | None) -> float:
        prediction = prediction_from_mean(mean, self.outcome, soft=True)
        return float(self.scorer(truth, prediction, weights)[0])


def _finite_mean(features: Floats) -> Floats:
    """The mean of the rows that have a prediction, or NaN."""
    known = features[np.isfinite(features).all(axis=1)]
    return np.asarray(known.sum(axis=0) / (len(known) or np.nan))


def _votes(features: Floats, fill: Floats, outcome: Outcome) -> Floats:
    """A candidate's numbers, or its probability of every class, with none missing."""
    filled = np.where(np.isfinite(features), features, fill)
    return np.hstack([1 - filled, filled]) if len(outcome.levels) == 2 else filled


def _mean(votes: Mapping[Any, Floats], weights: Floats) -> Floats:
    return np.asarray(sum(weights[each] * votes[each] for each in np.flatnonzero(weights)))
