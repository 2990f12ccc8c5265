"""`boost_tree` on scikit-learn's gradient boosting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.engines.scikit.base import SklearnTreeEngine, block_ends, to_arrays
from tidyboost.engines.scikit.tree_arrays import TreeEnsembleState
from tidyboost.engines.tree_arguments import BOOSTING_RANGES
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext


class GradientBoosting(SklearnTreeEngine, Booster[Floats, TreeEnsembleState]):
    """scikit-learn's gradient boosting, grown in blocks of rounds by warm starts."""

    native_names = {
        "mtry": "max_features",
        "trees": "n_estimators",
        "min_n": "min_samples_leaf",
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "loss_reduction": "min_impurity_decrease",
        "sample_size": "subsample",
        "stop_iter": "stop_iter",
    }
    converted = ("mtry",)
    defaults = {"trees": 100}
    ranges = BOOSTING_RANGES
    extra_args = ("loss", "alpha", "min_samples_split", "ccp_alpha")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `mtry` is a count."""
        whole("mtry", args.get("mtry", 1))

    def impurity_power(self, args: Args) -> int:
        """2, or 0 for the two losses whose gradients are only signs."""
        return 0 if args.get("loss") in ("absolute_error", "quantile") else 2

    def rounds(
        self, data: Floats, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[TreeEnsembleState, int]]:
        """Train the model, yielding after each block of rounds."""
        kind = GradientBoostingClassifier if train.classes else GradientBoostingRegressor
        library = kind(warm_start=True, **self.params(args, train, context))
        if "mtry" in args:
            library.max_features = min(args["mtry"], train.width)
        y = (train.y == train.event).astype(int) if train.classes == 2 else train.y
        # The exponential loss's scores are half the log odds.
        factor, done = 2 if args.get("loss") == "exponential" else 1, 0
        for library.n_estimators in block_ends(args["trees"]):
            library.fit(data, y, train.weights, monitor=lambda *_: context.check())
            if not done:
                start = factor * _initial_scores(library, data[:1])
                state = TreeEnsembleState("sum", train.classes, start, train.event, library=library)
            members, done = library.estimators_[done:].ravel(), library.n_estimators
            values = [factor * library.learning_rate * m.tree_.value[:, 0] for m in members]
            state.blocks.append(to_arrays(members, values, None))
            yield state, done


def _initial_scores(library: Any, row: Floats) -> Floats:
    """The scores before any tree, which the library gives only with the first round's added."""
    stages = getattr(library, "staged_decision_function", library.staged_predict)
    first = [library.learning_rate * member.predict(row)[0] for member in library.estimators_[0]]
    return np.asarray(np.ravel(next(stages(row))) - first)
