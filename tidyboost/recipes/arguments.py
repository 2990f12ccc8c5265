"""The keyword arguments that steps share, and checks on steps' arguments."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import pandas as pd

from tidyboost.arguments import number, one_of
from tidyboost.errors import SpecError, listing
from tidyboost.params.ranges import plain
from tidyboost.seeds import resolve_seed

_MAX_RANGE = 1_000_000


class Options(TypedDict, total=False):
    """The keyword arguments of every step."""

    skip: bool
    id: str | None


class RoleOptions(Options, total=False):
    """The keyword arguments of a step that may add columns."""

    role: str


class ColumnCreatorOptions(RoleOptions, total=False):
    """The keyword arguments of a step that makes new columns from the selected ones."""

    keep_original_cols: bool


KEEP_ORIGINAL: Mapping[str, Any] = {
    "skip": False,
    "id": None,
    "role": "predictor",
    "keep_original_cols": True,
}
"""The defaults of a step that adds columns beside the selected ones."""


def storage(name: str, value: Any) -> str:
    """Check the `sparse` argument of a step that makes indicators."""
    return one_of(name, value, ("auto", "yes", "no"))


def text(name: str, value: object) -> str:
    """Check that an argument is text."""
    if not isinstance(value, str):
        shown = "a data frame" if isinstance(value, pd.DataFrame) else repr(value)
        raise SpecError(f"`{name}` must be text, not {shown}.")
    return value


def listed(name: str, value: Any) -> tuple[Any, ...]:
    """Check that an argument is one value or several distinct ones, and return a tuple."""
    if isinstance(value, range) and value[_MAX_RANGE:]:
        raise SpecError(f"`{name}` can be a range of at most {_MAX_RANGE:,} values, not {value}.")
    items = tuple(value) if pd.api.types.is_list_like(value) else (value,)
    if not items or not all(map(pd.api.types.is_scalar, items)) or any(map(pd.isna, items)):
        raise SpecError(f"`{name}` must be a list of values, with none missing, not {value!r}.")
    if len(set(items)) < len(items):
        raise SpecError(f"`{name}` has a value twice: {listing(items)}.")
    return tuple(map(plain, items))


def single(name: str, value: Any) -> Any:
    """Check that an argument is one value."""
    if not pd.api.types.is_scalar(value) or pd.isna(value):
        raise SpecError(f"`{name}` must be one value, not {value!r}.")
    return value


def optional(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    """Make a check accept None too."""
    return lambda name, value: None if value is None else check(name, value)


def settings(given: Mapping[str, Any] | None, **defaults: Any) -> dict[str, Any]:
    """Merge an `options` dict, R's `options=list(...)`, with defaults. Dots become underscores."""
    if not isinstance(given, Mapping | None):
        raise SpecError(f"`options` must be a dict, not {given!r}.")
    named = {str(key).replace(".", "_").rstrip("_"): value for key, value in (given or {}).items()}
    if unknown := [key for key in named if key not in defaults]:
        raise SpecError(f"`options` takes {listing(defaults)}, not {listing(unknown)}.")
    return defaults | named


def increasing(name: str, value: Any) -> tuple[float, ...]:
    """Check that an argument is distinct numbers, and sort them."""
    return tuple(sorted(number(name, item) for item in listed(name, value)))


def interval(name: str, value: Any) -> tuple[float, ...]:
    """Check that an argument is two distinct numbers, and sort them."""
    if len(ends := increasing(name, value)) != 2:
        raise SpecError(f"`{name}` must be two numbers, not {value!r}.")
    return ends


def optional_seed(name: str, value: Any) -> int | None:
    """Check a step's `seed` argument, which may be None."""
    return None if value is None else resolve_seed(value)
