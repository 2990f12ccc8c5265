"""The outcome of a model, with one class for each mode.

What differs between the modes, outside the engines, is a method of `Outcome`. A new mode is a new
subclass that is listed here, and its name in `Mode`.
"""

from tidyboost.data.outcome.base import MODES, EvalTime, EventLevel, Mode, Outcome
from tidyboost.data.outcome.censored import CensoredOutcome
from tidyboost.data.outcome.classification import ClassificationOutcome
from tidyboost.data.outcome.quantile import QuantileOutcome
from tidyboost.data.outcome.regression import RegressionOutcome

MODES |= {
    each.mode: each
    for each in (ClassificationOutcome, RegressionOutcome, QuantileOutcome, CensoredOutcome)
}

__all__ = [
    "MODES",
    "CensoredOutcome",
    "ClassificationOutcome",
    "EvalTime",
    "EventLevel",
    "Mode",
    "Outcome",
    "QuantileOutcome",
    "RegressionOutcome",
]
