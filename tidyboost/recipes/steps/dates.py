"""Steps that extract features from dates and times."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Columns, Kind, Values, parse_iso_dates
from tidyboost.data.levels import from_codes
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, Faults
from tidyboost.recipes.arguments import KEEP_ORIGINAL, ColumnCreatorOptions, listed
from tidyboost.recipes.base import Expander, NewColumns, R, Report, State, step_args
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
    """The base class of steps on dates, which may come as ISO 8601 text."""

    kinds: ClassVar[tuple[Kind, ...]] = ("date", "nominal")
    options = KEEP_ORIGINAL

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

    def report(self, state: State) -> Report:
        return {"value": list(self.args["features"])}


class Date(Calendar):
    """Features of the date."""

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
    """Features of the time of day."""

    name = "time"
    checks: ClassVar = {"features": _among(_TIME)}

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        for feature in self.args["features"]:
            found = _TIME[feature](values)
            yield f"{name}_{feature}", found if feature == "am" else found.astype(float)


@step_args(Date)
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
    """Add parts of dates, such as the month and the day of the week, as new columns.

    The new columns are named `<column>_<feature>`. Models do not accept dates, so pass
    `keep_original_cols=False` or remove the column later.

    Args:
        features: Any of "year", "doy" (day of the year), "mday" (day of the month), "week",
            "decimal" (the year with its fraction), "semester", "quarter", "dow" (day of the week)
            and "month". Default: ("dow", "month", "year").
        abbr: If True, names of days and months have three letters. Default: True.
        label: If True, days of the week and months are categories. If False, they are numbers, and
            Sunday is 1. Default: True.
        ordinal: If True, those categories are ordered. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"day": ["2024-03-11", "2024-12-25"]})
        >>> prepared = tb.recipe("~ .", train).step_date("day", keep_original_cols=False).prep()
        >>> prepared.bake(train)
          day_dow day_month  day_year
        0     Mon       Mar    2024.0
        1     Wed       Dec    2024.0
    """
    step = Date.of(columns, options, features=features, abbr=abbr, label=label, ordinal=ordinal)
    return recipe.with_step(step)


@step_args(Time)
def step_time(
    recipe: R,
    /,
    *columns: Selection,
    features: str | Sequence[str] = ("hour", "minute", "second"),
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add parts of times, such as the hour and the minute, as new columns.

    The new columns are named `<column>_<feature>`. A time with a zone is read in that zone.

    Args:
        features: Any of "am", "hour", "hour12", "minute", "second" and "decimal_day" (hours since
            midnight). Default: ("hour", "minute", "second").

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"t": ["2024-03-11T14:30:15"]})
        >>> prepared = tb.recipe("~ .", train).step_time("t", keep_original_cols=False).prep()
        >>> prepared.bake(train)
           t_hour  t_minute  t_second
        0    14.0      30.0      15.0
    """
    return recipe.with_step(Time.of(columns, options, features=features))
