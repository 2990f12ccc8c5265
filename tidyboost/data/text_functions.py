"""The functions of expressions that read text, as R's do. Each runs once for a distinct value."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Ints, Values
from tidyboost.data.integers import exact
from tidyboost.data.levels import as_levels, canonical
from tidyboost.data.patterns import Pattern
from tidyboost.errors import FormulaError, listing

BLANKS = " \t\r\n"
_STRIPS = {"both": str.strip, "left": str.lstrip, "right": str.rstrip}


class Truth(float):
    """The constant TRUE or FALSE: a number in arithmetic, and a word in text."""


def on_distinct(function: Callable[..., Any], *operands: Values) -> tuple[list[Any], Ints]:
    """Call a function on each distinct row of the operands, with None for a missing value.

    Returns:
        The results, and each row's position among them.
    """
    return _on_combinations(function, [_distinct(x) for x in operands])


def _on_combinations(
    function: Callable[..., Any], each: list[tuple[Ints, list[Any]]]
) -> tuple[list[Any], Ints]:
    codes = np.broadcast_arrays(*(own for own, _ in each))
    rows = np.zeros(len(codes[0]), np.intp)
    for own, (_, values) in zip(codes, each, strict=True):
        if len(values) > 1:
            rows = pd.factorize(rows * len(values) + own)[0]
    example = np.empty(rows.max(initial=-1) + 1, np.intp)
    example[rows] = np.arange(len(rows))
    columns = (
        [values[at] for at in own[example].tolist()]
        for own, (_, values) in zip(codes, each, strict=True)
    )
    return list(map(function, *columns)), rows


def labels_from(function: Callable[..., Any], *operands: Values) -> pd.Categorical:
    """The nominal column of a function's results, where None is a missing value."""
    results, rows = on_distinct(function, *operands)
    return as_levels(np.array(results, dtype=object)).take(rows)


def parse_numbers(x: Values) -> Floats:
    """Convert text to the numbers that it spells. Blank text is a missing value."""
    text, rows = _stripped(x)
    parsed = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if unparsed := text[np.isnan(parsed) & (text != "")].tolist():
        raise FormulaError(
            f"{listing(unparsed, 3)} is not a number. Clean it with gsub(), or make it NA with "
            "ifelse()"
        )
    return parsed[rows]


def _strptime(x: Values, format: str) -> Values:
    if "%" not in _text("format", format):
        raise FormulaError(f'`format` must be like "%d/%m/%Y", not {format!r}')
    if getattr(x, "dtype", None) is not None and x.dtype.kind == "M":
        return x
    text, rows = _stripped(x)
    # pandas reads these two words as the present, whatever the format.
    written = text.mask(text.isin(["now", "today"]), "")
    dates = pd.to_datetime(written, format=format, errors="coerce", utc="%z" in format.lower())
    if unparsed := text[dates.isna() & (text != "")].tolist():
        raise FormulaError(f"{listing(unparsed, 3)} is not written as {format}")
    return dates.array.take(rows)


def _stripped(x: Values) -> tuple["pd.Series[Any]", Ints]:
    texts, rows = on_distinct(lambda value: "" if value is None else _spelled(value).strip(), x)
    return pd.Series(texts, dtype=object), rows


def _distinct(x: Values) -> tuple[Ints, list[Any]]:
    """Each row's position among some values, which are plain or None."""
    if isinstance(x, str | float):
        value = bool(x) if isinstance(x, Truth) else None if pd.isna(x) else x
        return np.zeros(1, np.intp), [value]
    codes, found = pd.factorize(exact(np.atleast_1d(x) if np.ndim(x) == 0 else x))
    return codes + 1, [None, *found.tolist()]


def _spelled(value: Any) -> str:
    """A value as R's `as.character` writes it, except that a whole number keeps its digits."""
    if isinstance(value, str):
        return value
    if isinstance(value := canonical(value), bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None)).removesuffix(" 00:00:00")
    if not isinstance(value, float):
        return str(value)
    fixed = np.format_float_positional(value, 15, fractional=False, trim="-")
    scientific = np.format_float_scientific(value, 14, trim="-")
    return min(fixed, scientific, key=len).replace("inf", "Inf")


def _rewritten(function: Callable[[str], str], x: Values) -> pd.Categorical:
    return labels_from(lambda value: None if value is None else function(_spelled(value)), x)


def _lower(text: str) -> str:
    """R changes case letter by letter, so the length stays, and a last sigma is like any other."""
    return text.replace("\u0130", "i").replace("\u03a3", "\u03c3").lower()


def _upper(text: str) -> str:
    if len(upper := text.upper()) == len(text):
        return upper
    return "".join(next(c for c in (old.upper(), old.title(), old) if len(c) == 1) for old in text)


def _trimws(x: Values, which: str = "both") -> Values:
    if _text("which", which) not in _STRIPS:
        raise FormulaError(f"`which` must be one of {listing(_STRIPS)}, not {which!r}")
    return _rewritten(lambda text: _STRIPS[which](text, BLANKS), x)


def _nchar(x: Values) -> Values:
    lengths, rows = on_distinct(lambda value: np.nan if value is None else len(_spelled(value)), x)
    return np.array(lengths, dtype=float)[rows]


def _substr(x: Values, start: Values, stop: Values) -> Values:
    def part(value: Any, first: Any, last: Any) -> str | None:
        if value is None or first is None or last is None:
            return None
        text = _spelled(value)
        return text[int(min(max(first - 1, 0), len(text))) : int(min(max(last, 0), len(text)))]

    if any(isinstance(end, str | pd.Categorical) for end in (start, stop)):
        raise FormulaError("`start` and `stop` must be numbers")
    return labels_from(part, x, start, stop)


def _paste(first: Values, /, *others: Values, sep: str = " ") -> Values:
    join, operands = _text("sep", sep).join, (first, *others)
    spelled = [(codes, [*map(_pasted, values)]) for codes, values in map(_distinct, operands)]
    results, rows = _on_combinations(lambda *row: join(row), spelled)
    return as_levels(np.array(results, dtype=object)).take(rows)


def _pasted(value: Any) -> str:
    return "NA" if value is None else _spelled(value)


def _grepl(
    pattern: str, x: Values, ignore_case: float = 0, perl: float = 0, fixed: float = 0
) -> Values:
    found = _pattern(pattern, ignore_case, perl, fixed).occurs_in
    results, rows = on_distinct(lambda value: value is not None and found(_spelled(value)), x)
    return pd.array(np.array(results, dtype=bool)[rows], dtype="boolean")


def _substitute(
    count: int,
    /,
    pattern: str,
    replacement: str,
    x: Values,
    ignore_case: float = 0,
    perl: float = 0,
    fixed: float = 0,
) -> Values:
    replace = _pattern(pattern, ignore_case, perl, fixed).replace
    return _rewritten(
        partial(replace, replacement=_text("replacement", replacement), count=count), x
    )


def _pattern(pattern: str, ignore_case: float, perl: float, fixed: float) -> Pattern:
    flags = {"ignore_case": ignore_case, "perl": perl, "fixed": fixed}
    for name, value in flags.items():
        if not isinstance(value, int | float) or value not in (0, 1):
            raise FormulaError(f"`{name}` must be TRUE or FALSE")
    return Pattern(_text("pattern", pattern), **{name: bool(on) for name, on in flags.items()})


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise FormulaError(f"`{name}` must be text in quotes, the same for every row")
    return value


REWRITING_FUNCTIONS = ("gsub", "paste", "paste0", "sub", "substr", "tolower", "toupper", "trimws")
"""Those that make text from text, and refuse none."""

TEXT_FUNCTIONS: dict[str, Callable[..., Values]] = {
    "as_character": lambda x: _rewritten(str, x),
    "grepl": _grepl,
    "gsub": partial(_substitute, 0),
    "nchar": _nchar,
    "paste": _paste,
    "paste0": lambda *parts: _paste(*parts, sep=""),
    "strptime": _strptime,
    "sub": partial(_substitute, 1),
    "substr": _substr,
    "tolower": lambda x: _rewritten(_lower, x),
    "toupper": lambda x: _rewritten(_upper, x),
    "trimws": _trimws,
}
