"""Calibrators, which correct predictions. scikit-learn fits them, and plain arrays hold them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Rescaling
from tidyboost.errors import DataError, counted


@dataclass(frozen=True)
class Line:
    """A linear calibrator of numeric predictions."""

    intercept: float
    slope: float

    @classmethod
    def learn(cls, x: Floats, y: Floats, weights: Floats) -> "Line":
        """Fit by least squares."""
        from sklearn.linear_model import LinearRegression

        fit = LinearRegression().fit(x[:, None], y, weights)
        return cls(float(fit.intercept_), float(fit.coef_[0]))

    def __call__(self, x: Floats) -> Floats:
        """Calibrate numbers."""
        return self.intercept + self.slope * x


@dataclass(frozen=True)
class Steps:
    """An isotonic regression: a non-decreasing curve through points, which is flat beyond them."""

    x: Floats
    y: Floats

    @classmethod
    def learn(cls, x: Floats, y: Floats, weights: Floats) -> "Steps":
        """Fit by isotonic regression."""
        from sklearn.isotonic import IsotonicRegression

        units = Rescaling.of_outcome(x, "scale")  # the library merges values within 1e-15
        fit = IsotonicRegression().fit(units.forward(x), y, weights)
        return cls(units.backward(fit.X_thresholds_), fit.y_thresholds_)

    def __call__(self, x: Floats) -> Floats:
        """Interpolate between the points."""
        return np.where(np.isnan(x), np.nan, np.interp(x, self.x, self.y))


@dataclass(frozen=True)
class Isotonic:
    """An isotonic calibrator of probabilities, with a one-versus-rest curve for each class."""

    curves: tuple[Steps, ...]

    @classmethod
    def learn(cls, prob: Floats, truth: Ints, weights: Floats) -> "Isotonic":
        """Fit each class in turn."""
        curves = []
        for code, column in enumerate(prob.T):
            targets = soft_targets((truth == code).astype(int), weights, 2)
            curves.append(Steps.learn(column, targets[:, 1], weights))
        return cls(tuple(curves))

    def __call__(self, prob: Floats) -> Floats:
        """Calibrate probabilities."""
        return _normalize(np.column_stack([c(p) for c, p in zip(self.curves, prob.T, strict=True)]))


@dataclass(frozen=True)
class Logistic:
    """A logistic or multinomial regression on the log odds of each class against the first.

    `floor` is added to each probability, so that a zero has a logarithm near the smallest seen.
    """

    floor: float
    intercepts: Floats
    slopes: Floats

    @classmethod
    def learn(cls, prob: Floats, truth: Ints, weights: Floats) -> "Logistic":
        """Fit by Platt scaling. With more than two classes, the many slopes are penalized."""
        from sklearn.linear_model import LogisticRegression

        classes, floor = prob.shape[1], float(np.clip(prob[prob > 0].min(), 1e-15, 1e-3)) / 2
        x = log_odds(prob, floor)
        mean = np.average(x, axis=0, weights=weights)
        spread = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights))
        spread[spread < 1e-12] = np.inf
        # Large weights cancel the penalty, whose argument's name differs between versions.
        scaled_weights = weights * (1e8 if classes == 2 else 1)
        fit = LogisticRegression(tol=1e-7, max_iter=2000).fit(
            np.repeat((x - mean) / spread, classes, axis=0),
            np.tile(np.arange(classes), len(x)),
            (soft_targets(truth, weights, classes) * scaled_weights[:, None]).ravel(),
        )
        omitted = classes - len(fit.intercept_)  # of two classes, the first scores zero
        slopes = np.pad(fit.coef_ / spread, ((omitted, 0), (0, 0)))
        return cls(floor, np.pad(fit.intercept_, (omitted, 0)) - slopes @ mean, slopes)

    def __call__(self, prob: Floats) -> Floats:
        """Calibrate probabilities."""
        scores = np.einsum("ij,kj->ik", log_odds(prob, self.floor), self.slopes) + self.intercepts
        return _normalize(np.exp(scores - scores.max(axis=1, keepdims=True)))


Calibrator: TypeAlias = Line | Steps | Isotonic | Logistic


def learn_calibrator(
    method: str, prediction: Prediction, truth: NDArray[Any], weights: Floats | None
) -> Calibrator:
    """Fit a calibrator to the predictions of rows that the model did not train on."""
    weights = np.ones(len(truth)) if weights is None else weights
    known = np.isfinite(truth) if prediction.prob is None else truth >= 0
    usable = known & ~prediction.missing & (weights > 0)
    prediction, truth, weights = prediction.take(usable), truth[usable], weights[usable]
    if len(truth) < 2 or (prediction.prob is not None and truth.min() == truth.max()):
        raise DataError(
            f"The {counted(len(truth), 'row')} held out for calibration cannot fit a calibrator: "
            "that takes two rows, and for probabilities two classes. Raise the adjustment's "
            "`held_out`, or train on more rows."
        )
    if prediction.prob is None:
        x = prediction.estimate.astype(float)
        return (Steps if method == "isotonic" else Line).learn(x, truth, weights)
    prob = prediction.prob.astype(float)
    return (Isotonic if method == "isotonic" else Logistic).learn(prob, truth, weights)


def soft_targets(truth: Ints, weights: Floats, classes: int) -> Floats:
    """Platt's smoothed targets in place of 0 and 1, so that a few rows make no class certain."""
    counts = np.bincount(truth, weights, classes)[truth, None]
    return np.asarray((1 + counts * (truth[:, None] == np.arange(classes))) / (counts + classes))


def log_odds(prob: Floats, floor: float) -> Floats:
    """The log odds of each other class against the first."""
    logs: Floats = np.log(prob + floor)
    return logs[:, 1:] - logs[:, :1]


def _normalize(scores: Floats) -> Floats:
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))
