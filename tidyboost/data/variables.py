"""The variables of a formula: columns, expressions, and the terms `offset()` and `Surv()`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from tidyboost.data.columns import Columns, Floats, Values, as_floats, kind_of, missing_mask
from tidyboost.data.expressions import Expression
from tidyboost.data.sparse import densify
from tidyboost.data.survival import encode
from tidyboost.errors import DataError, Faults, counted, listing

Variable: TypeAlias = str | Expression
"""A column's name, or a calculation on columns."""


@dataclass(frozen=True)
class Surv:
    """The outcome `Surv(time, event)`: a time, and whether it ended in the event or was censored.

    Attributes:
        text: The term as the user wrote it, which is the outcome's name.
        time: The variable that holds the times.
        event: The variable that holds their status.
        censored: The status of a censored time, which is 0 or 1. An event's is one more.
    """

    text: str
    time: Variable
    event: Variable
    censored: int = 0

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return columns_of(self.time, self.event)

    @property
    def declares_levels(self) -> bool:
        """False, since its values are numbers."""
        return False

    def learn(self, table: Columns, rows: int) -> "Surv":
        """Find how a training table codes the event. Refuse missing values."""
        faults, status = Faults(), self._status(table, rows)
        for part, variable in ("time", self.time), ("event", self.event):
            if missing := int(missing_mask(values_of(variable, table, rows)).sum()):
                faults.append(
                    f"The {part} {text_of(variable)!r} is missing in {counted(missing, 'row')}. "
                    f"Drop them first: data.dropna(subset={list(columns_of(variable))})."
                )
        learned = replace(self, censored=int(bool((status == 2).any() and status.all())))
        with faults.gathered():
            learned.evaluate(table, rows)
        faults.raise_any()
        return learned

    def evaluate(self, table: Columns, rows: int) -> Floats:
        """Compute the encoded times, which are NaN where either part is missing."""
        time, status = self._time(table, rows), self._status(table, rows)
        codes = [self.censored, self.censored + 1]
        if len(others := np.setdiff1d(status[~np.isnan(status)], codes)):
            name = text_of(self.event)
            raise DataError(
                f"The event {name!r} holds {listing([f'{each:g}' for each in others[:4]], 3)}, but "
                f"is read as {codes[0]} for a censored time and {codes[1]} for an event. Code it "
                f"so, or say which value is the event, as in {self._compared(codes[1])}."
            )
        return encode(time, status - self.censored)

    def _time(self, table: Columns, rows: int) -> Floats:
        name, values = text_of(self.time), values_of(self.time, table, rows)
        if kind_of(values) != "numeric":
            raise DataError(
                f"The time {name!r} of {self.text} must hold numbers or durations. For dates, "
                "subtract the start, as in Surv(end - start, event)."
            )
        time = as_floats(values)
        if bad := int(((time < 0) | np.isinf(time)).sum()):
            raise DataError(
                f"The time {name!r} is negative or infinite in {counted(bad, 'row')}. Correct "
                "them, or drop those rows. A censored row has the time when it was last seen."
            )
        return time

    def _status(self, table: Columns, rows: int) -> Floats:
        values = values_of(self.event, table, rows)
        if (kind := kind_of(values)) in ("numeric", "logical"):
            return as_floats(values)
        levels = values.categories.tolist() if kind == "nominal" else []
        found = f"labels ({listing(levels, 3)})" if levels else "dates"
        advice = f" Say which is the event, as in {self._compared(levels[-1])}." if levels else ""
        raise DataError(
            f"The event {text_of(self.event)!r} of {self.text} holds {found}, and must be 0 and "
            f"1, 1 and 2, or True and False.{advice}"
        )

    def _compared(self, event: object) -> str:
        return f"Surv({text_of(self.time)}, {text_of(self.event)} == {event!r})"


def columns_of(*variables: Variable | Surv) -> tuple[str, ...]:
    """The columns that some variables read."""
    each = ((v,) if isinstance(v, str) else v.columns for v in variables)
    return tuple(dict.fromkeys(name for names in each for name in names))


def text_of(variable: Variable) -> str:
    """A variable as messages show it."""
    return variable if isinstance(variable, str) else variable.text


def values_of(variable: Variable | Surv, table: Columns, rows: int) -> Values:
    """A variable's values, from standardized columns."""
    name = variable if isinstance(variable, str) else variable.text
    read = densify({n: table[n] for n in columns_of(variable) if n in table}, name, "")
    return read[name] if isinstance(variable, str) else variable.evaluate(read, rows)


def offset_text(offsets: Iterable[Variable]) -> str:
    """Some offsets as messages show them, such as `offset(log(exposure))`."""
    return " + ".join(f"offset({text_of(each)})" for each in offsets)


def total_offset(offsets: Sequence[Variable], table: Columns, rows: int) -> Floats | None:
    """The sum of some offsets, or None if there are none."""
    if not offsets:
        return None
    total = np.zeros(rows)
    for each in offsets:
        if kind_of(values := values_of(each, table, rows)) not in ("numeric", "logical"):
            raise DataError(
                f"{offset_text([each])} holds labels or dates, but an offset is a number. Convert "
                "it, or make it a predictor."
            )
        with np.errstate(invalid="ignore", over="ignore"):
            total += as_floats(values)
    return total
