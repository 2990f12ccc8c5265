"""`boost_tree` on xgboost."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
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
from tidyboost.engines.tree_arguments import BOOSTING_RANGES, check_mtry, mtry_range
from tidyboost.engines.xgboost.arguments import (
    ALIASES,
    NATIVE_NAMES,
    booster_params,
    check_booster,
    has_dropout,
    native_args,
)
from tidyboost.engines.xgboost.calls import Nameless, round_predictor
from tidyboost.engines.xgboost.gradients import check_variation, gradients, start
from tidyboost.engines.xgboost.indicators import Indicators
from tidyboost.engines.xgboost.matrices import Data, cells, labels, may_be_sparse, training_matrix
from tidyboost.engines.xgboost.objectives import (
    TWO_CLASSES,
    VERSION,
    check_domain,
    check_metric,
    check_objective,
    invariance,
    objective_of,
    watched_metric,
)
from tidyboost.engines.xgboost.stopping import validation_loss, validation_weights
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext, core_count


@dataclass(frozen=True)
class XGBoostState:
    """A booster, and how to hand rows to it and read its answers.

    Until the fit is over, `training` pairs its rows with their matrix, whose margins are known.
    """

    booster: xgb.Booster
    objective: str
    event: int | None
    missing: float
    threads: int | None
    direct: bool
    indicators: Indicators | None = None
    training: tuple[DesignMatrix, xgb.DMatrix] | None = None

    def after_loading(self) -> "XGBoostState":
        """The trees, on this machine's threads: the library's file has no settings."""
        self.booster.set_param(
            {"nthread": FitContext(threads=core_count()).threads_within(self.threads)}
        )
        return self


class XGBoost(Booster[Data, XGBoostState]):
    """Drives `Booster.update` directly, which is faster than `xgb.train`."""

    name = "xgboost"
    encoding = "one_hot"
    supports_missing = float32 = float32_only = threaded = True
    native_names, aliases, converted = NATIVE_NAMES, ALIASES, ("mtry",)
    defaults = {"trees": 15}
    ranges = {
        **BOOSTING_RANGES,
        "alpha": dials.penalty_L1(),
        "lambda": dials.penalty_L2(),
        "scale_pos_weight": dials.scale_pos_weight(),
    }
    data_args = (
        *("max_bin", "tree_method", "booster", "updater", "missing", "device"),
        *("objective", "huber_slope", "tweedie_variance_power"),
    )

    def native_args(self) -> Collection[str]:
        """The library's own."""
        return native_args()

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """With `counts=False`, `mtry` is a proportion."""
        return self.ranges | mtry_range(args)

    def check(self, args: Args, outcome: Outcome) -> None:
        """The objective, metric and booster must suit the outcome, and `mtry` its units."""
        check_objective(args, outcome)
        check_metric(args, outcome)
        check_booster(args, outcome)
        check_mtry(self.name, args)

    def event_args(self, args: Args) -> Collection[str]:
        """Class weights, constraints' directions, a starting score and one-sided losses."""
        names = [name for name in ("scale_pos_weight", "monotone_constraints") if name in args]
        names += ["base_score"] * (args.get("base_score", 0.5) != 0.5)
        names += ["objective"] * callable(args.get("objective"))
        one_sided = any(part in watched_metric(args) for part in ("aucpr", "@"))
        return names + ["eval_metric"] * one_sided

    def gives_probabilities(self, args: Args) -> bool:
        """The hinge loss gives classes only, and a user's objective has an unknown link."""
        objective = args.get("objective")
        return objective != "binary:hinge" and not callable(objective)

    def path_params(self, args: Args) -> Collection[str]:
        """Dropout reweights earlier trees, and a linear booster has none."""
        return () if has_dropout(args) or args.get("booster") == "gblinear" else ("trees",)

    def draws_by_thread(self, args: Args) -> bool:
        """If it samples rows or columns."""
        return any(name == "mtry" or "sampl" in name for name in args)

    def outcome_invariance(self, args: Args) -> Invariance:
        """That of the objective."""
        return invariance(args)

    def predictor_invariance(self, args: Args) -> Invariance:
        """A linear booster's penalties and the `missing` code are in the predictors' own units."""
        missing = args.get("missing", np.nan)
        coded = not (isinstance(missing, float) and np.isnan(missing))
        trees = args.get("booster", "gbtree") in ("gbtree", "dart")
        return "shift_and_scale" if trees and not coded else "none"

    def data_key(self, args: Args, context: FitContext) -> str:
        """The matrix's layout matters too."""
        return repr((super().data_key(args, context), may_be_sparse(args, context)))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Bin the columns, where the tree method uses bins."""
        if not train.classes:
            check_domain(objective_of(args, 0), train, train.y)
            check_variation(train, args)
        return training_matrix(train, args, context)

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[XGBoostState, int]]:
        """Yield after each round."""
        matrix, indicators = data
        objective = objective_of(args, train.classes)
        params = booster_params(train, args, self.library_args(args), context)
        if "base_score" not in params and (best := start(train, args, matrix)) is not None:
            params["base_score"] = best
        trees = XGBoostState(
            Nameless(params, [matrix]),
            objective="custom" if callable(args.get("objective")) else objective,
            event=train.event if objective in TWO_CLASSES and train.classes else None,
            missing=args.get("missing", np.nan),
            threads=args.get("nthread"),
            direct=args.get("booster") != "gblinear" and args.get("device", "cpu") == "cpu",
            indicators=indicators,
            training=(train, matrix),
        )
        custom = gradients(train, args)
        for done in range(args["trees"]):
            trees.booster.update(matrix, done, custom)
            yield trees, done + 1

    def finish(self, state: XGBoostState, context: FitContext) -> XGBoostState:
        """Let go of the training data."""
        if context.keep_model:
            state.booster.set_param({"nthread": context.threads_within(state.threads)})
            state.booster.reset()
        return replace(state, training=None)

    def validation_loss(
        self, state: XGBoostState, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """xgboost's own `eval_metric`: the last one, if there are several."""
        y = labels(rows, args)
        matrix = _matrix(state, rows, context, label=y, weight=validation_weights(rows, y, args))
        loss = validation_loss(state.booster, matrix, rows, args)
        return lambda _: [loss()]

    def staged_predictor(
        self, state: XGBoostState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """xgboost remembers each matrix's margins, and adds only the new trees to them."""
        own = state.training if state.training and state.training[0] is rows else None
        matrix = own[1] if own else _matrix(state, rows, context)
        predict = round_predictor(state.booster, matrix, margin=state.objective == "custom")
        return lambda count: _read(state, predict(count), rows)

    def cut(self, state: XGBoostState, rounds: int) -> XGBoostState:
        """A slice of the booster."""
        return replace(state, booster=state.booster[:rounds])

    def predict(self, state: XGBoostState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict in place, which builds no DMatrix, where the booster can."""
        if not state.direct:
            return self.staged_predictor(state, rows, context)(0)
        kind = "margin" if state.objective == "custom" else "value"
        x = cells(rows, state.indicators)
        scores = state.booster.inplace_predict(x, predict_type=kind, missing=state.missing)
        return _read(state, scores, rows)

    def importance(self, state: XGBoostState, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        linear = '"name":"gblinear"' in state.booster.save_config()
        scores = state.booster.get_score(importance_type="weight" if linear else "total_gain")
        gains = np.array([np.abs(scores.get(f"f{j}", 0)).sum() for j in range(len(columns.names))])
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(self, state: XGBoostState, rows: DesignMatrix, context: FitContext) -> Floats:
        """The library's own."""
        if VERSION < (3, 3) and '"multi_output_tree"' in state.booster.save_config():
            raise SpecError(
                "SHAP values under multi_strategy='multi_output_tree' need xgboost 3.3. Upgrade "
                "it, or fit the model without that argument."
            )
        return state.booster.predict(_matrix(state, rows, context), pred_contribs=True)

    def cuts(self, state: XGBoostState) -> Mapping[int, Floats] | None:
        """Read from the trees' dump."""
        if not state.direct or not np.isnan(state.missing):
            return None
        found: dict[int, list[str]] = {}
        for column, cut in re.findall(r"\[f(\d+)<([^]]+)]", "".join(state.booster.get_dump())):
            found.setdefault(int(column), []).append(cut)
        return {column: np.unique(np.array(cuts, np.float32)) for column, cuts in found.items()}

    def extract(self, state: XGBoostState, columns: Encoder) -> xgb.Booster:
        """A copy of the booster, with the columns' names unless xgboost refuses one."""
        booster = xgb.Booster(model_file=state.booster.save_raw())
        booster.load_config(state.booster.save_config())
        if not set("[]<").intersection("".join(columns.names)):
            booster.feature_names = columns.names
        return booster


def _matrix(
    state: XGBoostState, rows: DesignMatrix, context: FitContext, **info: Any
) -> xgb.DMatrix:
    threads = context.threads_for(rows.cells, state.threads)
    x = cells(rows, state.indicators)
    return xgb.DMatrix(x, missing=state.missing, nthread=threads, **info)


def _read(state: XGBoostState, scores: Floats, rows: DesignMatrix) -> Prediction:
    scores = scores.astype(np.float64)
    if not rows.classes:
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
    chance = expit(scores) if state.objective == "binary:logitraw" else scores
    return Prediction.of_event(chance, state.event)
