"""The glm engine of `logistic_reg` and `linear_reg`."""

from collections.abc import Collection

import numpy as np

from tidyboost.arguments import one_of, positive, whole
from tidyboost.data.columns import Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.engines.linear import inference
from tidyboost.engines.linear.families import EPSILON, FAMILIES, LINKS, IrlsFit, fit_irls
from tidyboost.engines.linear.inference import LinearModelEngine, RegressionState
from tidyboost.engines.linear.least_squares import model_matrix
from tidyboost.engines.linear.scaling import Centering, center
from tidyboost.errors import DataError, listing, warn
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

Data = tuple[Floats, Floats, Floats, Centering | None]


class Glm(LinearModelEngine[Data]):
    """A generalized linear model, as R's `glm` fits it. It models the second of two classes."""

    name = "glm"

    def native_args(self) -> Collection[str]:
        """R's `binomial(link = "probit")` is `family="binomial", link="probit"`."""
        return ("family", "link", "maxit", "epsilon")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the family suits the outcome, and the link suits the family."""
        _family_and_link(args, outcome.mode)
        whole("maxit", args.get("maxit", 1))
        positive("epsilon", args.get("epsilon", 1))

    def check_classes(self, outcome: Outcome, rows: Dataset) -> None:
        """Refuse a third class."""
        require_two_classes(outcome, rows)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """The model matrix as `fit_irls` takes it, the outcome, the weights and the centering."""
        rows, weights = inference.weighted_rows(train)
        xy = model_matrix(rows, spare=1)
        return xy, rows.y.astype(float), weights, center(xy, rows)

    def fit(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> RegressionState:
        """Fit by iteratively reweighted least squares."""
        (family, link), intercept = _family_and_link(args, train.mode), train.encoder.intercept
        xy, y, weights, centering = data
        minimum = y.min()
        if (family == "poisson" and minimum < 0) or (family == "Gamma" and minimum <= 0):
            raise DataError(
                f"The outcome {train.outcome.name!r} goes down to {minimum:g}, which the {family} "
                "family cannot. Choose another `family`."
            )
        control = {name: args[name] for name in ("maxit", "epsilon") if name in args}
        fit = fit_irls(
            xy, y, weights, FAMILIES[family], LINKS[link], context,
            intercept=intercept, centering=centering, **control,
        )  # fmt: skip
        if train.mode == "classification" and np.abs(fit.means - 0.5).max() > 0.5 - 10 * EPSILON:
            warn(
                "glm gave some training rows a probability of 0 or 1, so its coefficients may be "
                "unstable. The glmnet engine's penalty steadies them."
            )
        root, summary = inference.NO_COVARIANCE, {}
        if context.keep_model:
            summary = _summary(fit, y, weights, family, intercept)
            dispersion = fit.pearson / (summary["df.residual"] or np.nan)
            root = fit.solution.root() * (np.sqrt(dispersion) if FAMILIES[family].dispersed else 1)
        return RegressionState(*fit.solution[:2], intercept, family, link, root, summary)


def require_two_classes(outcome: Outcome, rows: Dataset) -> None:
    """Raise if the rows have more classes than logistic regression can take."""
    if len(outcome.levels) > 2 and len(present := np.unique(outcome.encode(rows.y))) > 2:
        raise DataError(
            f"logistic_reg() takes two classes, but {outcome.name!r} has "
            f"{listing([outcome.levels[code] for code in present])}. Use multinom_reg()."
        )


def _family_and_link(args: Args, mode: Mode) -> tuple[str, str]:
    suitable = [name for name in FAMILIES if (name == "binomial") == (mode == "classification")]
    family = one_of("family", args.get("family", suitable[0]), suitable)
    links = FAMILIES[family].links
    return family, one_of("link", args.get("link", links[0]), links)


@np.errstate(divide="ignore", invalid="ignore")
def _summary(
    fit: IrlsFit, y: Floats, weights: Floats, name: str, intercept: bool
) -> dict[str, float]:
    """The measures of fit that `glance` reports."""
    family, rank = FAMILIES[name], len(fit.solution.triangle)
    log_likelihood = family.log_likelihood(y, fit.means, weights, fit.deviance)
    return {
        "null.deviance": fit.null_deviance,
        "df.null": len(y) - intercept,
        **inference.criteria(log_likelihood, rank + family.dispersed, len(y)),
        "deviance": fit.deviance,
        "df.residual": len(y) - rank,
        "nobs": len(y),
    }
