"""Support vector machines."""

from tidyboost.data.outcome import Mode
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


def svm_rbf(
    mode: Mode | None = None,
    *,
    engine: str = "kernlab",
    cost: float | Tune | None = None,
    rbf_sigma: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """A support vector machine with the kernel `exp(-rbf_sigma * distance**2)`.

    Args:
        mode: `"classification"` or `"regression"`.
        engine: `"kernlab"`, which standardizes numeric columns and a numeric outcome.
        cost: The price of a row on the wrong side of the margin. 1 by default.
        rbf_sigma: By default, estimated from the distances between rows.
        margin: In regression, the largest error that costs nothing. 0.1 by default.

    Example:
        `svm_rbf(mode="classification", cost=tune(), rbf_sigma=tune())`
    """
    given = {"cost": cost, "rbf_sigma": rbf_sigma, "margin": margin}
    return ModelSpec("svm_rbf", given, engine, mode)


def svm_poly(
    mode: Mode | None = None,
    *,
    engine: str = "kernlab",
    cost: float | Tune | None = None,
    degree: int | Tune | None = None,
    scale_factor: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """A support vector machine with the kernel `(scale_factor * a @ b + 1) ** degree`.

    `degree` and `scale_factor` are 1 by default. The other arguments are as in `svm_rbf`.
    """
    given = {"cost": cost, "degree": degree, "scale_factor": scale_factor, "margin": margin}
    return ModelSpec("svm_poly", given, engine, mode)


def svm_linear(
    mode: Mode | None = None,
    *,
    engine: str = "LiblineaR",
    cost: float | Tune | None = None,
    margin: float | Tune | None = None,
) -> ModelSpec:
    """A linear support vector machine. The arguments are as in `svm_rbf`.

    `"LiblineaR"` is fast, scales nothing and gives no probabilities. `"kernlab"` gives them.
    """
    return ModelSpec("svm_linear", {"cost": cost, "margin": margin}, engine, mode)
