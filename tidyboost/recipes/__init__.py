"""Recipes: preprocessing steps that learn from training data and then transform any data."""

from tidyboost.recipes.custom import Step
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe, recipe
from tidyboost.recipes.steps.holidays import list_holidays
from tidyboost.recipes.steps.impute_model import imp_vars

__all__ = [
    "PreparedRecipe",
    "Recipe",
    "Step",
    "imp_vars",
    "list_holidays",
    "recipe",
]
