"""Detect files that were parsed wrongly: numbers read as text, saved row labels, and totals."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Values
from tidyboost.data.levels import level_counts
from tidyboost.errors import DataError, listing

_MIN_SHARE = 0.9
_MAX_LABELS = 20
_MIN_SUMMED = 5
_SIGN, _MONEY = "[-+\u2212\u2013]", "[$\u20ac\u00a3\u00a5]"
_NUMBER = (
    rf"['(]?{_SIGN}?\s*{_MONEY}?\s*{_SIGN}?"
    r"(?:\d+(?:[,.'\u2019\s_]\d{2,3})*(?:[,.]\d*)?|[,.]\d+)(?:[eE][-+]?\d+)?"
    rf"\s*(?:%|{_MONEY})?[-)]?"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY, _YEAR, _SEP = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)", r"[-/.,\s]"
_DATE = (
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s)?"
    rf"(?:\d{{4}}[-/.年]\s?(?:\d\d?|{_MONTH})[-/.月]\s?\d\d?日?|\d\d?[-/.]\s?\d\d?[-/.]\s?{_YEAR}"
    rf"|{_DAY}{_SEP}*{_MONTH}{_SEP}*{_YEAR}|{_MONTH}{_SEP}+{_DAY}{_SEP}+{_YEAR})\.?"
    r"(?:[T\s,:]+\d\d?:\d\d.*)?"
)
_DURATION = r"-?\d+ days?(?:,? \+?\d\d?:\d\d:\d\d(?:\.\d+)?)|-?P\d+DT\d+H\d+M[\d.]+S"
_INVISIBLE = dict.fromkeys([0, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
_IF_LABELS = (
    "If they really are labels, say so with .astype('category') or factor() in the formula."
)


def check_text(
    name: str, values: pd.Categorical, *, outcome: bool = False, spellings: bool = True
) -> None:
    """Raise if a column holds dates, durations, numbers or (`spellings`) misspelled levels."""
    counts = level_counts(values)
    levels = [str(level) for level in values.categories]
    bare = [level.strip() for level in levels]
    needed = _MIN_SHARE * counts[[bool(level) for level in bare]].sum() or np.inf

    dates = _fully_match(_DATE, bare)
    if counts[dates].sum() >= needed:
        raise DataError(
            f"Column {name!r} is text, but holds dates, such as {levels[dates.argmax()]!r}. Leave "
            "it out, or use a recipe's step_date(), after pd.to_datetime() unless it is written "
            f"as 2024-03-11. {_IF_LABELS}"
        )
    durations = _fully_match(_DURATION, bare)
    if counts[durations].sum() >= needed:
        raise DataError(
            f"Column {name!r} is text, but holds durations, such as "
            f"{levels[durations.argmax()]!r}. Convert it with pd.to_timedelta(). {_IF_LABELS}"
        )

    # A few levels such as "36 months" are labels. Many are a measure, however often "?" occurs.
    many = len(levels) > _MAX_LABELS
    unit = _most_common_unit(bare) if many else ""
    numbers = _fully_match(_NUMBER, [level.removesuffix(unit) for level in bare])
    mostly = counts[numbers].sum() >= needed or (many and numbers.mean() >= _MIN_SHARE)
    # Classes written "0", "1" give the same model whether they are read as text or as numbers.
    harmless = outcome and all(level.isdecimal() for level in levels)
    if mostly and not harmless:
        unparsed = pd.to_numeric(pd.Series(levels), errors="coerce").isna().to_numpy()
        examples = np.array(levels, dtype=object)[unparsed if unparsed.any() else numbers]
        raise DataError(
            f"Column {name!r} is text, but holds numbers; it has {listing(examples, 3)}. Read the "
            f"file with decimal=, thousands= or na_values=, or use pd.to_numeric(). {_IF_LABELS}"
        )
    if spellings:
        _check_spellings(name, levels)


def check_heading(name: str, values: Values) -> None:
    """Raise if a column had no heading in its file, and is empty or holds row labels."""
    if name.startswith("Unnamed: ") and pd.Series(values).dropna().is_unique:
        raise DataError(
            f"Column {name!r} had no heading, and is empty or looks like saved row labels, from "
            "which a model would learn the rows' order. Drop it, or read the file with "
            "index_col=. If it really is a predictor, rename it."
        )


def check_totals(columns: Columns) -> None:
    """Raise if the last row is the sum of the others, in two columns or more."""
    summed = [name for name, values in columns.items() if _ends_in_total(values)]
    if len(summed) > 1:
        raise DataError(
            f"The last row is a row of totals: its {listing(summed, 3)} are the sums of the other "
            "rows. Drop it with data.iloc[:-1], or read the file with skipfooter=1."
        )


def as_it_looks(level: str) -> str:
    """A level without what a reader would not see: spare blanks, and how it was encoded."""
    return " ".join(unicodedata.normalize("NFKC", level.translate(_INVISIBLE)).split())


def _fully_match(pattern: str, texts: list[str]) -> Values:
    return np.fromiter(map(bool, map(re.compile(pattern).fullmatch, texts)), bool)


def _check_spellings(name: str, levels: list[str]) -> None:
    spellings: dict[str, str] = {}
    for level in levels:
        if (bare := as_it_looks(level)) in _MISSING and bare != level:
            raise DataError(
                f"Column {name!r} has the level {level!r}, which but for its blanks would have "
                f"been read as missing. Read the file with na_values=[{level!r}]. {_IF_LABELS}"
            )
        other = spellings.setdefault(bare.casefold().removesuffix("."), level)
        if other != level:
            raise DataError(
                f"Column {name!r} has the levels {other!r} and {level!r}, which differ only in "
                "case, spaces or typing. Clean it with .str.strip().str.lower() or .replace(). If "
                "they really differ, say so with .astype('category') or factor() in the formula."
            )


def _ends_in_total(values: Values) -> bool:
    if not isinstance(values, np.ndarray) or len(values) <= _MIN_SUMMED:
        return False
    last, rest = float(values[-1]), values[:-1]
    if not 0 < last < np.inf or last < sum(rest[:_MIN_SUMMED].tolist()):  # usually ends here
        return False
    with np.errstate(all="ignore"):
        if math.isnan(total := rest.sum()):  # nansum alone is three times as slow
            total = np.nansum(rest)
        return bool(abs(total - last) <= 1e-6 * last and (rest > 0).sum() >= _MIN_SUMMED)


def _most_common_unit(levels: list[str]) -> str:
    ending = re.compile(r"(?<=\d)\D+$")
    units = Counter(found[0] for level in levels if (found := ending.search(level)))
    return max(units, key=units.__getitem__, default="")
