"""Boosted trees."""

from tidyboost.data.outcome import Mode
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


def boost_tree(
    mode: Mode | None = None,
    *,
    engine: str = "xgboost",
    mtry: float | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    learn_rate: float | Tune | None = None,
    loss_reduction: float | Tune | None = None,
    sample_size: float | Tune | None = None,
    stop_iter: int | Tune | None = None,
) -> ModelSpec:
    """Trees that are fitted in turn, each to what the earlier ones got wrong.

    An argument that is left out has R's default for the engine.

    Args:
        mode: `"classification"` or `"regression"`.
        engine: The library that does the work.
        mtry: How many columns to try at each split.
        trees: The number of rounds.
        min_n: The least size of a leaf.
        tree_depth: The greatest depth of a tree.
        learn_rate: The weight of each new tree.
        loss_reduction: The least gain for which a node is split.
        sample_size: The proportion of rows that each round sees.
        stop_iter: Stop after this many rounds with no gain on held-out rows, and keep the best
            round. The engine's `validation` is the share held out: 0.1 by default.

    Example:
        `boost_tree(trees=500, tree_depth=tune(), stop_iter=10).set_mode("classification")`
    """
    given = {
        "mtry": mtry,
        "trees": trees,
        "min_n": min_n,
        "tree_depth": tree_depth,
        "learn_rate": learn_rate,
        "loss_reduction": loss_reduction,
        "sample_size": sample_size,
        "stop_iter": stop_iter,
    }
    return ModelSpec("boost_tree", given, engine, mode)
