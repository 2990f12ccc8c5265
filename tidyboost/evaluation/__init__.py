"""Fit and score candidates on resampling folds, for every kind of search.

Start reading at `evaluator.py`. A strategy asks the `Evaluator` for (candidate, fold) scores. It
groups candidates into shared fits (`schedule`), sends each fit to a `backends` worker as a task
(`tasks`, `worker`), and gathers the `records` into a `SearchHistory` (`search`).
"""

from tidyboost.evaluation.control import control_grid, control_last_fit, control_resamples

__all__ = ["control_grid", "control_last_fit", "control_resamples"]
