"""Linear and generalized linear models."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


@shared_args(ARGS)
def linear_reg(
    mode: Mode = "regression",
    *,
    engine: str | None = None,
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Specify a linear regression, by least squares or with a lasso or ridge penalty.

    Nothing is trained until you call `fit`. Pass `tune()` as an argument to search over it.

    Args:
        mode: "regression" (default). `set_mode` also offers "quantile regression".
        engine: "lm" for ordinary least squares, "glm" for a generalized linear model
            such as a Gamma or Tweedie regression, "glmnet" for a penalized fit, or "quantreg" for
            quantile regression. Default: "lm", or "quantreg" once the mode is quantile regression.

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
    engines: dict[Mode, str] = {"regression": "lm", "quantile regression": "quantreg"}
    if engine is not None:
        return ModelSpec("linear_reg", given, engine, mode, tuple(engines))
    return ModelSpec("linear_reg", given, "lm", mode, tuple(engines), default_engines=engines)


@shared_args(ARGS)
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


@shared_args(ARGS)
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


@shared_args(ARGS)
def poisson_reg(
    mode: Mode = "regression",
    *,
    engine: str = "glm",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Specify a Poisson regression, for an outcome that is a count or a rate.

    The log of the mean is linear in the predictors, and `predict` gives the mean itself. If the
    rows were observed for different lengths of time, add `offset(log(exposure))` to the formula.

    Args:
        mode: Always "regression".
        engine: "glm" (default) for maximum likelihood, or "glmnet" for a penalized fit.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 0, 1, 1], "years": [1, 3, 1, 1], "claims": [0, 2, 1, 3]})
        >>> model = tb.poisson_reg().fit("claims ~ x + offset(log(years))", data)
        >>> model.predict(data)[".pred"].round(3).tolist()
        [0.5, 1.5, 2.0, 2.0]
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("poisson_reg", given, engine, mode, ("regression",))
