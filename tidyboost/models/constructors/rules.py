"""Rule-based models."""

from tidyboost.data.outcome import Mode
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


def cubist_rules(
    mode: Mode = "regression",
    *,
    engine: str = "Cubist",
    committees: int | Tune | None = None,
    neighbors: int | Tune | None = None,
    max_rules: int | Tune | None = None,
) -> ModelSpec:
    """Specify a Cubist model: a set of rules, each with a linear model for the rows that it covers.

    It takes categorical predictors and missing values as they are. It needs the `cubist` package,
    which is under the GPL-3 licence and is installed only if you ask for it.

    Args:
        mode: Only "regression", which is the default.
        engine: "Cubist", which runs the same C code as the R package. It also takes `unbiased`
            and `extrapolation`, as in R's `cubistControl`.
        committees: Number of sets of rules, up to 100. Each corrects the errors of the one before,
            and their predictions are averaged. Default: 1.
        neighbors: Number of similar training rows, up to 9, whose errors adjust a prediction. With
            any, the fitted model holds all the training rows. Default: 0.
        max_rules: Maximum number of rules in a set. Default: 100.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": np.arange(-20.0, 21), "y": np.abs(np.arange(-20.0, 21))})
        >>> model = tb.cubist_rules().fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [-10, 15]}))[".pred"].round().tolist()
        [10.0, 15.0]
    """
    given = {"committees": committees, "neighbors": neighbors, "max_rules": max_rules}
    return ModelSpec("cubist_rules", given, engine, mode, ("regression",))
