"""The lm engine of `linear_reg`."""

from typing import ClassVar

import numpy as np
from scipy.special import fdtrc

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Mode
from tidyboost.engines.linear import inference
from tidyboost.engines.linear.absorbing import FactorMatrix
from tidyboost.engines.linear.families import FAMILIES
from tidyboost.engines.linear.inference import LinearModelEngine, RegressionState
from tidyboost.engines.linear.least_squares import Solution, model_matrix, solve, triangle
from tidyboost.engines.linear.scaling import center
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext


class Lm(LinearModelEngine[None]):
    """Least squares, as in R's `lm`. Weights are precisions, and add no degrees of freedom."""

    name = "lm"
    modes: ClassVar[tuple[Mode, ...]] = ("regression",)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> None:
        """Cache nothing, since the fit overwrites its matrix."""

    def fit(
        self, data: None, train: DesignMatrix, args: Args, context: FitContext
    ) -> RegressionState:
        """Fit by one QR decomposition."""
        (rows, weights), intercept = inference.weighted_rows(train), train.encoder.intercept
        y = rows.y - inference.offset_of(rows)
        solution = _regress(rows, y, weights)
        root, summary = inference.NO_COVARIANCE, {}
        if context.keep_model:
            summary = _summary(y, weights, solution.residual**2, solution.rank, intercept)
            root = solution.root(summary["sigma"])
        return RegressionState(*solution[:2], intercept, "gaussian", "identity", root, summary)


def _regress(rows: DesignMatrix, y: Floats, weights: Floats) -> Solution:
    if factored := FactorMatrix.of(rows, weights):
        return factored.regress(y, np.sqrt(weights))
    xy, intercept = model_matrix(rows, spare=1), rows.encoder.intercept
    xy[:, -1], centering = y, center(xy, rows)
    if rows.weights is not None:
        xy *= np.sqrt(weights)[:, None]
    return solve(triangle(xy), intercept=intercept, centering=centering).restored(centering)


@np.errstate(divide="ignore", invalid="ignore")  # a perfect fit has no error to divide by
def _summary(
    y: Floats, weights: Floats, deviance: float, rank: int, intercept: bool
) -> dict[str, float]:
    """The measures of fit that `glance` reports."""
    total = weights @ (y - intercept * np.average(y, weights=weights)) ** 2
    df, residual_df = rank - intercept, len(y) - rank
    variance = np.float64(deviance) / (residual_df or np.nan)
    statistic = (total - deviance) / df / variance if df else np.nan
    log_likelihood = FAMILIES["gaussian"].log_likelihood(y, y, weights, deviance)
    return {
        "r.squared": float(1 - deviance / total),
        "adj.r.squared": float(1 - variance / total * (len(y) - intercept)),
        "sigma": float(np.sqrt(variance)),
        "statistic": float(statistic),
        "p.value": float(fdtrc(df, residual_df, statistic)),
        "df": df,
        **inference.criteria(log_likelihood, rank + 1, len(y)),
        "deviance": deviance,
        "df.residual": residual_df,
        "nobs": len(y),
    }
