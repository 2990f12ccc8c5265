"""The earth engine of `mars` and of `discrim_flexible`."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from tidyboost.arguments import number, one_of, proportion, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.blas import one_thread
from tidyboost.engines.linear.inference import weighted_rows
from tidyboost.engines.mars import classifiers
from tidyboost.engines.mars.forward import ForwardParams, forward_pass
from tidyboost.engines.mars.knots import best_knots
from tidyboost.engines.mars.pruning import SEARCHES, gcv, winning_sizes
from tidyboost.engines.mars.regression import Regression
from tidyboost.engines.mars.state import MarsState
from tidyboost.engines.mars.terms import Term, basis, term_name
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.params.ranges import Parameter, ranged
from tidyboost.protocols.engine import Args, Engine
from tidyboost.resampling.inner import inner_folds
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.jit import is_compiled

_FOLDS, _MAX_TERMS, _FEW_TERMS = 5, 1000, 5
# An exhaustive search for more than a few terms is refused on a wide table.
_QUICK_PRUNING = dials.prune_method([method for method in SEARCHES if method != "exhaustive"])


class _Rows(NamedTuple):
    """The training rows that have some weight, whose responses are `center + scale * y`."""

    design: DesignMatrix
    x: Floats
    y: Floats
    weights: Floats
    center: Floats
    scale: float


class Earth(Engine[list[Term], MarsState]):
    """MARS. For classes, least squares chooses the terms and logistic regression weights them."""

    name = "earth"
    native_names = {"num_terms": "nprune", "prod_degree": "degree", "prune_method": "pmethod"}
    defaults = {"num_terms": _MAX_TERMS, "prod_degree": 1, "prune_method": "backward"}
    ranges = {
        "num_terms": dials.num_terms((2, _FEW_TERMS)),
        "prune_method": dials.prune_method(),
        "nk": dials.max_num_terms(),
        "penalty": ranged("penalty", "GCV Penalty per Knot", (2, 4), None),
    }
    data_args = ForwardParams._fields
    _class_link: ClassVar[Literal["logit", "softmax"]] = "logit"

    def native_args(self) -> Collection[str]:
        """The settings of the forward pass, and those by which pruning chooses a size."""
        return (*ForwardParams._fields[1:], "penalty", "nfold")

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """Leave the exhaustive search out, unless `num_terms` is small or has its default range."""
        few = args["num_terms"] == Tune() or args["num_terms"] in range(_FEW_TERMS + 1)
        return self.ranges if few else {**self.ranges, "prune_method": _QUICK_PRUNING}

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate the arguments."""
        _forward_params(args, 1)
        whole("nfold", args.get("nfold", _FOLDS), minimum=2)
        one_of("prune_method", args["prune_method"], SEARCHES)
        if "nfold" in args and args["prune_method"] != "cv":
            raise SpecError("`nfold` does nothing without prune_method='cv'. Leave it out.")

    def compile_seconds(self, args: Args, outcome: Outcome) -> float:
        """Roughly how long the search for knots will take to compile, or 0 if it has."""
        return 0.0 if is_compiled(best_knots) else 1.0

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> list[Term]:
        """Run the forward pass, which every way of pruning shares."""
        rows, params = self._rows(train), _forward_params(args, train.width)
        with one_thread(context):
            return forward_pass(rows.x, rows.y, rows.weights, params, context)

    def fit(
        self, data: list[Term], train: DesignMatrix, args: Args, context: FitContext
    ) -> MarsState:
        """Prune the terms, and fit the model that is best under each limit on their number."""
        rows, method = self._rows(train), args["prune_method"]
        penalty = args.get("penalty", 3 if args["prod_degree"] > 1 else 2)
        with one_thread(context):
            regression = Regression(data, rows.x, rows.y, rows.weights)
            subsets = regression.subsets(method, args["num_terms"], context)
            scores = gcvs = gcv(subsets.errors, len(rows.x), penalty)
            if method == "cv":
                scores = _held_out_errors(rows, len(gcvs), args, context)
            sizes = range(1, len(gcvs) + 1) if method == "none" else winning_sizes(scores)
            chosen = [subsets.members[size - 1] for size in sizes]
            coefficients = [self._coefficients(regression, m, rows, context) for m in chosen]
        levels = train.outcome.levels if coefficients[0].shape[1] > 1 else ()
        return MarsState(
            tuple(data),
            tuple(map(tuple, subsets.members[: sizes[-1]])),
            tuple(sizes),
            tuple(map(regression.restored, chosen, coefficients)),
            self._class_link if train.classes else "identity",
            tuple(map(str, levels)),
            _summary(subsets.errors, gcvs, sizes[-1], rows),
        )

    def predict(self, state: MarsState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict numbers, or class probabilities."""
        return next(self.predict_path(state, rows, [{"num_terms": _MAX_TERMS}], context))[1]

    def path_params(self, args: Args) -> Collection[str]:
        """`num_terms`, since pruning finds a subset of every size."""
        return ("num_terms",)

    def path_branch(self, args: Args) -> Hashable:
        """Keep exhaustive searches apart, so that one that is too large does not fail the rest."""
        return args["num_terms"] if args["prune_method"] == "exhaustive" else None

    def predict_path(
        self, state: MarsState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict with the best model under each limit."""
        x = rows.matrix(order="F")
        make = Prediction if state.link == "identity" else Prediction.of_probabilities
        return enumerate(make(state.limited(point["num_terms"]).predict(x)) for point in points)

    def coefficients(self, state: MarsState, encoder: Encoder, level: float | None) -> Columns:
        """Each term's coefficient, for each class if they all have a score."""
        if level is not None:
            raise SpecError(
                "MARS chooses its terms by the outcome, so their coefficients have no confidence "
                "intervals. Leave `conf_int` out."
            )
        terms, estimates = state.model()
        names = [term_name(term, encoder.names) for term in terms]
        classes = {"class": np.repeat(state.classes, len(terms))} if state.classes else {}
        return {**classes, "term": names * estimates.shape[1], "estimate": estimates.ravel("F")}

    def summary(self, state: MarsState) -> Mapping[str, Any]:
        """The measures of the least squares fit."""
        return state.summary

    def importance(self, state: MarsState, encoder: Encoder) -> Floats:
        """The number of pruning's subsets, up to the model's size, that use each column."""
        counts = np.zeros(encoder.width)
        for subset in state.subsets:
            counts[[column for term in subset for column, _, _ in state.terms[term]]] += 1
        return counts

    def _rows(self, train: DesignMatrix) -> _Rows:
        design, weights = weighted_rows(train)
        weights = weights / weights.mean()
        y, center, scale = design.y[:, None], np.zeros(1), 1.0
        if train.classes:
            y = self._class_responses(design, weights)
        else:
            center = np.median(y, axis=0)
            scale = float(np.abs(y - center).max()) or 1.0
        return _Rows(design, design.matrix(order="F"), (y - center) / scale, weights, center, scale)

    def _class_responses(self, design: DesignMatrix, weights: Floats) -> Floats:
        return classifiers.indicators(design.y, design.classes)

    def _coefficients(
        self, regression: Regression, members: list[int], rows: _Rows, context: FitContext
    ) -> Floats:
        if rows.design.classes:
            values = regression.values[:, members]
            return classifiers.logistic_regressions(values, rows.y, rows.weights, context)
        coefficients = rows.scale * regression.coefficients(members)
        coefficients[0] += rows.center
        return coefficients


class FlexibleDiscriminant(Earth):
    """Linear discriminant analysis of the terms that MARS chooses, as in R's `mda::fda`."""

    modes: ClassVar[tuple[Mode, ...]] = ("classification",)
    ranges = {**Earth.ranges, "num_terms": dials.num_terms(), "prune_method": _QUICK_PRUNING}
    _class_link = "softmax"

    def _class_responses(self, design: DesignMatrix, weights: Floats) -> Floats:
        return np.asarray(classifiers.class_scores(_priors(design, weights))[design.y])

    def _coefficients(
        self, regression: Regression, members: list[int], rows: _Rows, context: FitContext
    ) -> Floats:
        values, priors = regression.values[:, members], _priors(rows.design, rows.weights)
        coefficients = regression.coefficients(members)
        return classifiers.discriminant_functions(values, coefficients, rows.weights, priors)


def _priors(design: DesignMatrix, weights: Floats) -> Floats:
    return np.asarray(np.bincount(design.y, weights) / weights.sum())


def _forward_params(args: Args, width: int) -> ForwardParams:
    given = {name: args[name] for name in ForwardParams._fields if name in args}
    params = ForwardParams(**{"nk": min(200, max(20, 2 * width)) + 1, **given})
    return ForwardParams(
        params.prod_degree,
        whole("nk", params.nk, minimum=3, maximum=_MAX_TERMS),
        proportion("thresh", params.thresh, zero=True),
        whole("minspan", params.minspan, minimum=0),
        whole("endspan", params.endspan, minimum=0),
        whole("fast_k", params.fast_k, minimum=0),
        number("fast_beta", params.fast_beta, minimum=0),
    )


def _held_out_errors(rows: _Rows, sizes: int, args: Args, context: FitContext) -> Floats:
    """Each size's squared error in cross-validation. Every fold chooses its own terms."""
    metadata, v = rows.design.dataset.row_metadata, int(args.get("nfold", _FOLDS))
    errors, params = np.zeros(sizes), _forward_params(args, rows.design.width)
    for kept, held in inner_folds(metadata, rows.design.y, v=v, seed=context.seed):
        training = np.asfortranarray(rows.x[kept]), rows.y[kept], rows.weights[kept]
        terms = forward_pass(*training, params, context)
        regression, values = Regression(terms, *training), basis(terms, rows.x[held])
        subsets = regression.subsets("backward", sizes, context).members
        for size in range(sizes):
            members = subsets[min(size, len(subsets) - 1)]
            coefficients = regression.restored(members, regression.coefficients(members))
            residuals = rows.y[held] - values[:, members] @ coefficients
            errors[size] += rows.weights[held] @ np.square(residuals).sum(axis=1)
    return errors


@np.errstate(all="ignore")  # a constant outcome has no error to explain
def _summary(errors: Floats, gcvs: Floats, size: int, rows: _Rows) -> dict[str, float]:
    """The measures of fit that `glance` reports."""
    return {
        "r.squared": float(1 - errors[size - 1] / errors[0]),
        "gcv": float(gcvs[size - 1] * rows.scale * rows.scale),
        "gcv.r.squared": float(1 - gcvs[size - 1] / gcvs[0]),
        "num_terms": size,
        "nobs": len(rows.x),
    }
