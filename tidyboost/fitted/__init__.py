"""Fit a workflow, and use the fitted model."""

from tidyboost.fitted.model import FittedModel

__all__ = ["FittedModel"]
