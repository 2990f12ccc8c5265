"""The xgboost engine of `boost_tree`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xgboost as xgb
from scipy.special import expit

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.engines.boosting import LibraryBooster, task_of
from tidyboost.engines.tree_arguments import BOOSTING_RANGES
from tidyboost.engines.xgboost import arguments, matrices, objectives
from tidyboost.engines.xgboost.dense_trees import for_any_matrix
from tidyboost.engines.xgboost.gradients import check_variation, custom_objective, initial_score
from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.engines.xgboost.matrices import Data
from tidyboost.engines.xgboost.tree_export import read_tree
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.protocols.engine import Args
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext, core_count


@dataclass(frozen=True)
class XGBoostState:
    """A fitted xgboost booster, with what is needed to give it rows and to read its output.

    Attributes:
        objective: The name of the objective, or `"custom"` for a user's function.
        event: The class that is coded as 1, if the objective is binary.
        missing: The value that marks a missing predictor.
        threads: The user's `nthread`, if any.
        direct: Whether `inplace_predict` works, which needs trees on the CPU.
        layout: The sparse layout of the training matrix, if it had one.
        training: Until the fit is over, the training rows and their matrix, whose margins xgboost
            has cached.
    """

    booster: xgb.Booster
    objective: str
    event: int | None
    missing: float
    threads: int | None
    direct: bool
    layout: SparseLayout | None = None
    training: tuple[DesignMatrix, xgb.DMatrix] | None = None

    def after_loading(self) -> "XGBoostState":
        """Set the number of threads for this machine, since the library's file has no settings."""
        threads = FitContext(threads=core_count()).threads_within(self.threads)
        self.booster.set_param({"nthread": threads})
        return self


class XGBoost(LibraryBooster[Data, XGBoostState]):
    """Gradient boosting with xgboost. It calls `Booster.update` itself, to pause between rounds."""

    name = "xgboost"
    encoding = "one_hot"
    float32 = float32_only = supports_sparse = True
    native_names, aliases = arguments.NATIVE_NAMES, arguments.ALIASES
    defaults = {"trees": 15}
    ranges = {
        **BOOSTING_RANGES,
        "alpha": dials.penalty_L1(),
        "lambda": dials.penalty_L2(),
        "scale_pos_weight": dials.scale_pos_weight(),
    }
    data_args = (
        *("max_bin", "tree_method", "booster", "updater", "missing", "device"),
        *("objective", "huber_slope", "tweedie_variance_power", "monotone_constraints"),
    )

    def native_args(self) -> Collection[str]:
        """The names of xgboost's parameters."""
        return arguments.native_args()

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the objective, the metric and the booster suit the outcome."""
        objectives.check_objective(args, outcome)
        objectives.check_metric(args, outcome)
        arguments.check_arguments(args, outcome)
        super().check(args, outcome)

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
        return matrices.training_matrix(train, args, context)

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[XGBoostState, int]]:
        """Train the booster, yielding after each round."""
        matrix, layout = data
        objective = objectives.objective_of(args, task_of(train.outcome))
        params = arguments.booster_params(train, args, self.library_args(args), context)
        if "base_score" not in params and (best := initial_score(train, args, matrix)) is not None:
            params["base_score"] = best
        binary = train.mode == "classification" and objective in objectives.BINARY
        state = XGBoostState(
            matrices.UnnamedBooster(params, [matrix]),
            objective="custom" if callable(args.get("objective")) else objective,
            event=train.event if binary else None,
            missing=args.get("missing", np.nan),
            threads=args.get("nthread"),
            direct=args.get("booster") != "gblinear" and args.get("device", "cpu") == "cpu",
            layout=layout,
            training=(train, matrix),
        )
        custom = custom_objective(train, args)
        for done in range(args["trees"]):
            state.booster.update(matrix, done, custom)
            yield state, done + 1

    def finish(self, state: XGBoostState, context: FitContext) -> XGBoostState:
        """Release the training data."""
        if context.keep_model:
            state.booster.set_param({"nthread": context.threads_within(state.threads)})
            state.booster.reset()
        return replace(state, training=None)

    def validation_loss(
        self, state: XGBoostState, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """Score the validation set by `eval_metric`: the last one, if there are several."""
        y = objectives.labels(rows, args)
        weights = objectives.validation_weights(rows, y, args)
        matrix = _matrix(state, rows, context, label=y, weight=weights)
        loss = objectives.validation_loss(state.booster, matrix, rows, args)
        return lambda _: [loss()]

    def staged_predictor(
        self, state: XGBoostState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Predict by count of rounds. xgboost caches a matrix's margins, and adds the new trees."""
        cached = state.training if state.training and state.training[0] is rows else None
        matrix = cached[1] if cached else _matrix(state, rows, context)
        options: Args = {"output_margin": state.objective == "custom", "validate_features": False}

        def predict(count: int) -> Prediction:
            scores = state.booster.predict(matrix, iteration_range=(0, count), **options)
            return _to_prediction(state, scores, rows)

        return predict

    def cut(self, state: XGBoostState, rounds: int) -> XGBoostState:
        """The model of the first rounds, as a slice of the booster."""
        return replace(state, booster=state.booster[:rounds])

    def predict(self, state: XGBoostState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict in place, which builds no DMatrix, where the booster can."""
        if not state.direct:
            return self.staged_predictor(state, rows, context)(0)
        kind = "margin" if state.objective == "custom" else "value"
        x = matrices.predictors(rows, state.layout, state.missing)
        scores = state.booster.inplace_predict(x, predict_type=kind, missing=state.missing)
        return _to_prediction(state, scores, rows)

    def importance(self, state: XGBoostState, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        linear = '"name":"gblinear"' in state.booster.save_config()
        scores = state.booster.get_score(importance_type="weight" if linear else "total_gain")
        gains = np.zeros(len(columns.names))
        for name, score in scores.items():
            gains[int(name[1:])] = np.abs(score).sum()
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(self, state: XGBoostState, rows: DesignMatrix, context: FitContext) -> Floats:
        """SHAP values, computed by xgboost on the scale of the link."""
        if objectives.VERSION < (3, 3) and '"multi_output_tree"' in state.booster.save_config():
            raise SpecError(
                "SHAP values under multi_strategy='multi_output_tree' need xgboost 3.3. Upgrade "
                "it, or fit the model without that argument."
            )
        return state.booster.predict(_matrix(state, rows, context), pred_contribs=True)

    def tree_structure(self, state: XGBoostState, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0."""
        return read_tree(_copy(state, slice(tree, tree + 1)), tree)

    def extract(self, state: XGBoostState, columns: Encoder) -> xgb.Booster:
        """A copy of the booster, with the columns' names unless xgboost refuses one."""
        booster = _copy(state, slice(None))
        booster.load_config(state.booster.save_config())
        if not set("[]<").intersection("".join(columns.names)):
            booster.feature_names = columns.names
        return booster


def _copy(state: XGBoostState, trees: slice) -> xgb.Booster:
    """A copy of the booster, in which these trees read a dense array and a sparse one alike."""
    if state.layout:
        return for_any_matrix(state.booster, state.layout, trees)
    return xgb.Booster(model_file=state.booster.save_raw())


def _matrix(
    state: XGBoostState, rows: DesignMatrix, context: FitContext, **info: Any
) -> xgb.DMatrix:
    """New rows as a `DMatrix`, laid out as the training rows were."""
    threads = context.threads_for(rows.cells, state.threads)
    x = matrices.predictors(rows, state.layout, state.missing)
    return matrices.UnnamedMatrix(x, missing=state.missing, nthread=threads, **info)


def _to_prediction(state: XGBoostState, scores: Floats, rows: DesignMatrix) -> Prediction:
    """Turn the booster's output into a `Prediction`, as its objective requires."""
    scores = scores.astype(np.float64)
    if rows.mode == "regression":
        if scores.ndim > 1:
            raise SpecError("The objective gives several numbers for a row. Fit a model for each.")
        return Prediction(scores)
    if state.event is None:
        if state.objective == "custom":
            return Prediction(scores.argmax(axis=1), decision=scores)
        return Prediction.of_probabilities(scores)
    if state.objective in ("custom", "binary:hinge"):
        margin = scores if state.objective == "custom" else 2 * scores - 1
        decision = np.outer(margin, [-1, 1] if state.event else [1, -1])
        return Prediction(decision.argmax(axis=1), decision=decision)
    probability = expit(scores) if state.objective == "binary:logitraw" else scores
    return Prediction.of_event(probability, state.event)
