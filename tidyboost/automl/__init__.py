"""Automatic recipes and models for a raw table."""

from tidyboost.automl.recipe import auto_recipe
from tidyboost.automl.spec import auto_ml

__all__ = ["auto_ml", "auto_recipe"]
