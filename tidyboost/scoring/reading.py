"""Convert the user's columns to arrays, and infer the classes and the event from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data import survival
from tidyboost.data.columns import Columns, Floats, Values, as_floats, kind_of, standardize
from tidyboost.data.formulas import split_formula
from tidyboost.data.levels import (
    MISSING,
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
from tidyboost.data.outcome import ClassificationOutcome, EventLevel, Outcome, RegressionOutcome
from tidyboost.data.selectors import as_selectors, select
from tidyboost.data.variables import Surv
from tidyboost.data.weights import checked_weights
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.scoring.rows import Needs, Rows

EQUIVOCAL = "[EQ]"
"""The label of a prediction that is too close to call. Metrics take it as missing."""

_PREFIX = ".pred_"
_MAX_CLASSES = 10_000


class Column(NamedTuple):
    """A column's values, with its name for error messages."""

    name: str
    values: Values


@dataclass(frozen=True, eq=False)
class MetricInputs:
    """The columns that the user passed to a metric, before they are converted.

    `matrix` holds the columns of a prediction that has several, such as class probabilities.
    """

    truth: Column
    estimate: Column | None = None
    matrix: Sequence[Column] = ()
    weights: Column | None = None

    def numbers(self, needs: Sequence[Needs] = ("numeric",)) -> tuple[Outcome, dict[Needs, Rows]]:
        """Read the columns as a numeric outcome, and its predictions of each type in `needs`."""
        truth, weights, rows = _numbers(self.truth), self._weights(), {}
        for each in needs:
            if each == "interval":
                estimate = _bounds(self.matrix)
            elif each == "survival":
                estimate = _curves(self.matrix, truth)
            elif each == "quantile":
                estimate = np.array([_numbers(column) for column in self.matrix]).T
            else:
                assert self.estimate is not None
                estimate = _numbers(self.estimate)
            rows[each] = Rows(truth, estimate, weights, 0)
        return RegressionOutcome(self.truth.name), rows

    def quantile_levels(self) -> tuple[float, ...] | None:
        """The levels that columns such as `.pred_0.05` are named for, if all of them are."""
        found = [re.fullmatch(r"\.pred_(0\.\d+|[\d.]+e-\d+)", name) for name, _ in self.matrix]
        levels = tuple(float(match[1]) for match in found if match)
        return levels if len(levels) == len(found) else None

    def classes(self, event_level: EventLevel = None) -> tuple[Outcome, dict[Needs, Rows]]:
        """Read the columns as observed classes, with predicted classes or probabilities.

        A single probability column that is named for no class belongs to `event_level`.
        """
        truth = _Labels.of(self.truth)
        estimate = None if self.estimate is None else _Labels.of(self.estimate)
        if estimate and EQUIVOCAL in estimate.found and EQUIVOCAL not in truth.found:
            estimate = estimate.without(EQUIVOCAL)
        outcome = _outcome(truth, estimate, [column.name for column in self.matrix])
        codes, weights, count = truth.codes_in(outcome), self._weights(), len(outcome.levels)
        rows: dict[Needs, Rows] = {}
        if estimate is not None:
            rows["class"] = Rows(codes, estimate.codes_in(outcome), weights, count)
        if self.matrix:
            outcome, prob = _probabilities(self.matrix, outcome, event_level)
            rows["prob"] = Rows(codes, prob, weights, count)
        return outcome, rows

    def require_probabilities(self, rows: Rows, purpose: str = "") -> None:
        """Raise unless the rows that were read from `matrix` hold probabilities."""
        if ((rows.estimate < -1e-6) | (rows.estimate > 1 + 1e-6)).any():
            raise DataError(
                f"{listing(column.name for column in self.matrix)} must hold probabilities, from "
                f"0 to 1{purpose}. Give the columns of predict(type='prob')."
            )

    def _weights(self) -> Floats | None:
        return None if self.weights is None else checked_weights(*self.weights)


def with_event(outcome: Outcome, event_level: EventLevel) -> Outcome:
    """Apply the `event_level` of a metric or a curve to the outcome."""
    if len(outcome.levels) > 2 and event_level not in (None, "first"):
        raise SpecError(
            f"`event_level` chooses one of two classes, but {outcome.name!r} has "
            f"{len(outcome.levels)}, and each is the event in turn. Leave it out."
        )
    return outcome.with_event(event_level)


@dataclass(frozen=True, eq=False)
class _Labels:
    """A column of classes, as codes into the levels `found` in it."""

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
            codes, uniques = pd.factorize(values)
        except TypeError as error:
            raise DataError(f"{name!r} must hold one class in each row ({error}).") from error
        found = list(map(canonical, uniques[: _MAX_CLASSES + 1].tolist()))
        if len(found) > _MAX_CLASSES or any(isinstance(level, float) for level in found):
            raise DataError(
                f"{name!r} must hold classes, but has values such as {listing(found[:3])}. For "
                "numbers use a metric such as rmse, and for probabilities one such as roc_auc."
            )
        return cls(name, codes, found, False)

    def without(self, level: Level) -> "_Labels":
        """The column, with missing values in place of one of its levels."""
        found = [each for each in self.found if each != level]
        codes = [MISSING if each == level else found.index(each) for each in self.found]
        return replace(self, codes=recode(self.codes, codes), found=found)

    def codes_in(self, outcome: Outcome) -> NDArray[Any]:
        """Recode the column as positions in the outcome's levels."""
        positions = positions_in(self.found, outcome.levels)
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


def _outcome(truth: _Labels, estimate: _Labels | None, names: list[str]) -> Outcome:
    """Infer the classes. Unless the truth is categorical, the predictions can add to them."""
    if truth.declared and truth.found:
        return ClassificationOutcome(truth.name, tuple(truth.found), 0, declared=True)
    levels = in_order(truth.found)
    if estimate is not None:
        extra = _not_among(estimate.found, levels)
        if len(extra) == len(estimate.found) > 1 and len(levels) > 1:
            raise DataError(
                f"{truth.name!r} ({listing(levels)}) and {estimate.name!r} ({listing(extra)}) "
                "have no class in common. Give both columns the same labels."
            )
        levels = in_order(levels + extra)
        if estimate.declared and len(levels) == len(estimate.found):
            levels = [levels[code] for code in positions_in(estimate.found, levels)]
    owners = [_class_of_column(name, levels) for name in names]
    unmatched = [name for name, owner in zip(names, owners, strict=True) if owner == UNSEEN]
    all_named = len(names) > 1 and set(owners) >= set(range(len(levels)))
    if all_named or (len(levels) < 2 and unmatched and unmatched[0].startswith(_PREFIX)):
        implied = [_parse_level(name.removeprefix(_PREFIX), levels) for name in unmatched]
        levels = in_order(levels + implied) if implied else levels
    if not levels:
        raise DataError(f"{truth.name!r} has no values to score.")
    if len(levels) == 1:
        levels = _with_other_class(levels[0], len(names))
    event = levels.index(1) if levels in ([0, 1], [1, 0]) else None
    return ClassificationOutcome(truth.name, tuple(levels), event)


def _with_other_class(level: Level, columns: int) -> list[Level]:
    """Add the second class to a single one, if it is known or its label does not matter."""
    if isinstance(level, bool):
        return [False, True]
    if level in (0, 1) and columns < 2:
        return [0, 1]
    return [level, f"not {label(level)}"] if columns == 1 else [level]


def _probabilities(
    columns: Sequence[Column], outcome: Outcome, event_level: EventLevel
) -> tuple[Outcome, Floats]:
    """Arrange the columns as a matrix in the order of the levels. One can name the event."""
    names, count = [column.name for column in columns], len(outcome.levels)
    values = [_numbers(column, "Give the columns of probabilities.") for column in columns]
    owners = [_class_of_column(name, outcome.levels) for name in names]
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


def censored_times(frame: pd.DataFrame, truth: object) -> Column:
    """Compute the encoded times that a term such as `"Surv(time, event)"` stands for."""
    is_term = isinstance(truth, str) and truth.lstrip().startswith("Surv(")
    surv = split_formula(f"{truth} ~ 1").outcome if is_term else None
    if not isinstance(surv, Surv):
        raise SpecError(
            'For a survival metric, `truth` is written as in a formula: "Surv(time, event)". '
            f"It cannot be {truth!r}."
        )
    table = frame[select(frame, as_selectors(*surv.columns))]

    def read(rows: pd.DataFrame) -> tuple[Columns, int]:
        return {name: standardize(name, rows[name].array) for name in surv.columns}, len(rows)

    return Column(surv.text, surv.learn(*read(table.dropna())).evaluate(*read(table)))


def _bounds(columns: Sequence[Column]) -> Floats:
    names = [column.name for column in columns]
    if len(columns) != 2:
        raise SpecError(
            f"An interval has two columns, not {listing(names)}. Give the lower bound and then "
            'the upper, as in interval_score(data, "y", ".pred_lower", ".pred_upper").'
        )
    lower, upper = (_numbers(column) for column in columns)
    if (lower > upper).any():
        raise DataError(f"{names[0]!r} is above {names[1]!r} in some rows. Give the lower first.")
    return np.array([lower, upper]).T


def _curves(columns: Sequence[Column], truth: Floats) -> Floats:
    """Check the evaluation times, survival probabilities and censoring weights, and join them."""
    remedy = "Give the columns of augment(new_data, eval_time=...)."
    times, probability, weights = (_numbers(column, remedy) for column in columns)
    if not (np.isfinite(times) & (times >= 0)).all():
        raise DataError(f"'.eval_time' must hold finite times that are not negative. {remedy}")
    if (abs(probability - 0.5) > 0.5 + 1e-6).any():
        raise DataError(f"{columns[1].name!r} must hold probabilities, from 0 to 1. {remedy}")
    if (weights < 0).any() or np.isinf(weights).any():
        raise DataError(f"'.weight_censored' must hold finite weights of 0 or more. {remedy}")
    # R leaves the weight of a censored row missing, though the row still counts in a Brier score.
    time, event = survival.split(truth)
    return np.array([times, probability, np.where(~event & (time <= times), 0, weights)]).T


def _numbers(column: Column, remedy: str = "For classes, use a metric such as accuracy.") -> Floats:
    if kind_of(column.values) not in ("numeric", "logical"):
        raise DataError(f"{column.name!r} must hold numbers, not {column.values.dtype}. {remedy}")
    return as_floats(column.values)


def _class_of_column(name: str, levels: Sequence[Level]) -> int:
    """The class that a column is named for, or `UNSEEN`."""
    whole, stripped = locate([name, name.removeprefix(_PREFIX)], levels)
    return stripped if stripped != UNSEEN else whole


def _parse_level(text: str, levels: list[Level]) -> Level:
    """Convert a class in a column's name to the type that the other classes have."""
    if any(isinstance(level, str) for level in levels):
        return text
    if text.removeprefix("-").isdecimal():
        return int(text)
    return {"True": True, "False": False}.get(text, text)


def positions_in(found: Sequence[Level], levels: Sequence[Level]) -> list[int]:
    """The position in `levels` of each class found, or `UNSEEN`."""
    # True and 1 are one class, though their labels differ.
    equal = {level: code for code, level in enumerate(levels)}
    if all(level in equal for level in found):
        return [equal[level] for level in found]
    located = locate(found, levels)
    return [equal.get(level, code) for level, code in zip(found, located, strict=True)]


def _not_among(found: list[Level], levels: list[Level]) -> list[Level]:
    return [x for x, code in zip(found, positions_in(found, levels), strict=True) if code == UNSEEN]
