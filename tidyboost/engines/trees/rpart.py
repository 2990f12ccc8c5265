"""`decision_tree` as R's rpart grows and prunes it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.trees.base import (
    Data,
    GrowerEngine,
    as_prediction,
    check_shared,
    matrix,
    ordered_columns,
)
from tidyboost.grower.cart import TrainingData, grow_decision_tree
from tidyboost.grower.compilation import tree_seconds
from tidyboost.grower.pruning import DecisionTree
from tidyboost.grower.surrogate_search import SurrogateParams
from tidyboost.grower.table import Table
from tidyboost.grower.workspace import TreeParams
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

MAX_DEPTH = 30
_LARGE_TABLE_BYTES = 2**23


@dataclass(frozen=True)
class RpartState:
    """A fitted tree: the pruned one that predicts, and the one that its path is pruned from."""

    tree: DecisionTree
    grown: DecisionTree


@dataclass(frozen=True)
class _LazyState:
    """A search's tree, which gets only those surrogates that the scored rows turn out to need."""

    grown: DecisionTree
    training: TrainingData
    point: Args

    @property
    def tree(self) -> DecisionTree:
        return _prune(self.training.with_surrogates(self.grown, FitContext()), self.point)


State: TypeAlias = RpartState | _LazyState


class Rpart(GrowerEngine[State]):
    """The rpart engine: CART, with surrogate splits."""

    name = "rpart"
    native_names = {"cost_complexity": "cp", "tree_depth": "maxdepth", "min_n": "minsplit"}
    defaults = {"cost_complexity": 0.01, "tree_depth": MAX_DEPTH}

    def native_args(self) -> Collection[str]:
        """The engine arguments: the minimum size of a leaf, and the settings for surrogates."""
        return ("minbucket", "maxsurrogate", "usesurrogate", "surrogatestyle")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate the arguments. Sizes are counts of rows, and the depth has R's limit."""
        check_shared(args, "min_n", "minbucket")
        whole("tree_depth", args["tree_depth"], maximum=MAX_DEPTH)
        _surrogate_params(args)

    def compile_seconds(self, args: Args, outcome: Outcome) -> float:
        """Roughly how long the grower will take to compile, or 0 if it has."""
        return tree_seconds(len(outcome.levels))

    def fit(self, data: Data, train: DesignMatrix, args: Args, context: FitContext) -> State:
        """Grow and prune. Each of `min_n` and `minbucket` defaults from the other, as in R."""
        min_split = min(args.get("min_n", 3 * args.get("minbucket", 0) or 20), len(train))
        min_leaf = args.get("minbucket", round(min_split / 3))
        params = TreeParams(min_split=min_split, min_leaf=min_leaf, max_depth=args["tree_depth"])
        ordered, surrogates = ordered_columns(train.encoder), _surrogate_params(args)
        grown, training = grow_decision_tree(
            *data, ordered, params, surrogates, args["cost_complexity"], context
        )
        if context.keep_model or _is_large_draw(data[0], train):
            grown = training.with_surrogates(grown, context)
            return RpartState(_prune(grown, args), grown)
        return _LazyState(grown, training, args)

    def predict(self, state: State, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict the value of the node at which each row ends."""
        if isinstance(state, _LazyState):
            return next(self.predict_path(state, rows, [state.point], context))[1]
        return as_prediction(state.tree.predict(matrix(rows)), rows.mode)

    def path_params(self, args: Args) -> Collection[str]:
        """The parameters whose values one fit serves, since they only prune."""
        return ("cost_complexity", "tree_depth")

    def covering(self, points: Sequence[Args]) -> Args:
        """The fit that contains every point: the deepest and least pruned tree."""
        minimum = min(point["cost_complexity"] for point in points)
        return {**super().covering(points), "cost_complexity": minimum}

    def predict_path(
        self, state: State, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Prune the one grown tree to each point."""
        x, grown = matrix(rows), state.grown
        if isinstance(state, _LazyState):
            grown = state.training.with_surrogates(grown, context, x)
        for position, point in enumerate(points):
            yield position, as_prediction(_prune(grown, point).predict(x), rows.mode)

    def extract(self, state: State, columns: Encoder) -> DecisionTree:
        """The pruned `DecisionTree`."""
        return state.tree


def _prune(grown: DecisionTree, point: Args) -> DecisionTree:
    return grown.pruned(point["cost_complexity"], point["tree_depth"])


def _is_large_draw(table: Table, train: DesignMatrix) -> bool:
    """Whether the rows are a bootstrap so large that every tree of a bag should not hold one."""
    source = train.dataset.row_metadata.source
    return table.nbytes > _LARGE_TABLE_BYTES and len(np.unique(source)) < len(source)


def _surrogate_params(args: Args) -> SurrogateParams:
    defaults = SurrogateParams()
    return SurrogateParams(
        whole("maxsurrogate", args.get("maxsurrogate", defaults.limit), minimum=0),
        whole("usesurrogate", args.get("usesurrogate", defaults.use), minimum=0, maximum=2),
        whole("surrogatestyle", args.get("surrogatestyle", defaults.style), minimum=0, maximum=1),
    )
