"""Nearest neighbors."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


@shared_args(ARGS)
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
