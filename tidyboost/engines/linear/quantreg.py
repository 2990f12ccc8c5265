"""The quantreg engine of `linear_reg`: linear quantile regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.linear.inference import offset_of, weighted_rows
from tidyboost.engines.linear.least_squares import INTERCEPT, model_matrix, solve, triangle
from tidyboost.engines.linear.quantile_solver import fit_quantile
from tidyboost.engines.linear.scaling import center
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext


@dataclass(frozen=True)
class QuantregState:
    """A fitted linear quantile regression.

    Attributes:
        coefficients: A row for any intercept and then each column, and a column for each level. A
            row that is not `kept` is 0.
        summary: What `glance` reports.
    """

    coefficients: Floats
    kept: NDArray[np.bool_]
    intercept: bool
    quantile_levels: tuple[float, ...]
    summary: Mapping[str, float]

    def predict(self, x: Floats, offset: Floats | float = 0) -> Floats:
        """Each level's plane at each row of encoded columns. The planes may cross."""
        scores = np.asarray(x) @ self.coefficients[self.intercept :] + np.reshape(offset, (-1, 1))
        return np.asarray(scores + self.coefficients[0] if self.intercept else scores)


class Quantreg(Engine[None, QuantregState]):
    """The model of R's `quantreg::rq`: at each level, the plane with the least pinball loss."""

    name = "quantreg"
    modes: ClassVar[tuple[Mode, ...]] = ("quantile regression",)
    supports_no_predictors = True
    supports_offset = True

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> None:
        """Cache nothing, since the engine has no argument to search over."""

    def fit(
        self, data: None, train: DesignMatrix, args: Args, context: FitContext
    ) -> QuantregState:
        """Fit each level in orthogonal columns, so that their units and origins do not matter."""
        (rows, weights), intercept = weighted_rows(train), train.encoder.intercept
        levels = train.outcome.quantile_levels
        xy, y = model_matrix(rows, spare=1), rows.y - offset_of(rows)
        centering, origin = center(xy, rows), np.median(y) * intercept
        columns = solve(triangle(xy.copy(order="F")), intercept=intercept, centering=centering)
        rotation, rank = columns.root() * np.sqrt(len(rows)), len(columns.triangle)
        x, rotated = xy[:, :-1] @ rotation, np.zeros((rank, len(levels)))
        with one_thread(context):
            for position, level in enumerate(levels if rank else ()):
                rotated[:, position] = fit_quantile(x, y - origin, weights, level, context)
        coefficients = rotation @ rotated
        coefficients[:intercept] += origin
        coefficients = centering.restore(coefficients) if centering else coefficients
        summary = {"df.residual": len(rows) - rank, "nobs": len(rows)}
        return QuantregState(coefficients, columns.kept, intercept, levels, summary)

    def predict(self, state: QuantregState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict a column for each level."""
        return Prediction(state.predict(rows.matrix(order="F"), offset_of(rows)))

    def coefficients(self, state: QuantregState, columns: Encoder, level: float | None) -> Columns:
        """Each term's estimate at each level. It is missing for a collinear term."""
        if level is not None:
            raise SpecError(
                "The quantreg engine gives its coefficients no intervals. Leave `conf_int` out, "
                "or fit the model to each of some bootstraps()."
            )
        terms = [INTERCEPT] * state.intercept + columns.names
        return {
            "term": terms * len(state.quantile_levels),
            "estimate": np.where(state.kept, state.coefficients.T, np.nan).ravel(),
            "quantile_level": np.repeat(state.quantile_levels, len(terms)),
        }

    def summary(self, state: QuantregState) -> Mapping[str, Any]:
        """The residual degrees of freedom and the number of rows."""
        return state.summary

    def importance(self, state: QuantregState, columns: Encoder) -> Floats:
        """The sizes of each column's coefficients, averaged over the levels."""
        return np.asarray(np.abs(state.coefficients[state.intercept :]).mean(axis=1))
