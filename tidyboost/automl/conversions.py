"""Find the one way to read a text column as dates or numbers, and refuse it if there are two."""

import re
from itertools import product

import pandas as pd

from tidyboost.data.columns import Values, parse_iso_dates
from tidyboost.data.levels import label, level_counts
from tidyboost.data.parsing_checks import check_text
from tidyboost.data.validation import sample_of
from tidyboost.errors import DataError


def quoted(name: str) -> str:
    """A column's name as an expression spells it."""
    return "`" + re.sub(r"([\\`])", r"\\\1", name) + "`"


def iso_dates(name: str, values: pd.Categorical) -> Values:
    return parse_iso_dates(name, values)


def are_iso_dates(name: str, values: pd.Categorical) -> bool:
    try:
        parse_iso_dates(name, pd.Series(sample_of(values)))
    except DataError:
        return False
    return True


def conversion(name: str, values: pd.Categorical) -> str:
    return ""


def check_labels(name: str, values: pd.Categorical) -> bool:
    check_text(name, values)
    return False
