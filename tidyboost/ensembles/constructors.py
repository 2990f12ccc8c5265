"""The functions that make ensembles."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

from tidyboost.data.outcome import Mode
from tidyboost.ensembles._bagging import MEMBER
from tidyboost.ensembles._stacking import META
from tidyboost.ensembles.spec import ensemble
from tidyboost.errors import SpecError
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune
from tidyboost.workflows._workflow import Workflow

Member: TypeAlias = ModelSpec | Workflow


def bagging(
    member: Member,
    *,
    times: int | Tune | None = None,
    sample_size: float | Tune | None = None,
    replace: bool | Tune | None = None,
    mtry: int | Tune | None = None,
    mode: Mode | None = None,
) -> ModelSpec:
    """The average of one model, fitted to many random draws of the rows, the columns or both.

    Args:
        member: A spec, a workflow or another ensemble. Its parameters are `member.<name>`.
        times: The number of fits. 25 by default.
        sample_size: The rows drawn, as a proportion. 1 by default, or 0.632 with `replace=False`.
        replace: Whether a row can be drawn again. True by default; False is pasting.
        mtry: How many columns each fit gets. Given alone, it leaves every row to each fit
            (random subspaces); with either of the last two, it makes random patches.
        mode: Needed only if the member has none.

    Example:
        `bagging(nearest_neighbor("classification", neighbors=3), times=40)`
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
    """The average of unpruned trees, each grown on a bootstrap of the rows.

    Args:
        mode: `"classification"` or `"regression"`.
        engine: `"rpart"`, whose `times` is the number of trees: 11 by default.
        cost_complexity: The share of the root's error that a split must save. 0 by default.
        tree_depth: The greatest depth. 30 by default.
        min_n: The fewest rows in a node that is split. 2 by default.
        class_cost: Of two classes, how much more it costs to miss the event than the other.

    Example:
        `bag_tree("regression").set_engine("rpart", times=25)`
    """
    given = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return ModelSpec("bag_tree", {**given, "class_cost": class_cost}, engine, mode)


def voting(
    members: Mapping[str, Member],
    *,
    type: Literal["soft", "hard"] | Tune | None = None,
    weights: Sequence[float] | Mapping[str, float] | Tune | None = None,
    mode: Mode | None = None,
) -> ModelSpec:
    """The average of several models' numbers or probabilities, or their majority class.

    Args:
        members: Specs, workflows or ensembles, by name. Their parameters are `<name>.<parameter>`.
        type: `"soft"`, the default, averages. `"hard"` counts classes, and a tie goes to the first.
        weights: The weight of each member's vote, in order or by name. By default, equal.
        mode: Needed only if no member has one.

    Example:
        `voting({"forest": rand_forest(), "line": logistic_reg()}, weights=[2, 1])`
    """
    return ensemble("voting", _named(members), mode, type=type, weights=weights)


def stacking(
    members: Mapping[str, Member],
    *,
    meta: Member | None = None,
    v: int | Tune | None = None,
    passthrough: bool | Tune | None = None,
    mode: Mode | None = None,
) -> ModelSpec:
    """A model that learns how to combine others, from their out-of-fold predictions.

    Args:
        members: Specs, workflows or ensembles, by name. Their parameters are `<name>.<parameter>`.
        meta: The model that combines them. By default, a light ridge regression.
        v: The number of inner folds, which keep to groups, time order and copies. 5 by default.
        passthrough: Whether the meta-model sees the predictors too. False by default.
        mode: Needed only if no member has one.

    Example:
        `stacking({"forest": rand_forest(mtry=tune()), "line": linear_reg()})`
    """
    if META in (named := _named(members)):
        raise SpecError(f"{META!r} is the name of the meta-model. Give that member another.")
    named |= {} if meta is None else {META: meta}
    return ensemble("stacking", named, mode, v=v, passthrough=passthrough)


def _named(members: Mapping[str, Member]) -> dict[str, Member]:
    if not (
        isinstance(members, Mapping) and members and all(isinstance(n, str) and n for n in members)
    ):
        raise SpecError(
            "`members` must be a dict of models by name, such as "
            "{'forest': rand_forest(), 'line': linear_reg()}."
        )
    return dict(members)
