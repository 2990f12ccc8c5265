"""The tables of steps and of roles that `tidy` and `summary` give, before and after `prep`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.columns import Kind
from tidyboost.data.selectors import Roles
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.recipes.base import BaseStep


def step_table(operations: Sequence[BaseStep], *, engine_fit: bool) -> pd.DataFrame:
    """A row for each step."""
    rows = [(n, "step", op.name, engine_fit, op.skip, op.id) for n, op in enumerate(operations, 1)]
    return pd.DataFrame(rows, columns=["number", "operation", "type", "trained", "skip", "id"])


def find_step(operations: Sequence[BaseStep], number: int | None, id: str | None) -> int:
    """The position of the step that a user asks for."""
    ids = [operation.id for operation in operations]
    if (number is None) == (id is None):
        raise SpecError("Choose a step with either `number` or `id`.")
    if number is not None:
        return whole("number", number, 1, len(ids)) - 1
    if id not in ids:
        raise SpecError(f"No step has the id {id!r}.{did_you_mean(id, ids)} Ids: {listing(ids)}.")
    return ids.index(id)


def role_table(roles: Roles, kinds: Mapping[str, Kind], original: Roles) -> pd.DataFrame:
    """A row for each role of each column."""
    no_role: list[Any] = [None]
    rows: list[tuple[Any, ...]] = [
        (name, kinds.get(name), role, "original" if name in original else "derived")
        for name, held in roles.items()
        for role in [*held] or no_role
    ]
    return pd.DataFrame(rows, columns=["variable", "type", "role", "source"])
