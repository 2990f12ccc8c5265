"""What lm and glm share: their fitted state, with its standard errors, tests and intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.special import stdtr, stdtrit

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.prediction import Prediction
from tidyboost.data.sparse import SparseMatrix
from tidyboost.engines.linear.families import FAMILIES, LINKS
from tidyboost.engines.linear.least_squares import INTERCEPT, model_matrix
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Engine, Native
from tidyboost.protocols.inspection import Interval
from tidyboost.runtime.context import FitContext

NO_COVARIANCE: Floats = np.empty((0, 0))


@dataclass(frozen=True)
class RegressionState:
    """A fitted linear or generalized linear model.

    Attributes:
        coefficients: Any intercept's, then each column's. One that is not `kept` is 0.
        root: Its product with its transpose is the coefficients' covariance.
        summary: What `glance` reports. This and `root` are empty in a fit that is only scored.
    """

    coefficients: Floats
    kept: NDArray[np.bool_]
    intercept: bool
    family: str
    link: str
    root: Floats
    summary: Mapping[str, float]

    def predict(self, x: Floats | SparseMatrix, offset: Floats | float = 0) -> Floats:
        """The mean for each row of encoded columns: of two classes, the second's probability."""
        columns: Any = x if issparse(x) else np.asarray(x)
        scores = columns @ self.coefficients[self.intercept :] + offset
        return LINKS[self.link].mean(scores + self.coefficients[0] if self.intercept else scores)


class LinearModelEngine(Engine[Native, RegressionState]):
    """The base class of the lm and glm engines."""

    data_args = ()
    supports_no_predictors = True
    supports_offset = True

    def predict(
        self, state: RegressionState, rows: DesignMatrix, context: FitContext
    ) -> Prediction:
        """Predict means, or class probabilities."""
        x = rows.sparse() if rows.is_sparse else rows.matrix(order="F")
        means = state.predict(x, offset_of(rows))
        return Prediction.of_event(means, 1) if rows.mode == "classification" else Prediction(means)

    def interval(
        self, state: RegressionState, rows: DesignMatrix, kind: str, level: float
    ) -> Interval:
        """Intervals on the link's scale, mapped back. Only `lm` has them for new outcomes."""
        x = model_matrix(rows)
        scores, error = (
            x @ state.coefficients + offset_of(rows),
            np.linalg.norm(x @ state.root, axis=1),
        )
        if kind == "pred_int":
            if "sigma" not in state.summary:
                raise SpecError(
                    "glm has no prediction intervals. Use type='conf_int' for the mean or, in "
                    "regression, add tailor().adjust_conformal_interval() to the workflow."
                )
            error = np.hypot(error, state.summary["sigma"])
        half_width = stdtrit(state.summary["df.residual"], (1 + level) / 2) * error
        ends = LINKS[state.link].mean(scores + np.outer([-1, 1], half_width))
        lower, upper = np.sort(ends, axis=0)
        if rows.mode == "classification":
            lower, upper = np.column_stack([1 - upper, lower]), np.column_stack([1 - lower, upper])
        return Interval(lower, upper, error)

    def coefficients(
        self, state: RegressionState, columns: Encoder, level: float | None
    ) -> Columns:
        """Each term's estimate and test. Both are missing for a collinear term."""
        estimates = np.where(state.kept, state.coefficients, np.nan)
        errors = np.where(state.kept, np.linalg.norm(state.root, axis=1), np.nan)
        df = state.summary["df.residual"] if FAMILIES[state.family].dispersed else np.inf
        terms = [INTERCEPT] * state.intercept + columns.names
        return {"term": terms, **wald(estimates, errors, df, level)}

    def summary(self, state: RegressionState) -> Mapping[str, Any]:
        """The measures of fit."""
        return state.summary

    def effects(self, state: RegressionState, columns: Encoder) -> Floats:
        """Each column's test statistic, as in R."""
        statistics = self.coefficients(state, columns, None)["statistic"][state.intercept :]
        return np.asarray(np.nan_to_num(statistics))


def wald(estimates: Floats, errors: Floats, df: float, level: float | None) -> Columns:
    """Wald tests that coefficients are 0, and confidence intervals if `level` is given."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / errors
    table = {
        "estimate": estimates,
        "std.error": errors,
        "statistic": statistics,
        "p.value": 2 * stdtr(df, -np.abs(statistics)),
    }
    if level is not None:
        half_width = stdtrit(df, (1 + level) / 2) * errors
        table |= {"conf.low": estimates - half_width, "conf.high": estimates + half_width}
    return table


def criteria(log_likelihood: float, parameters: int, rows: int) -> dict[str, float]:
    """The log-likelihood, AIC and BIC."""
    return {
        "logLik": log_likelihood,
        "AIC": 2 * parameters - 2 * log_likelihood,
        "BIC": float(np.log(rows)) * parameters - 2 * log_likelihood,
    }


def offset_of(rows: DesignMatrix) -> Floats | float:
    """What to add to the rows' linear predictor: their offset, or 0."""
    return 0 if rows.offset is None else rows.offset


def weighted_rows(train: DesignMatrix) -> tuple[DesignMatrix, Floats]:
    """The rows whose weight is not zero, and their weights."""
    if train.weights is None:
        return train, np.ones(len(train))
    rows = np.flatnonzero(train.weights)
    return train.take(rows), train.weights[rows]
