"""The base class of the engines that copy scikit-learn's trees into plain arrays."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder, Encoding
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.engines.scikit.tree_arrays import TreeEnsembleState
from tidyboost.engines.scikit.tree_export import read_tree
from tidyboost.engines.storage import has_stored_nan, new_predictors, training_predictors
from tidyboost.errors import SpecError
from tidyboost.grower.nodes import NODE
from tidyboost.grower.trees import Trees, importance
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext


class SklearnTreeEngine(Engine[Floats, TreeEnsembleState]):
    """An engine whose trees scikit-learn grows."""

    data_args = ()
    name = "sklearn"
    encoding: Encoding = "one_hot"
    float32 = supports_sparse = True
    aliases = {"seed": "random_state"}
    extra_args: ClassVar[Collection[str]] = ()

    def native_args(self) -> Collection[str]:
        """The arguments that all these engines have, and this one's `extra_args`."""
        shared = ("criterion", "min_weight_fraction_leaf", "max_leaf_nodes", "random_state")
        return (*shared, *self.extra_args)

    def outcome_invariance(self, args: Args) -> Invariance:
        """Any rescaling, but no shift under the Poisson deviance, which depends on where 0 is."""
        return "scale" if args.get("criterion") == "poisson" else "shift_and_scale"

    def impurity_power(self, args: Args) -> int:
        """The power of the outcome's units that a node's impurity has."""
        return 1 if args.get("criterion") in ("absolute_error", "poisson") else 2

    def params(self, args: Args, train: DesignMatrix, context: FitContext) -> dict[str, Any]:
        """`library_args` in the engine's units, with the seed, and None for an unlimited depth."""
        params = {"random_state": context.seed} | self.library_args(args)
        for name in ("ccp_alpha", "min_impurity_decrease"):
            if name in params and train.rescaling:
                params[name] /= train.rescaling.scale ** self.impurity_power(args)
        if params.get("max_depth", 1) < 1:
            params["max_depth"] = None
        return params

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Floats:
        """Build the matrix of predictors, in the library's own 32-bit type."""
        x = training_predictors(train, np.float32, "F")
        return train.matrix(np.float32, "F") if has_stored_nan(x) else x

    def predict(
        self, state: TreeEnsembleState, rows: DesignMatrix, context: FitContext
    ) -> Prediction:
        """Predict numbers or class probabilities."""
        return self.staged_predictor(state, rows, context)(state.rounds)

    def staged_predictor(
        self, state: TreeEnsembleState, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Predict by count of rounds, adding only the new trees' values."""
        return state.staged_predictor(new_predictors(rows, np.float32, "F"))

    def cut(self, state: TreeEnsembleState, rounds: int) -> TreeEnsembleState:
        """The model of the first rounds."""
        return state.first(rounds)

    def importance(self, state: TreeEnsembleState, columns: Encoder) -> Floats:
        """The library's `feature_importances_`: shares of the impurity that splits remove."""
        gains = importance(state.blocks)
        return np.asarray(gains / (gains.sum() or 1))

    def tree_structure(
        self, state: TreeEnsembleState, encoder: Encoder, tree: int
    ) -> TreeStructure:
        """One tree, counted from 0, of the library's estimator."""
        return read_tree(self.extract(state, encoder), tree)

    def extract(self, state: TreeEnsembleState, columns: Encoder) -> Any:
        """A copy of the library's object, cut at the last round kept, with the columns' names."""
        if state.library is None:
            raise SpecError("A saved model has no scikit-learn object in it. Fit the model again.")
        library = deepcopy(state.library)
        library.feature_names_in_ = np.array(columns.names, object)
        if hasattr(library, "estimators_"):
            library.n_estimators = state.rounds
            for name in ("estimators_", "estimator_weights_", "estimator_errors_", "train_score_"):
                if hasattr(library, name):
                    setattr(library, name, getattr(library, name)[: state.rounds])
        return library


def to_arrays(members: Sequence[Any], values: Sequence[Floats], total: float | None) -> Trees:
    """Copy fitted scikit-learn trees into plain arrays, with these values at their nodes.

    Each tree's gains add up to `total`, if that is given, as the library's importance has it.
    """
    roots = np.cumsum([0, *(member.tree_.node_count for member in members)])
    nodes, node_values = np.zeros(roots[-1], NODE), np.empty((roots[-1], values[0].shape[1]))
    for member, value, root in zip(members, values, roots, strict=False):
        tree = member.tree_
        splits = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[splits], tree.children_right[splits]
        positions = np.full(tree.node_count, root)  # here, children are next to each other
        positions[left] += np.arange(1, tree.node_count, 2)
        positions[right] = positions[left] + 1
        errors, at = tree.impurity * tree.weighted_n_node_samples, positions[splits]
        gains = errors[splits] - errors[left] - errors[right]
        node_values[positions] = value
        nodes["count"][positions] = tree.n_node_samples
        nodes["left"][at] = positions[left]
        nodes["gap"][at] = positions[np.where(tree.missing_go_to_left[splits], left, right)]
        nodes["column"][at] = tree.feature[splits]
        nodes["threshold"][at] = np.nextafter(tree.threshold[splits], np.inf)
        weight = tree.weighted_n_node_samples[0]
        nodes["gain"][at] = gains / (weight if total is None else (gains.sum() or 1) / total)
    n_columns = int(members[0].n_features_in_)
    return Trees(nodes, node_values, np.empty(0, np.uint32), roots[:-1], n_columns)


def averaging_state(members: Sequence[Any], library: Any, classes: int) -> TreeEnsembleState:
    """The state of a model that averages these fitted trees."""
    blocks = [to_arrays([member], [member.tree_.value[:, 0]], 1) for member in members]
    start = np.zeros(classes or 1)
    return TreeEnsembleState("mean", classes, start, blocks=blocks, library=library)


def block_ends(trees: int) -> Iterator[int]:
    """Counts of trees at which to pause. Each warm start costs a little, so the blocks grow."""
    done = 0
    while done < trees:
        done = min(done + max(10, done // 4), trees)
        yield done
