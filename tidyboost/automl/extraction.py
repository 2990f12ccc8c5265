"""Join one of `auto_ml`'s candidates to the workflow around the search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from tidyboost.automl.recipe import recipe_of_inputs
from tidyboost.data.formulas import read_formula
from tidyboost.data.frames import free_name
from tidyboost.data.reading import Inputs
from tidyboost.errors import SpecError
from tidyboost.fitting.outcome_transforms import deferred_expression
from tidyboost.recipes.spec import Recipe
from tidyboost.tailors.spec import tailor_of
from tidyboost.workflows._workflow import Workflow


def standalone(
    member: Workflow, outer: Workflow, inputs: Inputs, columns: Sequence[str]
) -> Workflow:
    """A candidate as a workflow of the raw table, which `outer` reads as `inputs`.

    `columns` are the predictors that the outer formula or recipe gave to the search.
    """
    first, second = outer.preprocessor, member.preprocessor
    if expression := deferred_expression(outer):
        inputs = replace(inputs, derived={**inputs.derived, inputs.outcome: expression})
    first = first if isinstance(first, Recipe) else recipe_of_inputs(inputs)
    if (member.tailor and outer.tailor) or (first.steps and tailor_of(member).undoes_scale):
        raise SpecError(
            "The candidate's own tailor cannot be joined to the model's tailor or steps in one "
            "workflow. Extract another `wflow_id`, or write that workflow by hand."
        )

    if isinstance(second, str):
        names = [*columns, inputs.outcome]
        own = read_formula(second, names)
        has_dot = own.columns != read_formula(second, [*names, free_name("x", names)]).columns
        if first.steps or has_dot:  # in the raw table, a dot could stand for further columns
            additive = own.terms and own.terms.additive and not own.offsets
            second = recipe_of_inputs(own) if additive else _refuse()
    if first.steps:
        second = _joined(first, second, columns) if isinstance(second, Recipe) else _refuse()
    tailor = member.tailor or outer.tailor
    return replace(member, preprocessor=second, case_weights=outer.case_weights, tailor=tailor)


def _joined(first: Recipe, second: Recipe, columns: Sequence[str]) -> Recipe:
    """One recipe's steps, and then another's on those of the `columns` that are its predictors."""
    unused = [name for name in columns if "predictor" not in second.roles.get(name, ())]
    first = first.step_rm(*unused) if unused else first
    return replace(first, steps=(*first.steps, *second.steps))


def _refuse() -> NoReturn:
    raise SpecError(
        "The candidate's own formula or variables cannot follow the model's in one workflow. Give "
        "the candidate a recipe, or leave it without a preprocessor."
    )
