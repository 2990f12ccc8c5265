"""The LightGBM engine of `boost_tree`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeAlias

import lightgbm as lgb
import numpy as np
from scipy.sparse import csr_matrix

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.data.validation import check_float32
from tidyboost.engines.boosting import LibraryBooster, task_of, to_prediction
from tidyboost.engines.intercepts import offset_of
from tidyboost.engines.lightgbm import arguments, objectives
from tidyboost.engines.lightgbm.arguments import booster_params, boosting
from tidyboost.engines.lightgbm.base_scores import (
    base_scores,
    fill_unsplit_trees,
    init_scores,
    with_base_scores,
)
from tidyboost.engines.lightgbm.state import LightGBMState, State, each_booster, members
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
_BASE_SCORE_ARGS = (
    *("objective", "boosting", "alpha", "sigmoid", "reg_sqrt", "boost_from_average"),
    "tweedie_variance_power",
)
_RANKING_METRICS = ("auc", "average_precision", "auc_mu")
_DEFAULT_MIN_N = 20

Data: TypeAlias = Callable[[int], lgb.Dataset]
"""A function from `min_n` to the binned training rows."""


class LightGBM(LibraryBooster[Data, State]):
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
    offset_objectives = {"log": "poisson", "identity": "regression", "logit": "binary"}

    def native_args(self) -> Collection[str]:
        """`counts`. LightGBM's own parameters are all in `aliases`."""
        return ("counts",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the losses suit the outcome, and the arguments suit each other."""
        objectives.check_objective(args, outcome, validated=bool(self.held_out(args)))
        arguments.check_arguments(args, outcome)
        super().check(args, outcome)

    def check_offset(self, args: Args, outcome: Outcome) -> None:
        """Raise unless an objective is named, under which LightGBM can add an offset."""
        super().check_offset(args, outcome)
        arguments.check_offset(args)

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
        """The dataset's cache key, with the labels' coding and what decides any `init_score`."""
        # An offset needs a named objective.
        scored = boosting(args) == "dart" or "objective" in args
        base = scored and [args.get(key) for key in _BASE_SCORE_ARGS]
        every_class = objectives.objective_of(args, "binary") in objectives.MULTICLASS
        forced = "forcedsplits_filename" in args
        return repr((super().data_key(args, context), every_class, base, forced))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Bin a dense matrix once for all fits, and a sparse one again when `min_n` changes.

        Most sparse columns are too rare to fill a leaf. Filtering them out makes a fit several
        times faster, but ties the dataset to one `min_n`.
        """
        params = booster_params(train, args, self.library_args(args), context)
        x = train.matrix() if args.get("linear_tree") else _accepted(training_predictors(train))
        if args.get("linear_tree"):
            check_float32(dict(zip(train.encoder.names, x.T, strict=True)), {}, self.name)
        if train.offset is not None:
            self.check_offset(args, train.outcome)  # for values that were marked with tune()
            objectives.check_domain(params["objective"], train)
        if train.outcome.is_numeric:
            name, rescaling = train.outcome.name, train.rescaling
            check_float32({name: rescaling.backward(train.y)}, {name: rescaling}, self.name)
        shared = (*_DATASET_PARAMS, "verbosity", "num_threads", "gpu_device_id")

        def binned(**filtering: Any) -> lgb.Dataset:
            return lgb.Dataset(
                x,
                objectives.labels(train, args),
                weight=train.weights,
                init_score=init_scores(train, args, train),
                categorical_feature=np.flatnonzero(train.encoder.level_counts).tolist(),
                params=filtering | {k: params[k] for k in shared if k in params},
            ).construct()

        if isinstance(x, np.ndarray) or "forcedsplits_filename" in args:
            dataset = binned(feature_pre_filter=False)
            return lambda _: dataset
        return lru_cache(1)(lambda min_n: binned(min_data_in_leaf=min_n))

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[State, int]]:
        """Train the booster, or one for each quantile level, yielding after each round."""
        grow = partial(self._booster_rounds, data, train, context=context)
        if not (levels := train.outcome.quantile_levels):
            yield from grow(args)
            return
        states: list[LightGBMState] = []
        for latest in zip(*(grow({**args, "alpha": level}) for level in levels), strict=True):
            states = states or [state for state, _ in latest]
            yield states, latest[0][1]

    def validated_rounds(
        self,
        data: Data,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[State, Sequence[float]]]:
        """`rounds`, with the first `metric` in the user's units and with any class weights."""
        task, weights = task_of(train.outcome), validation.weights
        if task == "quantile":
            yield from super().validated_rounds(data, train, validation, args, context)
            return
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
        for state, done in self._booster_rounds(data, train, args, context):
            booster = state.booster
            if done == 1:
                # Building any dataset resets the threads and verbosity, for the booster too.
                settings = {key: booster.params[key] for key in ("num_threads", "verbosity")}
                rows = booster.train_set.create_valid(
                    _predictors(validation), objectives.labels(validation, args), weights,
                    init_score=init_scores(train, args, validation),
                    params=booster.train_set.get_params() | settings,
                )  # fmt: skip
                booster.add_valid(rows, "validation")
            if not (scores := booster.eval_valid(_normalized_log_loss if normalize else None)):
                raise SpecError(f"This version of LightGBM has no `metric` {metric!r}.")
            yield state, [factor * scores[-1][2]]

    def staged_predictor(
        self, state: State, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Predict by count of rounds, adding only the new trees where the link is known."""
        first = members(state)[0]
        threads = context.threads_for(rows.cells, first.threads)
        x = _predictors(rows, threads)
        staged = [each.staged_values(x, offset_of(rows), threads) for each in members(state)]

        def predict(count: int) -> Prediction:
            found = [values(count) for values in staged]
            joined = np.column_stack(found) if isinstance(state, list) else found[0]
            return to_prediction(joined, rows, first.event)

        return predict

    def finish(self, state: State, context: FitContext) -> State:
        """Release the training data, if the model is to be kept."""
        return each_booster(state, LightGBMState.copy) if context.keep_model else state

    def cut(self, state: State, rounds: int) -> State:
        """The model of the first rounds."""
        return each_booster(state, lambda each: each.cut(rounds))

    def predict(self, state: State, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict from all the rounds, by the library's own link if the trees hold everything."""
        if isinstance(state, list) or rows.offset is not None or (state.intercepts and state.link):
            return super().predict(state, rows, context)
        threads = context.threads_for(rows.cells, state.threads)
        values = state.booster.predict(_predictors(rows, threads), num_threads=threads)
        return to_prediction(np.asarray(values), rows, state.event)

    def importance(self, state: State, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        gains = np.sum([each.booster.feature_importance("gain") for each in members(state)], axis=0)
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(self, state: State, rows: DesignMatrix, context: FitContext) -> Floats:
        """SHAP values on the scale of the link. The bias includes any offset."""
        x, threads = rows.matrix(), context.threads_within(members(state)[0].threads)
        offset = offset_of(rows)
        return np.hstack([each.contributions(x, offset, threads) for each in members(state)])

    def tree_structure(self, state: State, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0. Quantile levels take turns, as classes do."""
        if not isinstance(state, list):
            return read_tree(state.booster, tree)
        tree, level = divmod(tree, len(state))
        return replace(read_tree(state[level].booster, tree), output=level)

    def extract(self, state: State, columns: Encoder) -> lgb.Booster | list[lgb.Booster]:
        """A copy of the booster, or a list with one for each quantile level."""
        boosters = [each.named_booster(columns.names) for each in members(state)]
        return boosters if isinstance(state, list) else boosters[0]

    def _booster_rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[LightGBMState, int]]:
        """Train one booster, yielding after each round."""
        params = booster_params(train, args, self.library_args(args), context)
        objective, kind = params["objective"], boosting(args)
        objectives.check_domain(objective, train)
        state = LightGBMState(
            lgb.Booster(params, data(args.get("min_n", _DEFAULT_MIN_N))),
            event=train.event if objective in objectives.BINARY else None,
            link=None if kind == "rf" else objectives.link_of(objective, args),
            threads=args.get("num_threads"),
        )
        if kind == "dart" or train.offset is not None:
            state.intercepts.extend(base_scores(train, args).tolist())
        if kind == "dart":
            yield from _dropout_rounds(state, args["trees"], context)
            return
        base = base_scores(train, args) if kind == "rf" else np.zeros(0)
        for done in range(1, args["trees"] + 1):
            no_split = state.booster.update()
            if no_split and state.booster.current_iteration() < done - len(state.stalled):
                state.stalled.append(done)
            if kind == "rf":
                fill_unsplit_trees(state.booster, done - 1, base)
            yield state, done


def _predictors(rows: DesignMatrix, threads: int = 1) -> Any:
    """New rows, in either form: LightGBM reads an absent cell as zero."""
    return _accepted(new_predictors(rows, threads=threads))


def _accepted(x: Any) -> Any:
    """A matrix in a type that LightGBM takes without a warning, as scipy's arrays are not."""
    return x if isinstance(x, np.ndarray) else csr_matrix(x)


def _dropout_rounds(
    state: LightGBMState, count: int, context: FitContext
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
    state.booster.model_from_string(with_base_scores(booster.model_to_string(), state.intercepts))
    state.intercepts.clear()


def _normalized_log_loss(scores: Any, rows: lgb.Dataset) -> tuple[str, float, bool]:
    """The log loss of one-against-all probabilities, once they sum to 1."""
    observed = scores[np.arange(len(scores)), np.asarray(rows.get_label(), int)]
    logs = np.log(np.maximum(observed / scores.sum(axis=1), np.finfo(float).eps))
    weights: Any = rows.get_weight()
    return "log_loss", -float(np.average(logs, weights=weights)), False
