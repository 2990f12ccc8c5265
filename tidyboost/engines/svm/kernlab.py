"""Support vector machines as R's kernlab defines them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from tidyboost.arguments import flag, number, positive
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.families import FAMILIES, LINKS, fit_irls
from tidyboost.engines.linear.scaling import standardize
from tidyboost.engines.svm.similarity import Kernel
from tidyboost.params import dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.resampling.inner import inner_folds
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed

_MIN_PROBABILITY = 1e-7
_MIN_PAIRS = 1000


@dataclass(frozen=True)
class SvmState:
    """A fitted support vector machine. Its vectors are standardized by `centres` and `scales`.

    `weights` and `intercepts` have one column in regression, and otherwise one for each pair of
    classes, which favours the second. `sigmoids` has the intercept and slope that turn each
    pair's score into log odds, unless the model gives no probabilities.
    """

    kernel: Kernel
    centres: Floats
    scales: Floats
    vectors: Floats
    weights: Floats
    intercepts: Floats
    sigmoids: Floats | None = None

    def predict(self, x: Floats, context: FitContext | None = None) -> Floats:
        """The number, or each pair's score, for rows with every level of the first factor."""
        x = (np.asarray(x) - self.centres) / self.scales
        sums = self.kernel.weighted_sums(x, self.vectors, self.weights, context or FitContext())
        return sums + self.intercepts


class _PairModel(NamedTuple):
    """The binary classifier for one pair of classes. A positive score favours the second."""

    rows: Ints
    weights: Floats
    intercept: float


Data = tuple[Floats, Floats, Floats]


class Kernlab(Engine[Data, SvmState]):
    """A support vector machine. With several classes, one for each pair votes (one against one)."""

    name = "kernlab"
    takes_weights = False
    native_names: ClassVar[dict[str, str]] = {"cost": "C", "margin": "epsilon"}
    defaults = {"cost": 1.0, "margin": 0.1}
    ranges = {"offset": dials.kernel_offset()}
    data_args = ("scaled",)

    def kernel(self, x: Floats, args: Args, context: FitContext) -> Kernel:
        """The kernel, for these standardized rows."""
        return Kernel("linear")

    def native_args(self) -> Collection[str]:
        """`prob_model=False` saves three fits in four."""
        return ("scaled", "prob_model", "tol", "cache", "shrinking")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless each argument is of the right type."""
        for name in ("scaled", "prob_model", "shrinking"):
            flag(name, args.get(name, True))
        for name in ("tol", "cache"):
            positive(name, args.get(name, 1))
        number("offset", args.get("offset", 1))

    def gives_probabilities(self, args: Args) -> bool:
        """True unless `prob_model=False`."""
        return bool(args.get("prob_model", True))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Standardize the numeric columns. Return the rows with their centres and scales."""
        encoder = _kernlab_encoder(train.encoder)
        x = replace(train, encoder=encoder).matrix()
        numeric = [all(coding == "number" for _, coding in term) for term in encoder.terms]
        return (x, *standardize(x, np.repeat(numeric, encoder.widths) & args.get("scaled", True)))

    def fit(self, data: Data, train: DesignMatrix, args: Args, context: FitContext) -> SvmState:
        """Fit the model, and calibrate each pair of classes on scores from three inner folds."""
        from tidyboost.engines.svm.dual import solve_dual  # which loads numba

        (x, centres, scales), y, cost = data, train.y, args["cost"]
        kernel = self.kernel(x, args, context)
        options = {name: args[name] for name in ("tol", "cache", "shrinking") if name in args}
        if train.mode == "regression":
            y = y[:, None].copy()
            centre, scale = standardize(y, np.array([args.get("scaled", True)]))
            found, intercept = solve_dual(
                kernel, context, x, y[:, 0], -cost, cost, args["margin"], **options
            )
            line = found[found != 0, None] * scale, intercept * scale + centre
            return SvmState(kernel, centres, scales, x[found != 0], *line)

        def solve(rows: Ints) -> dict[tuple[int, int], _PairModel]:
            models = {}
            for first, second in combinations(np.unique(y[rows]).tolist(), 2):
                both = np.concatenate([rows[y[rows] == first], rows[y[rows] == second]])
                # As in libsvm, the first class is the positive one, which decides tied steps.
                signs = np.where(y[both] == first, 1.0, -1.0)
                bounds = cost * np.minimum(signs, 0), cost * np.maximum(signs, 0)
                found, intercept = solve_dual(
                    kernel, context, x[both], signs, *bounds, 0, **options
                )
                models[first, second] = _PairModel(both[found != 0], -found[found != 0], -intercept)
            return models

        def scores(model: _PairModel, rows: Ints) -> Floats:
            sums = kernel.weighted_sums(x[rows], x[model.rows], model.weights[:, None], context)
            return np.asarray(sums[:, 0] + model.intercept)

        pairs, calibrate = _pairs(train.classes), self.gives_probabilities(args)
        seed = derive_seed(context.seed, "probabilities")
        folds = inner_folds(train.dataset.row_metadata, y, v=3, seed=seed) if calibrate else []
        whole, inner = solve(np.arange(len(x))), [(solve(kept), held) for kept, held in folds]
        weights, intercepts, sigmoids = np.zeros((len(x), len(pairs))), np.empty(len(pairs)), []
        for column, pair in enumerate(map(tuple, pairs.tolist())):
            within, held_scores, model = np.isin(y, pair), np.full(len(x), np.nan), whole[pair]
            weights[model.rows, column], intercepts[column] = model.weights, model.intercept
            for models, held in inner:
                if pair in models:
                    rows = held[within[held]]
                    held_scores[rows] = scores(models[pair], rows)
            if calibrate:
                if len(np.unique(y[~np.isnan(held_scores)])) < 2:  # a class too rare to hold out
                    held_scores[within] = scores(model, np.flatnonzero(within))
                scored = ~np.isnan(held_scores)
                sigmoids.append(_platt_scaling(held_scores[scored], y[scored] == pair[1], context))
        used = weights.any(axis=1)
        calibration = np.transpose(sigmoids) if calibrate else None
        return SvmState(kernel, centres, scales, x[used], weights[used], intercepts, calibration)

    def predict(self, state: SvmState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict. As in R, the class comes from the votes, and need not be the most probable."""
        x = replace(rows, encoder=_kernlab_encoder(rows.encoder)).matrix()
        scores = state.predict(x, context)
        if rows.mode == "regression":
            return Prediction(scores[:, 0])
        first, second = np.eye(rows.classes)[_pairs(rows.classes).T]
        classes = ((scores <= 0) @ first + (scores > 0) @ second).argmax(axis=1)
        if state.sigmoids is None:
            return Prediction(classes, decision=scores @ (second - first))
        by_pair = expit(state.sigmoids[0] + state.sigmoids[1] * scores)
        by_pair = np.clip(by_pair, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        return Prediction(classes, _pairwise_coupling(by_pair, rows.classes))


class Linear(Kernlab):
    """A support vector machine with a linear kernel: kernlab's `vanilladot`."""

    def importance(self, state: SvmState, columns: Encoder) -> Floats:
        """The size of each scaled column's weight, summed over the pairs of classes."""
        full, slopes = _kernlab_encoder(columns), state.vectors.T @ state.weights
        starts = np.cumsum([0, *full.widths])
        for start, width, kept in zip(starts, full.widths, columns.widths, strict=False):
            if width > kept:
                slopes[start : start + width] -= slopes[start]
                slopes = np.delete(slopes, start, axis=0)
        return np.asarray(np.abs(slopes).sum(axis=1))


class Radial(Kernlab):
    """A support vector machine with a radial basis kernel: kernlab's `rbfdot`."""

    native_names = Kernlab.native_names | {"rbf_sigma": "sigma"}

    def kernel(self, x: Floats, args: Args, context: FitContext) -> Kernel:
        """The kernel. By default, sigma is midway between the outer deciles of 1 / distance^2."""
        if "rbf_sigma" in args:
            return Kernel("rbf", args["rbf_sigma"])
        generator = np.random.default_rng(derive_seed(context.seed, "sigma"))
        one, other = generator.integers(len(x), size=(2, max(len(x) // 2, _MIN_PAIRS)))
        squares = np.square(x[one] - x[other]).sum(axis=1)
        apart = squares[squares > 0] if squares.any() else [1]
        return Kernel("rbf", float(np.mean(1 / np.quantile(apart, [0.1, 0.9]))))


class Polynomial(Kernlab):
    """A support vector machine with a polynomial kernel: kernlab's `polydot`."""

    native_names = Kernlab.native_names | {"degree": "degree", "scale_factor": "scale"}
    defaults = {**Kernlab.defaults, "degree": 1, "scale_factor": 1.0}

    def native_args(self) -> Collection[str]:
        """The other kernels' arguments, and `offset`."""
        return (*super().native_args(), "offset")

    def kernel(self, x: Floats, args: Args, context: FitContext) -> Kernel:
        """The kernel."""
        return Kernel("poly", args["scale_factor"], args["degree"], args.get("offset", 1.0))


def _kernlab_encoder(encoder: Encoder) -> Encoder:
    """The encoder as kernlab has it: with no intercept, the first factor keeps every level."""
    for at, ((name, coding), *others) in enumerate(encoder.terms):
        if coding != "number" and not others:
            terms = (*encoder.terms[:at], ((name, "full"),), *encoder.terms[at + 1 :])
            return replace(encoder, terms=terms)
    return encoder


def _pairs(classes: int) -> Ints:
    return np.array(list(combinations(range(classes), 2)))


def _platt_scaling(scores: Floats, second: Any, context: FitContext) -> Floats:
    """Platt's method: logistic regression on targets that stop short of 0 and 1."""
    targets = np.where(second, 1 - 1 / (second.sum() + 2), 1 / ((~second).sum() + 2))
    ones = np.ones_like(scores)
    xy = np.array([ones, scores, ones]).T
    fit = fit_irls(xy, targets, ones, FAMILIES["binomial"], LINKS["logit"], context, maxit=100)
    return fit.solution.coefficients


def _pairwise_coupling(probabilities: Floats, classes: int) -> Floats:
    """Class probabilities from those of each pair, by Wu, Lin and Weng's second method."""
    if classes == 2:
        return np.hstack([1 - probabilities, probabilities])
    first, second = _pairs(classes).T
    system, own = np.zeros((len(probabilities), classes, classes)), np.arange(classes)
    system[:, first, second] = system[:, second, first] = -probabilities * (1 - probabilities)
    eye = np.eye(classes)
    system[:, own, own] = probabilities**2 @ eye[first] + (1 - probabilities) ** 2 @ eye[second]
    # Adding a constant leaves the best point on the simplex alone, and makes the system regular.
    solution = np.maximum(np.linalg.solve(system + 1, np.ones(classes)), 0)
    return np.asarray(solution / solution.sum(axis=1, keepdims=True))
