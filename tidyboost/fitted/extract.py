"""Take the recipe or the tailor out of a workflow or a fitted model."""

from typing import Literal, overload

from tidyboost.arguments import flag
from tidyboost.errors import SpecError
from tidyboost.fitting.state import FitState
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.tailors.spec import Tailor


def recipe_of(workflow: WorkflowLike) -> Recipe:
    """A workflow's recipe, or an error if its preprocessor is something else."""
    if not isinstance(found := workflow.extract_preprocessor(), Recipe):
        raise SpecError(f"The preprocessor is {found!r}, not a recipe. Use extract_preprocessor().")
    return found


def require_tailor(workflow: WorkflowLike) -> Tailor:
    """A workflow's tailor, or an error if it has none."""
    if not isinstance(workflow.tailor, Tailor):
        raise SpecError("The workflow has no tailor. Add one with add_tailor().")
    return workflow.tailor


@overload
def extract_recipe(model: FitState, /, *, estimated: Literal[True] = True) -> PreparedRecipe: ...
@overload
def extract_recipe(model: FitState, /, *, estimated: Literal[False]) -> Recipe: ...
def extract_recipe(model: FitState, /, *, estimated: bool = True) -> PreparedRecipe | Recipe:
    """The recipe as it learned in this fit; with `estimated=False`, as it was written."""
    recipe, learned = recipe_of(model.workflow), model.engine_fit.input_pipeline.prepared
    if not flag("estimated", estimated):
        return recipe
    if not isinstance(learned, LearnedSteps):
        raise SpecError("extract_fit_parsnip() left the recipe behind. Ask the fitted workflow.")
    return PreparedRecipe(learned, model.reader.schema)
