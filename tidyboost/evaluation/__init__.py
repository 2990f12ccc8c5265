"""The one evaluator: it gives every search its (candidate, fold) scores."""

from tidyboost.evaluation.control import control_grid, control_last_fit, control_resamples

__all__ = ["control_grid", "control_last_fit", "control_resamples"]
