"""Multivariate adaptive regression splines, and the discriminant analysis that is built on them."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune

MARS_ARGS = {
    **ARGS,
    "num_terms": """The greatest number of terms that pruning may keep, counting the intercept.
        Default: no limit.""",
    "prod_degree": """The greatest number of predictors in one term. 1 gives an additive model, and
        2 allows interactions of pairs. Default: 1.""",
    "prune_method": """How to choose among the terms: "backward", "forward", "seqrep" (sequential
        replacement), "exhaustive", "cv" (backward, with the size chosen by cross-validation) or
        "none". Default: "backward".""",
}


@shared_args(MARS_ARGS)
def mars(
    mode: Mode | None = None,
    *,
    engine: str = "earth",
    num_terms: int | Tune | None = None,
    prod_degree: int | Tune | None = None,
    prune_method: str | Tune | None = None,
) -> ModelSpec:
    """Specify multivariate adaptive regression splines (MARS): a linear model that can bend.

    The model chooses its own predictors, and the points at which their slopes change. The
    predictors need no scaling. For classes, it is a logistic regression on the chosen terms.

    Args:
        engine: "earth" (default), which follows the R package of that name.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": range(41), "y": [abs(x - 20.0) for x in range(41)]})
        >>> model = tb.mars("regression").set_engine("earth", minspan=1).fit("y ~ x", data)
        >>> model.tidy()["term"].tolist()
        ['(Intercept)', 'h(x-20)', 'h(20-x)']
    """
    given = {"num_terms": num_terms, "prod_degree": prod_degree, "prune_method": prune_method}
    return ModelSpec("mars", given, engine, mode)


@shared_args(MARS_ARGS)
def discrim_flexible(
    mode: Mode = "classification",
    *,
    engine: str = "earth",
    num_terms: int | Tune | None = None,
    prod_degree: int | Tune | None = None,
    prune_method: str | Tune | None = None,
) -> ModelSpec:
    """Specify flexible discriminant analysis, whose boundaries between classes can bend.

    It is linear discriminant analysis of the terms that `mars` chooses to separate the classes.

    Args:
        mode: "classification" (default), the only mode.
        engine: "earth" (default), which follows R's `mda::fda` with the earth package.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": range(60), "y": np.repeat(["out", "in", "out"], 20)})
        >>> model = tb.discrim_flexible().fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [5, 30, 55]}))[".pred_class"].tolist()
        ['out', 'in', 'out']
    """
    given = {"num_terms": num_terms, "prod_degree": prod_degree, "prune_method": prune_method}
    return ModelSpec("discrim_flexible", given, engine, mode, ("classification",))
