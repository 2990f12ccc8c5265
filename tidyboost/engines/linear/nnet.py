"""The nnet engine of `multinom_reg`: multinomial regression with weight decay."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from tidyboost.arguments import flag, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.linear.inference import wald, weighted_rows
from tidyboost.engines.linear.least_squares import INTERCEPT, model_matrix, solve, triangle
from tidyboost.engines.linear.scaling import Centering, center
from tidyboost.errors import SpecError, warn
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext

# Beyond this many coefficients, their covariance would cost far more than the fit.
_MAX_WITH_ERRORS = 1000
_SINGULAR = 1e-13
_WIDE = 1.5


@dataclass(frozen=True)
class Multinomial:
    """A fitted multinomial regression.

    `coefficients` and their standard `errors` are log odds against the first class, with a row for
    each term and a column for each later class.
    """

    coefficients: Floats
    errors: Floats
    intercept: bool
    classes: tuple[str, ...]
    summary: Mapping[str, float]

    def predict(self, x: Floats) -> Floats:
        """Each class's probability, for each row of encoded columns."""
        scores = np.zeros((len(self.classes), len(x)))
        np.matmul(self.coefficients[self.intercept :].T, np.transpose(x), out=scores[1:])
        scores[1:] += self.coefficients[0, :, None] * self.intercept
        return np.asarray(softmax(scores, axis=0).T)


@dataclass(frozen=True)
class Data:
    """The columns that are fitted, their weighted cross-product, the classes and the weights.

    The columns are the model matrix's; or, if that is wide or far from zero, its product with
    `span`.
    """

    x: Floats
    span: Floats | None
    gram: Floats
    y: Floats
    weights: Floats


class Nnet(Engine[Data, Multinomial]):
    """The model of R's `nnet::multinom`, fitted to convergence."""

    name = "nnet"
    modes: ClassVar[tuple[Mode, ...]] = ("classification",)
    supports_no_predictors = True
    native_names = {"penalty": "decay"}
    defaults = {"penalty": 0.0}

    def native_args(self) -> Collection[str]:
        """`MaxNWts` and `trace` lift a limit and silence a log that do not exist here."""
        return ("maxit", "MaxNWts", "trace")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `maxit` is a count, and `trace` is off."""
        whole("maxit", args.get("maxit", 1))
        if flag("trace", args.get("trace", False)):
            raise SpecError("The nnet engine prints no log of its progress. Leave `trace` out.")

    def data_key(self, args: Args, context: FitContext) -> str:
        """The cache key of the prepared data, which depends only on whether there is a penalty."""
        return str(args["penalty"] > 0)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Build the model matrix. A wide one is reduced to a square one with the same row span."""
        rows, weights = weighted_rows(train)
        x, span = model_matrix(rows), None
        if x.shape[1] > _WIDE * len(x):
            # Of the many fits that have no decay, this finds one that ignores the columns' units.
            sizes = np.ones(x.shape[1]) if args["penalty"] else _sizes(weights @ np.square(x))
            rotation, square = np.linalg.qr((x / sizes).T)
            x, span = square.T, rotation / sizes[:, None]
        elif not args["penalty"] and (centering := center(x, rows)):
            x, span = _orthogonal(x, centering, rows.encoder.intercept)
        scaled = x if train.weights is None else x * np.sqrt(weights)[:, None]
        classes = rows.y == np.arange(train.classes)[:, None]
        return Data(x, span, scaled.T @ scaled, classes, weights)

    def fit(self, data: Data, train: DesignMatrix, args: Args, context: FitContext) -> Multinomial:
        """Fit by L-BFGS, in coordinates that undo the columns' units and correlations."""
        decay, total, n_logits = args["penalty"], data.weights.sum(), train.classes - 1
        curvature = data.gram / train.classes + 2 * decay * np.eye(len(data.gram))
        basis = _inverse_root(curvature / total)
        # At equal probabilities the log odds are correlated, as they share the first class.
        mixing = _inverse_root(np.eye(n_logits) - 1 / train.classes)
        weighted_y, scores = data.y * data.weights, np.zeros(data.y.shape)

        def unpack(free: Floats) -> Floats:
            return basis @ free.reshape(-1, n_logits) @ mixing.T

        def loss(free: Floats) -> tuple[float, Floats]:
            context.check()
            beta = unpack(free)
            np.matmul(beta.T, data.x.T, out=scores[1:])
            logs = log_softmax(scores, axis=0)
            slope = (np.exp(logs[1:]) * data.weights - weighted_y[1:]) @ data.x + 2 * decay * beta.T
            value = decay * np.vdot(beta, beta) - np.vdot(weighted_y, logs)
            return float(value / total), (basis.T @ slope.T @ mixing).ravel() / total

        options: Any = {"maxiter": args.get("maxit", 1000), "gtol": 1e-7, "ftol": 1e-13}
        start = np.zeros(basis.shape[1] * n_logits)
        with one_thread(context):
            found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        if found.status == 1:
            warn("nnet did not converge. Raise `maxit` or `penalty`.")
        beta, deviance = unpack(found.x), 2 * float(found.fun) * float(total)
        beta = beta if data.span is None else data.span @ beta
        errors = np.full(beta.shape, np.nan)
        if context.keep_model and beta.size <= _MAX_WITH_ERRORS:
            errors = _errors(data, softmax(scores, axis=0)[1:])
        edf = _inverse_root(data.gram).shape[1] * n_logits if context.keep_model else 0
        summary = {"edf": edf, "deviance": deviance, "AIC": deviance + 2 * edf, "nobs": len(data.x)}
        classes = tuple(map(label, train.outcome.levels))
        return Multinomial(beta, errors, train.encoder.intercept, classes, summary)

    def predict(self, state: Multinomial, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict class probabilities."""
        return Prediction.of_probabilities(state.predict(rows.matrix(order="F")))

    def coefficients(self, state: Multinomial, columns: Encoder, level: float | None) -> Columns:
        """Each term's estimate and test, for each class but the first."""
        terms = [INTERCEPT] * state.intercept + columns.names
        return {
            "y.level": np.repeat(state.classes[1:], len(terms)),
            "term": terms * (len(state.classes) - 1),
            **wald(state.coefficients.T.ravel(), state.errors.T.ravel(), np.inf, level),
        }

    def summary(self, state: Multinomial) -> Mapping[str, Any]:
        """The measures of fit. The deviance includes the penalty, as in R."""
        return state.summary

    def importance(self, state: Multinomial, columns: Encoder) -> Floats:
        """The sizes of each column's coefficients, summed over the classes."""
        return np.asarray(np.abs(state.coefficients[state.intercept :]).sum(axis=1))


def _orthogonal(x: Floats, centering: Centering, intercept: bool) -> tuple[Floats, Floats]:
    """Orthogonal columns with the span of the centered ones, and the `span` that gives them."""
    r = triangle(np.column_stack([x, np.zeros(len(x))]))
    root = solve(r, intercept=intercept, centering=centering).root()
    return x @ root, centering.restore(root)


def _sizes(squares: Floats) -> Floats:
    return np.sqrt(np.where(squares > 0, squares, 1))


def _inverse_root(matrix: Floats) -> Floats:
    """B such that B'MB is the identity, with a column for each direction that M does not lose."""
    sizes = _sizes(matrix.diagonal())
    values, vectors = np.linalg.eigh(matrix / np.outer(sizes, sizes))
    nonzero = values > _SINGULAR * values[-1]
    return np.asarray(vectors[:, nonzero] / np.sqrt(values[nonzero]) / sizes[:, None])


def _errors(data: Data, probabilities: Floats) -> Floats:
    """The coefficients' standard errors, from the inverse of the information matrix."""
    x, weights = data.x, data.weights
    n_logits, width = len(probabilities), x.shape[1]
    information = np.zeros((n_logits, width, n_logits, width))
    for a, b in combinations_with_replacement(range(n_logits), 2):
        scaled = x * np.sqrt(weights * probabilities[a] * abs((a == b) - probabilities[b]))[:, None]
        information[a, :, b] = information[b, :, a] = (1 if a == b else -1) * (scaled.T @ scaled)
    root = _inverse_root(information.reshape(n_logits * width, -1)).reshape(n_logits, width, -1)
    return np.asarray(np.linalg.norm(root if data.span is None else data.span @ root, axis=2).T)
