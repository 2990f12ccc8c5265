"""Members' predictions as columns of numbers, to be averaged or learned from."""

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import label
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction


def vote_matrix(prediction: Prediction, outcome: Outcome, *, soft: bool) -> Floats:
    """A prediction as columns: numbers, quantiles, probabilities or one-hot votes.

    Rows that were not scored are NaN.
    """
    if outcome.is_numeric:
        estimate = np.asarray(prediction.estimate, dtype=float)
        return estimate if outcome.quantile_levels else estimate[:, None]
    if soft and prediction.prob is not None:
        return np.asarray(prediction.prob, dtype=float)
    classes = len(outcome.levels)
    return np.vstack([np.eye(classes), np.full(classes, np.nan)]).take(prediction.estimate, 0)


def prediction_from_mean(mean: Floats, outcome: Outcome, *, soft: bool) -> Prediction:
    """Convert a mean of votes to a prediction. Shares of hard votes are not probabilities."""
    if outcome.is_numeric:
        return Prediction(mean if outcome.quantile_levels else mean[:, 0])
    if soft:
        return Prediction.of_probabilities(mean)
    # Weights such as 0.1 + 0.2 and 0.3 must tie.
    return Prediction(Prediction.of_probabilities(mean.round(12)).estimate, None, mean)


class RunningMean:
    """The running mean of votes, for each row over the members that could score it."""

    def __init__(self, rows: DesignMatrix, *, soft: bool) -> None:
        self._outcome, self._soft = rows.outcome, soft
        self._sums = np.zeros((len(rows), rows.classes or len(rows.outcome.quantile_levels) or 1))
        self._counts = np.zeros(len(rows))

    def add(self, prediction: Prediction, rows: Ints | slice = slice(None)) -> None:
        """Add one member's predictions for some rows."""
        scored = ~prediction.missing
        votes = vote_matrix(prediction, self._outcome, soft=self._soft)
        self._sums[rows] += votes if scored.all() else np.where(scored[:, None], votes, 0)
        self._counts[rows] += scored

    def result(self) -> Prediction:
        """The prediction so far."""
        counts = np.where(self._counts, self._counts, np.nan)
        return prediction_from_mean(self._sums / counts[:, None], self._outcome, soft=self._soft)


def meta_features(prediction: Prediction, outcome: Outcome) -> Floats:
    """A member's columns for a meta-model: numbers, probabilities, decision values or votes.

    Of two classes only the second has a column, since the first's says the same.
    """
    if prediction.prob is None and prediction.decision is not None:
        # A class that the member never saw scores minus infinity, and takes the row's worst.
        absent = np.isneginf(prediction.decision)
        worst = np.where(absent, np.inf, prediction.decision).min(axis=1, keepdims=True)
        scores = np.where(absent, worst, prediction.decision)
    else:
        scores = vote_matrix(prediction, outcome, soft=True)
    return scores[:, 1:] if len(outcome.levels) == 2 else scores


def meta_feature_names(member: str, outcome: Outcome) -> list[str]:
    """The names of the columns that `meta_features` gives for a member."""
    if len(outcome.levels) <= 2:
        return [member]
    return [f"{member}_{label(level)}" for level in outcome.levels]
