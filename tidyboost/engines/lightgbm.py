"""`boost_tree` on LightGBM."""

from bisect import bisect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import lightgbm as lgb
import numpy as np
from lightgbm.basic import _ConfigAliases
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.sampling import BOOSTING_RANGES, check_mtry, mtry_range, mtry_share
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.running.run import Run

# The library lists its parameters nowhere else, and it ignores a misspelt one in silence.
_SPELLINGS = _ConfigAliases._get_all_param_aliases()
_FOR_THE_COMMAND_LINE = {
    *("config", "task", "data", "valid", "header", "label_column", "weight_column", "group_column"),
    *("ignore_column", "categorical_feature", "save_binary", "two_round", "parser_config_file"),
    *("input_model", "output_model", "output_result", "snapshot_freq", "convert_model"),
    *("early_stopping_min_delta", "first_metric_only", "metric_freq", "is_provide_training_metric"),
}
_PARAMS = {name for name in _SPELLINGS if "predict" not in name} - _FOR_THE_COMMAND_LINE
_OF_THE_DATASET = (
    *("max_bin", "max_bin_by_feature", "min_data_in_bin", "bin_construct_sample_cnt", "seed"),
    *("data_random_seed", "is_enable_sparse", "enable_bundle", "use_missing", "zero_as_missing"),
    *("linear_tree", "forcedbins_filename", "device_type", "monotone_constraints"),
)
_TWO_CLASSES = ("binary", "cross_entropy", "xentropy")
_ANY_CLASSES = ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr")
_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "regression": np.array,
    "binary": expit,
    "multiclass": lambda scores: softmax(scores, axis=1),
}


@dataclass(frozen=True)
class Trees:
    """A booster, and how to read it.

    Attributes:
        event: The class that is coded as 1, if the objective is for two.
        link: The key in `_LINKS` of what turns a sum of trees into a prediction, if any does.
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


class LightGBM(Booster[lgb.Dataset, Trees]):
    """Drives `Booster.update` directly, with R's bonsai's defaults."""

    name = "lightgbm"
    encoding = "codes"
    takes_gaps = float32 = threaded = True
    native_names = {
        "mtry": "feature_fraction_bynode",
        "trees": "num_iterations",
        "min_n": "min_data_in_leaf",
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "loss_reduction": "min_gain_to_split",
        "sample_size": "bagging_fraction",
        "stop_iter": "early_stopping_round",
    }
    converted = ("mtry",)
    aliases = {alias: name for name in _PARAMS for alias in _SPELLINGS[name]}
    aliases |= {"lambda_": "lambda_l2"}
    defaults = {"trees": 100}
    ranges = {
        **BOOSTING_RANGES,
        "num_leaves": dials.num_leaves(),
        "lambda_l1": dials.penalty_L1(),
        "lambda_l2": dials.penalty_L2(),
        "scale_pos_weight": dials.scale_pos_weight(),
    }
    data_args = _OF_THE_DATASET

    def native_args(self) -> Collection[str]:
        """`counts`, beside all that `aliases` has."""
        return ("counts",)

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """With `counts=False`, `mtry` is a proportion."""
        return self.ranges | mtry_range(args)

    def check(self, args: Args, outcome: Outcome) -> None:
        """The objective must suit the outcome, and `mtry` its units."""
        classes = len(outcome.levels)
        objective = _objective(args, classes)
        if not isinstance(objective, str):
            raise SpecError(f"`objective` must name one of LightGBM's, not {objective!r}.")
        suitable = _ANY_CLASSES + _TWO_CLASSES * (classes == 2)
        if (objective in suitable) != bool(classes) or (objective == "binary" and classes != 2):
            raise SpecError(f"The objective {objective!r} does not suit {outcome.name!r}.")
        if args.get("num_class", classes) != classes:
            raise SpecError(f"`num_class` is found from {outcome.name!r}. Leave it out.")
        if "scale_pos_weight" in args and objective != "binary":
            raise SpecError("`scale_pos_weight` needs two classes. Use case weights instead.")
        check_mtry(self.name, args)

    def event_args(self, args: Args) -> Collection[str]:
        """Class weights, class-wise bagging, constraints' directions and one-sided losses."""
        sided = ("scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction")
        names = [name for name in (*sided, "monotone_constraints") if name in args]
        return names + ["metric"] * ("average_precision" in str(args.get("metric")))

    def path_params(self, args: Args) -> Collection[str]:
        """Dropout reweights earlier trees."""
        return () if str(args.get("boosting")).lower() == "dart" else ("trees",)

    def data_key(self, args: Args, run: Run) -> str:
        """The labels' coding matters too."""
        return repr((super().data_key(args, run), args.get("objective") in _ANY_CLASSES))

    def prepare(self, train: Design, args: Args, run: Run) -> lgb.Dataset:
        """Bin the columns. None is filtered out for `min_n`, which may differ from fit to fit."""
        params = self._params(train, args, run)
        shared = (*_OF_THE_DATASET, "verbosity", "num_threads")
        return lgb.Dataset(
            train.matrix(),
            _labels(train, args),
            weight=train.weights,
            categorical_feature=np.flatnonzero(train.encoder.level_counts).tolist(),
            params={"feature_pre_filter": False} | {k: params[k] for k in shared if k in params},
        ).construct()

    def rounds(
        self, data: lgb.Dataset, train: Design, args: Args, run: Run
    ) -> Iterator[tuple[Trees, int]]:
        """Yield after each round."""
        params = self._params(train, args, run)
        summed = args.get("boosting", "gbdt") == "gbdt" and not {"sigmoid", "reg_sqrt"} & set(args)
        trees = Trees(
            lgb.Booster(params, data),
            event=train.event if train.classes and params["objective"] in _TWO_CLASSES else None,
            link=params["objective"] if summed and params["objective"] in _LINKS else None,
            threads=args.get("num_threads"),
        )
        for done in range(1, args["trees"] + 1):
            no_split = trees.booster.update()
            if no_split and trees.booster.current_iteration() < done - len(trees.stalled):
                trees.stalled.append(done)
            yield trees, done

    def watch(
        self, state: Trees, rows: Design, args: Args, run: Run
    ) -> Callable[[range], Sequence[float]]:
        """LightGBM's own `metric`: the first one, if there are several."""
        booster, bins = state.booster, state.booster.train_set
        # Building any dataset resets the library's threads and verbosity, for the booster too.
        params = bins.get_params() | {k: booster.params[k] for k in ("num_threads", "verbosity")}
        watched = bins.create_valid(rows.matrix(), _labels(rows, args), rows.weights, params=params)
        booster.add_valid(watched, "validation")

        def loss(_: range) -> list[float]:
            if not (scores := booster.eval_valid()):
                raise SpecError(f"LightGBM has no `metric` {args.get('metric')!r} to watch.")
            score, higher_is_better = scores[0][2:4]
            return [-score if higher_is_better else score]

        return loss

    def follow(self, state: Trees, rows: Design, run: Run) -> Callable[[int], Prediction]:
        """Add the new trees' scores, where the prediction is a known function of their sum."""
        x, threads = rows.matrix(), run.threads_for(rows.cells, state.threads)
        scores: Any = 0
        done = 0

        def predict(count: int) -> Prediction:
            nonlocal scores, done
            length = state.length(count)
            if state.link is None:
                return _read(state, state.booster.predict(x, 0, length, num_threads=threads), rows)
            if length > done:
                new = state.booster.predict(x, done, length - done, True, num_threads=threads)
                scores, done = scores + new, length
            return _read(state, _LINKS[state.link](scores), rows)

        return predict

    def finish(self, state: Trees, run: Run) -> Trees:
        """A booster that a user keeps lets go of the training data."""
        return _copied(state, -1) if run.keep else state

    def cut(self, state: Trees, rounds: int) -> Trees:
        """The first iterations."""
        return _copied(state, state.length(rounds))

    def predict(self, state: Trees, rows: Design, run: Run) -> Prediction:
        """Numbers or probabilities."""
        threads = run.threads_for(rows.cells, state.threads)
        return _read(state, state.booster.predict(rows.matrix(), num_threads=threads), rows)

    def importance(self, state: Trees, columns: Encoder) -> Floats:
        """Each column's share of the total gain, as in R."""
        gains = state.booster.feature_importance("gain")
        return np.asarray(gains / (gains.sum() or 1))

    def contributions(self, state: Trees, rows: Design, run: Run) -> Floats:
        """The library's own."""
        threads = run.threads_within(state.threads)
        found = state.booster.predict(rows.matrix(), pred_contrib=True, num_threads=threads)
        return np.asarray(found)

    def extract(self, state: Trees, columns: Encoder) -> lgb.Booster:
        """A copy of the booster, with the columns' names unless LightGBM refuses one."""
        text, names = state.booster.model_to_string(), columns.names
        if all(name.isprintable() and name and not set(' []{}":,=') & set(name) for name in names):
            line = "\nfeature_names={}\n".format
            text = text.replace(line(" ".join(state.booster.feature_name())), line(" ".join(names)))
        return lgb.Booster(model_str=text)

    def _params(self, train: Design, args: Args, run: Run) -> dict[str, Any]:
        # Left alone, LightGBM picks a layout by timing, and by rows its sums vary with threads.
        params = {"verbosity": -1, "deterministic": True, "seed": run.seed}
        params["force_col_wise"] = not args.get("force_row_wise")
        if any(name == "sample_size" or "bagging_fraction" in name for name in args):
            params["bagging_freq"] = 1  # or the fraction does nothing
        own = self.library_args(args)
        del own["num_iterations"]
        own["objective"] = _objective(args, train.classes)
        own["num_class"] = train.classes if own["objective"] in _ANY_CLASSES else 1
        own["num_threads"] = run.threads_for(train.cells, args.get("num_threads"))
        if "mtry" in args:
            own["feature_fraction_bynode"] = mtry_share(args, train.width)
        return params | own


def _objective(args: Args, classes: int) -> Any:
    return args.get("objective", {0: "regression", 2: "binary"}.get(classes, "multiclass"))


def _labels(rows: Design, args: Args) -> Floats:
    two = rows.classes and _objective(args, rows.classes) in _TWO_CLASSES
    return (rows.y == rows.event if two else rows.y).astype(np.float32)


def _copied(state: Trees, length: int) -> Trees:
    return replace(state, booster=lgb.Booster(model_str=state.booster.model_to_string(length)))


def _read(state: Trees, values: Any, rows: Design) -> Prediction:
    if not rows.classes:
        return Prediction(values)
    if state.event is not None:
        return Prediction.of_event(values, state.event)
    return Prediction.of_probabilities(values / values.sum(axis=1, keepdims=True))
