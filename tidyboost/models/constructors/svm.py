"""Support vector machines."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


@shared_args(ARGS)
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


@shared_args(ARGS)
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


@shared_args(ARGS)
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
