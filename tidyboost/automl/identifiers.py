"""Tell IDs, row counters and codes from measurements, by their values and their column's name."""

import re

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Values
from tidyboost.data.integers import LongIntegers, exact
from tidyboost.data.levels import level_counts
from tidyboost.data.validation import sample_of

COUNTER = "a row counter"

_MIN_DISTINCT_SHARE = 0.9
_MIN_COUNTED_ROWS = 30
_MIN_ID_DIGITS = 12
_YEARS = (1500, 2200)
_ROW_LABELS = re.compile(r"Unnamed: .*|(?i:row[._ ]?names?)|\.\.\.1|__index_level_\d+__|")
_HEXADECIMAL = re.compile(r"(?i)(?=.*\d)[-{}0-9a-f]{8,}")
_CODE_WORDS = {"id", "key", "uuid", "guid", "code", "zip", "zipcode", "postcode", "fips", "sku"}
_ID_WORDS = {*_CODE_WORDS, "idx", "no", "nr", "serial", "row", "obs", "isbn", "phone"}
_SCALE_WORDS = {
    *("time", "timestamp", "ts", "t", "date", "datetime", "epoch", "created", "updated", "at"),
    *("year", "yr", "quarter", "month", "week", "day", "hour", "minute", "second", "ms", "ns"),
    *("period", "trend", "step", "trial", "round", "age", "rank", "dose", "size", "depth"),
}


def mostly_distinct(levels: int, rows: int) -> bool:
    """Whether so few rows share a value that a new row is unlikely to have a known one."""
    return levels > _MIN_DISTINCT_SHARE * rows


def is_hexadecimal(label: str) -> bool:
    """Whether a label is a hash or a UUID, whose letters are no words."""
    return _HEXADECIMAL.fullmatch(label) is not None


def is_row_labels(name: str, present: Values) -> bool:
    """Whether a column is the row labels that pandas or R saved with a table."""
    if not _ROW_LABELS.fullmatch(name):
        return False
    return mostly_distinct(pd.Series(exact(present)).nunique(), len(present))


def is_text_id(name: str, values: pd.Categorical) -> bool:
    """Whether text is an ID, even if it looks like numbers or shares words with other rows."""
    if not mostly_distinct(len(values.categories), int(level_counts(values).sum())):
        return False
    labels = sample_of(values)
    digits = all(map(str.isdecimal, labels)) and len(set(map(len, labels))) == 1
    return digits or _last_word(name) in _ID_WORDS


def numeric_id(name: str, values: Floats) -> str:
    """Say what sort of ID some finite numbers are, or give "" for a measurement or a time."""
    rows, head = len(values), values[:1000]
    if not (_are_whole(head) and mostly_distinct(len(pd.unique(exact(head))), len(head))):
        return ""
    low, high = float(values.min()), float(values.max())
    named = _last_word(name) in _ID_WORDS
    if not named and _SCALE_WORDS.intersection(word.removesuffix("s") for word in _words(name)):
        return ""
    long = low >= 10 ** (_MIN_ID_DIGITS - 1) and (high < 10 * low or _has_digits(values))
    # By chance, measurements that fill half of their range would repeat.
    dense = rows >= _MIN_COUNTED_ROWS and high - low < 2 * rows and low >= 0
    counter = dense and not _YEARS[0] <= low <= high <= _YEARS[1]
    if not (named or long or counter) or not _are_whole(values):
        return ""
    distinct = len(pd.unique(exact(values)))
    if (named or long) and mostly_distinct(distinct, rows):
        return "an ID"
    return COUNTER if counter and distinct == rows else ""


def are_codes(name: str, values: Floats) -> bool:
    """Whether numbers stand for labels, as those of `store_id` or `zip` do."""
    rounded = isinstance(values, LongIntegers) and not _has_digits(values)
    return _last_word(name) in _CODE_WORDS and not rounded and _are_whole(values)


def _has_digits(values: Floats) -> bool:
    return isinstance(values, LongIntegers) and values.digits is not None


def _are_whole(values: Floats) -> bool:
    return bool((np.floor(values) == np.asarray(values)).all())


def _words(name: str) -> list[str]:
    """The words of a name in any style: `customerID` and `customer_id` have the same."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _last_word(name: str) -> str:
    return "".join(_words(name)[-1:])
