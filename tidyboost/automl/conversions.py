"""Find the one way to read a text column as dates or numbers, and refuse it if there are two."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from tidyboost.automl.identifiers import mostly_distinct
from tidyboost.data.columns import parse_iso_dates
from tidyboost.data.levels import as_levels, label, level_counts
from tidyboost.data.parsing_checks import as_it_looks, check_text
from tidyboost.data.text_functions import BLANKS
from tidyboost.data.validation import sample_of
from tidyboost.errors import DataError

FEW_LEVELS = 20
"""Up to this many levels, a column is plain labels, whatever they say."""

_MAX_CHECKED_LEVELS = 2000
_MAX_MARKERS = 3
_MAX_YEARS = 50
_MAX_RESPELLED = 35  # an expression has no room for more
_MIN_WORD_LETTERS = 3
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
    """An expression that reads text as the dates or the numbers that it spells, or cleans it.

    It is "" for labels that need nothing. Text that can be read in several ways is an error.
    """
    labels = [label(level) for level in values.categories.tolist()]
    texts = [text for text in dict.fromkeys(map(str.strip, labels)) if text]
    few, column = len(texts) <= FEW_LEVELS, quoted(name)
    try:
        sampled = len(labels) > _MAX_CHECKED_LEVELS
        check_text(
            name, as_levels(pd.Series(sample_of(values))) if sampled else values, spellings=False
        )
    except DataError:
        if dates := _as_dates(name, labels, texts, _day_formats):
            return dates
        if _are_labels(texts, few=few):
            return _cleaned(column, labels, values)
        if numbers := _as_numbers(column, labels, texts):
            return numbers
        raise
    dates = "" if few else _as_dates(name, labels, texts, _unmistakable_formats)
    return dates or _cleaned(column, labels, values)


def looks_misread(name: str, values: pd.Categorical) -> bool:
    """Whether a fit would refuse these labels, unless they are declared to be labels."""
    try:
        check_text(name, values)
    except DataError:
        return True
    return False


def _cleaned(column: str, labels: Sequence[str], values: pd.Categorical) -> str:
    """An expression that gives each label its most common spelling, or "" if each has only one."""
    texts = [text for text in map(str.strip, labels) if text]
    trimmed = f"trimws({column})" if len(set(texts)) < len(texts) else ""
    counts = level_counts(values)
    # Labels that nearly all differ are read as documents, which a saved model must not quote.
    if len(labels) > _MAX_CHECKED_LEVELS or mostly_distinct(len(labels), int(counts.sum())):
        return trimmed
    rows = Counter[str]()
    for text, count in zip(labels, counts.tolist(), strict=True):
        rows[text.strip(BLANKS) if trimmed else text] += count
    usual = _usual_spellings([text for text, _ in rows.most_common()])
    column = trimmed or column
    cases = [f"{column} == {_delimited(text)} ~ {_delimited(usual[text])}" for text in usual]
    return (
        f"case_when({', '.join(cases[:_MAX_RESPELLED])}, .default={column})" if cases else trimmed
    )


def _usual_spellings(texts: Sequence[str]) -> dict[str, str]:
    """Map each text that is another way to type an earlier one to that one."""
    looks = {text: as_it_looks(text).removesuffix(".") for text in texts}
    cased: dict[str, set[str]] = {}
    for look in looks.values():
        cased.setdefault(look.casefold(), set()).add(look)
    # In codes, such as the genotypes "AA", "Aa" and "AaBb", case has a meaning.
    plain = {
        key
        for key, forms in cased.items()
        if len(forms) > 1
        and all(f in (f.lower(), f.upper(), f.title(), f.capitalize()) for f in forms)
    }
    has_word = any(len(set(filter(str.isalpha, key))) >= _MIN_WORD_LETTERS for key in plain)
    first: dict[str, str] = {}
    usual = {
        text: first.setdefault(
            look.casefold() if has_word and look.casefold() in plain else look, text
        )
        for text, look in looks.items()
        if look
    }
    return {text: other for text, other in usual.items() if text != other}


def _as_dates(
    name: str, labels: Sequence[str], texts: Sequence[str], formats: Callable[[str], Iterable[str]]
) -> str:
    """An expression for dates in one of the `formats` that suit an example, with a few "?"."""
    column, texts = _without_markers(quoted(name), labels, texts)
    form = _date_format(name, texts, formats(texts[0])) if texts else ""
    return f"strptime({column}, {_delimited(form)})" if form else ""


def _without_markers(
    column: str, labels: Sequence[str], texts: Sequence[str]
) -> tuple[str, list[str]]:
    """An expression that makes words such as "?" missing, and the other texts.

    There are no texts if the words are too many to stand for missing values.
    """
    markers = [text for text in labels if _MARKER.fullmatch(text.strip())]
    if len(markers) > _MAX_MARKERS:
        return column, []
    if markers:
        column = f"ifelse({column} %in% c({', '.join(map(_delimited, markers))}), NA, {column})"
    return column, [text for text in texts if not _MARKER.fullmatch(text)]


def _day_formats(example: str) -> Iterator[str]:
    joint = "T" if re.search(r"\dT\d", example) else " "
    times = [joint + time for time in _TIMES] if _CLOCK.search(example) else [""]
    return (day + time for day, time in product(_DAYS, times))


def _unmistakable_formats(example: str) -> list[str]:
    """Times, months, and days with a full year. Without one, "1-2-10" may be a code."""
    days = _day_formats(example) if re.search(r"(?<!\d)(19|20)\d\d(?!\d)", example) else ()
    return [*_TIMES, *_MONTHS, *(form for form in days if "%Y" in form)]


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
    column, texts = _without_markers(column, labels, texts)
    affixes = _AFFIXES.fullmatch(texts[0]) if texts else None
    if affixes is None:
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
    for affix in removed:
        column = f'gsub({_delimited(affix)}, "", {column}, fixed=TRUE)'
    return f"as_numeric({column})"


def _not_numbers(texts: Sequence[str]) -> list[str]:
    parsed = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
    return [text for text, missing in zip(texts, parsed.isna(), strict=True) if missing]


def _delimited(text: str, mark: str = '"') -> str:
    return mark + re.sub(rf"([\\{mark}])", r"\\\1", text) + mark
