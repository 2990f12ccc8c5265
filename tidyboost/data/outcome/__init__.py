"""The outcome of a model, with one class for each mode.

What differs between the modes, outside the engines, is a method of `Outcome`. A new mode is a new
subclass, imported here, and its name in `Mode`.
"""

from tidyboost.data.outcome.base import MODES, EventLevel, Mode, Outcome
from tidyboost.data.outcome.censored import CensoredOutcome
from tidyboost.data.outcome.classification import ClassificationOutcome
from tidyboost.data.outcome.quantile import QuantileOutcome
from tidyboost.data.outcome.regression import RegressionOutcome

__all__ = [
    "MODES",
    "CensoredOutcome",
    "ClassificationOutcome",
    "EventLevel",
    "Mode",
    "Outcome",
    "QuantileOutcome",
    "RegressionOutcome",
]
