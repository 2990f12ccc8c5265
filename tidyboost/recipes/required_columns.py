"""Work out which columns a recipe needs, before any step is fitted."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from tidyboost.data.columns import kind_of
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import require_columns
from tidyboost.data.reading import Inputs
from tidyboost.data.selectors import AnyTable, Roles, Selector, select
from tidyboost.errors import SpecError
from tidyboost.recipes.base import BaseStep, ColumnCreator
from tidyboost.recipes.steps.dates import Calendar
from tidyboost.recipes.steps.factors import Novel, Relevel, StringToFactor
from tidyboost.recipes.steps.filters import Remove, Select
from tidyboost.recipes.steps.mutate import Mutate
from tidyboost.recipes.steps.strings import CleanLevels
from tidyboost.recipes.steps.tokens import Tokenize
from tidyboost.recipes.text_steps import TextStep


def inputs(
    steps: Sequence[BaseStep],
    roles: Roles,
    outcome: str,
    data: pd.DataFrame,
    reserved: Collection[str],
) -> Inputs:
    """The columns that a workflow reads for the steps. `reserved` ones hold weights.

    `roles` lacks the columns that are withheld from the steps, as the outcome's may be.
    """
    outcomes = [outcome] if outcome in roles else []
    needed = [name for name, held in roles.items() if "predictor" in held and name not in reserved]
    require_columns(data.columns, [*needed, *outcomes], "the recipe")
    others = [name for name in roles if name in data.columns and name not in reserved]
    roles = {name: roles[name] for name in dict.fromkeys([*others, *outcomes])}
    unread = {*set_aside(steps, data, roles), outcome}
    columns = tuple(name for name in roles if name not in unread)
    optional = frozenset(columns).difference(needed)
    declared = frozenset(declared_categorical(steps, data, roles))
    documents = free_text(steps, data, roles)
    return Inputs(
        outcome, columns, optional=optional, declared_categorical=declared, free_text=documents
    )


def set_aside(steps: Sequence[BaseStep], table: AnyTable, roles: Roles) -> list[str]:
    """The columns, such as IDs, that no model uses and no step selects."""
    others = {name: table[name] for name in _outside_model(roles)}
    for step in steps:
        if isinstance(step, Select):
            return []
        for selectors in step.mentions():
            for name in select_present(others, selectors, roles):
                del others[name]
    return list(others)


def declared_categorical(steps: Sequence[BaseStep], table: AnyTable, roles: Roles) -> set[str]:
    """The columns that need no check for numbers or dates misread as text.

    A step names them, parses them as dates or reads them as free text, or no engine will see them.
    """
    found = {*_outside_model(roles), *_read_as_documents(steps, table, roles)[0]}
    left = {name: table[name] for name in roles}
    for step in steps:
        mentioned = (selector for each in step.mentions() for selector in each)
        found.update(name for selector in mentioned for name in selector.names)
        if isinstance(step, Remove | Select | ColumnCreator):
            chosen = set(select_present(left, step.selectors, roles))
            removed = left.keys() - chosen if isinstance(step, Select) else chosen
            if isinstance(step, Calendar):
                found |= chosen
            elif not isinstance(step, ColumnCreator):
                found |= removed
            left = {name: values for name, values in left.items() if name not in removed}
    return found & roles.keys()


def free_text(steps: Sequence[BaseStep], table: AnyTable, roles: Roles) -> frozenset[str]:
    """The columns that steps read only as documents, so that nothing needs their levels."""
    read, as_levels = _read_as_documents(steps, table, roles)
    return frozenset(name for name in read - as_levels if "outcome" not in roles[name])


def _read_as_documents(
    steps: Sequence[BaseStep], table: AnyTable, roles: Roles
) -> tuple[set[str], set[str]]:
    """The nominal columns that reach a text step, and those whose levels a step or model uses."""
    read, as_levels = set[str](), set[str]()
    if not any(isinstance(step, TextStep) for step in steps):
        return read, as_levels
    left = {name: table[name] for name in roles if kind_of(table[name]) == "nominal"}
    sources = {name: {name} for name in left}
    recoded: dict[str, BaseStep] = {}
    for step in steps:
        if isinstance(step, Mutate):
            for name, formula in step.args["formulas"].items():
                given = formula.columns if isinstance(formula, Expression) else [name]
                sources[name] = {source for n in given for source in sources.get(n, ())}
                left.setdefault(name, pd.Categorical([]))
            continue
        chosen = set(select_present(left, step.selectors, roles))
        if isinstance(step, TextStep):
            _refuse_recoded(step, {name: recoded[name] for name in sorted(chosen & recoded.keys())})
            read.update(*(sources[name] for name in chosen))
        elif isinstance(step, Novel | Relevel | StringToFactor | CleanLevels):
            recoded |= dict.fromkeys(chosen, step)
        elif step.encodes_levels:
            as_levels |= chosen
        if isinstance(step, Select):
            left = {name: values for name, values in left.items() if name in chosen}
        elif isinstance(step, Remove | Tokenize | ColumnCreator) and not step.keep_original_cols:
            left = {name: values for name, values in left.items() if name not in chosen}
    return read, as_levels | (left.keys() - _outside_model(roles))


def _refuse_recoded(step: BaseStep, recoded: Mapping[str, BaseStep]) -> None:
    """Raise if an earlier step would store the documents as levels, and hold new ones to those."""
    for name, earlier in recoded.items():
        raise SpecError(
            f"{earlier!r} treats each document of {name!r} as a level, but {step.call} reads the "
            f"column as free text. Put {earlier.call} after step_tokenize(), or leave {name!r} out "
            "of it. Missing and new documents need no step."
        )


def _outside_model(roles: Roles) -> list[str]:
    """The columns that are neither predictors nor outcomes."""
    return [n for n, held in roles.items() if "predictor" not in held and "outcome" not in held]


def select_present(table: AnyTable, selectors: Iterable[Selector], roles: Roles) -> list[str]:
    """Select columns, and pass over those that are named but absent."""
    return select(table, map(_allow_absent, selectors), roles)


def _allow_absent(selector: Selector) -> Selector:
    """Make a selector accept the absence of columns that an earlier step has yet to make."""
    if selector.names:
        return Selector("any_of", selector.names)
    if selector.rule in ("not", "and", "or"):
        return replace(selector, terms=tuple(map(_allow_absent, selector.terms)))
    return selector
