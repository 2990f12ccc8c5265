"""The public functions that specify ensembles."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.ensembles._stacking import META
from tidyboost.ensembles.parallel import MEMBER
from tidyboost.ensembles.spec import ensemble
from tidyboost.errors import SpecError
from tidyboost.models.constructors.splines import MARS_ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune
from tidyboost.workflows._workflow import Workflow

Member: TypeAlias = ModelSpec | Workflow

_ENSEMBLE_ARGS = {
    "members": """A dict from names to model specs, workflows or other ensembles. A member's
        parameters are tuned as `<name>.<parameter>`.""",
    "mode": """Either "classification" or "regression". Default: the mode of the members, if any
        has one. Bagging and voting also average members that do quantile regression.""",
}


@shared_args(_ENSEMBLE_ARGS)
def bagging(
    member: Member,
    *,
    times: int | Tune | None = None,
    sample_size: float | Tune | None = None,
    replace: bool | Tune | None = None,
    mtry: int | Tune | None = None,
    mode: Mode | None = None,
) -> ModelSpec:
    """Specify a bagged model: the average of one model fitted to many random samples of the data.

    By default each fit gets a bootstrap sample of the rows. Classifiers average their
    probabilities, or vote if they have none.

    Args:
        member: The model spec, workflow or other ensemble to bag. Its parameters are tuned as
            `member.<parameter>`.
        times: The number of fits. Default: 25.
        sample_size: The number of rows drawn for each fit, as a fraction of the training rows.
            Default: 1, or 0.632 with `replace=False`.
        replace: Whether rows are drawn with replacement. False is known as pasting. Default: True,
            unless `mtry` is given without `sample_size`.
        mtry: The number of predictors that each fit gets. Given alone, it leaves every row to each
            fit (random subspaces). With `sample_size` or `replace`, both rows and predictors are
            sampled (random patches). Default: all the predictors.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.bagging(tb.decision_tree("regression"), times=3).fit("Y ~ X", sine)
        >>> list(model.extract_members())
        ['member_1', 'member_2', 'member_3']
    """
    given = {"times": times, "sample_size": sample_size, "replace": replace, "mtry": mtry}
    return ensemble("bagging", {MEMBER: member}, mode, **given)


def bag_tree(
    mode: Mode | None = None,
    *,
    engine: str = "rpart",
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
    class_cost: float | Tune | None = None,
) -> ModelSpec:
    """Specify bagged trees: the average of unpruned trees, each grown on a bootstrap sample.

    Args:
        mode: "classification" or "regression". It can also be set later, with `set_mode`.
        engine: "rpart" (default), the only engine. The number of trees is its argument `times`,
            which is 11 unless you give it to `set_engine`.
        cost_complexity: The fraction of the root's error that a split must remove. Default: 0.
        tree_depth: The maximum depth of each tree. Default: 30.
        min_n: The minimum number of rows in a node that is split. Default: 2.
        class_cost: For two classes, the cost of misclassifying the event, relative to that of
            misclassifying the other class. Default: 1.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> spec = tb.bag_tree("regression").set_engine("rpart", times=5)
        >>> len(spec.fit("Y ~ X", tb.datasets.sine()).extract_members())
        5
    """
    given = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return ModelSpec("bag_tree", {**given, "class_cost": class_cost}, engine, mode)


def bag_mlp(
    mode: Mode | None = None,
    *,
    engine: str = "nnet",
    hidden_units: int | Tune | None = None,
    penalty: float | Tune | None = None,
    epochs: int | Tune | None = None,
) -> ModelSpec:
    """Specify bagged neural networks: the average of networks fitted to bootstrap samples.

    Each is an `mlp` with the "nnet" engine. To bag any other network, use `bagging`.

    Args:
        mode: "classification" or "regression". It can also be set later, with `set_mode`.
        engine: "nnet" (default), the only engine. The number of networks is its argument `times`,
            which is 11 unless you give it to `set_engine`.
        hidden_units: The number of units in each network's hidden layer. Default: 10.
        penalty: The amount of weight decay. Default: 0.
        epochs: The greatest number of iterations of each fit. Default: 1000.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> spec = tb.bag_mlp("regression", epochs=20).set_engine("nnet", times=3)
        >>> len(spec.fit("Y ~ X", tb.datasets.sine()).extract_members())
        3
    """
    given = {"hidden_units": hidden_units, "penalty": penalty, "epochs": epochs}
    return ModelSpec("bag_mlp", given, engine, mode)


@shared_args(MARS_ARGS)
def bag_mars(
    mode: Mode | None = None,
    *,
    engine: str = "earth",
    num_terms: int | Tune | None = None,
    prod_degree: int | Tune | None = None,
    prune_method: str | Tune | None = None,
) -> ModelSpec:
    """Specify bagged MARS: the average of `mars` models, each fitted to a bootstrap sample.

    Args:
        engine: "earth" (default), the only engine. The number of models is its argument `times`,
            which is 11 unless you give it to `set_engine`.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> spec = tb.bag_mars("regression").set_engine("earth", times=3)
        >>> len(spec.fit("Y ~ X", tb.datasets.sine()).extract_members())
        3
    """
    given = {"num_terms": num_terms, "prod_degree": prod_degree, "prune_method": prune_method}
    return ModelSpec("bag_mars", given, engine, mode)


@shared_args(_ENSEMBLE_ARGS)
def voting(
    members: Mapping[str, Member],
    *,
    type: Literal["soft", "hard"] | Tune | None = None,
    weights: Sequence[float] | Mapping[str, float] | Tune | None = None,
    mode: Mode | None = None,
) -> ModelSpec:
    """Specify a voting ensemble, which averages several models or takes their majority class.

    Args:
        type: "soft" averages numbers or probabilities. "hard" counts the predicted classes, gives
            a tie to the first level, and has no probabilities. Default: "soft".
        weights: The weight of each member's vote, as a list in the members' order or a dict by
            name. Default: equal weights.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> members = {"tree": tb.decision_tree(), "line": tb.linear_reg()}
        >>> tb.voting(members, weights=[2, 1]).fit("Y ~ X", sine).predict(sine).shape
        (200, 1)
    """
    return ensemble("voting", _named(members), mode, type=type, weights=weights)


@shared_args(_ENSEMBLE_ARGS)
def stacking(
    members: Mapping[str, Member],
    *,
    meta: Member | None = None,
    v: int | Tune | None = None,
    passthrough: bool | Tune | None = None,
    mode: Mode | None = None,
) -> ModelSpec:
    """Specify a stacked ensemble, in which a meta-model learns how to combine other models.

    The meta-model is fitted to the members' out-of-fold predictions, and the members are then
    fitted on all the rows. To blend the results of searches that have already run, use `stacks`.

    Args:
        meta: The model that combines the members. Its parameters are tuned as `meta.<parameter>`.
            Default: a lightly penalized ridge regression, which is logistic for classes.
        v: The number of inner cross-validation folds. They respect groups and time order, and
            keep the copies of a row together. Default: 5.
        passthrough: Whether the meta-model also sees the predictors. Default: False.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> members = {"tree": tb.decision_tree(), "line": tb.linear_reg()}
        >>> model = tb.stacking(members, v=3).fit("Y ~ X", tb.datasets.sine())
        >>> model.tidy()["term"].tolist()
        ['(Intercept)', 'tree', 'line']
    """
    if META in (named := _named(members)):
        raise SpecError(f"{META!r} is the name of the meta-model. Give that member another.")
    named |= {} if meta is None else {META: meta}
    return ensemble("stacking", named, mode, v=v, passthrough=passthrough)


def _named(members: Mapping[str, Member]) -> dict[str, Member]:
    names = list(members) if isinstance(members, Mapping) else []
    if not (names and all(isinstance(name, str) and name for name in names)):
        raise SpecError(
            "`members` must be a dict of models by name, such as "
            "{'forest': rand_forest(), 'line': linear_reg()}."
        )
    return dict(members)
