"""Linear, logistic and multinomial regression."""

from tidyboost.data.outcome import Mode
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


def linear_reg(
    mode: Mode = "regression",
    *,
    engine: str = "lm",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """A number as a weighted sum of the predictors.

    Args:
        mode: Always `"regression"`.
        engine: `"lm"`, `"glm"`, or `"glmnet"`, which alone takes the next two arguments.
        penalty: How strongly coefficients are shrunk towards 0.
        mixture: The lasso's share of the penalty: 1 is the lasso, and 0 is ridge regression.

    Example:
        `linear_reg(penalty=tune(), mixture=1).set_engine("glmnet")`
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("linear_reg", given, engine, mode, ("regression",))


def logistic_reg(
    mode: Mode = "classification",
    *,
    engine: str = "glm",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """The log odds of the second of two classes as a weighted sum of the predictors.

    The engines are `"glm"` and `"glmnet"`. The arguments are as in `linear_reg`.

    Example:
        `logistic_reg().fit("type ~ .", spam).tidy(exponentiate=True)`
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("logistic_reg", given, engine, mode, ("classification",))


def multinom_reg(
    mode: Mode = "classification",
    *,
    engine: str = "nnet",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Logistic regression for any number of classes.

    The engines are `"nnet"`, whose `penalty` is weight decay, and `"glmnet"`. The arguments are
    as in `linear_reg`.
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("multinom_reg", given, engine, mode, ("classification",))
