"""`rand_forest` on scikit-learn's forests."""

import math
from collections.abc import Collection, Iterator, Sequence

from sklearn import ensemble

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.scikit.base import SklearnTreeEngine, averaging_state, block_ends
from tidyboost.engines.scikit.tree_arrays import TreeEnsembleState
from tidyboost.engines.tree_arguments import cuts_at_random
from tidyboost.protocols.booster import by_rising_trees
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_ESTIMATORS = {
    "regression": (ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor),
    "classification": (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier),
}


class SklearnForest(SklearnTreeEngine):
    """scikit-learn's random forest, with ranger's defaults. A factor is one column of codes."""

    encoding = "codes"
    supports_missing = True
    native_names = {"mtry": "max_features", "trees": "n_estimators", "min_n": "min_samples_split"}
    converted = ("mtry", "min_n")
    aliases = {**SklearnTreeEngine.aliases, "num_threads": "n_jobs"}
    defaults = {"trees": 500}
    extra_args = (
        *("splitrule", "max_depth", "min_samples_leaf", "min_impurity_decrease", "ccp_alpha"),
        *("bootstrap", "max_samples", "n_jobs"),
    )

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `mtry` and `min_n` are counts, and `splitrule` is known."""
        for name in self.converted:
            whole(name, args.get(name, 1))
        cuts_at_random(args)

    def path_params(self, args: Args) -> Collection[str]:
        """`trees`, since a small forest is the start of a large one."""
        return ("trees",)

    def predict_path(
        self,
        state: TreeEnsembleState,
        rows: DesignMatrix,
        points: Sequence[Args],
        context: FitContext,
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict the counts of trees in rising order."""
        return by_rising_trees(self.staged_predictor(state, rows, context), points)

    def fit(
        self, data: Floats, train: DesignMatrix, args: Args, context: FitContext
    ) -> TreeEnsembleState:
        """Grow blocks of trees by warm starts, so that the work can be cancelled."""
        params = {
            "max_features": min(args.get("mtry", math.isqrt(train.width)), train.width),
            "min_samples_split": args.get("min_n", 10 if train.mode == "classification" else 5) + 1,
            "bootstrap": True,
            **self.params(args, train, context),
            "n_jobs": context.threads_within(args.get("n_jobs")),
        }
        forest, extra_trees = _ESTIMATORS[train.mode]
        kind = extra_trees if params.pop("splitrule", None) == "extratrees" else forest
        library = kind(warm_start=True, **params)
        counts = block_ends(args["trees"]) if context.cancel else [args["trees"]]
        for library.n_estimators in counts:
            context.check()
            library.fit(data, train.y, train.weights)
        return averaging_state(library.estimators_, library, train.classes)
