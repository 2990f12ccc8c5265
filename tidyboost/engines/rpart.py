"""`decision_tree` as R's rpart grows and prunes it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.growing import Data, Grown, as_prediction, check_shared, matrix
from tidyboost.grower.pruning import DecisionTree, grow_decision_tree
from tidyboost.grower.workspace import Rules
from tidyboost.protocols.engine import Args
from tidyboost.running.run import Run

MOST_DEPTH = 30


@dataclass(frozen=True)
class Pruned:
    """The tree that predicts, and the one that it and the rest of its path are pruned from."""

    tree: DecisionTree
    grown: DecisionTree


class Rpart(Grown[Pruned]):
    """CART, without surrogate splits."""

    name = "rpart"
    native_names = {"cost_complexity": "cp", "tree_depth": "maxdepth", "min_n": "minsplit"}
    defaults = {"cost_complexity": 0.01, "tree_depth": MOST_DEPTH}

    def native_args(self) -> Collection[str]:
        """The fewest rows in a leaf."""
        return ("minbucket",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Sizes are counts of rows, and the depth has R's limit."""
        check_shared(args, "min_n", "minbucket")
        whole("tree_depth", args["tree_depth"], most=MOST_DEPTH)

    def fit(self, data: Data, train: Design, args: Args, run: Run) -> Pruned:
        """Each of `min_n` and `minbucket` defaults from the other, as in R."""
        min_split = min(args.get("min_n", 3 * args.get("minbucket", 0) or 20), len(train))
        rules = Rules(
            min_split=min_split,
            min_leaf=args.get("minbucket", round(min_split / 3)),
            max_depth=args["tree_depth"],
        )
        grown = grow_decision_tree(*data, rules, args["cost_complexity"], run)
        return Pruned(grown.pruned(args["cost_complexity"], args["tree_depth"]), grown)

    def predict(self, state: Pruned, rows: Design, run: Run) -> Prediction:
        """Each row's leaf."""
        return as_prediction(state.tree.predict(matrix(rows)), rows.classes)

    def path_params(self, args: Args) -> Collection[str]:
        """Both only prune."""
        return ("cost_complexity", "tree_depth")

    def covering(self, points: Sequence[Args]) -> Args:
        """The deepest and least pruned tree."""
        least = min(point["cost_complexity"] for point in points)
        return {**super().covering(points), "cost_complexity": least}

    def predict_path(
        self, state: Pruned, rows: Design, points: Sequence[Args], run: Run
    ) -> Iterator[tuple[int, Prediction]]:
        """Prune the one grown tree to each point."""
        x = matrix(rows)
        for position, point in enumerate(points):
            tree = state.grown.pruned(point["cost_complexity"], point["tree_depth"])
            yield position, as_prediction(tree.predict(x), rows.classes)

    def importance(self, state: Pruned, columns: Encoder) -> Floats:
        """The impurity that each column's splits remove."""
        return state.tree.importance()

    def extract(self, state: Pruned, columns: Encoder) -> DecisionTree:
        """The pruned tree."""
        return state.tree
