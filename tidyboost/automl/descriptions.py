"""Decide what each predictor of a raw table holds. The outcome is never looked at."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.automl import conversions, identifiers
from tidyboost.data.columns import Columns, Floats, Values, kind_of, missing_mask, parse_iso_dates
from tidyboost.data.expressions import Expression
from tidyboost.data.integers import exact
from tidyboost.data.levels import level_counts
from tidyboost.data.sparse import SparseColumn
from tidyboost.data.validation import is_free_text, sample_of
from tidyboost.errors import Faults

Content: TypeAlias = Literal[
    "numbers", "booleans", "labels", "ordered", "dates", "text", "codes", "sparse", "nothing"
]

MANY_LEVELS = 40
"""No model gets more levels than this as they are."""

_SAMPLE = 10_000
_MIN_SKEWNESS = 2
_MIN_PRESENT = 20
_MIN_SHARING = 0.3
# A word of three letters, or any four letters in a row.
_PIECE = re.compile(r"(?=(\b[^\W\d_]{3}\b|[^\W\d_]{4}))")


@dataclass(frozen=True)
class Description:
    """What a column holds, which is all that the choice of its steps depends on.

    Attributes:
        content: What its values are. "codes" are numbers that stand for labels, "sparse" is for
            numbers that are stored sparsely, and "nothing" for a column that no model should get.
        reason: Why it holds nothing of use, such as "an ID".
        conversion: An expression that gives that content, if the column must be converted first.
        rows: The number of rows that have a value.
        missing: Whether some rows have none.
        levels: The number of distinct labels, codes or texts.
        skewed: Whether its numbers have a long tail.
        words: Whether its labels share words, as "Ford Fiesta" and "Ford Focus" do.
        spaced: Whether spaces part those words, as they do not in "darkgreen" and "seagreen".
        suspect: Whether its labels would be refused as misread, unless a step names the column.
        parts: The features of `step_date` and `step_time` that vary among its dates.
    """

    content: Content
    reason: str = ""
    conversion: str = ""
    rows: int = 0
    missing: bool = False
    levels: int = 0
    skewed: bool = False
    words: bool = False
    spaced: bool = False
    suspect: bool = False
    parts: tuple[str, ...] = ()

    @property
    def scarce(self) -> bool:
        """Whether so few rows have a value that a fold may have none."""
        return self.missing and self.rows < _MIN_PRESENT


def describe_columns(
    columns: Columns, text: Collection[str], *, chosen: Collection[str] = ()
) -> Mapping[str, Description]:
    """Describe standardized predictors, or raise one error that names all the ambiguous ones.

    Args:
        columns: The predictors.
        text: The names of those that came as plain text, and not as categoricals.
        chosen: Those that the user asked for by name, whose numbers are never taken for an ID.
    """
    found, faults = dict[str, Description](), Faults()
    originals: dict[bytes, list[str]] = {}
    sparse = Description("sparse")
    for name, values in columns.items():
        if isinstance(values, SparseColumn):
            found[name] = sparse
            continue
        with faults.gathered():
            found[name] = _describe(name, values, text=name in text, chosen=name in chosen)
            if found[name].content == "nothing":
                continue
            alike = originals.setdefault(_digest(values), [])
            if (same := next((n for n in alike if _equal(columns[n], values)), None)) is None:
                alike.append(name)
            else:
                found[name] = Description("nothing", f"a copy of {same!r}")
    faults.raise_any()
    if all(each.reason for each in found.values()):  # so a count is what the user meant
        counters = [name for name in found if found[name].reason == identifiers.COUNTER]
        found |= {
            name: _describe(name, columns[name], text=name in text, chosen=True)
            for name in counters[:1]
        }
    return found


def _describe(
    name: str, values: Values, *, text: bool, chosen: bool, source: str = ""
) -> Description:
    """Describe a column, or the values that the expression `source` has made of it."""
    absent, column = missing_mask(values), source or conversions.quoted(name)
    rows, kind = len(values) - int(absent.sum()), kind_of(values)
    if not rows:
        return Description("nothing", "empty")
    present = values[~absent] if rows < len(values) else values
    if not _varies(present):
        if rows == len(values):
            return Description("nothing", "a constant")
        return Description("booleans", conversion=f"is_na({column})")
    if identifiers.is_row_labels(name, present):
        return Description("nothing", "row labels")
    known = Description("booleans", conversion=source, rows=rows, missing=rows < len(values))
    if kind == "numeric":
        return _numbers(name, column, present, known, chosen=chosen)
    if kind == "date":
        return replace(known, content="dates", parts=_varying_parts(present))
    if kind == "logical":
        return known
    if values.ordered:
        return replace(known, content="ordered", levels=len(values.categories))
    if is_free_text(values) and (text or identifiers.mostly_distinct(len(values.categories), rows)):
        return replace(known, content="text", levels=len(values.categories))
    if not text:
        return _labels(values, known)
    if conversions.are_iso_dates(name, values):
        return _describe(name, parse_iso_dates(name, values), text=False, chosen=True)
    if identifiers.is_text_id(name, values):
        return Description("nothing", "an ID")
    if conversion := conversions.find_conversion(name, values):
        converted = Expression(conversion).evaluate({name: values}, len(values))
        return _describe(name, converted, text=False, chosen=chosen, source=conversion)
    found = _labels(values, known)
    checked = found.content == "labels" and found.levels <= MANY_LEVELS
    return replace(found, suspect=checked and conversions.looks_misread(name, values))


def _numbers(
    name: str, column: str, values: Floats, known: Description, *, chosen: bool
) -> Description:
    if not (finite := np.isfinite(values)).all():
        values, conversion = values[finite], f"ifelse(abs({column}) > 1e308, NA, {column})"
        if not len(values):
            return Description("nothing", "infinite")
        known = replace(known, conversion=conversion, rows=len(values), missing=True)
    elif not chosen and (reason := identifiers.numeric_id(name, values)):
        return Description("nothing", reason)
    elif identifiers.are_codes(name, values):
        levels = len(pd.unique(exact(values)))
        if levels > 2 and not identifiers.mostly_distinct(levels, len(values)):
            return replace(known, content="codes", levels=levels)
    return replace(known, content="numbers", skewed=_is_skewed(np.asarray(_spaced(values))))


def _labels(values: pd.Categorical, known: Description) -> Description:
    levels = int(np.count_nonzero(level_counts(values)))
    if levels > conversions.FEW_LEVELS and _share_words(labels := sample_of(values)):
        spaced = 2 * sum(" " in label.strip() for label in labels) > len(labels)
        known = replace(known, words=True, spaced=spaced)
    if not identifiers.mostly_distinct(levels, known.rows):
        return replace(known, content="labels", levels=levels)
    if known.words:
        return replace(known, content="text", levels=levels)
    return Description("nothing", "an ID")


def _share_words(labels: list[str]) -> bool:
    """Whether many labels have a word that is in several others, but not in nearly all."""
    labels = [label.casefold() for label in labels if not identifiers.is_hexadecimal(label)]
    words = pd.Series([list(set(_PIECE.findall(label))) for label in labels]).explode().dropna()
    spread = words.map(words.value_counts())
    sharing = spread[(spread >= 3) & (spread < 0.9 * len(labels))].index.nunique()
    return sharing > 0 and sharing >= _MIN_SHARING * len(labels)


def _varying_parts(dates: Values) -> tuple[str, ...]:
    """The trend, and the parts that come round again within the dates' span."""
    days, some = (dates.max() - dates.min()).days, _spaced(dates)
    months = len(np.unique(some.month))
    # Monthly and yearly dates fall on any day of the week, which means nothing.
    daily = not (np.ptp(some.day) == 0 or some.is_month_end.all())
    varies = {
        "decimal": some.normalize().min() < some.normalize().max(),
        "month": days > 365 and months > 1,
        "doy": days > 365 and daily,
        "mday": days > 62 and daily,
        "dow": days > 7 and daily and np.ptp(some.day_of_week) > 0,
        "decimal_day": len(set(some.time)) > 1,
    }
    return tuple(part for part, found in varies.items() if found) or ("decimal",)


def _is_skewed(values: Floats) -> bool:
    if len(np.unique(values)) < 10:
        return False
    centered = values / np.abs(values).max()
    centered -= centered.mean()
    return bool(abs(np.mean(centered**3)) > _MIN_SKEWNESS * np.mean(centered**2) ** 1.5)


def _spaced(values: Values) -> Values:
    """A sample of rows from all over a column, in which no cycle of the rows is favoured."""
    if len(values) <= _SAMPLE:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]


def _varies(present: Values) -> bool:
    values = present.codes if isinstance(present, pd.Categorical) else exact(present)
    return bool((values != values[0]).any())


def _digest(values: Values) -> bytes:
    """A summary that equal columns share, so that few pairs need to be compared in full."""
    some = _spaced(values)
    if isinstance(some, pd.Categorical):
        return some.codes.tobytes()
    return hash(pd.util.hash_array(np.asarray(some)).tobytes()).to_bytes(8, signed=True)


def _equal(first: Values, second: Values) -> bool:
    return pd.Series(exact(first), copy=False).equals(pd.Series(exact(second), copy=False))
