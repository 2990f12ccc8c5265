"""`decision_tree` on scikit-learn's trees."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.engines.scikit.base import SklearnTreeEngine, averaging_state
from tidyboost.engines.scikit.tree_arrays import TreeEnsembleState
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext


class SklearnTree(SklearnTreeEngine):
    """scikit-learn's tree, with rpart's defaults. It prunes by impurity, not by error rate."""

    supports_missing = True
    native_names = {
        "cost_complexity": "ccp_alpha",
        "tree_depth": "max_depth",
        "min_n": "min_samples_split",
    }
    converted = ("cost_complexity", "min_n")
    defaults = {"cost_complexity": 0.01, "tree_depth": 30, "min_n": 20}
    extra_args = ("splitter", "max_features", "min_samples_leaf", "min_impurity_decrease")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless `min_n` is a count."""
        whole("min_n", args.get("min_n", 1))

    def fit(
        self, data: Floats, train: DesignMatrix, args: Args, context: FitContext
    ) -> TreeEnsembleState:
        """Fit the tree. `cost_complexity` is a proportion of the root's impurity."""
        kind = DecisionTreeClassifier if train.mode == "classification" else DecisionTreeRegressor
        params = self.params(args, train, context)
        if "min_n" in args:
            params["min_samples_split"] = max(args["min_n"], 2)
            params.setdefault("min_samples_leaf", max(round(args["min_n"] / 3), 1))
        if args.get("cost_complexity"):
            root = kind(criterion=kind(**params).criterion)
            root.fit(np.zeros((len(train), 1)), train.y, train.weights)
            params["ccp_alpha"] = args["cost_complexity"] * max(root.tree_.impurity[0], 0)
        library = kind(**params).fit(data, train.y, train.weights)
        return averaging_state([library], library, train.classes)
