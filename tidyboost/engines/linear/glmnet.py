"""The glmnet engine: linear, logistic, multinomial and Poisson regression by the elastic net."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit, softmax

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.sparse import SparseMatrix
from tidyboost.engines.linear import covariance_updates, sweeps
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.linear.covariance_updates import CovarianceSolver
from tidyboost.engines.linear.elastic_net import ElasticNetSolver, Family
from tidyboost.engines.linear.families import LINKS
from tidyboost.engines.linear.glm import require_two_classes
from tidyboost.engines.linear.inference import offset_of
from tidyboost.engines.linear.least_squares import INTERCEPT
from tidyboost.engines.linear.naive_updates import NaiveSolver
from tidyboost.engines.linear.standardized import RowSpan, Standardized, standardized
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.jit import is_compiled

_MIN_MIXTURE = 1e-3
_WIDE_RATIO = 0.87
"""Past the end of R's sequence, a wide table's penalties fall by this ratio: three of R's steps."""
# Proportions of the null loss. Where some rows can be fitted exactly, the lasso converges slowly.
_SATURATED, _FLAT, _FLAT_FOR_LASSO = 1e-3, 1e-8, 1e-5


@dataclass(frozen=True)
class Path:
    """A fitted glmnet model: coefficients at falling penalties, interpolated at `penalty`.

    `coefficients` is indexed by penalty, output and term, with the intercept first. Two classes
    have one output: the log odds of the second. With `log_link`, the output is the log of the mean.
    """

    penalties: Floats
    coefficients: Floats
    penalty: float
    classes: tuple[str, ...]
    summary: Mapping[str, float]
    log_link: bool = False

    @property
    def mode(self) -> Mode:
        """The mode, which a saved model records only through `classes`."""
        return "classification" if self.classes else "regression"

    def current(self) -> Floats:
        """The coefficients at `penalty`: a row for each output."""
        position = np.interp(-self.penalty, -self.penalties, range(len(self.penalties)))
        above, below = self.coefficients[[int(position), int(np.ceil(position))]]
        return np.asarray(above + position % 1 * (below - above))

    def predict(self, x: Floats | SparseMatrix, offset: Floats | float = 0) -> Floats:
        """Numbers, or a probability for each class, for each row of encoded columns."""
        beta = self.current()
        columns: Any = x if issparse(x) else np.asarray(x)
        scores = columns @ beta[:, 1:].T + beta[:, 0]
        if len(self.classes) > 2:
            return np.asarray(softmax(scores, axis=1))
        scores = scores[:, 0] + offset
        if self.mode == "classification":
            return np.asarray(expit(np.outer(scores, [-1, 1])))
        return LINKS["log" if self.log_link else "identity"].mean(scores)


class Glmnet(Engine[Standardized, Path]):
    """The elastic net, with R's objective and penalties. The path goes on while the fit changes."""

    name = "glmnet"
    supports_sparse = True
    supports_offset = True
    native_names = {"penalty": "lambda", "mixture": "alpha"}
    aliases = {"lambda_": "lambda"}
    defaults = {"mixture": 1.0}
    ranges = {"mixture": dials.mixture((0.05, 1))}
    data_args = ("standardize",)

    def native_args(self) -> Collection[str]:
        """The arguments that shape the sequence of penalties, `standardize` and `lower_limits`."""
        return ("standardize", "nlambda", "lambda_min_ratio", "lower_limits")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise if `penalty`, which has no default, is missing, or if an argument is invalid."""
        if "penalty" not in args:
            raise SpecError("The glmnet engine needs a `penalty`: a number, or tune().")
        flag("standardize", args.get("standardize", True))
        if str(args.get("lower_limits", 0)) not in ("0", "0.0", "-inf"):
            raise SpecError("`lower_limits` can only be 0, which keeps every slope at or above it.")
        whole("nlambda", args.get("nlambda", 100), minimum=2)
        proportion("lambda_min_ratio", args.get("lambda_min_ratio", 0.5))

    def compile_seconds(self, args: Args, outcome: Outcome) -> float:
        """The wait for the slower of the solvers that are not compiled. A fit uses only one."""
        costs = (covariance_updates.sweep, 0.8), (sweeps.sweep, 1.5)
        return max((seconds for kernel, seconds in costs if not is_compiled(kernel)), default=0.0)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Standardized:
        """Standardize the data, which stay sparse if they are."""
        return standardized(train, self._family(train), scale=args.get("standardize", True))

    def fit(self, data: Standardized, train: DesignMatrix, args: Args, context: FitContext) -> Path:
        """Fit the whole path; or in a search, as much of it as `penalty` needs."""
        x, span, wide = data.x, None, len(train) < train.width
        lower_limit = float(args.get("lower_limits", -np.inf))
        family = self._family(train)
        problem = data.y, data.weights, data.offset, family, lower_limit
        solver: ElasticNetSolver
        if train.is_sparse or wide:
            solver = NaiveSolver(x if train.is_sparse else x[:, 1:], *problem, context)
        else:
            solver = CovarianceSolver(x, *problem)
        steepest = np.abs(solver.gradient[solver.penalized]).max()
        if wide and not train.is_sparse and lower_limit < 0 and not args["mixture"]:
            span = RowSpan(x[:, 1:])  # in which a ridge regression's slopes lie
            solver = NaiveSolver(span.x, *problem, context)
        largest = steepest / max(args["mixture"], _MIN_MIXTURE)
        minimum = 0 if context.keep_model else args["penalty"] / data.penalty_scale
        with one_thread(context):
            path = _solve_path(solver, largest, minimum, wide, args, context)
            penalties, betas = zip(*path, strict=True)

        beta = span.restore(np.array(betas)) if span else np.array(betas)
        total = len(train) if train.weights is None else train.weights.sum()
        null_deviance = 2 * solver.null_loss * total * data.y_scale * data.penalty_scale
        return Path(
            np.array(penalties) * data.penalty_scale,
            data.restore(beta),
            args["penalty"],
            tuple(map(label, train.outcome.levels)),
            {"nulldev": float(null_deviance), "nobs": len(train)},
            log_link=family == "poisson",
        )

    def predict(self, state: Path, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict numbers or class probabilities."""
        return next(self.predict_path(state, rows, [{"penalty": state.penalty}], context))[1]

    def path_params(self, args: Args) -> Collection[str]:
        """`penalty`, since one path serves all its values."""
        return ("penalty",)

    def covering(self, points: Sequence[Args]) -> Args:
        """The smallest penalty, since the path runs from large penalties to small ones."""
        return {"penalty": min(point["penalty"] for point in points)}

    def check_point(self, args: Args, point: Args) -> None:
        """Accept any penalty, since a model that is kept has the whole path."""

    def predict_path(
        self, state: Path, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict at each penalty, by interpolating the coefficients."""
        x = rows.sparse() if rows.is_sparse else rows.matrix(order="F")
        wrap = Prediction if rows.mode == "regression" else Prediction.of_probabilities
        for position, point in enumerate(points):
            yield (
                position,
                wrap(self.at_penalty(state, point["penalty"]).predict(x, offset_of(rows))),
            )

    def at_penalty(self, state: Path, penalty: float) -> Path:
        """The same path, to be read at another penalty."""
        return replace(state, penalty=penalty)

    def coefficients(self, state: Path, columns: Encoder, level: float | None) -> Columns:
        """Each term's estimate, for each class if there are more than two."""
        if level is not None:
            raise SpecError("Penalized coefficients have no intervals. Use 'lm' or 'glm'.")
        beta, terms = state.current(), [INTERCEPT, *columns.names]
        table = {"term": terms * len(beta), "estimate": beta.ravel(), "penalty": state.penalty}
        return {"class": np.repeat(state.classes, len(terms)), **table} if len(beta) > 1 else table

    def summary(self, state: Path) -> Mapping[str, Any]:
        """The null deviance and the number of rows."""
        return state.summary

    def effects(self, state: Path, columns: Encoder) -> Floats | None:
        """The coefficients, in the columns' own units, as in R."""
        return None if len(state.classes) > 2 else state.current()[0, 1:]

    def importance(self, state: Path, columns: Encoder) -> Floats:
        """The sizes of each column's coefficients, summed over the classes."""
        return np.asarray(np.abs(state.current()[:, 1:]).sum(axis=0))

    def _family(self, train: DesignMatrix) -> Family:
        if train.mode == "classification":
            return "binomial" if train.classes == 2 else "multinomial"
        return "gaussian"


class PoissonGlmnet(Glmnet):
    """glmnet for `poisson_reg`."""

    modes: ClassVar[tuple[Mode, ...]] = ("regression",)

    def _family(self, train: DesignMatrix) -> Family:
        return "poisson"


class TwoClassGlmnet(Glmnet):
    """glmnet for `logistic_reg`."""

    def check_classes(self, outcome: Outcome, rows: Dataset) -> None:
        """Refuse a third class."""
        require_two_classes(outcome, rows)


def _solve_path(
    solver: ElasticNetSolver,
    largest: float,
    minimum: float,
    wide: bool,
    args: Args,
    context: FitContext,
) -> Iterator[tuple[float, Floats]]:
    """Yield falling penalties with their coefficients, until `minimum` or until the fit is flat."""
    count, mixture, null = args.get("nlambda", 100), args["mixture"], solver.null_loss
    ratio = args.get("lambda_min_ratio", 1e-2 if wide else 1e-4) ** (1 / (count - 1))
    last_ratio = min(ratio, _WIDE_RATIO) if wide else ratio
    classifies = solver.family in ("binomial", "multinomial")
    flat = (_FLAT_FOR_LASSO if (wide or classifies) and mixture else _FLAT) * null
    yield largest, solver.beta
    penalty, before = largest, null
    for index in range(1, 1000 * count):
        separated = (wide or classifies) and solver.loss < _SATURATED * null
        if penalty <= minimum or separated:
            return
        context.check()
        penalty *= ratio if index < count else last_ratio
        yield penalty, solver.solve(penalty * mixture, penalty * (1 - mixture))
        if index % count == 0 or (index > count and index % 10 == 0):
            if before - solver.loss <= flat:
                return
            before = solver.loss
