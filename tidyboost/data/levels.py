"""The levels (categories) of nominal columns: their labels, their order, and matching to them."""

import unicodedata
from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.integers import exact, is_long, require_digits

Level: TypeAlias = Any
Levels: TypeAlias = Mapping[str, tuple[Level, ...]]

# The codes of a missing value, and of a level that the training data did not have.
MISSING = -1
UNSEEN = -2

FREE_TEXT: tuple[Level, ...] = (object(),)
"""Stands for the levels that a step knows, if it reads a column as documents and not as labels."""

_MAX_CACHED_LEVELS = 1000
_MAX_CACHED_LENGTH = 50  # longer levels are likely to be documents, which must not be kept alive
# The name of the categories of a column whose levels tidyboost sorted, and nobody declared.
_SORTED = "sorted"

# The order of an English locale: spaces and punctuation, then digits, then letters.
_PUNCTUATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_BEFORE_DIGITS = {ord(char): rank for rank, char in enumerate(_PUNCTUATION)}


def canonical(level: Level) -> Level:
    """Convert a level to a plain Python value, with whole floats as ints."""
    if type(level) is str:
        return level
    if isinstance(level, np.number | np.bool_ | np.str_):
        level = level.item()
    return int(level) if isinstance(level, float) and level.is_integer() else level


def label(level: Level) -> str:
    """The text of a level, as used in column names: 7.0 is `7`."""
    return level if type(level) is str else str(canonical(level))


def sort_key(text: str) -> tuple[str, str, str]:
    """The key that sorts as R does in English: by letter, then accent, then lowercase first."""
    folded = unicodedata.normalize("NFD", text.casefold())
    letters = folded if folded.isascii() else "".join(c for c in folded if not _is_accent(c))
    return letters.translate(_BEFORE_DIGITS), folded, text.swapcase()


def in_order(levels: Sequence[Level]) -> list[Level]:
    """Sort levels. If any is text, all become text."""
    if any(isinstance(level, str) for level in levels):
        return sorted(set(map(label, levels)), key=sort_key)
    return sorted(levels)


def is_dictionary(dtype: Any) -> bool:
    """Whether a dtype is Arrow's kind of categorical."""
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered")


def is_categorical(dtype: Any) -> bool:
    """Whether a dtype says that its values are labels, whatever they look like."""
    return isinstance(dtype, pd.CategoricalDtype) or is_dictionary(dtype)


def declares_levels(values: Any) -> bool:
    """Whether a column has its levels in an order that someone chose."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return bool(values.dtype.ordered) or values.dtype.categories.name != _SORTED
    return is_dictionary(values.dtype) and bool(values.dtype.pyarrow_dtype.ordered)


def without_order(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Sort the levels of a categorical whose order is arbitrary, and flag them as undeclared."""
    levels = as_levels(values.astype(object))
    codes = pd.Categorical.from_codes(levels.codes, levels.categories.rename(_SORTED))
    return pd.Series(codes, values.index, name=values.name)


def as_levels(values: Any) -> pd.Categorical:
    """Convert any column to a categorical. Declared levels are kept, and others are sorted."""
    if declares_levels(values):
        arrow = is_dictionary(values.dtype)
        return pd.Categorical(pd.array(values).__arrow_array__().to_pandas() if arrow else values)
    codes, found = _factorize(values)
    levels = [canonical(level) for level in found]
    ordered = in_order(levels)
    if ordered and isinstance(ordered[0], str):
        levels = [label(level) for level in levels]
    position = {level: code for code, level in enumerate(ordered)}
    return from_codes(recode(codes, [position[level] for level in levels]), ordered)


def from_codes(
    codes: NDArray[Any], levels: Sequence[Level], ordered: bool = False
) -> pd.Categorical:
    """Make a categorical from codes that are known to be valid. `MISSING` is a missing value."""
    last = levels[-1] if len(levels) else None
    long = isinstance(last, str) and len(last) > _MAX_CACHED_LENGTH
    make = _dtype.__wrapped__ if long or len(levels) > _MAX_CACHED_LEVELS else _dtype
    return pd.Categorical.from_codes(codes, dtype=make(ordered, *levels), validate=False)


def levels_of(values: pd.Categorical) -> tuple[Level, ...]:
    """A categorical's levels, as plain values."""
    return tuple(map(canonical, values.categories.tolist()))


def recode(codes: NDArray[Any], new_codes: Sequence[int] | NDArray[Any]) -> NDArray[np.int32]:
    """Replace code `i` with `new_codes[i]`. Missing values stay missing."""
    return np.append(new_codes, MISSING).astype(np.int32).take(codes)


def level_counts(values: pd.Categorical) -> NDArray[np.intp]:
    """The number of rows at each level."""
    return np.bincount(values.codes.astype(np.intp) + 1, minlength=len(values.categories) + 1)[1:]


def locate(found: Sequence[Level], levels: Sequence[Level]) -> list[int]:
    """The position among `levels` of each value, or `UNSEEN`.

    pandas guesses a type for each batch it reads, so 7, 7.0 and "7" are one label. Unless both
    sides are text, equal values match too ("07" and 7, True and 1).
    """
    by_label = {label(level): code for code, level in enumerate(levels)}
    codes = [by_label.get(label(value), UNSEEN) for value in found]
    if UNSEEN not in codes:
        return codes
    not_text = {
        _value(level): code for code, level in enumerate(levels) if not isinstance(level, str)
    }
    from_text: dict[object, int] = {}
    only_text = all(isinstance(value, str) for value in found)
    for code, level in enumerate(() if only_text else levels):
        if isinstance(level, str):
            from_text[_value(level)] = UNSEEN if _value(level) in from_text else code
    for at, value in enumerate(found):
        if codes[at] == UNSEEN:
            otherwise = UNSEEN if isinstance(value, str) else from_text.get(value, UNSEEN)
            codes[at] = not_text.get(_value(value), otherwise)
    return codes


def with_levels(
    values: pd.Categorical, levels: Sequence[Level], ordered: bool, rest: int | None = None
) -> pd.Categorical:
    """Recode a column to these levels. Others go to the position `rest`, or are appended."""
    found, levels = values.categories.tolist(), list(levels)
    codes = locate(found, levels)
    for position, code in enumerate(codes):
        if code == UNSEEN:
            codes[position] = len(levels) if rest is None else rest
            if rest is None:
                levels.append(canonical(found[position]))
    return from_codes(recode(values.codes, codes), levels, ordered)


def are_levels(levels: Sequence[Level]) -> bool:
    """Whether these can be a categorical's levels: none is missing or repeated."""
    return len(set(levels)) == len(levels) and not pd.Series(levels, dtype=object).hasnans


def has_other_spellings(level: Level) -> bool:
    """Whether a value that is spelled differently can match this level, as 7 matches "07"."""
    return not isinstance(_value(level), str)


def loses_digits(level: Level) -> bool:
    """Whether a level is, or is the text of, a whole number that no float equals."""
    value = _value(level)
    return isinstance(value, int | Decimal) and is_long(abs(value)) and float(value) != value


def has_levels(values: Any, levels: Sequence[Level]) -> bool:
    """Whether a column is a categorical whose codes are already its positions among `levels`."""
    if not isinstance(values, pd.Categorical) or len(values.categories) != len(levels):
        return False
    return locate(values.categories.tolist(), levels) == [*range(len(levels))]


def match_levels(values: Any, levels: Sequence[Level]) -> tuple[NDArray[np.int32], list[Level]]:
    """Each value's position among `levels` (or `MISSING`, or `UNSEEN`), and the unseen values."""
    values = values.array if isinstance(values, pd.Series) else values
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, found = values.codes, values.categories.tolist()
    else:
        codes, found = _factorize(values)
    places = locate(found, levels)
    matched = recode(codes, places)
    unseen = np.unique(codes[matched == UNSEEN]) if UNSEEN in places else ()
    return matched, [canonical(found[code]) for code in unseen]


@lru_cache(maxsize=1024, typed=True)
def _dtype(ordered: bool, *levels: Level) -> pd.CategoricalDtype:
    """A cached dtype: making one costs more than all else done to a column of a small batch."""
    index = pd.Index(list(levels), tupleize_cols=False)
    if index.dtype.kind == "f" and any(map(loses_digits, levels)):  # long integers beside a float
        return pd.CategoricalDtype(pd.Index(list(levels), dtype=object), ordered)
    return pd.CategoricalDtype(index, ordered)


def _factorize(values: Any) -> tuple[NDArray[np.intp], list[Level]]:
    if is_dictionary(values.dtype):  # whose chunks need not share their codes
        values = np.array(values.tolist(), dtype=object)
    require_digits(values)
    codes, found = pd.factorize(exact(values))
    return codes, found.tolist()


def _is_accent(character: str) -> bool:
    return unicodedata.combining(character) > 0


def _value(level: Level) -> object:
    """The number or boolean that a level spells, or else the level itself."""
    if not isinstance(level, str):
        return level / timedelta(days=1) if isinstance(level, timedelta) else level
    try:
        number = float(level)
        return Decimal(level) if is_long(abs(number)) else number
    except ValueError:
        return {"true": True, "false": False}.get(level.casefold(), level)
