"""Decision trees and random forests."""

from tidyboost.data.outcome import Mode
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


def decision_tree(
    mode: Mode | None = None,
    *,
    engine: str = "rpart",
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """One tree of yes-or-no questions, grown and then pruned.

    Args:
        mode: `"classification"` or `"regression"`.
        engine: The library that does the work.
        cost_complexity: The share of the root's error that a split must save. 0.01 by default.
        tree_depth: The greatest depth. 30 by default.
        min_n: The fewest rows in a node that is split. 20 by default.

    Example:
        `decision_tree(mode="classification", cost_complexity=tune(), tree_depth=tune())`
    """
    given = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return ModelSpec("decision_tree", given, engine, mode)


def rand_forest(
    mode: Mode | None = None,
    *,
    engine: str = "ranger",
    mtry: int | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """The average of many deep trees, each grown on a random draw of the rows.

    Args:
        mode: `"classification"` or `"regression"`.
        engine: The library that does the work.
        mtry: How many columns to try at each split. By default, the square root of their number.
        trees: The number of trees. 500 by default.
        min_n: A node is split only if it has more rows than this. By default, 10 in
            classification and 5 in regression.

    Example:
        `rand_forest(mode="regression", mtry=tune()).set_engine("ranger", importance="permutation")`
    """
    return ModelSpec("rand_forest", {"mtry": mtry, "trees": trees, "min_n": min_n}, engine, mode)
