"""Search strategies. Each is a short loop over the one evaluator."""

from tidyboost.tuning.optuna_search.api import control_bayes
from tidyboost.tuning.race import control_race

__all__ = ["control_bayes", "control_race"]
