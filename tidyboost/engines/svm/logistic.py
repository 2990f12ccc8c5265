"""The LiblineaR engine of `logistic_reg`, which has liblinear's objective."""

import threading
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.glm import require_two_classes
from tidyboost.engines.storage import new_predictors
from tidyboost.engines.svm.liblinear import LiblinearEngine, LinearSvmState
from tidyboost.engines.svm.primal import class_tolerance, logistic_loss, solve_primal
from tidyboost.errors import SpecError
from tidyboost.params.ranges import listed
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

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
        """Fit the log odds of the second class."""
        bias, tol = max(args.get("bias", 1), 0), args.get("epsilon", 1e-4)
        costs = (np.ones(len(train)) if train.weights is None else train.weights) / args["penalty"]
        if args["mixture"]:
            beta = _lasso(data, train.y, costs, bias, tol)
        else:
            loss = logistic_loss(2.0 * train.y - 1, costs)
            beta = solve_primal(data, loss, bias, class_tolerance(tol, train.y == 1), context)
        classes = tuple(map(label, train.outcome.levels))
        return LinearSvmState(beta[None, :-1], beta[-1:] * bias, classes)

    def predict(self, state: LinearSvmState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict the probabilities of the two classes."""
        return Prediction.of_probabilities(expit(state.predict(new_predictors(rows, order="F"))))


def _lasso(x: Any, y: Ints, costs: Floats, bias: float, tol: float) -> Floats:
    """The slopes, and last that of a constant column of `bias`.

    The intercept is a column, and the cost is in the weights, because the library's own
    arguments for both change between its versions.
    """
    import sklearn
    from sklearn.linear_model import LogisticRegression

    constant = np.full((len(y), 1), float(bias))
    if isinstance(x, np.ndarray):
        x = np.hstack([x, constant])
    else:
        x = sparse.hstack([x, sparse.csr_array(constant)], format="csr")
    # Version 1.10 deprecates this solver, and its own default then takes a lasso.
    options = {"solver": "liblinear"} if sklearn.__version__.startswith("1.9.") else {}
    solver = LogisticRegression(l1_ratio=1, fit_intercept=False, **options)
    solver.set_params(tol=tol, max_iter=_MAX_ITERATIONS, random_state=0)
    with _GENERATOR_LOCK:
        return np.asarray(solver.fit(x, y, costs).coef_[0])
