"""Export the linear models."""

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.glmnet import Path
from tidyboost.engines.linear.inference import RegressionState
from tidyboost.engines.linear.nnet import Multinomial
from tidyboost.engines.linear.quantreg import QuantregState
from tidyboost.engines.null import NullState
from tidyboost.engines.svm.liblinear import LinearSvmState
from tidyboost.onnx.design import Design
from tidyboost.onnx.graph import Tensor
from tidyboost.onnx.numeric import INVERSE_LINKS, affine, expit, isnan, of_event, softmax


def glm(state: RegressionState, rows: Design) -> Tensor:
    """The lm and glm engines."""
    means = INVERSE_LINKS[state.link](_scores(rows, state.coefficients, state.intercept))
    return of_event(means) if rows.outcome.levels else means


def glmnet(state: Path, rows: Design) -> Tensor:
    """The elastic net, at the model's own penalty."""
    scores = _scores(rows, state.current().T, intercept=True)
    if len(state.classes) > 2:
        return softmax(scores)
    if state.classes:
        return expit(scores * [-1, 1])
    return INVERSE_LINKS["log" if state.log_link else "identity"](scores)


def multinomial(state: Multinomial, rows: Design) -> Tensor:
    """Multinomial regression, whose first class scores zero."""
    return softmax(_scores(rows, np.pad(state.coefficients, ((0, 0), (1, 0))), state.intercept))


def quantreg(state: QuantregState, rows: Design) -> Tensor:
    """Linear quantile regression."""
    return _scores(rows, state.coefficients, state.intercept)


def linear_svm(state: LinearSvmState, rows: Design) -> Tensor:
    """A linear support vector machine's numbers, or its score for each class."""
    scores = affine(rows.x, state.slopes, state.intercepts)
    return scores * [-1, 1] if len(state.classes) == 2 else scores


def liblinear_logistic(state: LinearSvmState, rows: Design) -> Tensor:
    """Logistic regression by liblinear."""
    return expit(linear_svm(state, rows))


def null(state: NullState, rows: Design) -> Tensor:
    """The same prediction for every row."""
    return isnan(rows.x.take(0)).cast() * 0 + state.means


def _scores(rows: Design, coefficients: Floats, intercept: bool) -> Tensor:
    """The linear predictor, from a row of coefficients for any intercept and for each column."""
    slopes = (coefficients[int(intercept) :] if rows.encoder.width else coefficients).T
    return rows.with_offset(affine(rows.x, slopes, coefficients[0] if intercept else 0))
