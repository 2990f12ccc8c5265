"""The engine of `null_model`, which ignores the predictors."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import label
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext


@dataclass(frozen=True, eq=False)
class NullState:
    """The outcome's mean, or each class's share of the rows together with the classes' names."""

    means: Floats
    classes: tuple[str, ...]


class Null(Engine[None, NullState]):
    """Predict the weighted mean, or the weighted share of each class, for every row."""

    name = "parsnip"
    encoding = "codes"
    supports_missing = supports_no_predictors = True

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> None:
        """Do nothing, since no matrix is needed."""

    def fit(self, data: None, train: DesignMatrix, args: Args, context: FitContext) -> NullState:
        """Average the outcome."""
        if train.mode == "regression":
            return NullState(np.array([np.average(train.y, weights=train.weights)]), ())
        totals = np.bincount(train.y, train.weights, train.classes)
        return NullState(totals / totals.sum(), tuple(map(label, train.outcome.levels)))

    def predict(self, state: NullState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Give every row the same prediction."""
        means = np.tile(state.means, (len(rows), 1))
        return Prediction.of_probabilities(means) if state.classes else Prediction(means[:, 0])

    def coefficients(self, state: NullState, encoder: Encoder, level: float | None) -> Columns:
        """The one `value` that it predicts."""
        if level is not None:
            raise SpecError("null_model() has no intervals. Fit 'y ~ 1' with a linear model.")
        return {"value": [state.classes[state.means.argmax()]] if state.classes else state.means}

    def importance(self, state: NullState, encoder: Encoder) -> Floats:
        """Zero for every column."""
        return np.zeros(sum(encoder.widths))
