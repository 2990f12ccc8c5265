"""Search strategies. Each is a short loop over the one evaluator."""

from tidyboost.tuning.race import control_race
from tidyboost.tuning.sequential import control_bayes

__all__ = ["control_bayes", "control_race"]
