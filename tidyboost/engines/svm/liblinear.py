"""The LiblineaR engine of `svm_linear`, and what it shares with that of `logistic_reg`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from tidyboost.arguments import number, positive
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Rescaling
from tidyboost.engines.storage import new_predictors, training_predictors
from tidyboost.engines.svm.primal import SquaredLoss, class_tolerance, solve_primal
from tidyboost.errors import SpecError
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext

_MARGIN = 0.1


@dataclass(frozen=True)
class LinearSvmState:
    """A fitted linear support vector machine, or logistic regression.

    `slopes` has one row in regression, one for the second of two classes, or one for each of more.
    """

    slopes: Floats
    intercepts: Floats
    classes: tuple[str, ...]

    @property
    def mode(self) -> Mode:
        """The mode, which a saved model records only through `classes`."""
        return "classification" if self.classes else "regression"

    def predict(self, x: Any) -> Floats:
        """Numbers, or a score for each class, for each row of encoded columns."""
        matrix: Any = x if issparse(x) else np.asarray(x)
        scores = matrix @ self.slopes.T + self.intercepts
        if self.mode == "regression":
            return np.asarray(scores[:, 0])
        return np.asarray(scores * [-1, 1] if len(self.classes) == 2 else scores)


class LiblinearEngine(Engine[Any, LinearSvmState]):
    """A linear model with liblinear's arguments, whose intercept is a penalized column."""

    data_args = ()
    name = "LiblineaR"
    supports_sparse = True

    def native_args(self) -> Collection[str]:
        """`epsilon` is the solver's tolerance; `bias` is the intercept's column, or 0 for none."""
        return ("epsilon", "bias")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `epsilon` and `bias` are numbers."""
        positive("epsilon", args.get("epsilon", 1))
        number("bias", args.get("bias", 1))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Any:
        """Build the matrix of predictors."""
        return training_predictors(train)

    def coefficients(self, state: LinearSvmState, columns: Encoder, level: float | None) -> Columns:
        """Each term's estimate, with the `Bias` last, as in R."""
        if level is not None:
            raise SpecError("The LiblineaR engine's penalized coefficients have no intervals.")
        terms, beta = [*columns.names, "Bias"], np.column_stack([state.slopes, state.intercepts])
        table = {"term": terms * len(beta), "estimate": beta.ravel()}
        return {"class": np.repeat(state.classes, len(terms)), **table} if len(beta) > 1 else table

    def importance(self, state: LinearSvmState, columns: Encoder) -> Floats:
        """The sizes of each column's slopes, summed over the classes."""
        return np.asarray(np.abs(state.slopes).sum(axis=0))


class Liblinear(LiblinearEngine):
    """A linear SVM with R's squared losses. The primal solver draws no random numbers."""

    native_names = {"cost": "C", "margin": "svr_eps"}
    defaults = {"cost": 1.0}

    def gives_probabilities(self, args: Args) -> bool:
        """False: the model gives only decision scores."""
        return False

    def fit(
        self, data: Any, train: DesignMatrix, args: Args, context: FitContext
    ) -> LinearSvmState:
        """Fit the model. With more than two classes, each is fitted against the rest."""
        y, shift, bias = train.y, 0.0, max(args.get("bias", 1), 0)
        costs = args["cost"] * (np.ones(len(y)) if train.weights is None else train.weights)
        tol = args.get("epsilon", 1e-4)
        if train.mode == "regression":
            # R's margin would cover most of a narrower outcome, and leave nothing to learn.
            narrow = (spread := float(np.std(y))) < _MARGIN
            margin = args.get("margin", _MARGIN * spread if narrow else _MARGIN)
            if bias > 0:  # the intercept is penalized, and so cannot reach a far mean
                shift = Rescaling.of_outcome(y, "shift_and_scale").shift
            loss = SquaredLoss(y - shift - margin, y - shift + margin, costs)
            fits = [solve_primal(data, loss, bias, tol, context)]
        else:
            fits = []
            for own in (y == each for each in range(train.classes == 2, train.classes)):
                loss = SquaredLoss(np.where(own, 1, -np.inf), np.where(own, np.inf, -1), costs)
                fits.append(solve_primal(data, loss, bias, class_tolerance(tol, own), context))
        beta, classes = np.array(fits), tuple(map(label, train.outcome.levels))
        return LinearSvmState(beta[:, :-1].copy(), beta[:, -1] * bias + shift, classes)

    def predict(self, state: LinearSvmState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict numbers, or classes with their decision scores."""
        values = state.predict(new_predictors(rows, order="F"))
        if rows.mode == "regression":
            return Prediction(values)
        return Prediction(values.argmax(1), decision=values)
