"""The glm engine of `linear_reg`, `logistic_reg` and `poisson_reg`."""

from collections.abc import Collection
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from tidyboost.arguments import number, one_of, positive, whole
from tidyboost.data.columns import Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.engines.linear import inference
from tidyboost.engines.linear.absorbing import FactorMatrix
from tidyboost.engines.linear.families import (
    EPSILON,
    FAMILIES,
    LINKS,
    TWEEDIE_POWER,
    Family,
    IrlsFit,
    fit_irls,
    tweedie,
)
from tidyboost.engines.linear.inference import LinearModelEngine, RegressionState
from tidyboost.engines.linear.least_squares import model_matrix
from tidyboost.engines.linear.scaling import Centering, center
from tidyboost.errors import DataError, SpecError, listing, warn
from tidyboost.params.ranges import ranged
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext


class Data(NamedTuple):
    """The training rows as `fit_irls` takes them."""

    xy: Floats | FactorMatrix
    y: Floats
    weights: Floats
    offset: Floats | None
    centering: Centering | None


class Glm(LinearModelEngine[Data]):
    """A generalized linear model, as R's `glm` fits it. It models the second of two classes."""

    name = "glm"
    ranges = {"var_power": ranged("var_power", "Tweedie Variance Power", (1.1, 1.9), None)}
    _families: ClassVar[tuple[str, ...]] = tuple(FAMILIES)

    def native_args(self) -> Collection[str]:
        """R's `binomial(link = "probit")` is `family="binomial", link="probit"`."""
        return ("family", "link", "var_power", "maxit", "epsilon")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the family suits the outcome, and the link suits the family."""
        self._family(args, outcome.mode)
        whole("maxit", args.get("maxit", 1))
        positive("epsilon", args.get("epsilon", 1))

    def check_classes(self, outcome: Outcome, rows: Dataset) -> None:
        """Refuse a third class."""
        require_two_classes(outcome, rows)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Build the model matrix, from the rows that have some weight."""
        rows, weights = inference.weighted_rows(train)
        if factored := FactorMatrix.of(rows, weights):
            return Data(factored, rows.y.astype(float), weights, rows.offset, None)
        xy = model_matrix(rows, spare=1)
        return Data(xy, rows.y.astype(float), weights, rows.offset, center(xy, rows))

    def fit(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> RegressionState:
        """Fit by iteratively reweighted least squares."""
        name, family, link = self._family(args, train.mode)
        xy, y, weights, offset, centering = data
        require_support(y, train.outcome, name, args.get("var_power", TWEEDIE_POWER))
        control = {key: args[key] for key in ("maxit", "epsilon") if key in args}
        intercept = train.encoder.intercept
        irls = partial(
            fit_irls, y=y, weights=weights, family=family, link=LINKS[link], context=context,
            offset=offset, **control,
        )  # fmt: skip
        fit = irls(xy=xy, intercept=intercept, centering=centering)
        if train.mode == "classification" and np.abs(fit.means - 0.5).max() > 0.5 - 10 * EPSILON:
            warn(
                "glm gave some training rows a probability of 0 or 1, so its coefficients may be "
                "unstable. The glmnet engine's penalty steadies them."
            )
        root, summary = inference.NO_COVARIANCE, {}
        if context.keep_model:
            if offset is not None and intercept:
                null = irls(xy=np.ones((len(y), 2), order="F"))
                fit = fit._replace(null_deviance=null.deviance)
            summary = _summary(fit, y, weights, family, intercept)
            dispersion = fit.pearson / (summary["df.residual"] or np.nan)
            root = fit.solution.root(np.sqrt(dispersion) if family.dispersed else 1)
        return RegressionState(*fit.solution[:2], intercept, name, link, root, summary)

    def _family(self, args: Args, mode: Mode) -> tuple[str, Family, str]:
        """The family's name, the family and the link's name. Raise unless they suit the mode."""
        suitable = [f for f in self._families if (f == "binomial") == (mode == "classification")]
        name = one_of("family", args.get("family", suitable[0]), suitable)
        family = FAMILIES[name]
        if "var_power" in args:
            if name != "tweedie":
                raise SpecError(
                    f"The {name} family has no `var_power`. Leave it out, or use "
                    "linear_reg().set_engine('glm', family='tweedie', var_power=...)."
                )
            family = tweedie(number("var_power", args["var_power"], minimum=1))
        return name, family, one_of("link", args.get("link", family.links[0]), family.links)


class PoissonGlm(Glm):
    """glm for `poisson_reg`."""

    modes: ClassVar[tuple[Mode, ...]] = ("regression",)
    _families = ("poisson",)


def require_two_classes(outcome: Outcome, rows: Dataset) -> None:
    """Raise if the rows have more classes than logistic regression can take."""
    if len(outcome.levels) > 2 and len(present := np.unique(outcome.encode(rows.y))) > 2:
        raise DataError(
            f"logistic_reg() takes two classes, but {outcome.name!r} has "
            f"{listing([outcome.levels[code] for code in present])}. Use multinom_reg()."
        )


def require_support(y: Floats, outcome: Outcome, family: str, power: float = 1) -> None:
    """Raise if the family cannot give all these outcomes. Only "tweedie" reads `power`."""
    minimum = y.min()
    takes_zero = family == "poisson" or (family == "tweedie" and power < 2)
    if family in ("gaussian", "binomial") or minimum > 0 or (minimum == 0 and takes_zero):
        return
    remedy = "Choose another `family`."
    if family == "poisson":
        remedy = "Correct those rows, or use linear_reg() with its default `family`."
    elif family == "tweedie" and minimum == 0:
        remedy = "Choose a `var_power` under 2."
    raise DataError(
        f"The outcome {outcome.name!r} goes down to {minimum:g}, which the {family} family "
        f"cannot. {remedy}"
    )


@np.errstate(divide="ignore", invalid="ignore")
def _summary(
    fit: IrlsFit, y: Floats, weights: Floats, family: Family, intercept: bool
) -> dict[str, float]:
    """The measures of fit that `glance` reports."""
    rank = fit.solution.rank
    log_likelihood = family.log_likelihood(y, fit.means, weights, fit.deviance)
    return {
        "null.deviance": fit.null_deviance,
        "df.null": len(y) - intercept,
        **inference.criteria(log_likelihood, rank + family.dispersed, len(y)),
        "deviance": fit.deviance,
        "df.residual": len(y) - rank,
        "nobs": len(y),
    }
