"""Take dates and times apart. A time with a zone is read on that zone's clock."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Columns, Values, parse_iso_dates
from tidyboost.data.levels import from_codes
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, Faults
from tidyboost.recipes.base import (
    KEEP_ORIGINAL_OPTIONS,
    ColumnCreatorOptions,
    Expander,
    NewColumns,
    R,
    State,
    TidyColumns,
)
from tidyboost.recipes.checks import listed
from tidyboost.recipes.training import TrainingData

Features = Mapping[str, Callable[[Any], Any]]

_LABELS = {
    "dow": "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
    "month": "January February March April May June July August September October November "
    "December",
}


def _seconds(t: Any) -> Any:
    return t.second + t.microsecond / 1e6


def _hours(t: Any) -> Any:
    return t.hour + t.minute / 60 + _seconds(t) / 3600


_DATE: Features = {
    "year": lambda t: t.year,
    "doy": lambda t: t.day_of_year,
    "mday": lambda t: t.day,
    "week": lambda t: (t.day_of_year + 6) // 7,
    "decimal": lambda t: t.year + (t.day_of_year - 1 + _hours(t) / 24) / (365 + t.is_leap_year),
    "semester": lambda t: (t.month + 5) // 6,
    "quarter": lambda t: t.quarter,
    "dow": lambda t: (t.day_of_week + 1) % 7 + 1,
    "month": lambda t: t.month,
}
_TIME: Features = {
    "am": lambda t: pd.arrays.BooleanArray(t.hour < 12, t.isna()),
    "hour": lambda t: t.hour,
    "hour12": lambda t: (t.hour + 11) % 12 + 1,
    "minute": lambda t: t.minute,
    "second": _seconds,
    "decimal_day": _hours,
}


def _among(known: Features) -> Callable[[str, Any], tuple[str, ...]]:
    return lambda name, given: tuple(one_of(name, each, known) for each in listed(name, given))


class Calendar(Expander):
    """A step on dates, which may come as ISO 8601 text."""

    kinds = ("date", "nominal")
    options = KEEP_ORIGINAL_OPTIONS

    def parsed(self, x: Columns) -> Columns:
        dates, faults = {}, Faults()
        for name, values in x.items():
            if isinstance(values, pd.Categorical):
                with faults.gathered():
                    dates[name] = parse_iso_dates(name, values)
        faults.raise_any()
        return dates

    def learn_column(self, name: str, values: Values, train: TrainingData) -> State:
        if any(column == name for column, _ in train.added_levels):
            raise DataError(
                f"An earlier step takes the dates in {name!r} for levels. Put {self.call} first."
            )

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> TidyColumns:
        return {"value": list(self.args["features"])}


class Date(Calendar):
    name = "date"
    checks: ClassVar = {"features": _among(_DATE), "abbr": flag, "label": flag, "ordinal": flag}

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        for feature in self.args["features"]:
            found: Values = np.asarray(_DATE[feature](values), dtype=float)
            if self.args["label"] and feature in _LABELS:
                labels = [n[:3] if self.args["abbr"] else n for n in _LABELS[feature].split()]
                codes = np.nan_to_num(found).astype(np.int8) - 1
                found = from_codes(codes, labels, self.args["ordinal"])
            yield f"{name}_{feature}", found


class Time(Calendar):
    name = "time"
    checks: ClassVar = {"features": _among(_TIME)}

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        for feature in self.args["features"]:
            found = _TIME[feature](values)
            yield f"{name}_{feature}", found if feature == "am" else found.astype(float)


def step_date(
    recipe: R,
    /,
    *columns: Selection,
    features: str | Sequence[str] = ("dow", "month", "year"),
    abbr: bool = True,
    label: bool = True,
    ordinal: bool = False,
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add parts of dates as columns. A model takes no date, so pass `keep_original_cols=False`.

    Args:
        columns: Names or selectors of dates, or of ISO text such as "2024-03-11".
        features: Any of year, doy, mday, week, decimal, semester, quarter, dow and month.
        abbr: Whether days and months have three letters.
        label: Whether days and months are levels. As numbers, Sunday is 1.
        ordinal: Whether those levels are ordered.
    """
    step = Date.of(columns, options, features=features, abbr=abbr, label=label, ordinal=ordinal)
    return recipe.with_step(step)


def step_time(
    recipe: R,
    /,
    *columns: Selection,
    features: str | Sequence[str] = ("hour", "minute", "second"),
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add parts of times as columns: any of am, hour, hour12, minute, second and decimal_day."""
    return recipe.with_step(Time.of(columns, options, features=features))
