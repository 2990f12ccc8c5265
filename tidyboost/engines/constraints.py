"""Read monotone and interaction constraints, for xgboost, LightGBM and CatBoost alike.

A factor has an indicator column for each level in the training rows, so a fold that lacks a level
has fewer columns. A position is accepted only where that cannot change which column it means.
"""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from tidyboost.data.encoding import Encoder
from tidyboost.errors import SpecError, counted, did_you_mean, listing

_MONOTONE, _INTERACTION = "monotone_constraints", "interaction_constraints"


def monotone_signs(constraints: Any, encoder: Encoder) -> list[int]:
    """The direction of each encoded column: -1, 0 or 1.

    Args:
        constraints: A dict by name or position, a sign for each column, or a library's text for
            either: `"(1,0,-1)"` or `"age:1,2:-1"`.
        encoder: The training rows' columns.
    """
    if isinstance(constraints, str):
        constraints = _read_signs(constraints)
    if not hasattr(constraints, "items"):
        constraints = _by_name(_as_list(_MONOTONE, constraints), encoder)
    signs = [0] * len(encoder.names)
    for key, given in constraints.items():
        columns, sign = _columns(_MONOTONE, key, encoder), _sign(given)
        if not sign:
            continue
        name = key if isinstance(key, str) else encoder.names[key]
        if name in encoder.levels or len(columns) != 1:
            raise SpecError(
                f"`{_MONOTONE}` gives a direction to {name!r}, but the engine takes its levels in "
                "no order. Leave it out, or turn it into a number first."
            )
        signs[columns[0]] = sign
    return signs


def interaction_groups(constraints: Any, encoder: Encoder) -> list[list[int]]:
    """The positions of the encoded columns in each group that may interact.

    Args:
        constraints: Lists of names or positions, or a library's text: `"[[0,1],[2]]"`. A factor's
            name stands for all its columns.
        encoder: The training rows' columns.
    """
    if isinstance(constraints, str):
        constraints = _read_groups(constraints)
    groups = [_as_list(_INTERACTION, group) for group in _as_list(_INTERACTION, constraints)]
    return [
        sorted({column for key in group for column in _columns(_INTERACTION, key, encoder)})
        for group in groups
    ]


def require_names(args: Mapping[str, Any]) -> None:
    """Raise if a constraint uses positions, which a recipe that changes columns would move."""
    signs: Any = args.get(_MONOTONE)
    groups = args.get(_INTERACTION)
    signs = _read_signs(signs) if isinstance(signs, str) else signs
    groups = _read_groups(groups) if isinstance(groups, str) else groups
    signs = list(signs.keys()) if hasattr(signs, "keys") else signs
    for argument, given in ((_MONOTONE, signs), (_INTERACTION, groups)):
        if _contains_number(given):
            raise SpecError(
                f"`{argument}` goes by position, but the recipe adds or removes columns, and may "
                "give other ones for other training rows. Name the columns instead."
            )


def _contains_number(value: Any) -> bool:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return any(map(_contains_number, value))
    return isinstance(value, Real)


def _by_name(signs: list[Any], encoder: Encoder) -> Mapping[str, int]:
    """Turn a list with a sign for each column into a dict by name."""
    names, indicators = encoder.names, _indicator_columns(encoder)
    if signs and len(signs) != len(names):
        raise SpecError(
            f"`{_MONOTONE}` has {counted(len(signs), 'sign')}, but the engine sees "
            f"{counted(len(names), 'column')}: {listing(names)}. Name the columns instead, as in "
            f"{{{names[0]!r}: 1}}."
        )
    constrained = [position for position, sign in enumerate(signs) if _sign(sign)]
    for position in constrained:
        # The list's length fixes the columns after the last factor, counting from the end.
        if indicators and indicators[0] <= position <= indicators[-1]:
            raise _unstable_position_error(_MONOTONE, position, encoder)
    return {names[position]: signs[position] for position in constrained}


def _columns(argument: str, key: Any, encoder: Encoder) -> list[int]:
    """The encoded columns that a name or a position stands for."""
    names = encoder.names
    if isinstance(key, str):
        terms = [":".join(name for name, _ in term) for term in encoder.terms]
        if key in names:
            return [names.index(key)]
        if key in terms:
            return [j for j, term in enumerate(np.repeat(terms, encoder.widths)) if term == key]
    elif isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(names):
        if int(key) >= min(_indicator_columns(encoder), default=len(names)):
            raise _unstable_position_error(argument, int(key), encoder)
        return [int(key)]
    raise SpecError(
        f"`{argument}` names {key!r}. The columns are {listing(names)}.{did_you_mean(key, names)}"
    )


def _indicator_columns(encoder: Encoder) -> list[int]:
    by_level = [any(how not in ("number", "codes") for _, how in term) for term in encoder.terms]
    return [int(column) for column in np.flatnonzero(np.repeat(by_level, encoder.widths))]


def _unstable_position_error(argument: str, position: int, encoder: Encoder) -> SpecError:
    return SpecError(
        f"`{argument}` constrains the column at position {position}. Here that is "
        f"{encoder.names[position]!r}, but it would be another in training rows that lack a level. "
        "Name the columns instead."
    )


def _sign(value: Any) -> int:
    if not isinstance(value, Real) or value not in (-1, 0, 1):
        raise SpecError(f"Each sign in `{_MONOTONE}` must be -1, 0 or 1, not {value!r}.")
    return int(float(value))


def _as_list(argument: str, value: Any) -> list[Any]:
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        example = "{'age': 1}" if argument == _MONOTONE else "[['age', 'sex'], ['income']]"
        raise SpecError(f"`{argument}` cannot hold {value!r}. Write it as in {example}.")
    return list(value)


def _read_signs(text: str) -> Any:
    """Parse a library's text for monotone constraints."""
    if ":" not in text:
        return _read_items(text.strip("()[] "))
    pairs = [item.rpartition(":") for item in text.split(",")]
    return {_read_item(key): _read_item(sign) for key, _, sign in pairs}


def _read_groups(text: str) -> Any:
    """Parse a library's text for interaction constraints, or return it if it is malformed."""
    group = r"\[([^][]*)]"
    if re.sub(group, "", text).strip("[], "):
        return text
    return [items for found in re.findall(group, text) if (items := _read_items(found))]


def _read_items(text: str) -> list[int | str]:
    return [_read_item(item) for item in text.split(",") if item.strip()]


def _read_item(text: str) -> int | str:
    return int(text) if re.fullmatch(r"\s*[-+]?\d+\s*", text) else text.strip(" '\"")
