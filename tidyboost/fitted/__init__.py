"""The fitted model that users hold, and `fit_workflow`, which makes one from `fitting`'s steps."""

from tidyboost.fitted.model import FittedModel

__all__ = ["FittedModel"]
