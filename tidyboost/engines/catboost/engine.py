"""The CatBoost engine of `boost_tree`."""

import inspect
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import catboost as cb
import numpy as np
import pandas as pd
from scipy.sparse import csc_matrix
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.engines.boosting import LibraryBooster, to_prediction
from tidyboost.engines.catboost import arguments, objectives
from tidyboost.engines.catboost.objectives import BINARY, LOG_LINK, Metric, metric_of, objective_of
from tidyboost.engines.catboost.serialization import rebuilt
from tidyboost.engines.catboost.tree_export import read_tree
from tidyboost.engines.intercepts import offset_of
from tidyboost.engines.storage import trains_sparse
from tidyboost.engines.tree_arguments import BOOSTING_RANGES
from tidyboost.errors import DataError, SpecError
from tidyboost.params import dials
from tidyboost.params.ranges import ranged
from tidyboost.protocols.engine import Args
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext

_LINKS: dict[str, Callable[[Floats], Floats]] = {
    **dict.fromkeys(LOG_LINK, np.exp),
    **dict.fromkeys((*BINARY, "MultiClassOneVsAll"), expit),
    "MultiClass": lambda scores: softmax(scores, axis=1),
}
_ONE_SIDED = ("F1", "F:", "Precision", "Recall", "PRAUC", "Focal")

_SHORT_FIT = 200
"""With fewer iterations than this, CatBoost chooses cheaper defaults."""
_MIN_BLOCK, _GROWTH = 25, 4


@dataclass
class CatBoostState:
    """A fitted CatBoost model, with what is needed to read its output.

    Attributes:
        model: The library's model. While `rounds` runs, each longer fit replaces it.
        loss: The name of the loss, which decides the link.
        event: The class that is coded as 1, if the loss is binary.
        threads: The user's `thread_count`, if any.
    """

    model: Any
    loss: str
    event: int | None
    threads: int | None


@dataclass(frozen=True)
class _StopCallback:
    """A callback that ends a fit after some iterations, at a deadline, or once it is cancelled."""

    iterations: int
    context: FitContext
    timed: bool = False

    def after_iteration(self, info: Any) -> bool:
        cancelled = self.context.cancel is not None and self.context.cancel.is_set()
        late = self.timed and self.context.past_deadline
        return info.iteration < self.iterations and not (cancelled or late)


class CatBoost(LibraryBooster[Any, CatBoostState]):
    """Gradient boosting with CatBoost, with the defaults of R's bonsai. A fit cannot be paused."""

    name = "catboost"
    encoding = "codes"
    float32 = float32_only = supports_sparse = True
    native_names, aliases = arguments.NATIVE_NAMES, arguments.ALIASES
    defaults = {"trees": 1000, "learn_rate": 0.03}
    ranges = {
        **BOOSTING_RANGES,
        "max_leaves": dials.num_leaves(),
        "l2_leaf_reg": ranged("l2_leaf_reg", "L2 Regularization", (-4, 1), "log10"),
        "scale_pos_weight": dials.scale_pos_weight(),
    }
    objective_arg = "loss_function"
    offset_objectives = {"log": "Poisson", "identity": "RMSE", "logit": "Logloss"}

    def native_args(self) -> Collection[str]:
        """The parameters of `CatBoostClassifier`, except those that tidyboost sets itself."""
        parameters = inspect.signature(cb.CatBoostClassifier.__init__).parameters
        return {"counts", *parameters} - arguments.RESERVED

    def translate(self, args: Args) -> dict[str, Any]:
        """The arguments under CatBoost's names, with any other setting that they imply."""
        return arguments.complete(super().translate(args))

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the loss suits the outcome, and the arguments suit each other."""
        arguments.check_arguments(args, self.library_args(args), outcome)
        super().check(args, outcome)

    def check_offset(self, args: Args, outcome: Outcome) -> None:
        """Raise unless a loss is named, under which CatBoost can add an offset."""
        super().check_offset(args, outcome)
        arguments.check_offset(args)

    def outcome_invariance(self, args: Args) -> Invariance:
        """Any rescaling, except under a log link, where `label_rescaling` sets the scale.

        A relative loss takes its weights from the user's units, and LogCosh refuses small ones.
        """
        if objectives.named_in(args, "loss_function") in LOG_LINK:
            return "none"
        return "shift_and_scale" if args.get("boost_from_average", True) else "scale"

    def predictor_invariance(self, args: Args) -> Invariance:
        """Any rescaling, unless a file gives borders in the user's units."""
        return "none" if "input_borders" in args else "shift_and_scale"

    def event_args(self, args: Args) -> Collection[str]:
        """Add one-sided losses and metrics, which depend on the event."""
        scores = ("loss_function", "eval_metric")
        one_sided = [name for name in scores if str(args.get(name)).startswith(_ONE_SIDED)]
        return [*super().event_args(args), *one_sided]

    def path_params(self, args: Args) -> Collection[str]:
        """`trees`, unless an option shrinks the earlier trees at each round."""
        shrinks = "monotone_constraints" in args or objectives.shrinkage_options(args)
        return () if shrinks else ("trees",)

    def path_branch(self, args: Args) -> bool:
        """Whether the fit is short. A short fit has other defaults, so it starts no long one."""
        return bool(args["trees"] < _SHORT_FIT)

    def data_key(self, args: Args, context: FitContext) -> str:
        """The cache key of the pool: what decides its labels, weights and baseline."""
        names = args.get("loss_function"), objectives.named_in(args, "eval_metric")
        return repr((names, [args.get(name) for name in objectives.LABEL_ARGS]))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Any:
        """Check the outcome, and build the training `Pool`."""
        if train.offset is not None:
            self.check_offset(args, train.outcome)  # for values that were marked with tune()
        objectives.check_domain(train, args)
        return _labelled_pool(train, train, objectives.training_weights(train, args), args, context)

    def fit(self, data: Any, train: DesignMatrix, args: Args, context: FitContext) -> CatBoostState:
        """Train all the rounds in one call."""
        return self._train(data, train, args, context)

    def rounds(
        self, data: Any, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[CatBoostState, int]]:
        """Refit from scratch, each time four times as far. The shorter fits add a third.

        Continuing from `init_model` would draw other random numbers than one fit does. A GPU
        fits once, because there a short fit is not the start of a long one.
        """
        lengths = [args["trees"]]
        while lengths[-1] // _GROWTH >= _MIN_BLOCK and not arguments.on_gpu(self.translate(args)):
            lengths.append(lengths[-1] // _GROWTH)
        state = None
        for length in reversed(lengths):
            stop = {"callbacks": [_StopCallback(length, context)]} if length < args["trees"] else {}
            longer = self._train(data, train, args, context, **stop)
            state = state or longer
            state.model = longer.model
            yield state, length

    def validated_rounds(
        self,
        data: Any,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[CatBoostState, Sequence[float]]]:
        """Fit once, and let the library stop by `eval_metric` if it can compute that rightly."""
        if "stop_iter" in args and all(len(pd.unique(x[:])) < 2 for x in train.dataset.x.values()):
            raise DataError(
                "Every predictor is constant or missing in the rows that catboost trains on, so it "
                "has nothing to split. Give it one that varies."
            )
        if not (metric := arguments.stopping_metric(args, train)):
            if names := objectives.shrinkage_options(args):
                name = metric_of(args, train.outcome).name
                raise SpecError(
                    f"With `{names[0]}`, catboost cannot compute {name!r} on the outcome's "
                    "scale. Choose another `eval_metric`, or leave that option out."
                )
            yield from super().validated_rounds(data, train, validation, args, context)
            return
        pool = _labelled_pool(validation, train, validation.weights, args, context)
        options = {"eval_set": pool, "early_stopping_rounds": args.get("stop_iter")}
        if math.isfinite(context.deadline) and not arguments.on_gpu(self.translate(args)):
            options["callbacks"] = [_StopCallback(args["trees"], context, timed=True)]
        state = self._train(data, train, args, context, use_best_model=False, **options)
        history = _metric_history(state.model, metric)
        scores = metric.restored(history, objectives.units_of(train, args), validation)
        yield state, (metric.sign * scores).tolist()

    def validation_loss(
        self, state: CatBoostState, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """Score the validation set by `eval_metric`, from the predictions of a numeric outcome."""
        predict = self.staged_predictor(state, rows, context)
        metric = metric_of(args, rows.outcome)
        return lambda new: [metric.sign * metric.score(predict(n).estimate, rows) for n in new]

    def staged_predictor(
        self, state: CatBoostState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Predict by count of rounds, adding only the new trees' scores."""
        threads = context.threads_within(state.threads)
        pool, done = _pool(rows, threads), 0
        scores = np.zeros(1) if (offset := offset_of(rows)) is None else offset

        def predict(count: int) -> Prediction:
            nonlocal scores, done
            count = min(count, state.model.tree_count_)
            if count > done:
                new = state.model.predict(pool, "RawFormulaVal", done, count, threads)
                scores, done = scores + new, count
            return _to_prediction(state, scores, rows)

        return predict

    def cut(self, state: CatBoostState, rounds: int) -> CatBoostState:
        """A copy with only the first rounds. `shrink` needs symmetric trees, and as many splits."""
        splits = np.log2(state.model.get_tree_leaf_counts()).sum()
        if splits < rounds or not _is_symmetric(state.model):
            return replace(state, model=rebuilt(state.model, rounds))
        model = state.model.copy()
        model.shrink(rounds)
        return replace(state, model=model)

    def predict(self, state: CatBoostState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict numbers or class probabilities."""
        return self.staged_predictor(state, rows, context)(state.model.tree_count_)

    def importance(self, state: CatBoostState, columns: Encoder) -> Floats:
        """How much each column moves the predictions, as a share of 100."""
        return np.asarray(state.model.get_feature_importance(type="PredictionValuesChange"))

    def contributions(
        self, state: CatBoostState, rows: DesignMatrix, context: FitContext
    ) -> Floats:
        """SHAP values on the scale of the link. The bias includes any offset."""
        found = _shap_values(state.model, rows, context.threads_within(state.threads))
        if (offset := offset_of(rows)) is not None:
            found[:, -1] += offset
        return found

    def tree_structure(self, state: CatBoostState, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0."""
        return read_tree(state.model, tree)

    def extract(self, state: CatBoostState, columns: Encoder) -> Any:
        """A copy of the model."""
        return state.model.copy()

    def _train(
        self, data: Any, train: DesignMatrix, args: Args, context: FitContext, **options: Any
    ) -> CatBoostState:
        """Fit one model. `options` go to the library's `fit`."""
        loss = objective_of(args, train.outcome).name
        params = arguments.booster_params(train, args, self.library_args(args), context)
        # A GPU takes no callback, and Ctrl-C reaches the main thread by itself.
        if context.cancel and not arguments.on_gpu(params):
            options.setdefault("callbacks", [_StopCallback(args["trees"], context)])
        kind = cb.CatBoostRegressor if train.outcome.is_numeric else cb.CatBoostClassifier
        model = kind(**params)
        model.fit(data, **options)
        context.check()
        if start := objectives.label_rescaling(train, args):
            objectives.undo_label_rescaling(model, loss, start)
        if train.offset is not None:
            model.set_scale_and_bias(1.0, objectives.intercept(train, args))
        event = train.event if loss in BINARY else None
        return CatBoostState(model, loss, event, args.get("thread_count"))


def _is_symmetric(model: Any) -> bool:
    return bool(model.get_all_params()["grow_policy"] == "SymmetricTree")


def _has_splits(model: Any) -> bool:
    return bool(model.get_tree_leaf_counts().max() > 1)


def _shap_values(model: Any, rows: DesignMatrix, threads: int) -> Floats:
    """CatBoost's SHAP values. It misreads trees that are not symmetric until they are rebuilt."""
    pool = _pool(rows, threads)
    if not _has_splits(model):  # which would crash the library
        bias = model.predict(pool, "RawFormulaVal", thread_count=threads)
        return np.concatenate([np.zeros((*bias.shape, rows.width)), bias[..., None]], axis=-1)
    model = model if _is_symmetric(model) else rebuilt(model)
    return np.asarray(model.get_feature_importance(pool, "ShapValues", thread_count=threads))


def _metric_history(model: Any, metric: Metric) -> Floats:
    """A metric's value after each round. The library logs it and the loss in its own spelling."""
    logs = model.get_evals_result()["validation"]
    names = [name for name in logs if name.partition(":")[0] == metric.name]
    if len(names) > 1:  # a calculator has the same spelling, and unlike a run writes no files
        calculator = model.create_metric_calcer([str(metric)], thread_count=1)
        names = [str(each) for each in calculator.metric_descriptions() if str(each) in logs]
    return np.array(logs[names[0]])


def _labelled_pool(
    rows: DesignMatrix, train: DesignMatrix, weights: Floats | None, args: Args, context: FitContext
) -> Any:
    """Training or validation rows as a `Pool`, in the units that `train` decides."""
    return _pool(
        rows,
        context.threads_within(args.get("thread_count")),
        label=objectives.labels(rows, args, objectives.label_rescaling(train, args)),
        weight=weights,
        baseline=objectives.baseline(train, args, rows),
    )


def _pool(rows: DesignMatrix, threads: int, **info: Any) -> Any:
    """The rows as a `Pool`. Levels are given as their codes, and a missing one as the level -1.

    CatBoost reads an absent cell as zero, but takes no levels in a sparse matrix of floats.
    """
    counts = rows.encoder.level_counts
    nominal = np.flatnonzero(counts).tolist()
    sparse = not nominal and trains_sparse(rows)
    x: Any
    if sparse:
        x = csc_matrix(rows.sparse(np.float32, "csc"))
    else:
        x = rows.matrix(np.float32, "F", threads=threads)
    if nominal:
        columns = dict(enumerate(x.T))
        for j in nominal:
            codes = np.nan_to_num(columns[j], nan=-1).astype(int) + 1
            columns[j] = pd.Categorical.from_codes(codes, pd.RangeIndex(-1, counts[j]))
        x = pd.DataFrame(columns, copy=False)
    layout = {"cat_features": nominal, "feature_names": rows.encoder.names, "thread_count": threads}
    return cb.Pool(x, **info, **layout)


def _to_prediction(state: CatBoostState, scores: Floats, rows: DesignMatrix) -> Prediction:
    """Apply the inverse link of the loss to raw scores."""
    return to_prediction(_LINKS.get(state.loss, np.asarray)(scores), rows, state.event)
