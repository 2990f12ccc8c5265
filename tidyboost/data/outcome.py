"""The outcome's classes, and which of them is the event."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Ints, Values, as_floats, kind_of
from tidyboost.data.levels import (
    MISSING,
    UNSEEN,
    Level,
    as_levels,
    declares_levels,
    from_codes,
    label,
    levels_of,
    locate,
    match_levels,
)
from tidyboost.errors import DataError, SpecError, did_you_mean, listing

Mode: TypeAlias = Literal["regression", "classification"]
EventLevel: TypeAlias = str | int | float | bool | None


@dataclass(frozen=True)
class Outcome:
    """What is predicted. A regression outcome has no levels.

    `event` is a position in `levels`, or None until someone names it. `declared` says that the
    user gave a categorical.
    """

    name: str
    levels: tuple[Level, ...] = ()
    event: int | None = None
    declared: bool = False

    @classmethod
    def of_classes(cls, name: str, values: Values, *, text: bool = False) -> "Outcome":
        """The classes in a column. `text` marks a categorical that was made from plain text."""
        declared = declares_levels(values) and not text
        levels = levels_of(as_levels(values))
        if declared:
            return cls(name, levels, 0, declared)
        return cls(name, levels, 1 if levels == (0, 1) else None)

    @property
    def mode(self) -> Mode:
        """Classification if there are levels, else regression."""
        return "classification" if self.levels else "regression"

    @property
    def probability_names(self) -> list[str]:
        """The name of each level's probability column."""
        return [f".pred_{label(level)}" for level in self.levels]

    def with_event(self, event_level: EventLevel) -> "Outcome":
        """The outcome with its event named: by label, or as `"first"` or `"second"`."""
        if event_level is None:
            return self
        if not self.levels:
            raise SpecError(f"`event_level` names a class, but {self.name!r} is a numeric outcome.")
        (event,) = locate([event_level], self.levels)
        if event == UNSEEN and event_level in ("first", "second")[: len(self.levels)]:
            event = int(event_level == "second")
        if event == UNSEEN:
            raise SpecError(
                f"`event_level` is {event_level!r}, but the classes of {self.name!r} are "
                f"{listing(self.levels)}.{did_you_mean(event_level, self.levels)} "
                'Give one of them, "first" or "second".'
            )
        return replace(self, event=event)

    def require_event(self, user: str) -> int:
        """The event's position. `user` is the metric or argument that depends on it."""
        if self.event is None:
            metric = "" if user.startswith("`") else "the metric, "  # an argument is in backticks
            raise SpecError(
                f"{user} depends on which class is the event, and the classes of {self.name!r} "
                f"({listing(self.levels)}) have no order. Name it with "
                f"event_level={self.levels[-1]!r} (on {metric}the control or set_engine), "
                "or make the column a categorical with the event as its first level."
            )
        return self.event

    def encode(self, values: Values) -> NDArray[Any]:
        """Observed values as floats, or as positions in `levels` with `MISSING` for a missing one."""
        if not self.levels:
            if kind_of(values) in ("nominal", "date"):
                raise DataError(f"The outcome {self.name!r} must hold numbers.")
            return as_floats(values)
        codes, unseen = match_levels(values, self.levels)
        if unseen:
            raise DataError(
                f"{listing(unseen)} is not among the classes of {self.name!r}: "
                f"{listing(self.levels)}."
            )
        return codes

    def classes(self, codes: Ints) -> pd.Categorical:
        """Positions in `levels` as a categorical."""
        return from_codes(codes, self.levels)

    def decode(self, encoded: NDArray[Any]) -> Values:
        """Encoded values in the user's own kind of column, which the event rule goes by."""
        if not self.levels:
            return encoded
        if self.declared:
            return self.classes(encoded)
        levels = pd.Series(self.levels).array
        return levels.take(encoded, allow_fill=bool((encoded == MISSING).any()))
