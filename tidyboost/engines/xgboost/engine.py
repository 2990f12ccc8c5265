"""The xgboost engine of `boost_tree`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xgboost as xgb

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.data.survival import split
from tidyboost.engines.boosting import LibraryBooster, task_of
from tidyboost.engines.intercepts import offset_of
from tidyboost.engines.tree_arguments import BOOSTING_RANGES
from tidyboost.engines.xgboost import arguments, matrices, objectives, offsets
from tidyboost.engines.xgboost.gradients import (
    Objective,
    check_variation,
    custom_objective,
    initial_score,
)
from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.engines.xgboost.likelihoods import (
    DISTRIBUTION,
    NOISES,
    SCALE,
    AftLikelihood,
    AftNoise,
    aft_start,
    likelihood_of,
)
from tidyboost.engines.xgboost.objectives import AFT, COX
from tidyboost.engines.xgboost.state import XGBoostState
from tidyboost.engines.xgboost.tree_export import read_tree
from tidyboost.errors import DataError, SpecError
from tidyboost.params import dials
from tidyboost.params.ranges import listed, ranged
from tidyboost.protocols.engine import Args
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext


class Data(NamedTuple):
    """The training matrix, its sparse layout, and the intercept that is in its `base_margin`."""

    matrix: xgb.DMatrix
    layout: SparseLayout | None
    intercept: float = 0.0


class XGBoost(LibraryBooster[Data, XGBoostState]):
    """Gradient boosting with xgboost. It calls `Booster.update` itself, to pause between rounds."""

    name = "xgboost"
    modes = (*LibraryBooster.modes, "censored regression")
    encoding = "one_hot"
    float32 = float32_only = supports_sparse = True
    native_names, aliases = arguments.NATIVE_NAMES, arguments.ALIASES
    defaults = {"trees": 15}
    ranges = {
        **BOOSTING_RANGES,
        "alpha": dials.penalty_L1(),
        "lambda": dials.penalty_L2(),
        "scale_pos_weight": dials.scale_pos_weight(),
        DISTRIBUTION: listed(DISTRIBUTION, "Distribution of the Log Time", list(NOISES)),
        SCALE: ranged(SCALE, "Scale of the Log Time", (-1, 0.5), "log10"),
    }
    data_args = (
        *("max_bin", "tree_method", "booster", "updater", "missing", "device"),
        *("objective", "huber_slope", "tweedie_variance_power", "monotone_constraints"),
        *("base_score", "boost_from_average", "quantile_alpha"),
    )
    offset_objectives = {
        "log": "count:poisson",
        "identity": "reg:squarederror",
        "logit": "binary:logistic",
    }

    def native_args(self) -> Collection[str]:
        """The names of xgboost's parameters."""
        return arguments.native_args()

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the objective, the metric and the booster suit the outcome."""
        objectives.check_objective(args, outcome)
        objectives.check_metric(args, outcome)
        arguments.check_arguments(args, outcome)
        super().check(args, outcome)

    def check_offset(self, args: Args, outcome: Outcome) -> None:
        """Raise unless an objective is named, to whose margin an offset can be added."""
        super().check_offset(args, outcome)
        offsets.check_offset(args)

    def event_args(self, args: Args) -> Collection[str]:
        """Add a base score, a custom objective and one-sided metrics, which depend on the event."""
        names = [*super().event_args(args)]
        names += ["base_score"] * (args.get("base_score", 0.5) != 0.5)
        names += ["objective"] * callable(args.get("objective"))
        one_sided = any(part in objectives.stopping_metric(args) for part in ("aucpr", "@"))
        return names + ["eval_metric"] * one_sided

    def gives_probabilities(self, args: Args) -> bool:
        """False for the hinge loss, and for a custom objective, whose link is unknown."""
        objective = args.get("objective")
        return objective != "binary:hinge" and not callable(objective)

    def path_params(self, args: Args) -> Collection[str]:
        """`trees`, unless dropout reweights earlier trees or the booster is linear."""
        linear = args.get("booster") == "gblinear"
        return () if linear or arguments.has_dropout(args) else ("trees",)

    def draws_by_thread(self, args: Args) -> bool:
        """True if it samples rows or columns, for which xgboost has one generator per thread."""
        return any(name == "mtry" or "sampl" in name for name in args)

    def outcome_invariance(self, args: Args) -> Invariance:
        """The changes of the outcome's units that the objective allows."""
        return objectives.invariance(args)

    def predictor_invariance(self, args: Args) -> Invariance:
        """Any rescaling, unless a linear booster's penalty or a `missing` code has units."""
        missing = args.get("missing", np.nan)
        coded = not (isinstance(missing, float) and np.isnan(missing))
        trees = args.get("booster", "gbtree") in ("gbtree", "dart")
        return "shift_and_scale" if trees and not coded else "none"

    def data_key(self, args: Args, context: FitContext) -> str:
        """The cache key of the training matrix, which also depends on whether it may be sparse."""
        return repr((super().data_key(args, context), matrices.same_when_sparse(args, context)))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Check a numeric outcome, and build the training matrix."""
        if train.mode == "regression":
            objectives.check_domain(objectives.objective_of(args, "regression"), train, train.y)
            check_variation(train, args)
        matrix, layout = matrices.training_matrix(train, args, context)
        if (offset := offset_of(train)) is None:
            return Data(matrix, layout)
        self.check_offset(args, train.outcome)  # for values that were marked with tune()
        intercept = offsets.intercept(train, args, matrix)
        matrix.set_base_margin(offset + intercept)
        return Data(matrix, layout, intercept)

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[XGBoostState, int]]:
        """Train the booster, yielding after each round."""
        matrix, noise = data.matrix, None
        objective = objectives.objective_of(args, task_of(train.outcome))
        params = arguments.booster_params(train, args, self.library_args(args), context)
        if train.offset is not None:
            params["base_score"] = offsets.base_score(train, args, data.intercept)
        elif objective == AFT:
            location, noise = aft_start(train, args, context)
            params = {"base_score": float(np.exp(location)), **params, SCALE: noise.scale}
        elif objective == COX:
            params.setdefault("base_score", 1.0)
        elif (
            "base_score" not in params and (best := initial_score(train, args, matrix)) is not None
        ):
            params["base_score"] = best
        binary = train.mode == "classification" and objective in objectives.BINARY
        state = XGBoostState(
            matrices.UnnamedBooster(params, [matrix]),
            objective="custom" if callable(args.get("objective")) else objective,
            event=train.event if binary else None,
            missing=args.get("missing", np.nan),
            threads=args.get("nthread"),
            direct=args.get("booster") != "gblinear" and args.get("device", "cpu") == "cpu",
            layout=data.layout,
            training=(train, matrix),
            intercept=data.intercept,
            curves=noise,
        )
        custom = _gradients(state, train, args)
        for done in range(args["trees"]):
            state.booster.update(matrix, done, custom)
            yield state, done + 1

    def rounds_beside(
        self,
        data: Data,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[XGBoostState, int]]:
        """Run `rounds`, and after each estimate an AFT model's scale from the validation set.

        The errors on the training rows would give too small a scale, as the trees overfit them.
        """
        estimates = SCALE not in args and self.path_params(args)
        likelihood = margins = None
        for state, grown in self.rounds(data, train, args, context):
            if estimates and isinstance(noise := state.curves, AftNoise):
                likelihood = likelihood or AftLikelihood(validation, noise)
                margins = margins or state.staged_scores(validation, context)
                noise.validated_scales.append(likelihood.best_scale(margins(grown)))
            yield state, grown

    def finish(self, state: XGBoostState, context: FitContext) -> XGBoostState:
        """Release the training data. A Cox model keeps the rows, to serve fewer rounds too."""
        if state.objective == COX and state.training:
            state = replace(state.with_baseline(context), training=(state.training[0], None))
        else:
            state = replace(state, training=None)
        if context.keep_model:
            state.booster.set_param({"nthread": context.threads_within(state.threads)})
            state.booster.reset()
        return state

    def validation_loss(
        self, state: XGBoostState, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """Score the validation set by `eval_metric`: the last one, if there are several."""
        if rows.mode == "quantile regression":
            return super().validation_loss(state, rows, args, context)
        if rows.mode == "censored regression":
            return _likelihood_loss(state, rows, context)
        y = objectives.labels(rows, args)
        weights = objectives.validation_weights(rows, y, args)
        matrix = state.matrix(rows, context, label=y, weight=weights)
        loss = objectives.validation_loss(state.booster, matrix, rows, args)
        return lambda _: [loss()]

    def staged_predictor(
        self, state: XGBoostState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Predict by count of rounds. xgboost caches a matrix's margins, and adds the new trees."""
        scores = state.staged_scores(rows, context)
        curves = state.staged_curves(context)
        return lambda count: state.to_prediction(scores(count), rows, curves(count), context)

    def cut(self, state: XGBoostState, rounds: int) -> XGBoostState:
        """The model of the first rounds, as a slice of the booster."""
        state = replace(state, booster=state.booster[:rounds])
        if isinstance(state.curves, AftNoise):
            return replace(state, curves=state.curves.cut(rounds))
        return state.with_baseline(FitContext()) if state.objective == COX else state

    def predict(self, state: XGBoostState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict from all the rounds."""
        return state.to_prediction(state.scores(rows, context), rows, state.curves, context)

    def importance(self, state: XGBoostState, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        linear = '"name":"gblinear"' in state.booster.save_config()
        scores = state.booster.get_score(importance_type="weight" if linear else "total_gain")
        gains = np.zeros(len(columns.names))
        for name, score in scores.items():
            gains[int(name[1:])] = np.abs(score).sum()
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(self, state: XGBoostState, rows: DesignMatrix, context: FitContext) -> Floats:
        """SHAP values, computed by xgboost on the scale of the link. The bias has any offset."""
        if objectives.VERSION < (3, 3) and '"multi_output_tree"' in state.booster.save_config():
            raise SpecError(
                "SHAP values under multi_strategy='multi_output_tree' need xgboost 3.3. Upgrade "
                "it, or fit the model without that argument."
            )
        return state.booster.predict(state.matrix(rows, context), pred_contribs=True)

    def tree_structure(self, state: XGBoostState, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0."""
        return read_tree(state.plain_booster(slice(tree, tree + 1)), tree)

    def extract(self, state: XGBoostState, columns: Encoder) -> xgb.Booster:
        """A copy of the booster, with the columns' names unless xgboost refuses one."""
        booster = state.plain_booster(slice(None))
        booster.load_config(state.booster.save_config())
        if not set("[]<").intersection("".join(columns.names)):
            booster.feature_names = columns.names
        return booster


def _gradients(state: XGBoostState, train: DesignMatrix, args: Args) -> Objective | None:
    """The function that gives each round's gradients and hessians, or None to use xgboost's."""
    if train.mode != "censored regression":
        return custom_objective(train, args)
    likelihood = likelihood_of(train, state.curves)
    return lambda margin, _: likelihood.derivatives(margin)


def _likelihood_loss(
    state: XGBoostState, rows: DesignMatrix, context: FitContext
) -> Callable[[range], Sequence[float]]:
    """Score censored validation rows by their negative log-likelihood."""
    if not split(rows.y)[1].any():
        raise DataError(
            "Every validation row is censored, so they cannot say when to stop. Raise "
            "`validation`, or leave it and `stop_iter` out."
        )
    likelihood, margins = likelihood_of(rows, state.curves), state.staged_scores(rows, context)
    return lambda counts: [likelihood.loss(margins(count)) for count in counts]
