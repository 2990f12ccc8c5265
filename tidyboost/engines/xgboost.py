"""`boost_tree` on xgboost."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import xgboost as xgb
from scipy.special import expit

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.indicators import Indicators
from tidyboost.engines.sampling import BOOSTING_RANGES, check_mtry, mtry_range
from tidyboost.engines.xgboost_calls import Nameless, predict_rounds
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.running.interrupts import interrupts_deferred
from tidyboost.running.run import Run, core_count

_SKLEARN_ONLY = {"self", "kwargs", "callbacks", "importance_type", "enable_categorical"}
_SKLEARN_ONLY |= {"feature_types", "feature_weights", "max_cat_to_onehot", "max_cat_threshold"}
_FURTHER = {
    *("counts", "maximize", "num_class", "seed_per_iteration", "updater", "max_cached_hist_node"),
    *("rate_drop", "one_drop", "skip_drop", "sample_type", "normalize_type", "boost_from_average"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha", "feature_selector", "top_k"),
}
_NOT_PARAMS = {"trees", "stop_iter", "validation", "event_level", "counts", "maximize", "missing"}
_NOT_PARAMS |= {"mtry", "nthread"}

_TWO_CLASSES = ("binary:logistic", "reg:logistic", "binary:logitraw", "binary:hinge")
_ANY_CLASSES = ("multi:softprob", "multi:softmax")
_MAXIMIZED = ("auc", "pre", "map@", "ndcg", "ams@")

# Any other argument may tell a left-out cell from a stored one, so it keeps the matrix dense.
_SAME_WHEN_SPARSE = {
    *("trees", "tree_depth", "learn_rate", "min_n", "loss_reduction", "sample_size", "stop_iter"),
    *("validation", "event_level", "counts", "maximize", "nthread", "seed", "verbosity", "lambda"),
    *("alpha", "objective", "eval_metric", "scale_pos_weight", "base_score", "max_delta_step"),
    *("colsample_bytree", "max_bin", "tree_method", "num_class"),
}


@dataclass(frozen=True)
class Trees:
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
    training: tuple[Design, xgb.DMatrix] | None = None

    def after_loading(self) -> "Trees":
        """The trees, on this machine's threads: the library's file has no settings."""
        self.booster.set_param({"nthread": Run(threads=core_count()).threads_within(self.threads)})
        return self


Data = tuple[xgb.DMatrix, Indicators | None]


class _Parts(xgb.DataIter):
    """Rows that xgboost goes through four times as it bins them. Only the latest part is kept."""

    def __init__(self, parts: list[Design], read: Callable[[Design], dict[str, Any]]) -> None:
        super().__init__(release_data=len(parts) > 1)
        self._parts, self._left, self._read = parts, iter(parts), lru_cache(1)(read)

    def reset(self) -> None:
        self._left = iter(self._parts)

    def next(self, input_data: Callable[..., None]) -> bool:
        if (part := next(self._left, None)) is not None:
            input_data(**self._read(part))
        return part is not None


class XGBoost(Booster[Data, Trees]):
    """Drives `Booster.update` directly, which is faster than `xgb.train`."""

    name = "xgboost"
    encoding = "one_hot"
    takes_gaps = float32 = narrow = threaded = True
    native_names = {
        "mtry": "colsample_bynode",
        "trees": "n_estimators",
        "min_n": "min_child_weight",
        "tree_depth": "max_depth",
        "learn_rate": "eta",
        "loss_reduction": "gamma",
        "sample_size": "subsample",
        "stop_iter": "early_stopping_rounds",
    }
    converted = ("mtry",)
    aliases = {
        **dict.fromkeys(("nrounds", "num_boost_round"), "n_estimators"),
        **dict.fromkeys(("lambda_", "reg_lambda"), "lambda"),
        **dict.fromkeys(("n_jobs", "nthreads"), "nthread"),
        "learning_rate": "eta",
        "min_split_loss": "gamma",
        "early_stop": "early_stopping_rounds",
        "reg_alpha": "alpha",
        "random_state": "seed",
        "verbose": "verbosity",
    }
    defaults = {"trees": 15}
    ranges = {
        **BOOSTING_RANGES,
        "alpha": dials.penalty_L1(),
        "lambda": dials.penalty_L2(),
        "scale_pos_weight": dials.scale_pos_weight(),
    }
    data_args = ("max_bin", "tree_method", "booster", "updater", "missing", "device")

    def native_args(self) -> Collection[str]:
        """Those of the installed version's scikit-learn wrapper, and those that it omits."""
        wrapper = set(inspect.signature(xgb.XGBModel.__init__).parameters)
        return (wrapper - _SKLEARN_ONLY) | _FURTHER | set(self.aliases.values())

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """With `counts=False`, `mtry` is a proportion."""
        return self.ranges | mtry_range(args)

    def check(self, args: Args, outcome: Outcome) -> None:
        """The objective must suit the outcome, and `mtry` its units."""
        classes, objective = len(outcome.levels), args.get("objective")
        if isinstance(objective, str) and not _suits(objective, classes):
            suitable = _TWO_CLASSES * (classes == 2) + _ANY_CLASSES
            choices = listing(suitable) if classes else "a regression objective"
            raise SpecError(
                f"The objective {objective!r} does not suit {outcome.name!r}, which has "
                f"{f'{classes} classes' if classes else 'numbers'}. Use {choices}."
            )
        if args.get("num_class", classes) != classes:
            raise SpecError(f"`num_class` is found from {outcome.name!r}. Leave it out.")
        if "scale_pos_weight" in args and (classes != 2 or objective in _ANY_CLASSES):
            raise SpecError("`scale_pos_weight` needs two classes. Use case weights instead.")
        check_mtry(self.name, args)

    def event_args(self, args: Args) -> Collection[str]:
        """Class weights, constraints' directions, a starting score and one-sided losses."""
        names = [name for name in ("scale_pos_weight", "monotone_constraints") if name in args]
        names += ["base_score"] * (args.get("base_score", 0.5) != 0.5)
        names += ["objective"] * callable(args.get("objective"))
        return names + ["eval_metric"] * any(s in _watched(args) for s in ("aucpr", "@", "pre"))

    def gives_probabilities(self, args: Args) -> bool:
        """The hinge loss gives classes only, and a user's objective has an unknown link."""
        objective = args.get("objective")
        return objective != "binary:hinge" and not callable(objective)

    def path_params(self, args: Args) -> Collection[str]:
        """Dropout reweights earlier trees, and a linear booster has none."""
        dropout = args.get("rate_drop") or args.get("one_drop")
        return () if dropout or args.get("booster", "gbtree") != "gbtree" else ("trees",)

    def data_key(self, args: Args, run: Run) -> str:
        """The labels' coding and the matrix's layout matter too."""
        multi = args.get("objective") in _ANY_CLASSES
        return repr((super().data_key(args, run), multi, _may_be_sparse(args, run)))

    def prepare(self, train: Design, args: Args, run: Run) -> Data:
        """Bin the columns, where the tree method uses bins."""
        if _objective(args, train.classes) == "reg:squarederror":
            _check_spread(train)
        indicators = Indicators.find(train) if _may_be_sparse(args, run) else None

        def read(rows: Design) -> dict[str, Any]:
            x = indicators.matrix(rows) if indicators else rows.matrix(np.float32)
            labels = _labels(rows, _objective(args, rows.classes))
            return {"data": x, "label": labels, "weight": rows.weights}

        options = {
            "missing": args.get("missing", np.nan),
            "nthread": run.threads_for(train.cells, args.get("nthread")),
        }
        if not _binned(args):
            return xgb.DMatrix(**read(train), **options), indicators
        parts = _Parts([train] if indicators else train.parts(), read)  # sparse ones cost more
        with interrupts_deferred():  # xgboost reads the rows through a callback
            return xgb.QuantileDMatrix(parts, max_bin=args.get("max_bin"), **options), indicators

    def rounds(
        self, data: Data, train: Design, args: Args, run: Run
    ) -> Iterator[tuple[Trees, int]]:
        """Yield after each round."""
        matrix, indicators = data
        objective, params = _objective(args, train.classes), self._params(train, args, run)
        trees = Trees(
            Nameless(params, [matrix]),
            objective="custom" if callable(args.get("objective")) else objective,
            event=train.event if objective in _TWO_CLASSES and train.classes else None,
            missing=args.get("missing", np.nan),
            threads=args.get("nthread"),
            direct=args.get("booster") != "gblinear" and args.get("device", "cpu") == "cpu",
            indicators=indicators,
            training=(train, matrix),
        )
        custom = args["objective"] if trees.objective == "custom" else None
        for done in range(args["trees"]):
            trees.booster.update(matrix, done, custom)
            yield trees, done + 1

    def finish(self, state: Trees, run: Run) -> Trees:
        """Let go of the training data."""
        if run.keep:
            state.booster.set_param({"nthread": run.threads_within(state.threads)})
            state.booster.reset()
        return replace(state, training=None)

    def watch(
        self, state: Trees, rows: Design, args: Args, run: Run
    ) -> Callable[[range], Sequence[float]]:
        """xgboost's own `eval_metric`: the last one, if there are several."""
        labels = _labels(rows, _objective(args, rows.classes))
        matrix = _matrix(state, rows, run, label=labels, weight=rows.weights)
        metric = _watched(args)
        sign = -1 if args.get("maximize", metric == "map" or metric.startswith(_MAXIMIZED)) else 1
        return lambda _: [sign * float(state.booster.eval_set([(matrix, "")]).rpartition(":")[2])]

    def follow(self, state: Trees, rows: Design, run: Run) -> Callable[[int], Prediction]:
        """xgboost remembers each matrix's margins, and adds only the new trees to them."""
        own = state.training if state.training and state.training[0] is rows else None
        matrix = own[1] if own else _matrix(state, rows, run)
        predict = partial(predict_rounds, state.booster, matrix, margin=state.objective == "custom")
        return lambda count: _read(state, predict(count), rows)

    def cut(self, state: Trees, rounds: int) -> Trees:
        """A slice of the booster."""
        return replace(state, booster=state.booster[:rounds])

    def predict(self, state: Trees, rows: Design, run: Run) -> Prediction:
        """Predict in place, which builds no DMatrix, where the booster can."""
        if not state.direct:
            return self.follow(state, rows, run)(0)
        kind = "margin" if state.objective == "custom" else "value"
        x = _cells(state, rows)
        scores = state.booster.inplace_predict(x, predict_type=kind, missing=state.missing)
        return _read(state, scores, rows)

    def importance(self, state: Trees, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        linear = '"name":"gblinear"' in state.booster.save_config()
        scores = state.booster.get_score(importance_type="weight" if linear else "total_gain")
        gains = np.array([np.abs(scores.get(f"f{j}", 0)).sum() for j in range(len(columns.names))])
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(self, state: Trees, rows: Design, run: Run) -> Floats:
        """The library's own."""
        return state.booster.predict(_matrix(state, rows, run), pred_contribs=True)

    def alike(self, state: Trees, column: int, values: Floats) -> Floats:
        """Which of the trees' cuts each lies between."""
        if not state.direct or not np.isnan(state.missing):
            return values
        found = re.findall(rf"\[f{column}<([^]]+)]", "".join(state.booster.get_dump()))
        cuts = np.unique(np.array(found, np.float32))
        return np.searchsorted(cuts, values.astype(np.float32), "right").astype(float)

    def extract(self, state: Trees, columns: Encoder) -> xgb.Booster:
        """A copy of the booster, with the columns' names unless xgboost refuses one."""
        booster = xgb.Booster(model_file=state.booster.save_raw())
        booster.load_config(state.booster.save_config())
        if not set("[]<").intersection("".join(columns.names)):
            booster.feature_names = columns.names
        return booster

    def _params(self, train: Design, args: Args, run: Run) -> dict[str, Any]:
        params = {self.native_names.get(k, k): v for k, v in args.items() if k not in _NOT_PARAMS}
        params["objective"] = _objective(args, train.classes)
        params["nthread"] = run.threads_for(train.cells, args.get("nthread"))
        params.pop("num_class", None)
        if params["objective"] in _ANY_CLASSES:
            params["num_class"] = train.classes
        if "mtry" in args:
            # xgboost rounds the share down to whole columns, so 13/22 alone would give it 12.
            counted = min((args["mtry"] + 0.5) / train.width, 1)
            params["colsample_bynode"] = counted if args.get("counts", True) else args["mtry"]
        params.setdefault("seed", run.seed)
        if metric := _watched(args):
            params["eval_metric"] = metric
        for name in ("monotone_constraints", "interaction_constraints"):
            if name in params:
                params[name] = _by_position(name, params[name], train.encoder.names)
        return params


def _check_spread(train: Design) -> None:
    """A split's gain is a 32-bit number that must pass 1e-6, and it is at most this sum."""
    squares = float(np.var(train.y)) * len(train)
    if np.ptp(train.y) and not 1e-6 < squares < 1e36:
        raise DataError(
            f"The outcome {train.outcome.name!r} has a standard deviation of "
            f"{np.std(train.y):.3g}, at which xgboost finds no splits. Rescale it, or take its log."
        )


def _suits(objective: str, classes: int) -> bool:
    if not classes:
        return not objective.startswith(("multi:", "binary:hinge", "binary:logitraw"))
    return objective in _ANY_CLASSES or (objective in _TWO_CLASSES and classes == 2)


def _objective(args: Args, classes: int) -> str:
    given = args.get("objective")
    if isinstance(given, str):
        return "multi:softprob" if given == "multi:softmax" else given  # the same trees
    return {0: "reg:squarederror", 2: "binary:logistic"}.get(classes, "multi:softprob")


def _watched(args: Args) -> str:
    metric = args.get("eval_metric", "")
    metric = metric[-1] if isinstance(metric, list | tuple) and metric else metric
    if not isinstance(metric, str):
        raise SpecError(f"`eval_metric` must name one of xgboost's metrics, not {metric!r}.")
    return metric


def _by_position(name: str, constraints: Any, columns: Sequence[str]) -> str:
    """Constraints that may name columns, as the text that xgboost reads."""

    def position(column: str | int) -> int:
        if isinstance(column, str) and column not in columns:
            raise SpecError(f"`{name}` names {column!r}. The columns are {listing(columns)}.")
        return columns.index(column) if isinstance(column, str) else int(column)

    if isinstance(constraints, str):
        return constraints
    if name == "interaction_constraints":
        return str([[position(column) for column in group] for group in constraints])
    if isinstance(constraints, dict):
        signs = {position(column): sign for column, sign in constraints.items()}
        constraints = [signs.get(column, 0) for column in range(len(columns))]
    return f"({','.join(str(int(sign)) for sign in constraints)})"


def _binned(args: Args) -> bool:
    plain = args.get("booster") != "gblinear" and "updater" not in args
    return plain and args.get("tree_method", "hist") in ("hist", "auto")


def _may_be_sparse(args: Args, run: Run) -> bool:
    return not run.keep and _binned(args) and _SAME_WHEN_SPARSE.issuperset(args)


def _labels(rows: Design, objective: str) -> Floats:
    return rows.y == rows.event if rows.classes and objective in _TWO_CLASSES else rows.y


def _cells(state: Trees, rows: Design) -> Any:
    return state.indicators.matrix(rows) if state.indicators else rows.matrix(np.float32)


def _matrix(state: Trees, rows: Design, run: Run, **info: Any) -> xgb.DMatrix:
    threads = run.threads_for(rows.cells, state.threads)
    return xgb.DMatrix(_cells(state, rows), missing=state.missing, nthread=threads, **info)


def _read(state: Trees, scores: Floats, rows: Design) -> Prediction:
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
