"""Recipes: steps that learn from training rows how to prepare a table for a model."""

from tidyboost.recipes.custom import Step
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe, recipe
from tidyboost.recipes.steps.holidays import list_holidays

__all__ = [
    "PreparedRecipe",
    "Recipe",
    "Step",
    "list_holidays",
    "recipe",
]
