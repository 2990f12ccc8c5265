"""Recipes: steps that learn from training rows how to prepare a table for a model."""

from tidyboost.recipes.own import Step
from tidyboost.recipes.prepared import PreparedRecipe, bake, juice
from tidyboost.recipes.spec import Recipe, finalize_recipe, prep, recipe
from tidyboost.recipes.steps.holidays import list_holidays

__all__ = [
    "PreparedRecipe",
    "Recipe",
    "Step",
    "bake",
    "finalize_recipe",
    "juice",
    "list_holidays",
    "prep",
    "recipe",
]
