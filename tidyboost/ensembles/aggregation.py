"""Members' predictions as columns of numbers, to be averaged or learned from."""

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.levels import label
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction


def vote_matrix(prediction: Prediction, classes: int, *, soft: bool) -> Floats:
    """A column of numbers, or of each class's probabilities or votes. An unscored row is NaN."""
    if not classes:
        return np.asarray(prediction.estimate[:, None], dtype=float)
    if soft and prediction.prob is not None:
        return np.asarray(prediction.prob, dtype=float)
    return np.vstack([np.eye(classes), np.full(classes, np.nan)]).take(prediction.estimate, 0)


def prediction_from_mean(mean: Floats, classes: int, *, soft: bool) -> Prediction:
    """What ballots say on average. Shares of votes are scores, and not probabilities."""
    if not classes:
        return Prediction(mean[:, 0])
    if soft:
        return Prediction.of_probabilities(mean)
    # Weights such as 0.1 + 0.2 and 0.3 must tie.
    return Prediction(Prediction.of_probabilities(mean.round(12)).estimate, None, mean)


def meta_features(prediction: Prediction, classes: int) -> Floats:
    """What a meta-model learns from: numbers, probabilities, decision values or else votes.

    Of two classes only the second has a column, since the first's says the same.
    """
    if prediction.prob is None and prediction.decision is not None:
        # A class that the member never saw scores minus infinity, and takes the row's worst.
        absent = np.isneginf(prediction.decision)
        worst = np.where(absent, np.inf, prediction.decision).min(axis=1, keepdims=True)
        scores = np.where(absent, worst, prediction.decision)
    else:
        scores = vote_matrix(prediction, classes, soft=True)
    return scores[:, 1:] if classes == 2 else scores


def meta_feature_names(member: str, outcome: Outcome) -> list[str]:
    """The names of a member's columns of evidence."""
    if len(outcome.levels) <= 2:
        return [member]
    return [f"{member}_{label(level)}" for level in outcome.levels]
