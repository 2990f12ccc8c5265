"""Stratification: the sets of rows that a random split divides separately."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidyboost.arguments import proportion, whole
from tidyboost.data.columns import Floats, Ints, Values, kind_of, missing_mask, standardize
from tidyboost.data.frames import column
from tidyboost.data.integers import LongIntegers, exact
from tidyboost.data.levels import MISSING, as_levels, label, recode, sort_key
from tidyboost.errors import DataError, warn
from tidyboost.seeds import Stream

_RARE = 0.1
_MAX_CLASSES = 5
_MIN_BIN_SIZE = 20


@dataclass(frozen=True, eq=False)
class Strata:
    """Each row's stratum, numbered in the order in which R visits them.

    Attributes:
        codes: The strata, with `MISSING` for a row that is to join one at random.
        count: The number of strata. A bin of a numeric column may be empty.
        rare: Whether a class is so rare that R would have pooled it.
        requested: Whether the user named a column.
    """

    codes: Ints
    count: int = 1
    rare: bool = False
    requested: bool = False

    @classmethod
    def of(
        cls, frame: pd.DataFrame, name: Hashable, breaks: int, pool: float | None, part: float = 1
    ) -> "Strata":
        """The strata that a resampling function's `strata`, `breaks` and `pool` ask for.

        `pool` is a share of the whole table, of which `frame` may be only a `part`.
        """
        breaks = whole("breaks", breaks, 2)
        pool = 0.0 if pool is None else proportion("pool", pool, zero=True) / part
        none = cls(np.zeros(len(frame), dtype=np.intp), requested=name is not None)
        if name is None:
            return none
        values = _comparable(frame, name)
        if part == 1 and missing_mask(values).all():
            raise DataError(f"Every value of {name!r} is missing. Name another for `strata`.")
        if isinstance(values, np.ndarray) and is_continuous(values):
            found = cls(*quantile_bins(values, breaks), requested=True)
        else:
            found = _classes(as_levels(values), pool)
        if found.count:
            return found
        warn(
            f"{len(frame):,} rows are split without strata: they are too few to stratify by "
            f"{name!r}. Bins of numbers need {2 * _MIN_BIN_SIZE} rows, and classes a lower `pool`."
        )
        return none

    def draw(self, stream: Stream) -> list[Ints]:
        """The positions in each stratum, after rows that have none are assigned one at random."""
        codes, absent = self.codes.copy(), self.codes == MISSING
        codes[absent] = stream.with_replacement(self.count, int(absent.sum()))
        return [rows for rows in positions_by_code(codes, self.count) if len(rows)]

    def describe(self, plan: str) -> str:
        """A plan's description, with a mention of these strata."""
        return f"{plan} using stratification" if self.count > 1 else plan


def _comparable(frame: pd.DataFrame, name: Hashable) -> Values:
    """A column in its standard form, with times as numbers."""
    values = column(frame, name, "strata")
    values = standardize(str(name), values)
    if kind_of(values) == "date":
        return np.where(values.isna(), np.nan, values.asi8)
    if isinstance(values, LongIntegers):  # ranks fall in the same bins, and floats hold them
        classes = as_levels(exact(values))
        ranks = np.where(classes.codes == MISSING, np.nan, classes.codes)
        return ranks if is_continuous(ranks) else classes
    return values


def is_continuous(values: Floats) -> bool:
    """Whether numbers are too many to be classes."""
    return len(pd.unique(values[~np.isnan(values)])) > _MAX_CLASSES


def quantile_bins(values: Floats, breaks: int = 4) -> tuple[Ints, int]:
    """Each value's right-closed bin, and the number of bins: 0 if there are too few values."""
    breaks = min(breaks, len(values) // _MIN_BIN_SIZE)
    absent = np.isnan(values)
    if breaks < 2 or absent.all():
        return np.zeros(len(values), dtype=np.intp), 0
    known = np.sort(values[~absent])
    # np.quantile rounds differently from R, which moves the rows that lie on an edge.
    place = 1 + (len(known) - 1) * (np.arange(breaks + 1) / breaks)
    edges = []
    for at in place.tolist():
        low, high, part = known[math.floor(at) - 1].item(), known[math.ceil(at) - 1].item(), at % 1
        edges.append(low if low == high else (1 - part) * low + part * high)
    inner = np.unique(edges)[1:-1]
    return np.where(absent, MISSING, np.searchsorted(inner, values)), len(inner) + 1


def positions_by_code(codes: Ints, count: int) -> list[Ints]:
    """The positions that hold each code below `count`, in order."""
    # numpy sorts narrow integers by radix, several times faster.
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
    ends = np.bincount(codes, minlength=count).cumsum().tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _classes(values: pd.Categorical, pool: float) -> Strata:
    keys = [sort_key(label(level)) for level in values.categories.tolist()]
    shares = np.bincount(values.codes[values.codes != MISSING], minlength=len(keys)) / len(values)
    kept = sorted(np.flatnonzero((shares > 0) & (shares >= pool)).tolist(), key=keys.__getitem__)
    new_codes = np.full(len(keys), MISSING)
    new_codes[kept] = np.arange(len(kept))
    return Strata(recode(values.codes, new_codes), len(kept), any(shares[kept] < _RARE), True)
