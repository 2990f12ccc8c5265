"""Discriminant analysis and naive Bayes."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune
from tidyboost.r_names import refusing_r_arguments

_MODES: tuple[Mode, ...] = ("classification",)
_ARGS = {"mode": 'Only "classification", which is the default.'}


@refusing_r_arguments
@shared_args(_ARGS)
def discrim_linear(
    mode: Mode = "classification", *, engine: str = "MASS", penalty: float | Tune | None = None
) -> ModelSpec:
    """Specify linear discriminant analysis (LDA), whose classes are divided by straight lines.

    The predictors are taken to be normal in each class, with one covariance matrix for all. The
    engine argument `prior` is a dict or a list of the classes' prior probabilities, which are
    otherwise their shares of the training rows.

    Args:
        engine: "MASS" (default), or "mda", which adds a ridge penalty. Each follows the R package
            of that name.
        penalty: What is added to each column's sum of squares, so normalize the predictors first.
            Only "mda" takes it. Default: 1.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3, 5, 6, 7], "y": list("aaabbb")})
        >>> model = tb.discrim_linear().fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [4, 5]}), type="prob")[".pred_b"].round(2).tolist()
        [0.5, 0.98]
    """
    return ModelSpec("discrim_linear", {"penalty": penalty}, engine, mode, _MODES)


@refusing_r_arguments
@shared_args(_ARGS)
def discrim_quad(mode: Mode = "classification", *, engine: str = "MASS") -> ModelSpec:
    """Specify quadratic discriminant analysis (QDA), whose classes are divided by curves.

    The predictors are taken to be normal in each class, with its own covariance matrix. So every
    class needs more rows than there are columns. The engine takes `prior`, as in `discrim_linear`.

    Args:
        engine: "MASS", which follows the R package of that name.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [-1, 0, 1, -9, 0, 9], "y": list("aaabbb")})
        >>> model = tb.discrim_quad().fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [-5, 0, 5]}))[".pred_class"].tolist()
        ['b', 'a', 'b']
    """
    return ModelSpec("discrim_quad", {}, engine, mode, _MODES)


@shared_args(_ARGS)
def discrim_regularized(
    mode: Mode = "classification",
    *,
    engine: str = "klaR",
    frac_common_cov: float | Tune | None = None,
    frac_identity: float | Tune | None = None,
) -> ModelSpec:
    """Specify regularized discriminant analysis (RDA), which lies between LDA and QDA.

    A fraction that you leave out is chosen by 10-fold cross-validation of the training rows, and
    `glance` shows it. The engine takes `prior`, as in `discrim_linear`.

    Args:
        engine: "klaR", which follows the R package of that name.
        frac_common_cov: How far each class's covariance matrix is moved to the pooled one, from 0
            (QDA) to 1 (LDA). Default: chosen by the fit.
        frac_identity: How far it is then moved to a multiple of the identity matrix, from 0 to 1.
            That treats the columns alike, so normalize them first. Default: chosen by the fit.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3, 5, 6, 7], "y": list("aaabbb")})
        >>> model = tb.discrim_regularized(frac_common_cov=0.5, frac_identity=0).fit("y ~ x", data)
        >>> model.predict(pd.DataFrame({"x": [3, 5]}))[".pred_class"].tolist()
        ['a', 'b']
    """
    given = {"frac_common_cov": frac_common_cov, "frac_identity": frac_identity}
    return ModelSpec("discrim_regularized", given, engine, mode, _MODES)


@shared_args(_ARGS)
def naive_Bayes(
    mode: Mode = "classification",
    *,
    engine: str = "klaR",
    smoothness: float | Tune | None = None,
    Laplace: float | Tune | None = None,
) -> ModelSpec:
    """Specify a naive Bayes classifier, which weighs the evidence of each predictor separately.

    In each class, a numeric predictor gets a kernel density, and a categorical or boolean one a
    table of proportions, so make no dummy columns. A missing value is left out. The engine takes
    `usekernel=False` for normal densities, and `prior`, as in `discrim_linear`.

    Args:
        engine: "klaR" (default) or "naivebayes". Each follows the R package of that name, and
            their probabilities differ only slightly.
        smoothness: Multiplier of the kernels' bandwidth. Larger values give smoother densities.
            Default: 1.
        Laplace: What is added to the count of each level in each class. Default: 0.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"], "y": list("aabb")})
        >>> model = tb.naive_Bayes(Laplace=1).fit("y ~ sky", data)
        >>> model.predict(data, type="prob")[".pred_a"].round(2).tolist()
        [0.75, 0.75, 0.25, 0.25]
    """
    given = {"smoothness": smoothness, "Laplace": Laplace}
    return ModelSpec("naive_Bayes", given, engine, mode, _MODES)
