"""The LightGBM engine of `boost_tree`."""

import re
from bisect import bisect
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeAlias

import lightgbm as lgb
import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.data.validation import check_float32
from tidyboost.engines.boosting import LibraryBooster, task_of, to_prediction
from tidyboost.engines.lightgbm import arguments, objectives
from tidyboost.engines.lightgbm.arguments import booster_params, boosting
from tidyboost.engines.lightgbm.tree_export import read_tree
from tidyboost.engines.storage import new_predictors, training_predictors
from tidyboost.engines.tree_arguments import BOOSTING_RANGES
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.protocols.engine import Args
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext

_DATASET_PARAMS = (
    *("max_bin", "max_bin_by_feature", "min_data_in_bin", "bin_construct_sample_cnt", "seed"),
    *("data_random_seed", "is_enable_sparse", "enable_bundle", "use_missing", "zero_as_missing"),
    *("linear_tree", "forcedbins_filename", "device_type"),
)
_RANKING_METRICS = ("auc", "average_precision", "auc_mu")
_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "regression": np.array,
    "binary": expit,
    "multiclass": lambda scores: softmax(scores, axis=1),
}
_DEFAULT_MIN_N = 20

Data: TypeAlias = Callable[[int], lgb.Dataset]
"""A function from `min_n` to the binned training rows."""


@dataclass(frozen=True)
class LightGBMState:
    """A fitted LightGBM booster, with what is needed to read its output.

    Attributes:
        event: The class that is coded as 1, if the objective is binary.
        link: The key in `_LINKS` of what turns a sum of trees into a prediction, if any does.
        threads: The user's `num_threads`, if any.
        stalled: The rounds that found no split, and so added no tree.
    """

    booster: lgb.Booster
    event: int | None
    link: str | None
    threads: int | None
    stalled: list[int] = field(default_factory=list)

    def length(self, rounds: int) -> int:
        """The library's count of iterations after so many rounds."""
        return max(rounds - bisect(self.stalled, rounds), 1)


class LightGBM(LibraryBooster[Data, LightGBMState]):
    """Gradient boosting with LightGBM, with the defaults of R's bonsai package."""

    name = "lightgbm"
    supports_fractional_indicators = False  # it splits them just above 0
    supports_sparse = True
    encoding = "codes"
    native_names, aliases = arguments.NATIVE_NAMES, arguments.ALIASES
    defaults = {"trees": 100}
    ranges = {
        **BOOSTING_RANGES,
        "num_leaves": dials.num_leaves(),
        "lambda_l1": dials.penalty_L1(),
        "lambda_l2": dials.penalty_L2(),
        "scale_pos_weight": dials.scale_pos_weight(),
    }
    data_args = _DATASET_PARAMS

    def native_args(self) -> Collection[str]:
        """`counts`. LightGBM's own parameters are all in `aliases`."""
        return ("counts",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the losses suit the outcome, and the arguments suit each other."""
        objectives.check_objective(args, outcome, validated=bool(self.held_out(args)))
        arguments.check_arguments(args, outcome)
        super().check(args, outcome)

    def event_args(self, args: Args) -> Collection[str]:
        """Add class-wise bagging and one-sided metrics, which depend on the event."""
        names = [*super().event_args(args), *(key for key in arguments.BY_CLASS if key in args)]
        return names + ["metric"] * ("average_precision" in objectives.metrics_of(args, "binary"))

    def path_params(self, args: Args) -> Collection[str]:
        """`trees`, unless dropout reweights earlier trees."""
        return () if boosting(args) == "dart" else ("trees",)

    def outcome_invariance(self, args: Args) -> Invariance:
        """The changes of units that both the objective and the stopping metric allow."""
        return objectives.invariance(args, validated=bool(self.held_out(args)))

    def predictor_invariance(self, args: Args) -> Invariance:
        """Scaling, as binning takes tiny values for 0; shifting too, for 32-bit linear leaves."""
        if args.get("linear_lambda") or args.keys() & arguments.FILES:
            return "none"
        shifts = args.get("linear_tree") and args.get("use_missing", True)
        return "shift_and_scale" if shifts else "scale"

    def data_key(self, args: Args, context: FitContext) -> str:
        """The dataset's cache key, with the labels' coding and, under dropout, the base score."""
        base = ("objective", "alpha", "sigmoid", "reg_sqrt", "boost_from_average")
        dropout = boosting(args) == "dart" and [args.get(key) for key in base]
        every_class = objectives.objective_of(args, "binary") in objectives.MULTICLASS
        forced = "forcedsplits_filename" in args
        return repr((super().data_key(args, context), every_class, dropout, forced))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Bin a dense matrix once for all fits, and a sparse one again when `min_n` changes.

        Most sparse columns are too rare to fill a leaf. Filtering them out makes a fit several
        times faster, but ties the dataset to one `min_n`.
        """
        params = booster_params(train, args, self.library_args(args), context)
        x = train.matrix() if args.get("linear_tree") else _accepted(training_predictors(train))
        if args.get("linear_tree"):
            check_float32(dict(zip(train.encoder.names, x.T, strict=True)), {}, self.name)
        if train.mode == "regression":
            name, rescaling = train.outcome.name, train.rescaling
            check_float32({name: rescaling.backward(train.y)}, {name: rescaling}, self.name)
        shared = (*_DATASET_PARAMS, "verbosity", "num_threads", "gpu_device_id")

        def binned(**filtering: Any) -> lgb.Dataset:
            return lgb.Dataset(
                x,
                objectives.labels(train, args),
                weight=train.weights,
                init_score=_init_scores(train, args, len(train)),
                categorical_feature=np.flatnonzero(train.encoder.level_counts).tolist(),
                params=filtering | {k: params[k] for k in shared if k in params},
            ).construct()

        if isinstance(x, np.ndarray) or "forcedsplits_filename" in args:
            dataset = binned(feature_pre_filter=False)
            return lambda _: dataset
        return lru_cache(1)(lambda min_n: binned(min_data_in_leaf=min_n))

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[LightGBMState, int]]:
        """Train the booster, yielding after each round."""
        params = booster_params(train, args, self.library_args(args), context)
        objective, kind = params["objective"], boosting(args)
        objectives.check_domain(objective, train)
        summed = kind in ("gbdt", "goss") and not {"sigmoid", "reg_sqrt"} & set(args)
        state = LightGBMState(
            lgb.Booster(params, data(args.get("min_n", _DEFAULT_MIN_N))),
            event=train.event if objective in objectives.BINARY else None,
            link=objective if summed and objective in _LINKS else None,
            threads=args.get("num_threads"),
        )
        base = objectives.base_scores(train, args) if kind in ("dart", "rf") else np.zeros(0)
        if kind == "dart":
            yield from _dropout_rounds(state, args["trees"], base, context)
            return
        for done in range(1, args["trees"] + 1):
            no_split = state.booster.update()
            if no_split and state.booster.current_iteration() < done - len(state.stalled):
                state.stalled.append(done)
            if kind == "rf":
                _fill_unsplit_trees(state.booster, done - 1, base)
            yield state, done

    def validated_rounds(
        self,
        data: Data,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[LightGBMState, Sequence[float]]]:
        """`rounds`, with the first `metric` in the user's units and with any class weights."""
        task, weights = task_of(train.outcome), validation.weights
        metric = objectives.metrics_of(args, task)[0]
        objectives.check_domain(metric, validation)
        by_class = objectives.class_weights(train, args)
        if (by_class != 1).any() and metric not in _RANKING_METRICS:
            weights = by_class[validation.y] * (1 if weights is None else weights)
        factor = train.rescaling.scale ** objectives.POWERS.get(metric, 0)
        factor *= -1 if metric in objectives.MAXIMIZED else 1
        # The library's log loss does not make one-against-all probabilities sum to 1.
        one_against_all = objectives.objective_of(args, task) == "multiclassova"
        normalize = one_against_all and metric == "multi_logloss"
        for state, done in self.rounds(data, train, args, context):
            booster = state.booster
            if done == 1:
                # Building any dataset resets the threads and verbosity, for the booster too.
                settings = {key: booster.params[key] for key in ("num_threads", "verbosity")}
                rows = booster.train_set.create_valid(
                    _predictors(validation), objectives.labels(validation, args), weights,
                    init_score=_init_scores(train, args, len(validation)),
                    params=booster.train_set.get_params() | settings,
                )  # fmt: skip
                booster.add_valid(rows, "validation")
            if not (scores := booster.eval_valid(_normalized_log_loss if normalize else None)):
                raise SpecError(f"This version of LightGBM has no `metric` {metric!r}.")
            yield state, [factor * scores[-1][2]]

    def staged_predictor(
        self, state: LightGBMState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Predict by count of rounds, adding only the new trees where the link is known."""
        x, threads = _predictors(rows), context.threads_for(rows.cells, state.threads)
        scores: Any = 0
        done = 0

        def predict(count: int) -> Prediction:
            nonlocal scores, done
            length = state.length(count)
            if state.link is None:
                values = state.booster.predict(x, 0, length, num_threads=threads)
                return to_prediction(np.asarray(values), rows, state.event)
            if length > done:
                new = state.booster.predict(x, done, length - done, True, num_threads=threads)
                scores, done = scores + new, length
            return to_prediction(_LINKS[state.link](scores), rows, state.event)

        return predict

    def finish(self, state: LightGBMState, context: FitContext) -> LightGBMState:
        """Release the training data, if the model is to be kept."""
        return _copied(state, -1) if context.keep_model else state

    def cut(self, state: LightGBMState, rounds: int) -> LightGBMState:
        """The model of the first rounds. A copy goes through text, so none is made needlessly."""
        if state.length(rounds) >= state.booster.current_iteration():
            return state
        return _copied(state, state.length(rounds))

    def predict(self, state: LightGBMState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict numbers or class probabilities."""
        threads = context.threads_for(rows.cells, state.threads)
        values = state.booster.predict(_predictors(rows), num_threads=threads)
        return to_prediction(np.asarray(values), rows, state.event)

    def importance(self, state: LightGBMState, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        gains = state.booster.feature_importance("gain")
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(
        self, state: LightGBMState, rows: DesignMatrix, context: FitContext
    ) -> Floats:
        """SHAP values on the scale of the link. LightGBM leaves a forest's unaveraged."""
        booster, threads = state.booster, context.threads_within(state.threads)
        params = booster.params
        if params.get("linear_tree"):
            raise SpecError(
                "LightGBM has no SHAP values with `linear_tree`. "
                "vi(method='permute') works for any model."
            )
        found = np.asarray(booster.predict(rows.matrix(), pred_contrib=True, num_threads=threads))
        if params.get("objective") in ("binary", "multiclassova"):
            found *= params.get("sigmoid", 1)
        return found / booster.current_iteration() if boosting(params) == "rf" else found

    def tree_structure(self, state: LightGBMState, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0."""
        return read_tree(state.booster, tree)

    def extract(self, state: LightGBMState, columns: Encoder) -> lgb.Booster:
        """A copy of the booster, with the columns' names unless LightGBM refuses one."""
        text, names = state.booster.model_to_string(), columns.names
        if all(name.isprintable() and name and not set(' []{}":,=') & set(name) for name in names):
            line = "\nfeature_names={}\n".format
            text = text.replace(line(" ".join(state.booster.feature_name())), line(" ".join(names)))
        return lgb.Booster(model_str=text)


def _predictors(rows: DesignMatrix) -> Any:
    """New rows, in either form: LightGBM reads an absent cell as zero."""
    return _accepted(new_predictors(rows))


def _accepted(x: Any) -> Any:
    """A matrix in a type that LightGBM takes without a warning, as scipy's arrays are not."""
    return x if isinstance(x, np.ndarray) else csr_matrix(x)


def _init_scores(train: DesignMatrix, args: Args, rows: int) -> Floats | None:
    """Initial scores under dropout, which would shrink a base score kept in the first tree."""
    if boosting(args) != "dart":
        return None
    base = objectives.base_scores(train, args)
    return np.tile(base, (rows, 1) if len(base) > 1 else rows)


def _dropout_rounds(
    state: LightGBMState, count: int, base: Floats, context: FitContext
) -> Iterator[tuple[LightGBMState, int]]:
    """Train by DART. Once the rounds are over, the base score is added to the first trees."""
    booster = state.booster
    for done in range(1, count + 1):
        if booster.update() and done > 1:
            # A round that finds no split leaves the trees that it dropped with the wrong sign.
            booster = lgb.Booster(booster.params, booster.train_set)
            for _ in range(done - 1):
                context.check()
                booster.update()
            break
        yield state, done
    head, *texts = re.split(r"(?m)^(?=Tree=)", booster.model_to_string())
    for output, score in enumerate(base):
        texts[output] = _add_to_values(texts[output], score)
    state.booster.model_from_string(re.sub(r"(?m)^tree_sizes=.*\n", "", head) + "".join(texts))


def _add_to_values(tree: str, amount: float) -> str:
    """A tree's text, with an amount added to each node's value."""

    def line(found: re.Match[str]) -> str:
        return found[1] + " ".join(str(float(value) + amount) for value in found[2].split())

    return re.sub(r"(?m)^(leaf_value=|internal_value=|leaf_const=)(.*)", line, tree)


def _fill_unsplit_trees(booster: lgb.Booster, iteration: int, base: Floats) -> None:
    """Give a forest's trees with no split the base score. LightGBM would average in 0."""
    text = booster.model_to_string(1, iteration)
    for output, leaves in enumerate(re.findall(r"(?m)^num_leaves=(\d+)", text)):
        if leaves == "1":
            booster.set_leaf_output(iteration * len(base) + output, 0, base[output])


def _normalized_log_loss(scores: Any, rows: lgb.Dataset) -> tuple[str, float, bool]:
    """The log loss of one-against-all probabilities, once they sum to 1."""
    observed = scores[np.arange(len(scores)), np.asarray(rows.get_label(), int)]
    logs = np.log(np.maximum(observed / scores.sum(axis=1), np.finfo(float).eps))
    weights: Any = rows.get_weight()
    return "log_loss", -float(np.average(logs, weights=weights)), False


def _copied(state: LightGBMState, length: int) -> LightGBMState:
    """A copy of the first iterations (-1 for all), which holds no training data."""
    return replace(state, booster=lgb.Booster(model_str=state.booster.model_to_string(length)))
