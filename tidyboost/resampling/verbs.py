"""The function forms of a split's methods."""

import pandas as pd

from tidyboost.errors import SpecError
from tidyboost.resampling.splits import Plan, Split, ThreeWaySplit


def training(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """The training rows of a split, with their index."""
    _require("training", x)
    return x.training()


def testing(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """The testing rows of a split, with their index."""
    _require("testing", x)
    return x.testing()


# Or pytest would collect it from any test file that has `from tidyboost import *`.
testing.__test__ = False  # type: ignore[attr-defined]


def validation(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """The validation rows of an `initial_validation_split`, with their index."""
    _require("validation", x)
    return x.validation()


def analysis(x: Split) -> pd.DataFrame:
    """The rows of a split that a model is fitted on, with their index."""
    _require("analysis", x)
    return x.analysis()


def assessment(x: Split) -> pd.DataFrame:
    """The rows of a split that a model is scored on, with their index."""
    _require("assessment", x)
    return x.assessment()


def validation_set(split: ThreeWaySplit) -> Plan:
    """A plan that fits on the training rows of a three-way split and scores its validation rows."""
    _require("validation_set", split)
    return split.validation_set()


def _require(verb: str, x: object) -> None:
    if hasattr(type(x), verb):
        return
    if isinstance(x, Plan):
        remedy = "Take one split from the plan first: plan[0]"
    elif isinstance(x, ThreeWaySplit):
        remedy = "This one has three parts: use training(), validation() or testing()"
    else:
        maker = "initial_validation_split" if "validation" in verb else "initial_split"
        remedy = f"Give it the result of {maker}(data)"
    raise SpecError(f"{verb}() cannot take a {type(x).__name__}. {remedy}.")
