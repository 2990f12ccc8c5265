"""Single trees, forests and boosted trees."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune

_FOREST_MODES: tuple[Mode, ...] = ("classification", "regression", "quantile regression")


@shared_args(ARGS)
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
    """Specify a boosted tree model, such as gradient boosting with XGBoost.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.
    The defaults below are XGBoost's; "Engines" in the manual lists the others.

    Args:
        mode: "classification", "regression" or, for "xgboost", "censored regression". It can also
            be set later, with `set_mode`, which also offers "quantile regression".
        engine: "xgboost" (default), "lightgbm", "catboost", "gbm", "adaboost" or "sklearn".
        mtry: Number of predictors sampled at each split, counted after one-hot encoding.
            Default: all.
        trees: Number of boosting iterations. Default: 15, as in R, which is often too few.
        min_n: Minimum size of a leaf. For XGBoost this is `min_child_weight`, a sum of
            hessians, which equals a number of rows only in regression. Default: 1.
        tree_depth: Maximum depth of each tree. Default: 6.
        learn_rate: Learning rate (shrinkage), which scales each tree's contribution. Smaller
            values need more trees. Default: 0.3.
        loss_reduction: Minimum loss reduction needed to split a node (`gamma`). Default: 0.
        sample_size: Fraction of the rows sampled in each iteration. Default: 1.
        stop_iter: Stop early after this many iterations without improvement on a validation
            set, and keep the best iteration. The set is 10% of the training rows unless
            `set_engine(..., validation=)` is given. Default: no early stopping.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.boost_tree("regression", trees=50, tree_depth=2).fit("Y ~ X", sine)
        >>> model.predict(sine).shape
        (200, 1)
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
    modes: tuple[Mode, ...] = (*_FOREST_MODES, "censored regression")
    return ModelSpec("boost_tree", given, engine, mode, modes)


@shared_args(ARGS)
def decision_tree(
    mode: Mode | None = None,
    *,
    engine: str = "rpart",
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """Specify a single decision tree (CART), which is grown and then pruned.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.

    Args:
        engine: "rpart" (default), which follows the R package of that name, or "sklearn".
        cost_complexity: Pruning penalty (`cp` in rpart). A split is kept only if it reduces the
            error by this fraction of the root node's error. Default: 0.01.
        tree_depth: Maximum depth of the tree. Default: 30.
        min_n: Minimum number of rows that a node needs in order to be split. Default: 20.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> stump = tb.decision_tree("regression", tree_depth=1).fit("Y ~ X", sine)
        >>> stump.predict(sine)[".pred"].nunique()
        2
    """
    given = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return ModelSpec("decision_tree", given, engine, mode)


@shared_args(ARGS)
def rand_forest(
    mode: Mode | None = None,
    *,
    engine: str = "ranger",
    mtry: int | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """Specify a random forest: the average of many deep trees, each grown on a bootstrap sample.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.
    The defaults below are ranger's; "Trees, forests and gbm" in the manual lists the others.

    Args:
        mode: "classification" or "regression". It can also be set later, with `set_mode`, which
            also offers "quantile regression".
        engine: "ranger" (default) or "randomForest", which follow the R packages of those names,
            or "sklearn".
        mtry: Number of predictors sampled at each split. Default: the square root of the number
            of predictors, rounded down.
        trees: Number of trees. Default: 500.
        min_n: A node is split only if it has more rows than this. Default: 10 in classification
            and 5 in regression.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> forest = tb.rand_forest("regression", trees=20).fit("Y ~ X", sine)
        >>> forest.predict(sine).shape
        (200, 1)
    """
    given = {"mtry": mtry, "trees": trees, "min_n": min_n}
    return ModelSpec("rand_forest", given, engine, mode, _FOREST_MODES)
