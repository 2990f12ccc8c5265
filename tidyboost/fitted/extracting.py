"""Take the recipe or the tailor out of a workflow or a fitted model."""

from typing import TYPE_CHECKING, Literal, overload

from tidyboost.arguments import flag
from tidyboost.errors import SpecError
from tidyboost.protocols.pipeline import Pipeline
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.tailors.spec import Tailor

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel


def recipe_of(pipeline: Pipeline) -> Recipe:
    """A workflow's recipe, or an error if its preprocessor is something else."""
    if not isinstance(found := pipeline.extract_preprocessor(), Recipe):
        raise SpecError(f"The preprocessor is {found!r}, not a recipe. Use extract_preprocessor().")
    return found


def require_tailor(pipeline: Pipeline) -> Tailor:
    """A workflow's tailor, or an error if it has none."""
    if not isinstance(pipeline.tailor, Tailor):
        raise SpecError("The workflow has no tailor. Add one with add_tailor().")
    return pipeline.tailor


@overload
def extract_recipe(
    model: "FittedModel", /, *, estimated: Literal[True] = True
) -> PreparedRecipe: ...
@overload
def extract_recipe(model: "FittedModel", /, *, estimated: Literal[False]) -> Recipe: ...
def extract_recipe(model: "FittedModel", /, *, estimated: bool = True) -> PreparedRecipe | Recipe:
    """The recipe as it learned in this fit; with `estimated=False`, as it was written."""
    recipe, learned = recipe_of(model.workflow), model.trained.feed.prepared
    if not flag("estimated", estimated):
        return recipe
    if not isinstance(learned, LearnedSteps):
        raise SpecError("extract_fit_parsnip() left the recipe behind. Ask the fitted workflow.")
    return PreparedRecipe(learned, model.reader.schema)
