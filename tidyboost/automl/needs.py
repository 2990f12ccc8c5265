"""Work out what a model needs of its columns, from what its engine declares."""

from dataclasses import dataclass
from typing import Any

from tidyboost.ensembles.base import Ensemble
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.inspection import InspectionMixin


@dataclass(frozen=True)
class Needs:
    """What a model needs. One that is neither trees nor linear wants few, scaled columns.

    Attributes:
        complete: Whether it cannot take missing values.
        trees: Whether only the order of a column's values matters to it.
        linear: Whether it adds up an effect of each column.
        scaled: Whether the columns' units matter to it.
        wide: Whether it does well with thousands of sparse columns.
        categories: Whether it splits levels itself, without indicators.
    """

    complete: bool
    trees: bool
    linear: bool
    scaled: bool
    wide: bool
    categories: bool


def needs_of(engine: Engine[Any, Any]) -> Needs:
    """The needs of an engine. Those of an ensemble cover each of its members'."""
    complete = not engine.supports_missing
    if isinstance(engine, Ensemble):
        members = [needs_of(member) for member in engine.engines]
        return Needs(
            complete=complete,
            trees=all(member.trees for member in members),
            linear=all(member.linear for member in members),
            scaled=any(member.scaled for member in members),
            wide=all(member.wide for member in members),
            categories=all(member.categories for member in members),
        )
    # Only trees send a missing value down a branch. `from_sklearn` offers to show trees for any
    # estimator, but of scikit-learn's, only those that are made of trees round to 32 bits.
    trees = not engine.fills_levels or (_implements(engine, "tree_structure") and engine.float32)
    linear = not trees and _implements(engine, "coefficients")
    penalized = not {"penalty", "cost"}.isdisjoint(engine.native_names)
    return Needs(
        complete=complete,
        trees=trees,
        linear=linear,
        scaled=not trees and (penalized or not linear),
        wide=engine.supports_sparse and (trees or (linear and penalized)),
        categories=engine.encoding in ("codes", "labels"),
    )


def _implements(engine: Engine[Any, Any], method: str) -> bool:
    return getattr(type(engine), method) is not getattr(InspectionMixin, method)
