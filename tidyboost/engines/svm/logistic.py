"""The LiblineaR engine of `logistic_reg`: liblinear's objective, solved by scikit-learn."""

import threading
from contextlib import nullcontext
from typing import Any, ClassVar

import numpy as np
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.glm import require_two_classes
from tidyboost.engines.storage import new_predictors
from tidyboost.engines.svm.liblinear import LiblinearEngine, LinearSvmState
from tidyboost.errors import SpecError
from tidyboost.params.ranges import listed
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

# Version 1.10 deprecates this solver, and its own default then takes either penalty.
_SOLVER = {"solver": "liblinear"} if sklearn.__version__.startswith("1.9.") else {}
_MAX_ITERATIONS = 1000
# liblinear's lasso shuffles the columns with one generator for the whole process.
_GENERATOR_LOCK = threading.Lock()


class LiblinearLogistic(LiblinearEngine):
    """Ridge or lasso logistic regression, with a cost of 1 / `penalty` on the summed loss.

    As in R, the predictors are not standardized, and the intercept is penalized too.
    """

    modes: ClassVar[tuple[Mode, ...]] = ("classification",)
    native_names = {"penalty": "cost", "mixture": "type"}
    converted = ("penalty", "mixture")
    defaults = {"penalty": 1.0, "mixture": 0}
    ranges = {"mixture": listed("mixture", "Proportion of Lasso Penalty", (0, 1))}

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the penalty is a ridge or a lasso, and is above 0."""
        super().check(args, outcome)
        if args.get("mixture", 0) not in (0, 1):
            raise SpecError(
                f"The LiblineaR engine needs a `mixture` of 0 (ridge) or 1 (lasso), not "
                f"{args['mixture']}. The glmnet engine takes any mixture."
            )
        if args.get("penalty") == 0:
            raise SpecError(
                "The LiblineaR engine needs a `penalty` above 0. The glm engine fits without one."
            )

    def check_classes(self, outcome: Outcome, rows: Dataset) -> None:
        """Refuse a third class."""
        require_two_classes(outcome, rows)

    def fit(
        self, data: Any, train: DesignMatrix, args: Args, context: FitContext
    ) -> LinearSvmState:
        """Fit the log odds of the second class.

        The intercept is a column, and the cost is in the weights, because the library's own
        arguments for both change between its versions.
        """
        bias = max(args.get("bias", 1), 0)
        constant = np.full((len(train), 1), float(bias))
        if isinstance(data, np.ndarray):
            x: Any = np.hstack([data, constant])
        else:
            x = sparse.hstack([data, sparse.csr_array(constant)], format="csr")
        weights = (np.ones(len(train)) if train.weights is None else train.weights) / args[
            "penalty"
        ]
        solver = LogisticRegression(l1_ratio=args["mixture"], fit_intercept=False, **_SOLVER)
        solver.set_params(tol=args.get("epsilon", 1e-4), max_iter=_MAX_ITERATIONS, random_state=0)
        with _GENERATOR_LOCK if args["mixture"] else nullcontext():
            beta = solver.fit(x, train.y, weights).coef_
        classes = tuple(map(label, train.outcome.levels))
        return LinearSvmState(beta[:, :-1], beta[:, -1] * bias, classes)

    def predict(self, state: LinearSvmState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict the probabilities of the two classes."""
        return Prediction.of_probabilities(expit(state.predict(new_predictors(rows, order="F"))))
