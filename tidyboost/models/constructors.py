"""The functions that specify the built-in models, under the names that they have in tidymodels."""

from collections.abc import Sequence

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune

_ARGS = {
    "mode": '"classification" or "regression". It can also be set later, with `set_mode`.',
    "penalty": """Total amount of regularization (`lambda` in glmnet). Larger values shrink the
        coefficients more. Only "glmnet" takes it, and it has no default there.""",
    "mixture": """Fraction of the penalty that is L1: 1 is the lasso, 0 is ridge regression, and
        values between give the elastic net. Only "glmnet" takes it. Default: 1.""",
    "cost": """Cost of a row that violates the margin (`C` in scikit-learn). Larger values fit the
        training rows more closely. Default: 1.""",
    "margin": """In regression, the largest error that costs nothing (`epsilon`). "kernlab" measures
        it in standard deviations of the outcome, as "LiblineaR" does its default if they are under
        0.1. Default: 0.1.""",
}


@shared_args(_ARGS)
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
    return ModelSpec("boost_tree", given, engine, mode)


@shared_args(_ARGS)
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


@shared_args(_ARGS)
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
    return ModelSpec("rand_forest", {"mtry": mtry, "trees": trees, "min_n": min_n}, engine, mode)


@shared_args(_ARGS)
def linear_reg(
    mode: Mode = "regression",
    *,
    engine: str = "lm",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Specify a linear regression, by least squares or with a lasso or ridge penalty.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.

    Args:
        mode: Always "regression".
        engine: "lm" (default) for ordinary least squares, "glm" for a generalized linear model
            such as Poisson regression, or "glmnet" for a penalized fit.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3, 4], "y": [3.1, 4.9, 6.9, 9.1]})
        >>> tb.linear_reg().fit("y ~ x", data).tidy()[["term", "estimate"]]
                  term  estimate
        0  (Intercept)       1.0
        1            x       2.0
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("linear_reg", given, engine, mode, ("regression",))


@shared_args(_ARGS)
def logistic_reg(
    mode: Mode = "classification",
    *,
    engine: str = "glm",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Specify a logistic regression, for an outcome with two classes.

    As in R, the coefficients describe the log odds of the second class. Unlike scikit-learn's
    `LogisticRegression`, the default engine applies no penalty. For more classes, use
    `multinom_reg`.

    Args:
        mode: Always "classification".
        engine: "glm" (default) for maximum likelihood, or "glmnet" or "LiblineaR" for a penalized
            fit. "LiblineaR" does not standardize the predictors.
        penalty: Amount of regularization. For "glmnet" it is `lambda`, and must be given. For
            "LiblineaR" it is 1 / `cost`, which multiplies the summed loss, and the default is 1.
        mixture: Fraction of the penalty that is L1: 1 is the lasso and 0 is ridge regression.
            "glmnet" also takes the values between. Default: 1, or 0 for "LiblineaR".

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [0] * 4 + [1] * 4, "y": list("aaababbb")})
        >>> model = tb.logistic_reg().fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [0, 1]}), type="prob").round(2)
           .pred_a  .pred_b
        0     0.75     0.25
        1     0.25     0.75
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("logistic_reg", given, engine, mode, ("classification",))


@shared_args(_ARGS)
def multinom_reg(
    mode: Mode = "classification",
    *,
    engine: str = "nnet",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Specify a multinomial (softmax) regression: logistic regression for any number of classes.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.

    Args:
        mode: Always "classification".
        engine: "nnet" (default), which follows R's `nnet::multinom`, or "glmnet".
        penalty: Amount of regularization. For "nnet" it is weight decay, an L2 penalty, and the
            default is 0. For "glmnet" it is `lambda`, and must be given.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": range(9), "y": list("aaabbbccc")})
        >>> model = tb.multinom_reg(penalty=0.01).fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [0, 4, 8]}))[".pred_class"].tolist()
        ['a', 'b', 'c']
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("multinom_reg", given, engine, mode, ("classification",))


@shared_args(_ARGS)
def nearest_neighbor(
    mode: Mode | None = None,
    *,
    engine: str = "kknn",
    neighbors: int | Tune | None = None,
    weight_func: str | Tune | None = None,
    dist_power: float | Tune | None = None,
) -> ModelSpec:
    """Specify a k-nearest neighbors model, which predicts from the most similar training rows.

    The prediction is a weighted vote or mean. Each column is first divided by its standard
    deviation, so the predictors need no scaling.

    Args:
        engine: "kknn", which follows the R package of that name.
        neighbors: Number of neighbors, k. Default: 5.
        weight_func: Kernel that weights a neighbor by its distance: "rectangular" (equal
            weights), "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv",
            "gaussian", "rank" or "optimal". Default: "optimal".
        dist_power: Power of the Minkowski distance: 1 is Manhattan and 2 is Euclidean. Default: 2.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": range(10), "y": np.arange(0.0, 100, 10)})
        >>> spec = tb.nearest_neighbor("regression", neighbors=2, weight_func="rectangular")
        >>> spec.fit("y ~ x", data).predict(pd.DataFrame({"x": [0, 10]}))[".pred"].tolist()
        [5.0, 85.0]
    """
    given = {"neighbors": neighbors, "weight_func": weight_func, "dist_power": dist_power}
    return ModelSpec("nearest_neighbor", given, engine, mode)


@shared_args(_ARGS)
def svm_rbf(
    mode: Mode | None = None,
    *,
    engine: str = "kernlab",
    cost: float | Tune | None = None,
    rbf_sigma: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """Specify a support vector machine with a radial basis function (Gaussian) kernel.

    The kernel is `exp(-rbf_sigma * distance**2)`. Numeric predictors and a numeric outcome are
    standardized first.

    Args:
        engine: "kernlab", which follows the R package of that name.
        rbf_sigma: Inverse width of the kernel (`gamma` in scikit-learn). Larger values give a
            less smooth fit. Default: estimated from the distances between training rows.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> tb.svm_rbf("regression", cost=2).fit("Y ~ X", sine).predict(sine).shape
        (200, 1)
    """
    given = {"cost": cost, "rbf_sigma": rbf_sigma, "margin": margin}
    return ModelSpec("svm_rbf", given, engine, mode)


@shared_args(_ARGS)
def svm_poly(
    mode: Mode | None = None,
    *,
    engine: str = "kernlab",
    cost: float | Tune | None = None,
    degree: int | Tune | None = None,
    scale_factor: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """Specify a support vector machine with a polynomial kernel.

    The kernel of rows `a` and `b` is `(scale_factor * a @ b + 1) ** degree`. Numeric predictors
    and a numeric outcome are standardized first.

    Args:
        engine: "kernlab", which follows the R package of that name.
        degree: Degree of the polynomial. Default: 1.
        scale_factor: Multiplier of the dot product (`gamma` in scikit-learn). Default: 1.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> tb.svm_poly("regression", degree=3).fit("Y ~ X", sine).predict(sine).shape
        (200, 1)
    """
    given = {"cost": cost, "degree": degree, "scale_factor": scale_factor, "margin": margin}
    return ModelSpec("svm_poly", given, engine, mode)


@shared_args(_ARGS)
def svm_linear(
    mode: Mode | None = None,
    *,
    engine: str = "LiblineaR",
    cost: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """Specify a linear support vector machine.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.

    Args:
        engine: "LiblineaR" (default) is fast, but scales nothing and gives no probabilities.
            "kernlab" standardizes the predictors, and gives probabilities.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [-2, -1, 1, 2], "y": ["low", "low", "high", "high"]})
        >>> model = tb.svm_linear("classification").fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [-3, 3]}))[".pred_class"].tolist()
        ['low', 'high']
    """
    return ModelSpec("svm_linear", {"cost": cost, "margin": margin}, engine, mode)


@shared_args(_ARGS)
def mlp(
    mode: Mode | None = None,
    *,
    engine: str = "nnet",
    hidden_units: int | Sequence[int] | Tune | None = None,
    penalty: float | Tune | None = None,
    dropout: float | Tune | None = None,
    epochs: int | Tune | None = None,
    activation: str | Tune | None = None,
    learn_rate: float | Tune | None = None,
    stop_iter: int | Tune | None = None,
) -> ModelSpec:
    """Specify a multilayer perceptron, which is a feed-forward neural network.

    Numeric predictors and a numeric outcome are scaled first. Missing values must be imputed.
    "nnet" takes only `hidden_units`, `penalty` and `epochs`.

    Args:
        engine: "nnet" (default), which follows the R package of that name, has one small hidden
            layer. "sklearn" trains any number of layers by Adam, and is usually more accurate on
            a thousand rows or more.
        hidden_units: Number of units in the hidden layer, or a list with a number for each layer.
            Default: 5 for "nnet", and [64, 64] for "sklearn".
        penalty: Amount of weight decay. For "nnet" it multiplies the sum of the squared weights.
            For "sklearn" each step shrinks the weights by the fraction `learn_rate * penalty`, as
            in AdamW. Default: 0 for "nnet", and 0.2 for "sklearn".
        dropout: Fraction of the hidden units that are left out of each training step. Default: 0.
        epochs: Number of passes over the training rows. Default: 100 for "nnet", and 30 for
            "sklearn".
        activation: The hidden units' function: "relu", "elu", "tanh" or "sigmoid". Default:
            "relu". Those of "nnet" are always sigmoid.
        learn_rate: Adam's learning rate. Default: 0.01.
        stop_iter: Stop early after this many epochs without improvement on a validation set, and
            keep the best epoch. The set is 10% of the training rows unless
            `set_engine(..., validation=)` is given. Default: no early stopping.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> tb.mlp("regression", hidden_units=3).fit("Y ~ X", sine).predict(sine).shape
        (200, 1)
    """
    given = {
        "hidden_units": hidden_units,
        "penalty": penalty,
        "dropout": dropout,
        "epochs": epochs,
        "activation": activation,
        "learn_rate": learn_rate,
        "stop_iter": stop_iter,
    }
    return ModelSpec("mlp", given, engine, mode)


@shared_args(_ARGS)
def null_model(mode: Mode | None = None, *, engine: str = "parsnip") -> ModelSpec:
    """Specify a model that ignores the predictors, as a baseline for others to beat.

    It predicts the mean of a numeric outcome. For classes it predicts the most common one, and
    each class's share of the training rows as its probability. Both use any case weights.

    Args:
        engine: "parsnip" (default), the only engine.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3], "y": [1.0, 2.0, 6.0]})
        >>> tb.null_model("regression").fit("y ~ x", data).predict(data)[".pred"].tolist()
        [3.0, 3.0, 3.0]
    """
    return ModelSpec("null_model", {}, engine, mode)
