"""The operators and functions that an expression may use. Each acts on one row at a time."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Values, as_floats, gaps, kind_of
from tidyboost.data.levels import GAP, as_levels, canonical, from_codes, match_levels
from tidyboost.errors import FormulaError


def numbers(x: Values) -> Floats:
    """A constant or a column as floats, with True as 1."""
    if isinstance(x, float):
        return np.asarray(x)
    if not hasattr(x, "dtype") or kind_of(x) in ("nominal", "date"):
        raise FormulaError("it uses text or dates where numbers are needed")
    return as_floats(x)


def truths(x: Values) -> Values:
    """A constant or a column as a boolean array, with any number but 0 as True."""
    values = np.atleast_1d(numbers(x))
    return pd.arrays.BooleanArray(values != 0, np.isnan(values))


def arithmetic(function: np.ufunc, *operands: Values) -> Values:
    """Apply a numpy function to numbers. One date less another is a count of days."""
    if function is np.subtract and all(map(_is_date, operands)):
        return np.asarray((operands[0] - operands[1]) / pd.Timedelta(days=1))
    return function(*map(numbers, operands))


def logic(function: Callable[[Any, Any], Any], *operands: Values) -> Values:
    """`&` or `|`, where a missing value matters only if it could change the answer."""
    return reduce(function, map(truths, np.broadcast_arrays(*map(numbers, operands))))


def compare(function: Callable[[Any, Any], Any], left: Values, right: Values) -> Values:
    """Compare numbers, dates or labels. A missing value gives a missing answer."""
    if _is_date(left) or _is_date(right):
        answer = function(left, right)
    elif _is_label(left) or _is_label(right):
        if function in (operator.eq, operator.ne):
            answer = function(_objects(left), _objects(right))
        else:
            answer = function(left, right)
    else:
        answer = function(numbers(left), numbers(right))
    answer, unknown = np.broadcast_arrays(np.atleast_1d(answer), gaps(left) | gaps(right))
    return pd.arrays.BooleanArray(answer.astype(bool), unknown.copy())


def among(x: Values, options: Values) -> Values:
    """`x %in% c(...)`."""
    options = options if isinstance(options, list) else [options]
    if _is_label(x):
        return pd.array(match_levels(x, options)[0] >= 0, dtype="boolean")
    return pd.array(np.isin(numbers(x), [numbers(o) for o in options]), dtype="boolean")


def _factor(x: Values, levels: list[Any] | None = None, ordered: float = 0) -> Values:
    if levels is None:
        return as_levels(x).as_ordered() if ordered else as_levels(x)
    codes, _ = match_levels(x, levels)
    return from_codes(np.maximum(codes, GAP), list(map(canonical, levels)), bool(ordered))


def _ifelse(test: Values, yes: Values, no: Values) -> Values:
    test = np.atleast_1d(numbers(test))
    if _is_label(yes) or _is_label(no):
        chosen = np.where(test != 0, _objects(yes), _objects(no))
        return as_levels(np.where(np.isnan(test), np.array(None), chosen))
    return np.where(np.isnan(test), np.nan, np.where(test != 0, numbers(yes), numbers(no)))


def _log(x: Values, base: Values = np.e) -> Values:
    return np.log(numbers(x)) / np.log(numbers(base))


def _round(x: Values, digits: float = 0) -> Values:
    return np.round(numbers(x), int(digits))


def _is_date(x: Values) -> bool:
    return hasattr(x, "dtype") and x.dtype.kind in "Mm"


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
    "I": lambda x: x,
    "as_factor": _factor,
    "as_numeric": numbers,
    "c": lambda *items: list(items),
    "factor": _factor,
    "if_else": _ifelse,
    "ifelse": _ifelse,
    "is_na": lambda x: pd.array(np.atleast_1d(gaps(x)), dtype="boolean"),
    "log": _log,
    "pmax": lambda *xs: reduce(np.maximum, map(numbers, xs)),
    "pmin": lambda *xs: reduce(np.minimum, map(numbers, xs)),
    "round": _round,
}
