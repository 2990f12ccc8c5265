"""`boost_tree` by reweighting rows: SAMME for classes, and AdaBoost.R2 for numbers.

The library cannot pause between rounds, so the reweighting is done here, on its trees and with
its random draws. The result is that of `AdaBoostClassifier` and `AdaBoostRegressor`.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.engines.scikit.base import SklearnTreeEngine, to_arrays
from tidyboost.engines.scikit.tree_arrays import TreeEnsembleState
from tidyboost.errors import FitError, SpecError
from tidyboost.params import dials
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda errors: 1 - np.exp(-errors),
}


class AdaBoost(SklearnTreeEngine, Booster[Floats, TreeEnsembleState]):
    """AdaBoost. By default its trees are stumps in classification, and of depth 3 in regression."""

    name = "adaboost"
    native_names = {
        "trees": "n_estimators",
        "min_n": "min_samples_leaf",
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "stop_iter": "stop_iter",
    }
    defaults = {"trees": 50, "learn_rate": 1.0}
    ranges = {"learn_rate": dials.learn_rate((-2, 0))}
    extra_args = ("loss",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless any `loss` is a known one, in regression."""
        if outcome.mode == "classification" and "loss" in args:
            raise SpecError("adaboost has no `loss` in classification. Leave it out.")
        one_of("loss", args.get("loss", "linear"), _LOSSES)

    def rounds(
        self, data: Floats, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[TreeEnsembleState, int]]:
        """Yield after each round. After a perfect or a useless tree, rounds add nothing."""
        library, classes = self._new_estimator(train, args, context), train.classes
        generator = np.random.RandomState(library.random_state)
        start, votes = np.zeros(classes or 1), train.mode == "classification"
        state = TreeEnsembleState("vote" if votes else "median", classes, start, library=library)
        weights = np.ones(len(train)) if train.weights is None else train.weights
        minimum, params = np.finfo(float).eps * (weights > 0), library.estimator.get_params()
        for done in range(1, args["trees"] + 1):
            weights = np.maximum(weights / weights.sum(), minimum)
            params["random_state"] = generator.randint(np.iinfo(np.int32).max)
            tree = type(library.estimator)(**params)
            losses = _losses(tree, data, train, weights, generator, args)
            error, baseline = np.average(losses, weights=weights), 1 - 1 / max(classes, 2)
            if error >= baseline and done > 1:
                break
            if error >= baseline and votes:
                raise FitError(
                    "AdaBoost's first tree is no better than chance. Raise `tree_depth`."
                )
            last, tree_weight = not 0 < error < baseline, 1.0
            if not last:
                log_odds = np.log((1 - error) / error) + np.log(max(classes - 1, 1))
                tree_weight = args["learn_rate"] * log_odds
                weights = weights * np.exp(tree_weight * (losses - 1))
            values = tree.tree_.value[:, 0]
            if votes:
                values = tree_weight * np.eye(classes)[values.argmax(axis=1)]
            state.blocks.append(to_arrays([tree], [values], tree_weight))
            state.tree_weights.append(float(tree_weight))
            library.estimators_.append(tree)
            library.estimator_weights_[done - 1] = tree_weight
            library.estimator_errors_[done - 1] = error
            yield state, done
            if last:
                break
        if len(state.tree_weights) < args["trees"]:
            yield state, args["trees"]

    def _new_estimator(self, train: DesignMatrix, args: Args, context: FitContext) -> Any:
        """scikit-learn's AdaBoost estimator, as it is when its first round begins."""
        depth = 1 if train.mode == "classification" else 3
        params = {"max_depth": depth} | self.params(args, train, context)
        of_ensemble = ("n_estimators", "learning_rate", "random_state", "loss")
        options = {name: params.pop(name) for name in of_ensemble if name in params}
        if train.mode == "classification":
            library = AdaBoostClassifier(DecisionTreeClassifier(**params), **options)
            library.classes_, library.n_classes_ = np.arange(train.classes), train.classes
        else:
            library = AdaBoostRegressor(DecisionTreeRegressor(**params), **options)
        library.estimators_, library.n_features_in_ = [], train.width
        library.estimator_weights_, library.estimator_errors_ = np.zeros((2, args["trees"]))
        return library


def _losses(
    tree: Any, x: Floats, train: DesignMatrix, weights: Floats, generator: Any, args: Args
) -> Floats:
    """Fit a tree to the weighted rows, and give each row's loss, from 0 to 1."""
    if train.mode == "classification":
        return np.asarray(tree.fit(x, train.y, weights).predict(x) != train.y, float)
    drawn = generator.choice(len(train), len(train), p=weights)
    errors = np.abs(tree.fit(x[drawn], train.y[drawn]).predict(x) - train.y) * (weights > 0)
    return _LOSSES[args.get("loss", "linear")](errors / (errors.max() or 1))
