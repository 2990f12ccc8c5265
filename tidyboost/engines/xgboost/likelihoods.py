"""The likelihoods of censored times, whose derivatives xgboost grows its trees on.

They equal xgboost's own where those are right. Its Cox objective leaves case weights out of the
risk sets, and treats tied times by the order of the rows. Its accelerated failure time (AFT)
objective caps the derivatives at 15, and so overshoots if the scale is small.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import one_of, positive
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.data.survival import split
from tidyboost.engines.survival.baseline_hazard import BaselineHazard, baseline_hazard
from tidyboost.engines.survival.distributions import EXTREME, LOGISTIC, NORMAL
from tidyboost.engines.survival.risk_sets import RiskSets, require_event
from tidyboost.errors import DataError, counted
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

DISTRIBUTION, SCALE = "aft_loss_distribution", "aft_loss_distribution_scale"
NOISES = {"normal": NORMAL, "logistic": LOGISTIC, "extreme": EXTREME}
_MAX_EXTREME_RESIDUAL = 30.0
"""Beyond this the derivatives, which are its exponential, would overflow a tree's sums."""
_MAX_STEPS, _LAST_STEP = 100, 0.01
"""Newton's method doubles its digits at each step, so a scale is then right to about four."""


@dataclass(frozen=True)
class AftNoise:
    """The distribution of a time's logarithm around its margin, in xgboost's words.

    Attributes:
        scale: The scale that the trees are grown with.
        validated_scales: The scale of the validation set's errors after each round, if it was
            estimated. Survival curves then have the last of these in place of `scale`.
    """

    distribution: str
    scale: float
    validated_scales: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        one_of(DISTRIBUTION, self.distribution, NOISES)
        for scale in (self.scale, *self.validated_scales):
            positive(SCALE, scale)

    @property
    def curve_scale(self) -> float:
        """The scale of the survival curves."""
        return self.validated_scales[-1] if self.validated_scales else self.scale

    def cut(self, rounds: int) -> "AftNoise":
        """The noise of the model that has only the first rounds."""
        cut = AftNoise(self.distribution, self.scale)
        cut.validated_scales.extend(self.validated_scales[:rounds])  # which need no second check
        return cut

    @np.errstate(divide="ignore", over="ignore")
    def predict(self, margin: Floats, eval_time: tuple[float, ...]) -> Prediction:
        """Predict the time, its logarithm, and survival."""
        z = (np.log(np.array(eval_time, float)) - margin[:, None]) / self.curve_scale
        survival = NOISES[self.distribution].survival(z)
        return Prediction(np.exp(margin), linear_pred=margin, survival=survival)


class AftLikelihood:
    """The likelihood of some rows' times, if their logarithms are the margins plus noise."""

    def __init__(self, rows: DesignMatrix, noise: AftNoise) -> None:
        self._noise = noise
        self._log_time, self._event, self._weights = _log_times(rows)
        self._total = _weights(rows).sum()

    def derivatives(self, margin: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient and hessian."""
        scale = self._noise.scale
        _, first, second = self._terms((self._log_time - margin) / scale)
        return first / scale, second / scale**2

    def loss(self, margin: Floats) -> float:
        """The mean negative log-likelihood, which is xgboost's `aft-nloglik`."""
        jacobian = self._event * (self._log_time + np.log(self._noise.scale))
        values = self._terms((self._log_time - margin) / self._noise.scale)[0]
        return float((self._weights @ jacobian - values.sum()) / self._total)

    def best_scale(self, margin: Floats) -> float:
        """The likeliest scale of these margins' errors, from near that of the latest curves.

        A prior with the weight of one event favours the training scale, so that there is an answer
        for rows with no event or no error. Newton's method solves for the training scale over the
        new one, in which the log-likelihood is concave.
        """
        noise = self._noise
        z, ratio = (self._log_time - margin) / noise.scale, noise.scale / noise.curve_scale
        events, prior = self._weights @ self._event, self._total / len(z)
        for _ in range(_MAX_STEPS):
            _, first, second = self._terms(ratio * z)
            slope = first @ z + (events + prior) / ratio - prior
            step = slope / (second @ z**2 + (events + prior) / ratio**2)
            ratio += max(step, -ratio / 2)
            if abs(step) < _LAST_STEP * ratio:
                break
        return float(noise.scale / ratio)

    def _terms(self, z: Floats) -> Floats:
        """Each row's weighted log-likelihood and its derivatives, by its standardized residual."""
        noise, event = NOISES[self._noise.distribution], self._event
        z = np.minimum(z, _MAX_EXTREME_RESIDUAL) if noise is EXTREME else z
        terms = np.empty((3, len(z)))
        terms[:, event] = noise.log_density(z[event])
        terms[:, ~event] = noise.log_survival(z[~event])
        return np.asarray(terms * self._weights)


class CoxLikelihood:
    """The partial likelihood of some rows, with Breslow's ties. The margins are log risks."""

    def __init__(self, rows: DesignMatrix) -> None:
        weights = _weights(rows)
        self._sets = RiskSets.of(*split(rows.y), weights, "breslow")
        self._weights = weights[self._sets.rows]
        # Each row is at risk at every event up to this one.
        self._last_event = np.bincount(self._sets.start, minlength=len(self._weights)).cumsum() - 1

    def derivatives(self, margin: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient and hessian. A whole weight acts as so many copies of its row."""
        sets, weights = self._sets, self._weights
        log_risk = margin[sets.rows].astype(np.float64)
        risk = np.exp(log_risk - log_risk.max())
        at_risk = sets.sum_by_event(weights * risk)
        hazards = sets.weights / at_risk
        expected = risk * hazards.cumsum()[self._last_event]
        squares = risk**2 * (hazards / at_risk).cumsum()[self._last_event] * np.minimum(weights, 1)
        gradient, hessian = np.zeros((2, len(margin)))
        hessian[sets.rows] = weights * np.maximum(expected - squares, 0)
        expected[sets.events] -= 1
        gradient[sets.rows] = weights * expected
        return gradient, hessian

    def loss(self, margin: Floats) -> float:
        """The negative log-likelihood for each event, which is xgboost's `cox-nloglik`."""
        sets, log_risk = self._sets, margin[self._sets.rows]
        at_risk = sets.log_sum_by_event(log_risk + np.log(self._weights))
        observed = self._weights[sets.events] @ log_risk[sets.events]
        return float((sets.weights @ at_risk - observed) / sets.weights.sum())


def likelihood_of(rows: DesignMatrix, noise: object) -> AftLikelihood | CoxLikelihood:
    """The likelihood of an AFT model with this noise, or else of Cox's model."""
    return AftLikelihood(rows, noise) if isinstance(noise, AftNoise) else CoxLikelihood(rows)


def aft_start(train: DesignMatrix, args: Args, context: FitContext) -> tuple[float, AftNoise]:
    """The intercept and the noise that are most likely with no predictors, in any unit of time."""
    from tidyboost.engines.survival.parametric import LocationScale

    name, (log_time, event, weights) = args.get(DISTRIBUTION, "normal"), _log_times(train)
    used = weights > 0
    require_event(event[used])
    if SCALE not in args and log_time[used & event].min() == log_time[used].max():
        raise DataError(
            "Every event is at the longest time, so the times have no spread to estimate. Give "
            f"`{SCALE}`, or use objective='survival:cox'."
        )
    model = LocationScale(NOISES[name], log_time[used], event[used], weights[used], args.get(SCALE))
    location, scale, *_ = model.fit(np.ones((1, used.sum())), context)
    return float(location[0]), AftNoise(name, scale)


def breslow(train: DesignMatrix, margin: Floats) -> BaselineHazard:
    """The baseline hazard of a Cox model that gives its training rows these margins."""
    return baseline_hazard(*split(train.y), margin, train.weights, "breslow")


def _weights(rows: DesignMatrix) -> Floats:
    return np.ones(len(rows)) if rows.weights is None else rows.weights


def _log_times(rows: DesignMatrix) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """The log times, events and weights. A row that is censored at 0 says nothing, so has none."""
    (time, event), weights = split(rows.y), _weights(rows)
    if at_zero := int(np.count_nonzero(weights[event & (time == 0)])):
        raise DataError(
            f"The outcome has {counted(at_zero, 'event')} at time 0, which has no logarithm. Give "
            "them a short time, such as half a unit, or use objective='survival:cox'."
        )
    return np.log(np.where(time > 0, time, 1)), event, weights * (time > 0)
