"""Turn users' columns into arrays: find the classes, the event and each class's probability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import FLOAT32, Floats, Values, as_floats, kind_of
from tidyboost.data.levels import (
    UNSEEN,
    Level,
    as_levels,
    canonical,
    declares_levels,
    in_order,
    is_categorical,
    label,
    levels_of,
    locate,
    recode,
)
from tidyboost.data.outcome import (
    ClassificationOutcome,
    EventLevel,
    Outcome,
    RegressionOutcome,
)
from tidyboost.data.weights import checked_weights
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.scoring.rows import Needs, Rows

_PREFIX = ".pred_"
_MOST_CLASSES = 10_000


class Column(NamedTuple):
    """Values, with the name that errors call them by."""

    name: str
    values: Values


@dataclass(frozen=True, eq=False)
class Scored:
    """The columns that a user gave to be scored."""

    truth: Column
    estimate: Column | None = None
    prob: Sequence[Column] = ()
    weights: Column | None = None

    def numbers(self) -> tuple[Outcome, dict[Needs, Rows]]:
        """The columns read as a numeric outcome and its predictions."""
        assert self.estimate is not None
        remedy = "For classes, use a metric such as accuracy."
        truth, estimate = (
            each.values if each.values.dtype is FLOAT32 else _numbers(each, remedy)
            for each in (self.truth, self.estimate)
        )
        return RegressionOutcome(self.truth.name), {
            "numeric": Rows(truth, estimate, self._weights(), 0)
        }

    def classes(self, event_level: EventLevel = None) -> tuple[Outcome, dict[Needs, Rows]]:
        """The columns read as classes. `event_level` owns a lone column named for no class."""
        truth = _Labels.of(self.truth)
        estimate = None if self.estimate is None else _Labels.of(self.estimate)
        outcome = _outcome(truth, estimate, [column.name for column in self.prob])
        codes, weights, count = truth.among(outcome), self._weights(), len(outcome.levels)
        rows: dict[Needs, Rows] = {}
        if estimate is not None:
            rows["class"] = Rows(codes, estimate.among(outcome), weights, count)
        if self.prob:
            outcome, prob = _probabilities(self.prob, outcome, event_level)
            rows["prob"] = Rows(codes, prob, weights, count)
        return outcome, rows

    def require_probabilities(self, rows: Rows, purpose: str = "") -> None:
        """Raise unless the rows that were read from `prob` hold probabilities."""
        if ((rows.estimate < -1e-6) | (rows.estimate > 1 + 1e-6)).any():
            raise DataError(
                f"{listing(column.name for column in self.prob)} must hold probabilities, from 0 "
                f"to 1{purpose}. Give the columns of predict(type='prob')."
            )

    def _weights(self) -> Floats | None:
        return None if self.weights is None else checked_weights(*self.weights)


def with_event(outcome: Outcome, event_level: EventLevel) -> Outcome:
    """The outcome with the event that a metric or a curve was given, if any."""
    if len(outcome.levels) > 2 and event_level not in (None, "first"):
        raise SpecError(
            f"`event_level` chooses one of two classes, but {outcome.name!r} has "
            f"{len(outcome.levels)}, and each is the event in turn. Leave it out."
        )
    return outcome.with_event(event_level)


@dataclass(frozen=True, eq=False)
class _Labels:
    name: str
    codes: NDArray[Any]
    found: list[Level]
    declared: bool

    @classmethod
    def of(cls, column: Column) -> "_Labels":
        name, values = column
        if is_categorical(values.dtype):
            levels = as_levels(values)
            return cls(name, levels.codes, list(levels_of(levels)), declares_levels(values))
        try:
            codes, uniques = _factorize(values)
        except TypeError as error:
            raise DataError(f"{name!r} must hold one class in each row ({error}).") from error
        found = list(map(canonical, uniques[: _MOST_CLASSES + 1].tolist()))
        if len(found) > _MOST_CLASSES or any(isinstance(level, float) for level in found):
            raise DataError(
                f"{name!r} must hold classes, but has values such as {listing(found[:3])}. For "
                "numbers use a metric such as rmse, and for probabilities one such as roc_auc."
            )
        return cls(name, codes, found, False)

    def among(self, outcome: Outcome) -> NDArray[Any]:
        positions = _positions(self.found, outcome.levels)
        if positions == list(range(len(positions))):
            return self.codes
        codes = recode(self.codes, positions)
        if UNSEEN in positions and (codes == UNSEEN).any():
            unseen = [self.found[code] for code in np.unique(self.codes[codes == UNSEEN])]
            raise DataError(
                f"{self.name!r} holds {listing(unseen)}, but the classes of {outcome.name!r} are "
                f"{listing(outcome.levels)}. Give both columns the same levels."
            )
        return codes


def _factorize(values: Values) -> tuple[NDArray[Any], Any]:
    """Comparing with each of a few classes is many times faster than hashing every value."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU" and len(values) > 2000:
        common = np.unique(values[:: len(values) // 1000])
        if len(common) <= 8:
            codes = np.full(len(values), -1, np.int8)
            for count, level in enumerate(common, 1):
                codes += (values == level) * np.int8(count)
            if codes.min() >= 0:
                return codes, common
    return pd.factorize(values)


def _outcome(truth: _Labels, estimate: _Labels | None, names: list[str]) -> Outcome:
    """A categorical declares its classes. Other truth may lack some that the rest reveals."""
    if truth.declared and truth.found:
        return ClassificationOutcome(truth.name, tuple(truth.found), 0, declared=True)
    levels = in_order(truth.found)
    if estimate is not None:
        extra = _absent(estimate.found, levels)
        if len(extra) == len(estimate.found) > 1 and len(levels) > 1:
            raise DataError(
                f"{truth.name!r} ({listing(levels)}) and {estimate.name!r} ({listing(extra)}) "
                "have no class in common. Give both columns the same labels."
            )
        levels = in_order(levels + extra)
        if estimate.declared and len(levels) == len(estimate.found):
            levels = [levels[code] for code in _positions(estimate.found, levels)]
    owners = [_owner(name, levels) for name in names]
    unowned = [name for name, owner in zip(names, owners, strict=True) if owner == UNSEEN]
    all_named = len(names) > 1 and set(owners) >= set(range(len(levels)))
    if all_named or (len(levels) < 2 and unowned and unowned[0].startswith(_PREFIX)):
        revealed = [_like(name.removeprefix(_PREFIX), levels) for name in unowned]
        levels = in_order(levels + revealed) if revealed else levels
    if not levels:
        raise DataError(f"{truth.name!r} has no values to score.")
    if len(levels) == 1:
        levels = _with_opposite(levels[0], len(names))
    event = levels.index(1) if levels in ([0, 1], [1, 0]) else None
    return ClassificationOutcome(truth.name, tuple(levels), event)


def _with_opposite(level: Level, columns: int) -> list[Level]:
    """A lone class with the other one, where that is known or its label does not matter."""
    if isinstance(level, bool):
        return [False, True]
    if level in (0, 1) and columns < 2:
        return [0, 1]
    return [level, f"not {label(level)}"] if columns == 1 else [level]


def _probabilities(
    columns: Sequence[Column], outcome: Outcome, event_level: EventLevel
) -> tuple[Outcome, Floats]:
    names, count = [column.name for column in columns], len(outcome.levels)
    values = [_numbers(column, "Give the columns of probabilities.") for column in columns]
    owners = [_owner(name, outcome.levels) for name in names]
    if len(names) == 1 and count == 2:
        (owner,) = owners
        if owner == UNSEEN and event_level is None and names[0].startswith(_PREFIX):
            raise DataError(
                f"{names[0]!r} is named for no class of {outcome.name!r} "
                f"({listing(outcome.levels)}). Say whose probability it is with event_level=."
            )
        if owner == UNSEEN:
            owner = outcome.with_event(event_level).require_event(f"The meaning of {names[0]!r}")
        else:
            outcome = replace(outcome, event=owner)
        values, owners = [values[0], 1 - values[0]], [owner, 1 - owner]
    elif set(owners) == {UNSEEN} and not any(name.startswith(_PREFIX) for name in names):
        owners = list(range(len(names)))
    if sorted(owners) != list(range(count)):
        raise DataError(
            f"{outcome.name!r} has the classes {listing(outcome.levels)}, but the probabilities "
            f"are in {counted(len(names), 'column')}: {listing(names)}. Give one for each class "
            f"({listing(outcome.probability_names)}); with two classes, one is enough."
        )
    return outcome, np.array([values[owners.index(code)] for code in range(count)]).T


def _numbers(column: Column, remedy: str) -> Floats:
    if kind_of(column.values) not in ("numeric", "logical"):
        raise DataError(f"{column.name!r} must hold numbers, not {column.values.dtype}. {remedy}")
    return as_floats(column.values)


def _owner(name: str, levels: Sequence[Level]) -> int:
    """The class that a column is named for, or `UNSEEN`."""
    whole, stripped = locate([name, name.removeprefix(_PREFIX)], levels)
    return stripped if stripped != UNSEEN else whole


def _like(text: str, levels: list[Level]) -> Level:
    """A class read from a column's name, in the type that the other classes have."""
    if any(isinstance(level, str) for level in levels):
        return text
    if text.removeprefix("-").isdecimal():
        return int(text)
    return {"True": True, "False": False}.get(text, text)


def _positions(found: Sequence[Level], levels: Sequence[Level]) -> list[int]:
    # True and 1 are one class, though their labels differ.
    equal = {level: code for code, level in enumerate(levels)}
    if all(level in equal for level in found):
        return [equal[level] for level in found]
    return [
        equal.get(level, code) for level, code in zip(found, locate(found, levels), strict=True)
    ]


def _absent(found: list[Level], levels: list[Level]) -> list[Level]:
    return [x for x, code in zip(found, _positions(found, levels), strict=True) if code == UNSEEN]
