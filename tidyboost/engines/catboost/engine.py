"""`boost_tree` on CatBoost."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import catboost as cb
import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance, Rescaling
from tidyboost.engines.catboost.arguments import (
    check_arguments,
    complete,
    fit_parameters,
    on_gpu,
    watched_metric,
)
from tidyboost.engines.catboost.losses import (
    LABEL_ARGS,
    LOG_LINK,
    TWO_CLASSES,
    Metric,
    check_outcome,
    loss_of,
    metric_of,
    shrinking,
    start_of,
    training_weights,
    undo_start,
    units_of,
)
from tidyboost.engines.catboost.serialization import rebuilt
from tidyboost.engines.tree_arguments import BOOSTING_RANGES, check_mtry, mtry_range
from tidyboost.errors import DataError, SpecError
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter
from tidyboost.params.scales import ranged
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

# These name columns or classes, write files, or stop and cut the model, all of which we do.
_OURS = {
    *("self", "cat_features", "text_features", "embedding_features", "ignored_features"),
    *("class_names", "classes_count", "target_border", "train_dir", "allow_writing_files"),
    *("save_snapshot", "snapshot_file", "snapshot_interval", "output_borders", "callback"),
    *("use_best_model", "best_model_min_trees", "od_pval", "od_type", "eval_fraction"),
    *("metric_period", "logging_level", "silent", "custom_loss", "custom_metric"),
    "final_ctr_computation_mode",  # skipping that work leaves a model that crashes
}
_LINKS: dict[str, Callable[[Floats], Floats]] = {
    **dict.fromkeys(LOG_LINK, np.exp),
    **dict.fromkeys((*TWO_CLASSES, "MultiClassOneVsAll"), expit),
    "MultiClass": lambda scores: softmax(scores, axis=1),
}
_SIDED = ("F1", "F:", "Precision", "Recall", "PRAUC", "Focal")

_SHORT = 200
"""With fewer iterations than this, CatBoost chooses cheaper defaults."""
_LEAST_BLOCK, _GROWTH = 25, 4


@dataclass
class CatBoostState:
    """A model, which a longer one replaces while it grows, and how to read it."""

    model: Any
    loss: str
    event: int | None
    threads: int | None


@dataclass(frozen=True)
class _Halt:
    """A callback that ends a fit after some iterations, or once it is no longer wanted."""

    iterations: int
    run: FitContext

    def after_iteration(self, info: Any) -> bool:
        cancelled = self.run.cancel is not None and self.run.cancel.is_set()
        return info.iteration < self.iterations and not cancelled


class CatBoost(Booster[Any, CatBoostState]):
    """One call of the library's `fit`, which cannot be paused, with R's bonsai's defaults."""

    name = "catboost"
    encoding = "codes"
    supports_missing = float32 = float32_only = threaded = True
    native_names = {
        "mtry": "rsm",
        "trees": "iterations",
        "min_n": "min_data_in_leaf",
        "tree_depth": "depth",
        "learn_rate": "learning_rate",
        "sample_size": "subsample",
        "stop_iter": "early_stopping_rounds",
    }
    converted = ("mtry",)
    aliases = {
        **dict.fromkeys(("n_estimators", "num_boost_round", "num_trees"), "iterations"),
        **dict.fromkeys(("random_state", "seed"), "random_seed"),
        "max_depth": "depth",
        "eta": "learning_rate",
        "colsample_bylevel": "rsm",
        "min_child_samples": "min_data_in_leaf",
        "od_wait": "early_stopping_rounds",
        "reg_lambda": "l2_leaf_reg",
        "objective": "loss_function",
        "max_bin": "border_count",
        "num_leaves": "max_leaves",
        "device": "task_type",
    }
    defaults = {"trees": 1000, "learn_rate": 0.03}
    ranges = {
        **BOOSTING_RANGES,
        "max_leaves": dials.num_leaves(),
        "l2_leaf_reg": ranged("l2_leaf_reg", "L2 Regularization", (-4, 1), "log10"),
        "scale_pos_weight": dials.scale_pos_weight(),
    }

    def native_args(self) -> Collection[str]:
        """Those of the library's classifier."""
        return {"counts", *inspect.signature(cb.CatBoostClassifier.__init__).parameters} - _OURS

    def translate(self, args: Args) -> dict[str, Any]:
        """With the device as CatBoost spells it, and any other setting that an argument needs."""
        return complete(super().translate(args))

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """With `counts=False`, `mtry` is a proportion."""
        return self.ranges | mtry_range(args)

    def check(self, args: Args, outcome: Outcome) -> None:
        """The loss must suit the outcome, and the trees' shape the other arguments."""
        check_arguments(args, self.library_args(args), outcome)
        check_mtry(self.name, args)

    def outcome_invariance(self, args: Args) -> Invariance:
        """Any but under a log link, whose scale `start_of` sees to.

        A relative loss takes its weights from the user's units, and LogCosh refuses small ones.
        """
        if loss_of(args, 0).name in LOG_LINK:
            return "none"
        return "shift_and_scale" if args.get("boost_from_average", True) else "scale"

    def predictor_invariance(self, args: Args) -> Invariance:
        """A file of borders is in the user's units."""
        return "none" if "input_borders" in args else "shift_and_scale"

    def event_args(self, args: Args) -> Collection[str]:
        """Class weights, constraints' directions and one-sided losses."""
        names = [name for name in ("scale_pos_weight", "monotone_constraints") if name in args]
        scores = ("loss_function", "eval_metric")
        return names + [name for name in scores if str(args.get(name)).startswith(_SIDED)]

    def path_params(self, args: Args) -> Collection[str]:
        """Some options shrink the earlier trees at each round."""
        return () if "monotone_constraints" in args or shrinking(args) else ("trees",)

    def path_branch(self, args: Args) -> bool:
        """A short fit is not the start of a long one."""
        return bool(args["trees"] < _SHORT)

    def data_key(self, args: Args, context: FitContext) -> str:
        """Only the labels, their weights and what they are checked for vary."""
        names = loss_of(args, 2).name, metric_of(args, 2).name
        return repr((names, [args.get(name) for name in LABEL_ARGS]))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Any:
        """A pool."""
        check_outcome(train, args)
        labels = _labels(train, args, start_of(train, args))
        threads = context.threads_within(args.get("thread_count"))
        return _pool(train, threads, labels, training_weights(train, args))

    def fit(self, data: Any, train: DesignMatrix, args: Args, context: FitContext) -> CatBoostState:
        """Grow every round."""
        return self._grow(data, train, args, context, args["trees"])

    def rounds(
        self, data: Any, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[CatBoostState, int]]:
        """Fit again and again, four times as far. All the shorter fits cost a third of the last.

        Continuing from `init_model` would draw other random numbers than one fit does. A GPU
        fits once, because there a short fit is not the start of a long one.
        """
        lengths = [args["trees"]]
        while lengths[-1] // _GROWTH >= _LEAST_BLOCK and not on_gpu(self.translate(args)):
            lengths.append(lengths[-1] // _GROWTH)
        trees = None
        for length in reversed(lengths):
            longer = self._grow(data, train, args, context, length)
            trees = trees or longer
            trees.model = longer.model
            yield trees, length

    def validated_rounds(
        self, data: Any, train: DesignMatrix, watch: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[CatBoostState, Sequence[float]]]:
        """One fit, which the library stops by `eval_metric` wherever it can read that."""
        if "stop_iter" in args and all(len(pd.unique(x)) < 2 for x in train.dataset.x.values()):
            raise DataError(
                "Every predictor is constant or missing in the rows that catboost trains on, so it "
                "has nothing to split. Give it one that varies."
            )
        if not (metric := watched_metric(args, train)):
            if names := shrinking(args):
                raise SpecError(
                    f"With `{names[0]}`, catboost cannot watch {metric_of(args, 0).name!r} on the "
                    "outcome's scale. Choose another `eval_metric`, or leave that option out."
                )
            yield from super().validated_rounds(data, train, watch, args, context)
            return
        labels = _labels(watch, args, start_of(train, args))
        watched = _pool(
            watch, context.threads_within(args.get("thread_count")), labels, watch.weights
        )
        options = {"eval_set": watched, "early_stopping_rounds": args.get("stop_iter")}
        trees = self._grow(
            data, train, args, context, args["trees"], use_best_model=False, **options
        )
        scores = metric.restored(_logged(trees.model, metric), units_of(train, args), watch)
        yield trees, (metric.sign * scores).tolist()

    def validation_loss(
        self, state: CatBoostState, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """`eval_metric` of a numeric outcome, from the predictions."""
        predict, metric = self.staged_predictor(state, rows, context), metric_of(args, rows.classes)
        return lambda counts: [
            metric.sign * metric.score(predict(n).estimate, rows) for n in counts
        ]

    def staged_predictor(
        self, state: CatBoostState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Add the new trees' scores."""
        threads = context.threads_within(state.threads)
        pool, scores, done = _pool(rows, threads), np.zeros(1), 0

        def predict(count: int) -> Prediction:
            nonlocal scores, done
            count = min(count, state.model.tree_count_)
            if count > done:
                new = state.model.predict(pool, "RawFormulaVal", done, count, threads)
                scores, done = scores + new, count
            return _read(state, scores, rows)

        return predict

    def cut(self, state: CatBoostState, rounds: int) -> CatBoostState:
        """A shrunken copy. The library can shrink only symmetric trees, of which some split."""
        if not (_is_symmetric(state.model) and _has_splits(state.model)):
            return replace(state, model=rebuilt(state.model, rounds))
        model = state.model.copy()
        model.shrink(rounds)
        return replace(state, model=model)

    def predict(self, state: CatBoostState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Numbers or probabilities."""
        return self.staged_predictor(state, rows, context)(state.model.tree_count_)

    def importance(self, state: CatBoostState, columns: Encoder) -> Floats:
        """How much each column moves the predictions, as a share of 100."""
        return np.asarray(state.model.get_feature_importance(type="PredictionValuesChange"))

    def contributions(
        self, state: CatBoostState, rows: DesignMatrix, context: FitContext
    ) -> Floats:
        """The library's own. It misreads trees that are not symmetric until they are rebuilt."""
        threads = context.threads_within(state.threads)
        pool = _pool(rows, threads)
        if not _has_splits(state.model):  # which would crash the library
            bias = state.model.predict(pool, "RawFormulaVal", thread_count=threads)
            return np.concatenate([np.zeros((*bias.shape, rows.width)), bias[..., None]], axis=-1)
        model = state.model if _is_symmetric(state.model) else rebuilt(state.model)
        return np.asarray(model.get_feature_importance(pool, "ShapValues", thread_count=threads))

    def extract(self, state: CatBoostState, columns: Encoder) -> Any:
        """A copy of the model."""
        return state.model.copy()

    def _grow(
        self,
        data: Any,
        train: DesignMatrix,
        args: Args,
        context: FitContext,
        length: int,
        **options: Any,
    ) -> CatBoostState:
        loss = loss_of(args, train.classes).name
        params = {"random_seed": context.seed, "verbose": False, "allow_writing_files": False}
        params |= fit_parameters(args, self.library_args(args), train)
        params["thread_count"] = context.threads_within(args.get("thread_count"))
        # A GPU takes no callback, and Ctrl-C reaches the main thread by itself.
        if not on_gpu(params) and (context.cancel or length < args["trees"]):
            options["callbacks"] = [_Halt(length, context)]
        model = (cb.CatBoostClassifier if train.classes else cb.CatBoostRegressor)(**params)
        model.fit(data, **options)
        context.check()
        if start := start_of(train, args):
            undo_start(model, loss, start)
        event = train.event if loss in TWO_CLASSES else None
        return CatBoostState(model, loss, event, args.get("thread_count"))


def _is_symmetric(model: Any) -> bool:
    return bool(model.get_all_params()["grow_policy"] == "SymmetricTree")


def _has_splits(model: Any) -> bool:
    return bool(model.get_tree_leaf_counts().max() > 1)


def _logged(model: Any, metric: Metric) -> Floats:
    """A metric's value after each round. The library logs it and the loss in its own spelling."""
    logs = model.get_evals_result()["validation"]
    names = [name for name in logs if name.partition(":")[0] == metric.name]
    if len(names) > 1:  # a calculator has the same spelling, and unlike a run writes no files
        calculator = model.create_metric_calcer([str(metric)], thread_count=1)
        names = [str(each) for each in calculator.metric_descriptions() if str(each) in logs]
    return np.array(logs[names[0]])


def _labels(rows: DesignMatrix, args: Args, start: Rescaling) -> Any:
    if loss_of(args, rows.classes).name in TWO_CLASSES:
        return (rows.y == rows.event).astype(int)
    return start.forward(rows.y)


def _pool(
    rows: DesignMatrix, threads: int, labels: Any = None, weights: Floats | None = None
) -> Any:
    """Levels are given as their positions, and a missing one as a level of its own, -1."""
    x: Any = rows.matrix(np.float32, "F")
    counts = rows.encoder.level_counts
    if nominal := np.flatnonzero(counts).tolist():
        columns = dict(enumerate(x.T))
        for j in nominal:
            codes = np.nan_to_num(columns[j], nan=-1).astype(int) + 1
            columns[j] = pd.Categorical.from_codes(codes, pd.RangeIndex(-1, counts[j]))
        x = pd.DataFrame(columns, copy=False)
    layout = {"cat_features": nominal, "feature_names": rows.encoder.names, "thread_count": threads}
    return cb.Pool(x, labels, weight=weights, **layout)


def _read(state: CatBoostState, scores: Floats, rows: DesignMatrix) -> Prediction:
    values = _LINKS.get(state.loss, np.asarray)(scores)
    if state.event is not None:
        return Prediction.of_event(values, state.event)
    if rows.classes:
        return Prediction.of_probabilities(values / values.sum(axis=1, keepdims=True))
    return Prediction(values)
