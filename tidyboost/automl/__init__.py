"""Automatic recipes and models for a raw table."""

from tidyboost.automl.recipe import auto_recipe

__all__ = ["auto_recipe"]
