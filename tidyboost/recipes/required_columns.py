"""What can be told about a recipe's columns before any step has learned."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tidyboost.data.selectors import AnyTable, Roles, Selector, select
from tidyboost.recipes.base import BaseStep, ColumnCreator
from tidyboost.recipes.steps.dates import Calendar
from tidyboost.recipes.steps.filters import Remove, Select


def set_aside(operations: Sequence[BaseStep], table: AnyTable, roles: Roles) -> list[str]:
    """The columns, such as IDs, that are in no model and that no step selects."""
    others = {
        name: table[name]
        for name, held in roles.items()
        if "predictor" not in held and "outcome" not in held
    }
    for operation in operations:
        if isinstance(operation, Select):
            return []
        for selectors in operation.mentions():
            for name in _select(others, selectors, roles):
                del others[name]
    return list(others)


def declared_categorical(operations: Sequence[BaseStep], table: AnyTable, roles: Roles) -> set[str]:
    """The columns that are named in a step, read as dates, or that no engine will see."""
    found = {name for name, held in roles.items() if not {"predictor", "outcome"} & set(held)}
    left = {name: table[name] for name in roles}
    for operation in operations:
        mentioned = (selector for each in operation.mentions() for selector in each)
        found.update(name for selector in mentioned for name in selector.names)
        if isinstance(operation, Remove | Select | ColumnCreator):
            chosen = set(_select(left, operation.selectors, roles))
            gone = left.keys() - chosen if isinstance(operation, Select) else chosen
            if isinstance(operation, Calendar):
                found |= chosen
            elif not isinstance(operation, ColumnCreator):
                found |= gone
            left = {name: values for name, values in left.items() if name not in gone}
    return found & roles.keys()


def _select(table: AnyTable, selectors: Iterable[Selector], roles: Roles) -> list[str]:
    return select(table, map(_lenient, selectors), roles)


def _lenient(selector: Selector) -> Selector:
    """The selector, content without columns that an earlier step has yet to make."""
    if selector.names:
        return Selector("any_of", selector.names)
    if selector.rule in ("not", "and", "or"):
        return replace(selector, terms=tuple(map(_lenient, selector.terms)))
    return selector
