"""Support vector machines as R's kernlab defines them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.special import expit

from tidyboost.arguments import flag, number, positive
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.blas import row_blocks
from tidyboost.engines.linear.scaling import standardize
from tidyboost.engines.svm.probabilities import class_pairs, pairwise_coupling, platt_scaling
from tidyboost.engines.svm.similarity import Kernel
from tidyboost.params import dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.resampling.inner import inner_folds
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed

_MIN_PROBABILITY = 1e-7
_MIN_PAIRS = 1000
_MAX_DENSE_PAIRS = 300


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
        sums = self.kernel.weighted_sums(x, self.vectors, self._weights, context or FitContext())
        return sums + self.intercepts

    @cached_property
    def _weights(self) -> Any:
        """With many classes, the weights are sparse: a vector has none outside its own pairs."""
        return csc_array(self.weights) if len(self.intercepts) > _MAX_DENSE_PAIRS else self.weights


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

        def by_class(rows: Ints) -> list[Ints]:
            return [rows[y[rows] == each] for each in range(train.classes)]

        def solve(first: Ints, second: Ints) -> _PairModel:
            # As in libsvm, the first class is the positive one, which decides tied steps.
            both, signs = np.append(first, second), np.repeat([1.0, -1], [len(first), len(second)])
            bounds = cost * np.minimum(signs, 0), cost * np.maximum(signs, 0)
            found, intercept = solve_dual(kernel, context, x[both], signs, *bounds, 0, **options)
            return _PairModel(both[found != 0], -found[found != 0], -intercept)

        def scores(model: _PairModel, first: Ints, second: Ints) -> tuple[Floats, Floats]:
            rows, weights = x[np.append(first, second)], model.weights[:, None]
            sums = kernel.weighted_sums(rows, x[model.rows], weights, context)[:, 0]
            return sums[: len(first)] + model.intercept, sums[len(first) :] + model.intercept

        def sigmoid(model: _PairModel, a: int, b: int) -> tuple[float, float]:
            usable = [(kept, held) for kept, held in folds if len(kept[a]) and len(kept[b])]
            parts = [scores(solve(kept[a], kept[b]), held[a], held[b]) for kept, held in usable]
            sides = [np.concatenate(side) for side in zip(*parts, strict=True)]
            can_hold_out = sides and all(map(len, sides))  # unless a class is too rare
            return platt_scaling(*(sides if can_hold_out else scores(model, own[a], own[b])))

        own, pairs = by_class(np.arange(len(x))), class_pairs(train.classes).tolist()
        models, sigmoids = [solve(own[a], own[b]) for a, b in pairs], None
        if self.gives_probabilities(args):
            seed = derive_seed(context.seed, "probabilities")
            splits = inner_folds(train.dataset.row_metadata, y, v=3, seed=seed)
            folds = [(by_class(kept), by_class(held)) for kept, held in splits]
            sigmoids = np.array(
                [sigmoid(m, *pair) for m, pair in zip(models, pairs, strict=True)]
            ).T
        used = np.unique(np.concatenate([model.rows for model in models]))
        weights, intercepts = np.zeros((len(used), len(pairs))), [m.intercept for m in models]
        for column, model in enumerate(models):
            weights[used.searchsorted(model.rows), column] = model.weights
        return SvmState(kernel, centres, scales, x[used], weights, np.array(intercepts), sigmoids)

    def predict(self, state: SvmState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict. As in R, the class comes from the votes, and need not be the most probable."""
        x = replace(rows, encoder=_kernlab_encoder(rows.encoder)).matrix()
        if rows.mode == "regression":
            return Prediction(state.predict(x, context)[:, 0])
        first, second = np.eye(rows.classes)[class_pairs(rows.classes).T]
        classes, values = np.empty(len(x), np.intp), np.empty((len(x), rows.classes))
        for part in row_blocks(len(x), rows.classes**2):
            scores = state.predict(x[part], context)
            classes[part] = ((scores > 0) @ (second - first) + first.sum(axis=0)).argmax(axis=1)
            if state.sigmoids is None:
                values[part] = scores @ (second - first)
            else:
                by_pair = expit(state.sigmoids[0] + state.sigmoids[1] * scores)
                by_pair = np.clip(by_pair, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
                values[part] = pairwise_coupling(by_pair, rows.classes)
        if state.sigmoids is None:
            return Prediction(classes, decision=values)
        return Prediction(classes, values)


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
