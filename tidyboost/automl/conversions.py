"""Find the one way to read a text column as dates or numbers, and refuse it if there are two."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from tidyboost.data.columns import parse_iso_dates
from tidyboost.data.levels import as_levels, label
from tidyboost.data.parsing_checks import check_text
from tidyboost.data.validation import sample_of
from tidyboost.errors import DataError

FEW_LEVELS = 20
"""Up to this many levels, a column is plain labels, whatever they say."""

_MAX_CHECKED_LEVELS = 2000
_MAX_MARKERS = 3
_MAX_YEARS = 50
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%Y %b", "%b-%Y")
_ORDERS = ("Ymd", "mdY", "dmY", "ymd", "mdy", "dmy", "dbY", "dby", "dBY", "Ybd")
_DAYS = (
    *(mark.join(f"%{part}" for part in order) for order, mark in product(_ORDERS, "/-. ")),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%Y年%m月%d日"),
)
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_SEPARATED = re.compile(r"\d[,'\u2019\s_]\d|\d\.\d+\.\d")
_AFFIXES = re.compile(r"([$\u20ac\u00a3\u00a5]\s?)?.*?(?<=\d)(\D*)", re.DOTALL)
# One comma before three digits could be a decimal comma. Two, or one before a point, cannot.
_GROUPED = re.compile(r"-?\d{1,3}(,\d{3})*(\.\d+)?")
_SURELY_GROUPED = re.compile(r",\d{3}[,.]")
_MARKER = re.compile(r"\D+|#DIV/0!")
_CODE = re.compile(r"\w+(-\w+)*")


def quoted(name: str) -> str:
    """A column's name as an expression spells it."""
    plain = name.isascii() and name.isidentifier()
    reserved = name in ("and", "or", "not", "in", "NA", "TRUE", "FALSE", "True", "False")
    return name if plain and not reserved else _delimited(name, "`")


def are_iso_dates(name: str, values: pd.Categorical) -> bool:
    """Whether a sample of a column's levels are ISO 8601 dates, which the steps parse."""
    labels = [text for text in sample_of(values) if text.strip()]
    if not labels or not labels[0].strip()[:4].isdecimal():
        return False
    try:
        parse_iso_dates(name, pd.Series(labels))
    except DataError:
        return False
    return True


def find_conversion(name: str, values: pd.Categorical) -> str:
    """An expression that reads text as the dates or the numbers that it spells, or trims it.

    It is "" for labels that need nothing. Text that can be read in several ways is an error.
    """
    labels = [label(level) for level in values.categories.tolist()]
    texts = [text for text in dict.fromkeys(map(str.strip, labels)) if text]
    few, column = len(texts) <= FEW_LEVELS, quoted(name)
    trimmed = f"trimws({column})" if len(texts) < sum(map(bool, map(str.strip, labels))) else ""
    try:
        sampled = len(labels) > _MAX_CHECKED_LEVELS
        check_text(
            name, as_levels(pd.Series(sample_of(values))) if sampled else values, spellings=False
        )
    except DataError:
        if form := _date_format(name, texts, _day_formats(texts[0])):
            return f"strptime({column}, {_delimited(form)})"
        if _are_labels(texts, few=few):
            return trimmed
        if numbers := _as_numbers(column, labels, texts):
            return numbers
        raise
    form = "" if few else _date_format(name, texts, (*_TIMES, *_MONTHS))
    return f"strptime({column}, {_delimited(form)})" if form else trimmed


def looks_misread(name: str, values: pd.Categorical) -> bool:
    """Whether a fit would refuse these labels, unless they are declared to be labels."""
    try:
        check_text(name, values)
    except DataError:
        return True
    return False


def _day_formats(example: str) -> Iterator[str]:
    times = [f" {time}" for time in _TIMES] if _CLOCK.search(example) else [""]
    return (day + time for day, time in product(_DAYS, times))


def _date_format(name: str, texts: Sequence[str], formats: Iterable[str]) -> str:
    """The one format that reads every text, or "" if none does."""
    if not texts or not re.search(r"\d", texts[0]):
        return ""
    readings = {}
    for form in formats:
        if pd.notna(pd.to_datetime(texts[0], format=form, errors="coerce")):
            dates = pd.to_datetime(list(texts), format=form, errors="coerce")
            if not dates.hasnans:
                readings[form] = dates
    if not readings:
        return ""
    (form, dates), *others = readings.items()
    remedy = f"Convert it first: pd.to_datetime(data[{name!r}], format={form!r})"
    for other, reading in others:
        if differ := np.flatnonzero(dates != reading).tolist():
            raise DataError(
                f"Column {name!r} holds dates such as {texts[differ[0]]!r}, which could be "
                f"{dates[differ[0]]:%Y-%m-%d} or {reading[differ[0]]:%Y-%m-%d}. {remedy}, or "
                f"format={other!r}."
            )
    if "%y" in form and dates.max().year - dates.min().year > _MAX_YEARS:
        raise DataError(
            f"Column {name!r} holds dates such as {texts[int(dates.argmax())]!r}, whose century "
            f"is not clear. {remedy}, and correct the years."
        )
    return form


def _are_labels(texts: Sequence[str], *, few: bool) -> bool:
    """Whether text that is mostly numbers is grades or codes, such as "3+", "207a" or "02134"."""
    if any(map(_SEPARATED.search, texts)) or any(re.search(r"\d[/.-]\w+[/.-]\d", t) for t in texts):
        return False
    others = _not_numbers(texts)
    if any(re.fullmatch(r"0\d[\d.]*", text) for text in texts):
        return True
    if few:
        return bool(others) and len(others) < len(texts)
    lettered = sum(any(map(str.isdigit, text)) for text in others)
    is_minority = 2 * len(others) < len(texts) and (lettered or len(others) > _MAX_MARKERS)
    return bool(is_minority) and all(map(_CODE.fullmatch, texts))


def _as_numbers(column: str, labels: Sequence[str], texts: Sequence[str]) -> str:
    """An expression for numbers that have one unit, or a few words such as "?" among them."""
    markers = [text for text in labels if _MARKER.fullmatch(text.strip())]
    texts = [text for text in texts if not _MARKER.fullmatch(text)]
    affixes = _AFFIXES.fullmatch(texts[0]) if texts else None
    if affixes is None or len(markers) > _MAX_MARKERS:
        return ""
    removed = [affix for affix in affixes.groups() if affix and affix.strip() != "."]
    for affix in removed:
        if not all(affix in text for text in texts):  # which may be another unit
            return ""
        texts = [text.replace(affix, "") for text in texts]
    if any(map(_SURELY_GROUPED.search, texts)) and all(map(_GROUPED.fullmatch, texts)):
        removed.append(",")
        texts = [text.replace(",", "") for text in texts]
    if _not_numbers(texts):
        return ""
    if markers:
        column = f"ifelse({column} %in% c({', '.join(map(_delimited, markers))}), NA, {column})"
    for affix in removed:
        column = f'gsub({_delimited(affix)}, "", {column}, fixed=TRUE)'
    return f"as_numeric({column})"


def _not_numbers(texts: Sequence[str]) -> list[str]:
    parsed = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
    return [text for text, missing in zip(texts, parsed.isna(), strict=True) if missing]


def _delimited(text: str, mark: str = '"') -> str:
    return mark + re.sub(rf"([\\{mark}])", r"\\\1", text) + mark
