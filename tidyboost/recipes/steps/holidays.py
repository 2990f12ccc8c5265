"""The step that marks holidays, under the names that R's timeDate gives them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of
from tidyboost.data.columns import Values
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError
from tidyboost.recipes.arguments import ColumnCreatorOptions, listed, storage, text
from tidyboost.recipes.base import NewColumns, R, Report, State, step_args
from tidyboost.recipes.encoding import as_stored
from tidyboost.recipes.steps.dates import Calendar

_MON, _TUE, _THU, _SUN = 0, 1, 3, 6

# A number is days from Easter. A pair is a month and day; a third entry is the weekday, on or
# after that date, on which the holiday falls.
_NAMES_BY_RULE: dict[Any, str] = {
    -63: "Septuagesima",
    -49: "Quinquagesima",
    -46: "AshWednesday",
    -7: "PalmSunday",
    -2: "GoodFriday USGoodFriday",
    0: "Easter EasterSunday",
    1: "EasterMonday",
    35: "RogationSunday",
    39: "Ascension CHAscension DEAscension FRAscension",
    49: "Pentecost",
    50: "PentecostMonday",
    56: "TrinitySunday",
    60: "CorpusChristi DECorpusChristi",
    (1, 1): "NewYearsDay SolemnityOfMary USNewYearsDay",
    (1, 2): "CHBerchtoldsDay",
    (1, 6): "Epiphany ITEpiphany",
    (1, 15, _MON): "USMLKingsBirthday",
    (1, 20): "USInaugurationDay",
    (2, 2): "PresentationOfLord",
    (2, 12): "USLincolnsBirthday",
    (2, 15, _MON): "CAFamilyDay USPresidentsDay",
    (2, 22): "USWashingtonsBirthday",
    (3, 1, _MON): "USCPulaskisBirthday",
    (3, 8): "InternationalWomensDay",
    (3, 25): "Annunciation",
    (4, 25): "ITLiberationDay",
    (5, 1): "LaborDay",
    (5, 1, _MON): "GBEarlyMayBankHoliday",
    (5, 8): "FRFetDeLaVictoire1945",
    (5, 18, _MON): "CAVictoriaDay",
    (5, 25, _MON): "GBSpringBankHoliday USMemorialDay",
    (5, 30): "USDecorationMemorialDay",
    (6, 19): "USJuneteenthNationalIndependenceDay",
    (7, 1): "CACanadaDay",
    (7, 4): "USIndependenceDay",
    (7, 14): "FRBastilleDay",
    (8, 1): "CHConfederationDay",
    (8, 1, _MON): "CACivicProvincialHoliday",
    (8, 6): "TransfigurationOfLord",
    (8, 15): "AssumptionOfMary FRAssumptionVirginMary ITAssumptionOfVirginMary",
    (8, 25, _MON): "GBSummerBankHoliday",
    (9, 1, _MON): "CALabourDay USLaborDay",
    (9, 8): "BirthOfVirginMary",
    (9, 8, _MON): "CHKnabenschiessen",
    (9, 14): "CelebrationOfHolyCross",
    (9, 29): "MassOfArchangels",
    (10, 3): "DEGermanUnity",
    (10, 8, _MON): "CAThanksgivingDay USColumbusDay",
    (11, 1): "AllSaints FRAllSaints ITAllSaints",
    (11, 2): "AllSouls",
    (11, 2, _TUE): "USElectionDay",
    (11, 11): "CaRemembranceDay FRArmisticeDay USVeteransDay",
    (11, 20, _SUN): "ChristTheKing",
    (11, 22, _THU): "USThanksgivingDay",
    (11, 27, _SUN): "Advent1st",
    (12, 4, _SUN): "Advent2nd",
    (12, 7): "ITStAmrose",
    (12, 8): "ITImmaculateConception",
    (12, 11, _SUN): "Advent3rd",
    (12, 18, _SUN): "Advent4th",
    (12, 24): "ChristmasEve DEChristmasEve",
    (12, 25): "ChristmasDay USChristmasDay",
    (12, 26): "BoxingDay",
    (12, 31): "DENewYearsEve",
}
_RULES = {name: rule for rule, names in _NAMES_BY_RULE.items() for name in names.split()}
_MOVED = {
    "GBEarlyMayBankHoliday": {1995: (5, 8), 2020: (5, 8)},
    "GBSpringBankHoliday": {2002: (6, 4), 2012: (6, 4), 2022: (6, 2)},
}
_SINCE = {"USJuneteenthNationalIndependenceDay": 2021}


class Holiday(Calendar):
    """Indicators of holidays. `holidays` maps a name to the user's dates, or None if built in."""

    name = "holiday"
    checks: ClassVar = {"sparse": storage}

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        return as_stored(self._indicators(name, values), self.args["sparse"])

    def _indicators(self, name: str, values: Values) -> NewColumns:
        codes, distinct = pd.factorize(_days(values).view(np.int64))
        days = distinct.view("M8[D]")
        spanned = np.unique(days.astype("M8[Y]").astype(int) + 1970).tolist()
        years = [year for year in spanned if 0 < year < 9999]
        for holiday, own in self.args["holidays"].items():
            dates = own or [_date(holiday, y) for y in years if y >= _SINCE.get(holiday, 0)]
            found = np.isin(days, np.array(dates, "M8[D]"))
            yield f"{name}_{holiday}", np.where(np.isnat(days), np.nan, found)[codes]

    def report(self, state: State) -> Report:
        return {"holiday": list(self.args["holidays"])}


def _days(values: Values) -> Values:
    return values.tz_localize(None).to_numpy().astype("M8[D]")


@cache
def _date(holiday: str, year: int) -> date:
    rule: Any = _MOVED.get(holiday, {}).get(year, _RULES[holiday])
    if isinstance(rule, int):
        return (pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date() + timedelta(rule)
    day = date(year, *rule[:2])
    return day + timedelta((rule[2] - day.weekday()) % 7) if rule[2:] else day


def _own_days(name: str, given: Any) -> tuple[str, ...]:
    try:
        moments = pd.to_datetime(list(listed(name, given))).array
    except (ValueError, TypeError) as error:
        raise SpecError(f"The holiday {name!r} must be a list of dates: {error}") from error
    return tuple(map(str, _days(moments)))


def list_holidays(prefix: str = "") -> list[str]:
    """List the names of the holidays that `step_holiday` knows.

    Args:
        prefix: List only the names that start with this, such as "US" or "GB" for one country.
            Default: "", which lists all.

    Returns:
        The names, sorted.

    Examples:
        >>> tb.list_holidays("GB")
        ['GBEarlyMayBankHoliday', 'GBSpringBankHoliday', 'GBSummerBankHoliday']
    """
    return sorted(name for name in _RULES if name.startswith(text("prefix", prefix)))


@step_args(Holiday)
def step_holiday(
    recipe: R,
    /,
    *columns: Selection,
    holidays: str | Sequence[str] | Mapping[str, Iterable[Any]] = (
        "LaborDay",
        "NewYearsDay",
        "ChristmasDay",
    ),
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add a column for each holiday that is 1 on that day, and otherwise 0.

    The new columns are named `<column>_<holiday>`. The built-in names are those of R's timeDate, in
    which "LaborDay" is 1 May and "USLaborDay" is in September.

    Args:
        holidays: Names from `list_holidays()`, or your own as `{name: dates}`. Default:
            ("LaborDay", "NewYearsDay", "ChristmasDay").

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"day": ["2024-03-31", "2024-04-01"]})
        >>> prepared = tb.recipe("~ .", train).step_holiday("day", holidays="Easter").prep()
        >>> prepared.bake(train)["day_Easter"].tolist()
        [1.0, 0.0]
    """
    known: dict[str, tuple[str, ...] | None]
    if isinstance(holidays, Mapping):
        known = {str(name): _own_days(str(name), days) for name, days in holidays.items()}
    else:
        known = {one_of("holidays", name, _RULES): None for name in listed("holidays", holidays)}
    return recipe.with_step(Holiday.of(columns, options, holidays=known, sparse=sparse))
