"""Work out which columns a recipe needs, before any step is fitted."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from tidyboost.data.frames import require_columns
from tidyboost.data.reading import Inputs
from tidyboost.data.selectors import AnyTable, Roles, Selector, select
from tidyboost.recipes.base import BaseStep, ColumnCreator
from tidyboost.recipes.steps.dates import Calendar
from tidyboost.recipes.steps.filters import Remove, Select


def inputs(
    steps: Sequence[BaseStep],
    roles: Roles,
    outcome: str,
    data: pd.DataFrame,
    reserved: Collection[str],
) -> Inputs:
    """The columns that a workflow reads. `reserved` ones hold weights, not predictors."""
    needed = [name for name, held in roles.items() if "predictor" in held and name not in reserved]
    require_columns(data.columns, [*needed, outcome], "the recipe")
    others = [name for name in roles if name in data.columns and name not in reserved]
    roles = {name: roles[name] for name in dict.fromkeys([*others, outcome])}
    unread = {*set_aside(steps, data, roles), outcome}
    columns = tuple(name for name in roles if name not in unread)
    optional = frozenset(columns).difference(needed)
    declared = frozenset(declared_categorical(steps, data, roles))
    return Inputs(outcome, columns, optional=optional, declared_categorical=declared)


def set_aside(steps: Sequence[BaseStep], table: AnyTable, roles: Roles) -> list[str]:
    """The columns, such as IDs, that no model uses and no step selects."""
    others = {name: table[name] for name in _outside_model(roles)}
    for step in steps:
        if isinstance(step, Select):
            return []
        for selectors in step.mentions():
            for name in _select(others, selectors, roles):
                del others[name]
    return list(others)


def declared_categorical(steps: Sequence[BaseStep], table: AnyTable, roles: Roles) -> set[str]:
    """The columns that need no check for numbers or dates misread as text.

    A step names them or parses them as dates, or no engine will see them.
    """
    found = set(_outside_model(roles))
    left = {name: table[name] for name in roles}
    for step in steps:
        mentioned = (selector for each in step.mentions() for selector in each)
        found.update(name for selector in mentioned for name in selector.names)
        if isinstance(step, Remove | Select | ColumnCreator):
            chosen = set(_select(left, step.selectors, roles))
            removed = left.keys() - chosen if isinstance(step, Select) else chosen
            if isinstance(step, Calendar):
                found |= chosen
            elif not isinstance(step, ColumnCreator):
                found |= removed
            left = {name: values for name, values in left.items() if name not in removed}
    return found & roles.keys()


def _outside_model(roles: Roles) -> list[str]:
    """The columns that are neither predictors nor outcomes."""
    return [n for n, held in roles.items() if "predictor" not in held and "outcome" not in held]


def _select(table: AnyTable, selectors: Iterable[Selector], roles: Roles) -> list[str]:
    return select(table, map(_allow_absent, selectors), roles)


def _allow_absent(selector: Selector) -> Selector:
    """Make a selector accept the absence of columns that an earlier step has yet to make."""
    if selector.names:
        return Selector("any_of", selector.names)
    if selector.rule in ("not", "and", "or"):
        return replace(selector, terms=tuple(map(_allow_absent, selector.terms)))
    return selector
