"""Extract the parts of a fitted model: its recipe, its tailor, its members and its engine's fit."""

from dataclasses import replace
from typing import Any, Literal, TypeVar, overload

from tidyboost.arguments import flag
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.schema import Field, Schema
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, listing
from tidyboost.fitting.input_pipeline import Baked
from tidyboost.fitting.outcome_transforms import outcome_steps, scale_of
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Model, Preprocessor, Unchanged, WorkflowLike
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.tailors.spec import Tailor

M = TypeVar("M", bound=FitState)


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
@shared_args(MODEL_ARGS)
def extract_recipe(model: FitState, /, *, estimated: bool = True) -> PreparedRecipe | Recipe:
    """Get the recipe of a fitted workflow.

    Args:
        estimated: If True, give the recipe with what it learned from the training data. If False,
            give it as it was written. Default: True.

    Returns:
        A `PreparedRecipe`, or with `estimated=False` a `Recipe`.

    Examples:
        >>> train = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": [2.0, 5.0, 5.0]})
        >>> model = tb.linear_reg().fit(tb.recipe("y ~ x", train).step_center("x"), train)
        >>> model.extract_recipe().bake(train)["x"].tolist()
        [-1.0, 0.0, 1.0]
    """
    recipe, learned = recipe_of(model.workflow), model.engine_fit.input_pipeline.prepared
    if not flag("estimated", estimated):
        return recipe
    if not isinstance(learned, LearnedSteps):
        raise SpecError("extract_fit_parsnip() left the recipe behind. Ask the fitted workflow.")
    return PreparedRecipe(learned, model.reader.schema)


@shared_args(MODEL_ARGS)
def extract_fit_engine(model: FitState, /, *, rescaled: bool = False) -> Any:
    """Get the underlying library's own model, such as an `xgboost.Booster`.

    It predicts from preprocessed and encoded columns, and does not apply the tailor.

    Args:
        rescaled: Must be True if the engine sees any column in other units than the table's, as
            `rescalings` shows. Default: False.

    Returns:
        A copy of the library's object, or of the fitted state for an engine that is built in.

    Examples:
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ X", tb.datasets.sine())
        >>> model.extract_fit_engine().num_boosted_rounds()
        5
    """
    fit = model.engine_fit
    if not flag("rescaled", rescaled) and (columns := fit.input_pipeline.rescaled_columns):
        raise SpecError(
            f"The {fit.engine.name} model sees {listing(columns)} in other units, to keep their "
            "precision, so it would misread your table. Pass rescaled=True to take it anyway, and "
            "convert by the model's `rescalings`."
        )
    return fit.engine.extract(fit.state, fit.input_pipeline.encoder)


@shared_args(MODEL_ARGS)
def extract_fit_parsnip(model: M, /) -> M:
    """Get the fitted model without its recipe.

    Returns:
        A `FittedModel` that predicts from data that is already baked. It keeps any tailor, so
        its predictions are those of the workflow, in the same units.

    Examples:
        >>> train = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": [2.0, 5.0, 5.0]})
        >>> model = tb.linear_reg().fit(tb.recipe("y ~ x", train).step_center("x"), train)
        >>> model.extract_fit_parsnip().predict({"x": 0.0}).round(1)  # the mean of x, once centred
           .pred
        0    4.0
    """
    pipeline, outcome = model.engine_fit.input_pipeline, model.outcome
    if isinstance(pipeline.prepared, Unchanged):
        return model
    names = [name for ((name, _),) in pipeline.encoder.terms]
    levels = {**pipeline.encoder.levels, outcome.name: outcome.levels}
    fields = {
        name: Field("nominal", levels[name]) if levels.get(name) else Field("numeric")
        for name in [*names, outcome.name]
    }
    derived = {}
    if surv := model.reader.inputs.surv:
        derived[outcome.name] = surv
        del fields[outcome.name]
        fields |= {name: model.reader.schema.fields[name] for name in surv.columns}
    reader = Reader(Inputs(outcome.name, tuple(names), derived), Schema(fields))
    reader = reader.with_offset_of(model.reader)
    prepared = Unchanged()
    if pipeline.outcome_scale:
        steps = outcome_steps(pipeline.prepared, outcome.name).values()
        prepared = Baked(scale_of(outcome.name, None, (s for s in steps if not s.operation.skip)))
    engine_fit = replace(model.engine_fit, input_pipeline=replace(pipeline, prepared=prepared))
    return replace(model, reader=reader, engine_fit=engine_fit)


def extract_members(model: M, /) -> dict[str, M]:
    """Get the fitted members of an ensemble.

    Args:
        model: A fitted ensemble, such as one from `bagging`, `voting` or `stacking`.

    Returns:
        Each member's `FittedModel`, by name. A member predicts from the columns that the
        ensemble's own formula or recipe gives it.

    Examples:
        >>> members = {"line": tb.linear_reg(), "tree": tb.decision_tree("regression")}
        >>> list(tb.voting(members).fit("Y ~ X", tb.datasets.sine()).extract_members())
        ['line', 'tree']
    """
    if not isinstance(engine := model.engine_fit.engine, MetaEngine):
        raise SpecError(
            f"A {engine.name} model has no members. bagging(), voting() and stacking() do."
        )
    members = engine.members(model.engine_fit.state).items()
    return {name: replace(m, reader=m.reader.with_offset_of(model.reader)) for name, m in members}


@shared_args(MODEL_ARGS)
def extract_spec_parsnip(model: FitState, /) -> Model:
    """Get the specification that a model was fitted from.

    Returns:
        The unfitted `ModelSpec`.

    Examples:
        >>> tb.linear_reg().fit("Y ~ X", tb.datasets.sine()).extract_spec_parsnip().engine
        'lm'
    """
    return model.workflow.extract_spec_parsnip()


@shared_args(MODEL_ARGS)
def extract_tailor(model: FitState, /) -> Tailor:
    """Get the tailor that adjusts a fitted model's predictions.

    Returns:
        The `Tailor`, as it was added to the workflow.

    Examples:
        >>> wf = tb.workflow("Y ~ X", tb.linear_reg())
        >>> model = wf.add_tailor(tb.tailor().adjust_numeric_range(0, 1)).fit(tb.datasets.sine())
        >>> list(model.extract_tailor().adjustments)
        ['numeric_range']
    """
    return require_tailor(model.workflow)


@shared_args(MODEL_ARGS)
def extract_preprocessor(model: FitState, /) -> Preprocessor:
    """Get a fitted model's preprocessor, as it was before fitting.

    Returns:
        The formula, the choice of variables or the unprepared recipe.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> recipe = tb.recipe("Y ~ X", sine).step_center("X")
        >>> len(tb.linear_reg().fit(recipe, sine).extract_preprocessor().steps)
        1
    """
    return model.workflow.extract_preprocessor()
