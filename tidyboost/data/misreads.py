"""Refuse text that is plainly numbers, dates, or one label spelt two ways."""

import re
import unicodedata

import numpy as np
import pandas as pd

from tidyboost.data.levels import level_counts
from tidyboost.errors import DataError, listing

_SHARE = 0.9
_SIGN, _MONEY = "[-+\u2212\u2013]", "[$\u20ac\u00a3\u00a5]"
_NUMBER = re.compile(
    rf"['(]?{_SIGN}?\s*{_MONEY}?\s*{_SIGN}?"
    r"(?:\d+(?:[,.'\u2019\s_]\d{2,3})*(?:[,.]\d*)?|[,.]\d+)(?:[eE][-+]?\d+)?"
    rf"\s*(?:%|{_MONEY})?[-)]?"
)
_DATE = re.compile(
    r"(?:\d{4}[-/.]\s?\d\d?[-/.]\s?\d\d?|\d\d?[-/.]\s?\d\d?[-/.]\s?(?:\d{4}|\d\d))\.?"
    r"(?:[T\s,]+\d\d?:\d\d.*)?"
)
_MEANT = "If they really are labels, say so with .astype('category') or factor() in the formula."


def check_text(name: str, values: pd.Categorical, *, outcome: bool = False) -> None:
    """Raise if a text column, about to be used as levels, was plainly misread."""
    counts = level_counts(values)
    levels = [str(level) for level in values.categories]
    bare = [level.strip() for level in levels]
    needed = _SHARE * counts[[bool(level) for level in bare]].sum()
    if not needed:
        return

    dates = np.array([_DATE.fullmatch(level) is not None for level in bare])
    if counts[dates].sum() >= needed:
        raise DataError(
            f"Column {name!r} is text, but holds dates, such as {levels[dates.argmax()]!r}. Leave "
            f"it out, or convert it with pd.to_datetime() and use a recipe's step_date(). {_MEANT}"
        )

    numbers = np.array([_NUMBER.fullmatch(level) is not None for level in bare])
    # Classes written "0", "1" give the same model whether they are read as text or as numbers.
    harmless = outcome and all(level.isdecimal() for level in levels)
    if counts[numbers].sum() >= needed and not harmless:
        unread = pd.to_numeric(pd.Series(levels), errors="coerce").isna().to_numpy()
        examples = np.array(levels, dtype=object)[unread if unread.any() else numbers]
        raise DataError(
            f"Column {name!r} is text, but holds numbers; it has {listing(examples, 3)}. Read the "
            f"file with decimal=, thousands= or na_values=, or use pd.to_numeric(). {_MEANT}"
        )

    spellings: dict[str, str] = {}
    for level in levels:
        other = spellings.setdefault(unicodedata.normalize("NFC", level.strip().casefold()), level)
        if other != level:
            raise DataError(
                f"Column {name!r} has the levels {other!r} and {level!r}, which differ only in "
                "case or outer spaces. Clean it with .str.strip().str.lower(). If they really "
                "differ, say so with .astype('category') or factor() in the formula."
            )
