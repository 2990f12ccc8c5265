"""Hyperparameter search strategies. Each is a short loop over `evaluation.Evaluator`."""

from tidyboost.tuning.annealing import control_sim_anneal
from tidyboost.tuning.optuna_search.api import control_bayes
from tidyboost.tuning.race import control_race

__all__ = ["control_bayes", "control_race", "control_sim_anneal"]
