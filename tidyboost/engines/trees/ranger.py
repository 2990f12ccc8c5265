"""`rand_forest` as R's ranger and randomForest grow it."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from tidyboost.arguments import flag, one_of, proportion, whole
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.tree_arguments import cuts_at_random
from tidyboost.engines.trees.base import Data, GrowerEngine, as_prediction, check_shared, matrix
from tidyboost.engines.trees.quantiles.forest import QuantileForest, quantile_seconds
from tidyboost.errors import SpecError, warn
from tidyboost.grower.compilation import forest_seconds
from tidyboost.grower.forest import Forest, ForestParams, grow_forest
from tidyboost.grower.workspace import UNLIMITED, TreeParams
from tidyboost.params import dials
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext


@dataclass(frozen=True)
class RangerState:
    """A fitted forest, and any limit that the user set on its threads."""

    forest: Forest | QuantileForest
    threads: int | None


class Ranger(GrowerEngine[RangerState]):
    """The ranger engine: a regression, probability or quantile forest."""

    name = "ranger"
    modes: ClassVar[Collection[Mode]] = ("classification", "regression", "quantile regression")
    threaded = True
    native_names = {"mtry": "mtry", "trees": "num_trees", "min_n": "min_node_size"}
    defaults = {"trees": 500}
    ranges = {
        "splitrule": dials.splitting_rule(),
        "num_random_splits": dials.num_random_splits(),
        "max_depth": dials.tree_depth(),
        "sample_fraction": dials.sample_prop(),
    }

    def native_args(self) -> Collection[str]:
        """The engine arguments, named as in R with underscores for dots."""
        return (
            *("splitrule", "num_random_splits", "respect_unordered_factors", "max_depth"),
            *("min_bucket", "replace", "sample_fraction", "importance"),
            *("num_threads", "seed", "verbose"),
        )

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate every argument before any fitting."""
        check_shared(args, "mtry", "min_n", "min_bucket", "num_random_splits")
        whole("num_threads", args.get("num_threads", 0), minimum=-1)
        self._tree_params(args, outcome.mode, n_columns=1)
        self._forest_params(args)

    def compile_seconds(self, args: Args, outcome: Outcome) -> float:
        """Roughly how long the grower will take to compile, or 0 if it has."""
        more = quantile_seconds() if outcome.mode == "quantile regression" else 0
        return forest_seconds(len(outcome.levels)) + more

    def fit(self, data: Data, train: DesignMatrix, args: Args, context: FitContext) -> RangerState:
        """Grow the forest. Out-of-bag work is skipped unless the model is to be kept."""
        if args.get("mtry", 1) > train.width:
            warn(f"`mtry` is {args['mtry']}, so every column ({train.width}) is tried.")
        settings, kept = self._forest_params(args), context.keep_model
        settings = settings._replace(out_of_bag=kept, permute=settings.permute and kept)
        params = self._tree_params(args, train.mode, train.width)
        grow = QuantileForest.grow if train.mode == "quantile regression" else grow_forest
        forest = grow(*data, params, settings, self.own_context(args, context))
        return RangerState(forest, args.get("num_threads"))

    def predict(self, state: RangerState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict from all the trees."""
        return next(self.predict_path(state, rows, [{"trees": len(state.forest)}], context))[1]

    def path_params(self, args: Args) -> Collection[str]:
        """The parameters whose values one fit serves: `trees` and `min_n`.

        A node's draws depend on its place alone, so a larger `min_n` only cuts trees short.
        """
        return [name for name in ("trees", "min_n") if name in args]

    def covering(self, points: Sequence[Args]) -> Args:
        """The fit that contains every point: the maximum `trees` and the minimum `min_n`."""
        pick = {"trees": max, "min_n": min}
        return {name: pick[name](point[name] for point in points) for name in points[0]}

    def predict_path(
        self, state: RangerState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict for every point in one pass through the forest."""
        sizes = [(point["trees"], point.get("min_n", 0) + 1) for point in points]
        context = replace(context, threads=context.threads_within(state.threads))
        if isinstance(state.forest, QuantileForest):
            levels = rows.outcome.quantile_levels
            path = state.forest.predict_path(matrix(rows), sizes, levels, context)
            return enumerate(map(Prediction, path))
        path = state.forest.predict_path(matrix(rows), sizes, context)
        return enumerate(as_prediction(values, rows.mode) for values in path)

    def out_of_bag(self, state: RangerState) -> Prediction | None:
        """The out-of-bag predictions, which were recorded while the forest grew."""
        if isinstance(state.forest, QuantileForest):
            return None
        values = state.forest.out_of_bag
        mode: Mode = "classification" if state.forest.n_classes else "regression"
        return None if values is None else as_prediction(values, mode)

    def extract(self, state: RangerState, columns: Encoder) -> Forest | QuantileForest:
        """The `Forest` or `QuantileForest`."""
        return state.forest

    def _tree_params(self, args: Args, mode: Mode, n_columns: int) -> TreeParams:
        at_random = cuts_at_random(args)
        if args.get("num_random_splits", 1) > 1 and not at_random:
            raise SpecError("`num_random_splits` needs splitrule='extratrees'.")
        levels = args.get("respect_unordered_factors", "partition" if at_random else "ignore")
        one_of("respect_unordered_factors", levels, ("ignore", "partition"))
        return TreeParams(
            mtry=args.get("mtry", math.isqrt(n_columns)),
            min_split=args.get("min_n", 10 if mode == "classification" else 5) + 1,
            min_leaf=args.get("min_bucket", 1),
            max_depth=whole("max_depth", args.get("max_depth", 0), minimum=0) or UNLIMITED,
            random_cuts=args.get("num_random_splits", 1) if at_random else 0,
            level_sets=levels == "partition",
        )

    def _forest_params(self, args: Args) -> ForestParams:
        with_replacement = flag("replace", args.get("replace", True))
        fraction = args.get("sample_fraction", 1 if with_replacement else 0.632)
        measure = args.get("importance", "none")
        one_of("importance", measure, ("none", "impurity", "permutation"))
        return ForestParams(
            args["trees"],
            proportion("sample_fraction", fraction, one=True),
            replace=with_replacement,
            permute=measure == "permutation",
        )


class RandomForest(Ranger):
    """The randomForest engine: levels split into any two sets, and each tree casts one vote."""

    name = "randomForest"
    modes = ("classification", "regression")
    native_names = {"mtry": "mtry", "trees": "ntree", "min_n": "nodesize"}
    ranges = {}

    def native_args(self) -> Collection[str]:
        """R's engine arguments that have a meaning here, and ranger's `seed` and `num_threads`."""
        return ("replace", "importance", "seed", "num_threads")

    def _tree_params(self, args: Args, mode: Mode, n_columns: int) -> TreeParams:
        mtry, min_n = (n_columns // 3, 5) if mode == "regression" else (math.isqrt(n_columns), 1)
        return TreeParams(mtry=args.get("mtry", mtry), min_split=args.get("min_n", min_n) + 1)

    def _forest_params(self, args: Args) -> ForestParams:
        measure = "permutation" if flag("importance", args.get("importance", False)) else "none"
        return super()._forest_params({**args, "importance": measure})._replace(vote=True)
