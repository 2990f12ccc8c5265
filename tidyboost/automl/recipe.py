"""`auto_recipe`, which writes the recipe that a raw table and a model need."""

from dataclasses import replace
from typing import Any

from tidyboost.automl.descriptions import describe_columns
from tidyboost.automl.treatments import MUTATE_OPTIONS, recipe_for
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.formulas import read_formula, split_formula
from tidyboost.data.frames import Table, as_frame, with_text_names
from tidyboost.data.reading import Inputs, Reader
from tidyboost.errors import DataError, FormulaError, SpecError
from tidyboost.models.constructors import boost_tree
from tidyboost.models.specs import ModelSpec
from tidyboost.recipes.arguments import text
from tidyboost.recipes.spec import Recipe

__all__ = ["auto_recipe", "describe_columns", "recipe_for", "recipe_of_inputs"]


def auto_recipe(formula: str, data: Table, model: ModelSpec | None = None) -> Recipe:
    """Write a recipe that prepares a raw table for a model.

    It expands dates, counts the words of free text, encodes columns of many levels, and leaves out
    IDs, constants and copies. It fills missing values and scales only if the model needs that. The
    steps are chosen from the predictors alone, and are estimated later, like those of any recipe.

    Text that can be read in two ways, such as "3,5" or "03/04/2024", is an error.

    Args:
        formula: The outcome and the predictors, such as `"y ~ ."` or `"log(y) ~ . - notes"`. It
            may not have interactions.
        data: The training table.
        model: The model that the recipe is for. Default: `boost_tree()`.

    Returns:
        An ordinary `Recipe`. Printing it shows what was left out and why, and its `code` method
        gives Python to edit.

    Examples:
        >>> train = pd.DataFrame({"id": [1, 2, 3], "x": [2.5, None, 1.5], "y": [1.0, 0.5, 2.0]})
        >>> tb.auto_recipe("y ~ .", train)
        Recipe (1 predictor, 1 outcome, 1 left out)
          Left out 'id': an ID
    """
    if not isinstance(formula, str) and isinstance(data, str):  # as `frame.pipe` passes them
        formula, data = data, formula
    if model is not None and not isinstance(model, ModelSpec):
        hint = " Call it, with ()." if callable(model) else ""
        raise SpecError(
            f"`model` must be a model spec such as boost_tree(), not {type(model).__name__}.{hint}"
        )
    frame = with_text_names(as_frame(data))
    inputs = read_formula(text("formula", formula), frame.columns.tolist())
    _check_terms(formula, inputs)
    if not len(frame):
        raise DataError("There are no rows to choose a recipe from.")
    reader, rows = Reader.learn(inputs, frame, RowMetadata.plain(len(frame)), None)
    chosen = {*inputs.derived, *(v for v in split_formula(formula).variables if isinstance(v, str))}
    plain_text = rows.text - reader.inputs.declared_categorical
    descriptions = describe_columns(rows.x, plain_text, chosen=chosen)

    recipe = replace(recipe_of_inputs(inputs), data=frame)
    return recipe_for(descriptions, recipe, model or boost_tree())


def recipe_of_inputs(inputs: Inputs) -> Recipe:
    """A recipe, without data, that gives a formula's variables but not their interactions."""
    if inputs.offsets or inputs.surv:
        raise FormulaError(
            "auto_recipe() takes no offset() or Surv(), since it may encode levels by the outcome. "
            "Start from recipe() with the same formula, and add the steps by hand."
        )
    if inputs.sources([inputs.outcome]) != [inputs.outcome]:
        raise FormulaError(
            f"The outcome {inputs.outcome!r} is made from several columns, which a recipe's cannot "
            "be. Add it to the table first."
        )
    sources, used = inputs.sources(inputs.columns), set(inputs.columns)
    recipe = Recipe({**dict.fromkeys(sources, ("predictor",)), inputs.outcome: ("outcome",)})
    formulas: dict[str, Any] = {name: each.text for name, each in inputs.derived.items()}
    if inputs.outcome in formulas and inputs.outcome in MUTATE_OPTIONS:
        raise FormulaError(
            f"A recipe cannot transform an outcome that is called {inputs.outcome!r}. Rename it, "
            "or transform it in the table."
        )
    if formulas:
        recipe = recipe.step_mutate(**formulas)
    unused = [name for name in sources if name not in used]
    return recipe.step_rm(*unused) if unused else recipe


def _check_terms(formula: str, inputs: Inputs) -> None:
    """Raise if a formula says something that a recipe's roles and `step_mutate` cannot."""
    terms = inputs.terms
    assert terms is not None
    if not terms.products:
        raise FormulaError(f"{formula!r} has no predictors. Name some, or use '.' for all.")
    if not terms.additive:
        raise FormulaError(
            f"auto_recipe() takes no interactions, and keeps the intercept, unlike {formula!r}. "
            "List the columns with +, and add step_interact() to the recipe."
        )
