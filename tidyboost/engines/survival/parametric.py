"""The survival engine of `survival_reg`: accelerated failure times, as R's `survreg` fits them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from tidyboost.arguments import one_of, positive
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.survival import split
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.linear.inference import criteria, wald, weighted_rows
from tidyboost.engines.linear.least_squares import INTERCEPT
from tidyboost.engines.survival.base import SurvivalEngine, SurvivalState, offset_of
from tidyboost.engines.survival.distributions import DISTRIBUTIONS, Noise
from tidyboost.engines.survival.likelihood import Basis, Likelihood, maximize
from tidyboost.engines.survival.risk_sets import require_event
from tidyboost.errors import DataError, FitError, SpecError, counted
from tidyboost.params import dials
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_MAX_START_RESIDUAL = 10
"""The first guess of the scale leaves no row further out than this, where steps would be slow."""
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class ParametricState(SurvivalState):
    """A fitted parametric model. A positive coefficient lengthens the time.

    Attributes:
        dist: The name of the distribution.
        scale: What its noise is multiplied by.
        scale_error: The standard error of the scale's logarithm, or None if the scale was fixed.
    """

    dist: str
    scale: float
    scale_error: float | None

    def __post_init__(self) -> None:
        one_of("dist", self.dist, DISTRIBUTIONS)


class Parametric(SurvivalEngine[ParametricState]):
    """A linear model of the time, or of its logarithm, with noise of a given distribution."""

    native_names = {"dist": "dist"}
    defaults = {"dist": "weibull"}
    ranges = {"dist": dials.surv_dist()}

    def native_args(self) -> Collection[str]:
        """A fixed scale, where the default is to estimate it."""
        return ("scale",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `dist` names a distribution, and any `scale` can be given to it."""
        distribution = DISTRIBUTIONS[one_of("dist", args["dist"], DISTRIBUTIONS)]
        if "scale" in args and positive("scale", args["scale"]) and distribution.scale:
            raise SpecError(
                f"dist={args['dist']!r} has a fixed scale. Leave `scale` out, or use 'weibull'."
            )

    def fit(
        self, data: None, train: DesignMatrix, args: Args, context: FitContext
    ) -> ParametricState:
        """Maximize the likelihood."""
        distribution = DISTRIBUTIONS[args["dist"]]
        train, weights = weighted_rows(_above_zero(train) if distribution.logged else train)
        time, event = split(train.y)
        require_event(event)
        y, fixed = distribution.transform(time), args.get("scale", distribution.scale)
        basis = Basis.of(train, weights, intercept=train.encoder.intercept)
        model = LocationScale(distribution.noise, y - offset_of(train), event, weights, fixed)
        location, scale, root, log_likelihood = model.fit(basis.columns, context)
        summary: dict[str, float] = {}
        if context.keep_model:
            null = model.fit(np.ones((1, len(y))), context)[-1]
            df, terms = len(root), len(location) - 1
            jacobian = float(weights[event] @ y[event]) if distribution.logged else 0.0
            statistic = 2 * (log_likelihood - null)
            summary = {
                "df": df,
                "statistic": statistic,
                **criteria(log_likelihood - jacobian, df, len(y)),
                "df.residual": len(y) - df,
                "nobs": len(y),
                "p.value": float(chdtrc(terms, statistic)) if terms > 0 else np.nan,
            }
        errors = np.linalg.norm(basis.to_original @ root[: len(location)], axis=1)
        scale_error = None if fixed else float(np.linalg.norm(root[-1]))
        return ParametricState(
            basis.to_original @ location, basis.kept, errors, summary,
            args["dist"], scale, scale_error,
        )  # fmt: skip

    @np.errstate(over="ignore")
    def predict(
        self, state: ParametricState, rows: DesignMatrix, context: FitContext
    ) -> Prediction:
        """Predict the location, as it is and as a time, and survival."""
        distribution, location = DISTRIBUTIONS[state.dist], state.linear_predictor(rows)
        times = distribution.transform(np.array(context.eval_time, float))
        survival = distribution.noise.survival((times - location[:, None]) / state.scale)
        time = np.exp(location) if distribution.logged else location
        return Prediction(time, linear_pred=location, survival=survival)

    def coefficients(
        self, state: ParametricState, encoder: Encoder, level: float | None
    ) -> Columns:
        """Each term's estimate and test, and last those of an estimated scale's logarithm."""
        terms = [INTERCEPT] * encoder.intercept + encoder.names
        estimates, errors = state.reported(state.coefficients), state.reported(state.errors)
        if state.scale_error is not None:
            terms, errors = [*terms, "Log(scale)"], np.append(errors, state.scale_error)
            estimates = np.append(estimates, np.log(state.scale))
        return {"term": terms, **wald(estimates, errors, np.inf, level)}


@dataclass(frozen=True, eq=False)
class LocationScale:
    """The model that `y`, or a larger value where there was no event, is linear plus noise."""

    noise: Noise
    y: Floats
    event: NDArray[np.bool_]
    weights: Floats
    fixed_scale: float | None

    def fit(self, x: Floats, context: FitContext) -> tuple[Floats, float, Floats, float]:
        """Fit on the columns of a `Basis`.

        The parameters that are solved for are the coefficients over the scale, and 1 over the
        scale, because the log-likelihood is concave in them. Both are relative to least squares.

        Returns:
            The coefficients; the scale; a root of the covariance of the coefficients and any
            estimated log scale; and the log-likelihood of `y`.
        """
        origin = x @ (self.weights * self.y) / self.weights.sum()
        residuals = self.y - origin @ x
        unit = self.fixed_scale or self._first_scale(residuals)
        events = float(self.weights @ self.event)
        standardized = replace(self, y=residuals / unit)
        slopes = -x if self.fixed_scale else np.vstack([-x, standardized.y])
        start = np.append(np.zeros(len(x)), np.ones(len(slopes) - len(x)))
        with one_thread(context):
            best = maximize(lambda at: standardized._likelihood(slopes, at), start, events, context)
        precision = 1.0 if self.fixed_scale else best.parameters[-1]
        scale, root = unit / precision, best.root()
        shift, root[: len(x)] = scale * best.parameters[: len(x)], scale * root[: len(x)]
        if not self.fixed_scale:  # by the delta method
            root[-1] /= -precision
            root[:-1] += np.outer(shift, root[-1])
        return origin + shift, float(scale), root, float(best.value - events * np.log(unit))

    def _first_scale(self, residuals: Floats) -> float:
        largest = np.abs(residuals).max()
        if largest <= _ROUNDING * np.abs(self.y).max():
            raise FitError(
                "The predictors fit every time exactly, so the scale cannot be estimated. Use "
                "fewer predictors or more rows, and check that none is made from the time."
            )
        spread = np.sqrt(np.average(residuals**2, weights=self.weights))
        return float(max(spread, largest / _MAX_START_RESIDUAL))

    def _likelihood(self, slopes: Floats, parameters: Floats) -> Likelihood:
        """`slopes` has the derivatives of the standardized residuals, a row for each parameter."""
        z = parameters @ slopes + (self.y if self.fixed_scale else 0)
        terms, events, censored = np.empty((3, len(z))), self.event, ~self.event
        terms[:, events] = self.noise.log_density(z[events])
        terms[:, censored] = self.noise.log_survival(z[censored])
        values, first, second = terms * self.weights
        spread = slopes * np.sqrt(second)
        value, score, information = values.sum(), slopes @ first, spread @ spread.T
        if not self.fixed_scale:
            count, precision = self.weights @ events, parameters[-1]
            value += count * np.log(precision)
            score[-1] += count / precision
            information[-1, -1] += count / precision**2
        return Likelihood(parameters, value, score, information)


def _above_zero(train: DesignMatrix) -> DesignMatrix:
    """Drop the rows that were censored at time 0, which say nothing. Refuse an event there."""
    time, event = split(train.y)
    counts = True if train.weights is None else train.weights > 0
    if at_zero := int(np.count_nonzero(event & (time == 0) & counts)):
        raise DataError(
            f"The outcome has {counted(at_zero, 'event')} at time 0, which this `dist` cannot. "
            "Give them a short time, such as half a unit, or use proportional_hazards()."
        )
    return train if time.all() else train.take(np.flatnonzero(time))
