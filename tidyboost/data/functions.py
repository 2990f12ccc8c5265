"""The operators and functions that an expression may use. Each acts on one row at a time."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Values, as_floats, kind_of, missing_mask, standardize
from tidyboost.data.integers import LongIntegers, exact, has_long, require_digits
from tidyboost.data.levels import (
    MISSING,
    as_levels,
    canonical,
    from_codes,
    has_other_spellings,
    match_levels,
)
from tidyboost.data.text_functions import TEXT_FUNCTIONS, Truth, labels_from, parse_numbers
from tidyboost.errors import FormulaError

_INTEGER_UFUNCS = (np.add, np.subtract, np.negative, np.mod, np.floor_divide)


def numbers(x: Values) -> Floats:
    """Convert a constant or a column to floats, with True as 1."""
    if isinstance(x, float):
        return np.asarray(x)
    if not hasattr(x, "dtype") or kind_of(x) not in ("numeric", "logical"):
        raise FormulaError("it uses text or dates where numbers are needed")
    return as_floats(x)


def as_booleans(x: Values) -> Values:
    """Convert a constant or a column to booleans, with any number but 0 as True."""
    values = np.atleast_1d(numbers(x))
    return pd.arrays.BooleanArray(values != 0, np.isnan(values))


def arithmetic(function: np.ufunc, *operands: Values) -> Values:
    """Apply a numpy function to numbers. The difference of two dates is a number of days."""
    if function is np.subtract and all(map(_is_date, operands)):
        return np.asarray((operands[0] - operands[1]) / pd.Timedelta(days=1))
    if function in _INTEGER_UFUNCS and (whole := _whole_numbers(operands)):
        return standardize("the result", function(*whole))
    return function(*map(numbers, operands))


def logic(function: Callable[[Any, Any], Any], *operands: Values) -> Values:
    """Compute `&` or `|`. The result is missing only if a missing value could change it."""
    return reduce(function, map(as_booleans, np.broadcast_arrays(*map(numbers, operands))))


def compare(function: Callable[[Any, Any], Any], left: Values, right: Values) -> Values:
    """Compare numbers, dates or labels. The result is missing where either value is."""
    left, right = _as_days(left, right), _as_days(right, left)
    equality = function in (operator.eq, operator.ne)
    if _is_date(left) or _is_date(right):
        result = function(left, right)
    elif _is_label(left) or _is_label(right):
        result = function(_objects(left), _objects(right)) if equality else function(left, right)
    else:
        if equality and _has_digits(left, right):
            require_digits(left, right)
        result = function(*(_whole_numbers((left, right)) or (numbers(left), numbers(right))))
    unknown = missing_mask(left) | missing_mask(right)
    result, unknown = np.broadcast_arrays(np.atleast_1d(result), unknown)
    return pd.arrays.BooleanArray(result.astype(bool), unknown.copy())


def among(x: Values, options: Values) -> Values:
    """Compute `x %in% c(...)`."""
    options = options if isinstance(options, list) else [options]
    if _is_label(x) or _has_digits(x, *options):
        x = x if _is_label(x) or isinstance(x, LongIntegers) else np.atleast_1d(numbers(x))
        return pd.array(match_levels(x, _constants(options, x))[0] >= 0, dtype="boolean")
    return pd.array(np.isin(np.atleast_1d(numbers(x)), [*map(numbers, options)]), dtype="boolean")


def _factor(x: Values, levels: list[Any] | None = None, ordered: float = 0) -> Values:
    if levels is None:
        return as_levels(x).as_ordered() if ordered else as_levels(x)
    levels = _constants(levels, x)
    return from_codes(np.maximum(match_levels(x, levels)[0], MISSING), levels, bool(ordered))


def _has_digits(*operands: Values) -> bool:
    return any(isinstance(x, LongIntegers) and x.digits is not None for x in operands)


def _is_rounded(x: Values) -> bool:
    return isinstance(x, np.ndarray) and not _has_digits(x) and has_long(np.atleast_1d(x))


def _constants(items: list[Any], column: Values) -> list[Any]:
    """Constants as plain values, with no more digits than the column that they are to match."""
    read = np.asarray if _is_rounded(column) else exact
    return [canonical(read(x)[0] if isinstance(x, LongIntegers) else x) for x in items]


def _whole_numbers(operands: Sequence[Values]) -> list[Values]:
    """The operands as Python's integers, which never round, if that would gain any digits."""
    if not _has_digits(*operands) or any(map(_is_rounded, operands)):
        return []
    known = (np.atleast_1d(numbers(x)) if exact(x) is x else exact(x) for x in operands)
    return [np.array([np.nan if pd.isna(v) else canonical(v) for v in x], object) for x in known]


def _as_days(x: Values, other: Values) -> Values:
    """Convert text such as "36 hours" to days, if it is being compared with numbers."""
    if not isinstance(x, str) or not isinstance(other, np.ndarray) or has_other_spellings(x):
        return x
    days = pd.to_timedelta(x, errors="coerce") / pd.Timedelta(days=1)
    return x if np.isnan(days) else days


def _ifelse(test: Values, yes: Values, no: Values) -> Values:
    test = np.atleast_1d(numbers(test))
    if _is_label(yes) or _is_label(no):
        chosen = np.where(test != 0, _objects(yes), _objects(no))
        return as_levels(np.where(np.isnan(test), np.array(None), chosen))
    whole = _whole_numbers((yes, no))
    chosen = np.where(test != 0, *(whole or (numbers(yes), numbers(no))))
    return standardize("the result", np.where(np.isnan(test), np.nan, chosen))


def _case_when(*cases: Values, _default: Values = np.nan) -> Values:
    """Choose by the first condition that holds. `cases` are conditions and values, in turn."""
    holds = [np.nan_to_num(np.atleast_1d(numbers(test))) != 0 for test in cases[::2]]
    options = [*cases[1::2], _default]
    kinds = {_kind(x) for x in options} - {None}
    if len(kinds) > 1 and kinds != {"numeric", "logical"}:
        raise FormulaError("the values of case_when() must be all text, all numbers or all dates")
    choice = np.select(holds, list(range(len(holds))), len(holds))
    if kinds == {"nominal"}:
        return labels_from(lambda at, *row: row[at], choice, *options)
    if kinds == {"date"}:
        chosen = pd.Series(next(filter(_is_date, options))).mask(lambda dates: dates.notna())
        for at, dates in enumerate(options):
            if _is_date(dates):
                chosen = chosen.mask(np.broadcast_to(choice == at, len(chosen)), pd.Series(dates))
        return chosen.array
    result = _default
    for at, value in enumerate(options[:-1]):
        result = _ifelse(choice == at, value, result)
    return as_booleans(result) if kinds == {"logical"} else result


def _kind(x: Values) -> str | None:
    """The kind of a column or a constant. NA has none."""
    if isinstance(x, str | Truth):
        return "nominal" if isinstance(x, str) else "logical"
    return (None if np.isnan(x) else "numeric") if isinstance(x, float) else kind_of(x)


def _log(x: Values, base: Values = math.e) -> Values:
    return np.log(numbers(x)) / np.log(numbers(base))


def _round(x: Values, digits: float = 0) -> Values:
    return np.round(numbers(x), int(digits))


def _is_date(x: Values) -> bool:
    return hasattr(x, "dtype") and x.dtype.kind == "M"


def _is_label(x: Values) -> bool:
    return isinstance(x, str | pd.Categorical)


def _objects(x: Values) -> Values:
    return np.asarray(x, dtype=object)


_UFUNCS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "ceiling": np.ceil,
    "cos": np.cos,
    "exp": np.exp,
    "floor": np.floor,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sign": np.sign,
    "sin": np.sin,
    "sqrt": np.sqrt,
}

FUNCTIONS: dict[str, Callable[..., Values]] = {
    **{name: partial(lambda f, x: arithmetic(f, x), ufunc) for name, ufunc in _UFUNCS.items()},
    **TEXT_FUNCTIONS,
    "I": lambda x: x,
    "as_factor": _factor,
    "as_numeric": lambda x: parse_numbers(x) if _is_label(x) else numbers(x),
    "c": lambda *items: list(items),
    "case_when": _case_when,
    "factor": _factor,
    "if_else": _ifelse,
    "ifelse": _ifelse,
    "is_na": lambda x: pd.array(np.atleast_1d(missing_mask(x)), dtype="boolean"),
    "log": _log,
    "pmax": lambda *xs: reduce(np.maximum, map(numbers, xs)),
    "pmin": lambda *xs: reduce(np.minimum, map(numbers, xs)),
    "round": _round,
}
