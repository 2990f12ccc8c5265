"""`Workflow`: a preprocessor and a model, with optional case weights and post-processing."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, cast

from tidyboost.arguments import flag
from tidyboost.data.frames import Table
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse_tables import as_any_frame
from tidyboost.data.weights import CaseWeights
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.fitted.extract import recipe_of, require_tailor
from tidyboost.fitted.fit import finalized, fit_workflow
from tidyboost.fitted.model import FittedModel
from tidyboost.params.placeholders import Tunable, as_values
from tidyboost.params.sets import ParameterSet, extract_parameter_dials
from tidyboost.protocols.workflow import Candidate, Model, Preprocessor
from tidyboost.r_names import refusing_r_arguments, suggest_alternative
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.related import row_metadata_of
from tidyboost.results.selection import Parameters
from tidyboost.seeds import resolve_seed
from tidyboost.tailors.spec import Tailor
from tidyboost.tuning import annealing, grid, nested, race
from tidyboost.tuning.iterations import tune_iterations
from tidyboost.tuning.optuna_search import api
from tidyboost.workflows.preprocessors import Formula, Variables, workflow_variables

if TYPE_CHECKING:
    import pandas as pd

    from tidyboost.workflows.sklearn_adapter import WorkflowClassifier, WorkflowRegressor

FIT_ARGS = {
    "data": "The training data.",
    "group": """A column of group labels. If the fit holds rows out, for early stopping, calibration
        or stacking, each group's rows stay together. Default: no groups.""",
    "ordered": """True if the rows are in time order, or a column of times. If the fit holds rows
        out, they are then the latest ones. Default: no order.""",
    "seed": "The random seed of the fit. Default: the last `set_seed` value.",
}
_ARGS = {
    "spec": "A model spec, such as `boost_tree()`.",
    "formula": 'A formula, such as "y ~ a + b", or "y ~ ." for all the other columns.',
    "outcomes": "The outcome column, by name or selector. Required unless `variables` is given.",
    "predictors": """The predictor columns, as a name, a selector or a list of those. The outcome is
        never among them. Required unless `variables` is given.""",
    "variables": "The result of `workflow_variables`, in place of the other two arguments.",
    "recipe": "A recipe that has not been prepared.",
    "weights": """`frequency_weights("w")` if the column `w` counts repeated rows,
        `exposure_weights("w")` if it is the exposure behind a rate, or
        `importance_weights("w")` if it should affect only the fit and not the metrics.""",
    "tailor": "The adjustments, from `tailor()`.",
}


@dataclass(frozen=True, repr=False)
class Workflow:
    """A preprocessor and a model, which are fitted, resampled and tuned together.

    It plays the part of scikit-learn's `Pipeline`: in every fit, the preprocessor learns from the
    training rows only. Make one with `workflow()`. It is immutable, so the `add_`, `update_` and
    `remove_` methods return a new workflow, and `fit` returns a separate `FittedModel`.

    Attributes:
        preprocessor: A formula, a selection of variables or a recipe. None until one is added.
        model: The model spec. None until one is added.
        case_weights: The column of case weights, if any.
        tailor: The adjustments to the model's predictions, if any.
    """

    preprocessor: Preprocessor | None = None
    model: Model | None = None
    case_weights: CaseWeights | None = None
    tailor: Tailor | None = None

    tune_grid = grid.tune_grid
    tune_race_anova = race.tune_race_anova
    tune_optuna = api.tune_optuna
    tune_bayes = api.tune_bayes
    tune_sim_anneal = annealing.tune_sim_anneal
    tune_nested = nested.tune_nested
    tune_iterations = tune_iterations
    fit_resamples = grid.fit_resamples
    last_fit = grid.last_fit
    extract_parameter_dials = extract_parameter_dials

    def __post_init__(self) -> None:
        # A recipe's table would otherwise travel to every worker, and into every saved model.
        if isinstance(self.preprocessor, Recipe) and self.preprocessor.data is not None:
            object.__setattr__(self, "preprocessor", replace(self.preprocessor, data=None))

    @shared_args(FIT_ARGS)
    @refusing_r_arguments
    def fit(
        self,
        data: Table,
        *,
        group: Hashable = None,
        ordered: Hashable = None,
        seed: int | None = None,
    ) -> FittedModel:
        """Train the preprocessor and the model on a table.

        Returns:
            A `FittedModel`. The workflow itself does not change.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> model = tb.workflow("Y ~ X", tb.linear_reg()).fit(sine)
            >>> model.predict(sine).shape
            (200, 1)
        """
        frame = as_any_frame(data)
        return fit_workflow(
            self, frame, row_metadata_of(cast("pd.DataFrame", frame), group, ordered), seed
        )

    @shared_args(_ARGS)
    @refusing_r_arguments
    def add_model(self, spec: Model) -> Self:
        """Add a model to a workflow that has none.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow("y ~ x").add_model(tb.linear_reg())
            Workflow
              preprocessor: 'y ~ x'
              model: linear_reg(mode='regression').set_engine('lm')
        """
        if self.model is not None:
            raise SpecError("The workflow has a model already. Replace it with update_model().")
        return self.update_model(spec)

    @shared_args(_ARGS)
    def update_model(self, spec: Model) -> Self:
        """Replace the workflow's model.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow("y ~ x", tb.linear_reg()).update_model(tb.rand_forest()).model
            rand_forest().set_engine('ranger')
        """
        if not hasattr(spec, "load_engine"):
            hint = " Call it, with ()." if callable(spec) else ""
            raise SpecError(
                f"`spec` must be a model such as boost_tree(), not {type(spec).__name__}.{hint}"
            )
        return replace(self, model=spec)

    def remove_model(self) -> Self:
        """Remove the workflow's model.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow("y ~ x", tb.linear_reg()).remove_model().model is None
            True
        """
        self.extract_spec_parsnip()
        return replace(self, model=None)

    @shared_args(_ARGS)
    @refusing_r_arguments
    def add_formula(self, formula: str) -> Self:
        """Add a formula as the preprocessor of a workflow that has none.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow().add_formula("y ~ a + log(b)").preprocessor
            'y ~ a + log(b)'
        """
        return self._add(Formula(formula))

    @shared_args(_ARGS)
    def update_formula(self, formula: str) -> Self:
        """Replace the workflow's formula.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow("y ~ a").update_formula("y ~ a + b").preprocessor
            'y ~ a + b'
        """
        return self._update(Formula(formula))

    def remove_formula(self) -> Self:
        """Remove the workflow's formula, so that another preprocessor can be added.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow("y ~ a").remove_formula().preprocessor is None
            True
        """
        return self._remove(Formula)

    @shared_args(_ARGS)
    @refusing_r_arguments
    def add_variables(
        self,
        outcomes: Selection | None = None,
        predictors: Selection | None = None,
        *,
        variables: Variables | None = None,
    ) -> Self:
        """Select the outcome and the predictors, as the preprocessor of a workflow that has none.

        The columns are used as they are, with no transformation.

        Returns:
            A new workflow.

        Examples:
            >>> wf = tb.workflow(spec=tb.linear_reg()).add_variables("Y", tb.everything())
            >>> wf.fit(tb.datasets.sine()).tidy()["term"].tolist()
            ['(Intercept)', 'X']
        """
        return self._add(_variables(outcomes, predictors, variables))

    @shared_args(_ARGS)
    def update_variables(
        self,
        outcomes: Selection | None = None,
        predictors: Selection | None = None,
        *,
        variables: Variables | None = None,
    ) -> Self:
        """Replace the workflow's selection of the outcome and the predictors.

        Returns:
            A new workflow.

        Examples:
            >>> wf = tb.workflow().add_variables("y", "a").update_variables("y", ["a", "b"])
            >>> wf.preprocessor == tb.workflow_variables("y", ["a", "b"])
            True
        """
        return self._update(_variables(outcomes, predictors, variables))

    def remove_variables(self) -> Self:
        """Remove the workflow's variables, so that another preprocessor can be added.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow().add_variables("y", "a").remove_variables().preprocessor is None
            True
        """
        return self._remove(Variables)

    @shared_args(_ARGS)
    @refusing_r_arguments
    def add_recipe(self, recipe: Recipe) -> Self:
        """Add a recipe as the preprocessor of a workflow that has none.

        The recipe is prepared again in each fit, on the training rows of that fit.

        Returns:
            A new workflow.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> rec = tb.recipe("Y ~ X", sine).step_poly("X", degree=2)
            >>> tb.workflow(spec=tb.linear_reg()).add_recipe(rec).fit(sine).tidy()["term"].tolist()
            ['(Intercept)', 'X_poly_1', 'X_poly_2']
        """
        return self._add(_recipe(recipe))

    @shared_args(_ARGS)
    def update_recipe(self, recipe: Recipe) -> Self:
        """Replace the workflow's recipe.

        Returns:
            A new workflow.

        Examples:
            >>> rec = tb.recipe("Y ~ X", tb.datasets.sine())
            >>> wf = tb.workflow(rec).update_recipe(rec.step_normalize("X"))
            >>> wf.preprocessor.tidy()["type"].tolist()
            ['normalize']
        """
        return self._update(_recipe(recipe))

    def remove_recipe(self) -> Self:
        """Remove the workflow's recipe, so that another preprocessor can be added.

        Returns:
            A new workflow.

        Examples:
            >>> rec = tb.recipe("Y ~ X", tb.datasets.sine())
            >>> tb.workflow(rec).remove_recipe().preprocessor is None
            True
        """
        return self._remove(Recipe)

    @shared_args(_ARGS)
    def add_case_weights(self, weights: CaseWeights) -> Self:
        """Weight the training rows by a column, like `sample_weight` in scikit-learn.

        The column is not a predictor, and `predict` does not need it.

        Returns:
            A new workflow.

        Examples:
            >>> data = pd.DataFrame({"y": [0.0, 4.0], "w": [3, 1]})
            >>> mean = tb.workflow("y ~ 1", tb.linear_reg())
            >>> wf = mean.add_case_weights(tb.frequency_weights("w"))
            >>> wf.fit(data).tidy()["estimate"].round(6).tolist()
            [1.0]
        """
        if self.case_weights is not None:
            raise SpecError("The workflow has case weights already. Use update_case_weights().")
        return self.update_case_weights(weights)

    @shared_args(_ARGS)
    def update_case_weights(self, weights: CaseWeights) -> Self:
        """Replace the workflow's case weights.

        Returns:
            A new workflow.

        Examples:
            >>> wf = tb.workflow().add_case_weights(tb.frequency_weights("n"))
            >>> wf.update_case_weights(tb.importance_weights("w")).case_weights
            importance_weights('w')
        """
        if not isinstance(weights, CaseWeights):
            name = repr(weights) if isinstance(weights, str) else "'column'"
            raise SpecError(
                f"Say what the weights mean: frequency_weights({name}) if they count rows, "
                f"exposure_weights({name}) if the outcome is a rate per unit of them, or "
                f"importance_weights({name}) if they should shape the fit alone."
            )
        return replace(self, case_weights=weights)

    def remove_case_weights(self) -> Self:
        """Remove the workflow's case weights.

        Returns:
            A new workflow.

        Examples:
            >>> wf = tb.workflow().add_case_weights(tb.frequency_weights("n"))
            >>> wf.remove_case_weights().case_weights is None
            True
        """
        return replace(self, case_weights=None)

    @shared_args(_ARGS)
    def add_tailor(self, tailor: Tailor) -> Self:
        """Add post-processing of the predictions, such as calibration or a decision threshold.

        Returns:
            A new workflow.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> clip = tb.tailor().adjust_numeric_range(lower_limit=0)
            >>> model = tb.workflow("Y ~ X", tb.linear_reg()).add_tailor(clip).fit(sine)
            >>> bool(model.predict(sine)[".pred"].min() >= 0)
            True
        """
        if self.tailor is not None:
            raise SpecError("The workflow has a tailor already. Replace it with update_tailor().")
        return self.update_tailor(tailor)

    @shared_args(_ARGS)
    def update_tailor(self, tailor: Tailor) -> Self:
        """Replace the workflow's tailor.

        Returns:
            A new workflow.

        Examples:
            >>> clip = tb.tailor().adjust_numeric_range(lower_limit=0)
            >>> tb.workflow().add_tailor(tb.tailor()).update_tailor(clip).tailor is clip
            True
        """
        if not isinstance(tailor, Tailor):
            raise SpecError(f"`tailor` must come from tailor(), not be a {type(tailor).__name__}.")
        return replace(self, tailor=tailor)

    def remove_tailor(self) -> Self:
        """Remove the workflow's tailor.

        Returns:
            A new workflow.

        Examples:
            >>> tb.workflow().add_tailor(tb.tailor()).remove_tailor().tailor is None
            True
        """
        self.extract_tailor()
        return replace(self, tailor=None)

    def extract_tailor(self) -> Tailor:
        """Get the workflow's tailor. It is an error if there is none.

        Returns:
            The `Tailor` that was added.

        Examples:
            >>> clip = tb.tailor().adjust_numeric_range(lower_limit=0)
            >>> tb.workflow().add_tailor(clip).extract_tailor() is clip
            True
        """
        return require_tailor(self)

    def extract_preprocessor(self) -> Preprocessor:
        """Get the workflow's preprocessor. It is an error if there is none.

        Returns:
            The formula, the variables or the unprepared recipe.

        Examples:
            >>> tb.workflow("y ~ x").extract_preprocessor()
            'y ~ x'
        """
        if self.preprocessor is None:
            raise SpecError(
                "The workflow has no preprocessor. Add one with add_formula(), add_variables() "
                "or add_recipe()."
            )
        return self.preprocessor

    def extract_recipe(self, *, estimated: bool = True) -> Recipe:
        """Get the workflow's recipe, as it was written.

        Args:
            estimated: Must be False, since only a fitted model has a prepared recipe. The
                default is True, as in R, which is an error here.

        Returns:
            The unprepared `Recipe`.

        Examples:
            >>> rec = tb.recipe("Y ~ X", tb.datasets.sine())
            >>> wf = tb.workflow(rec.step_normalize("X"))
            >>> wf.extract_recipe(estimated=False).tidy()["type"].tolist()
            ['normalize']
        """
        if flag("estimated", estimated):
            raise SpecError("The recipe has not learned yet. Call fit(), or pass estimated=False.")
        return recipe_of(self)

    def extract_spec_parsnip(self) -> Model:
        """Get the workflow's model spec. It is an error if there is none.

        Returns:
            The unfitted `ModelSpec`.

        Examples:
            >>> tb.workflow("y ~ x", tb.rand_forest(trees=50)).extract_spec_parsnip()
            rand_forest(trees=50).set_engine('ranger')
        """
        if self.model is None:
            raise SpecError("The workflow has no model. Add one with add_model().")
        return self.model

    def extract_parameter_set_dials(self) -> ParameterSet:
        """List the tuning parameters: the arguments that are set to `tune()`.

        Returns:
            A `ParameterSet`, with the range of each parameter. The model's come first, then
            the recipe's and the tailor's.

        Examples:
            >>> rec = tb.recipe("Y ~ X", tb.datasets.sine())
            >>> rec = rec.step_poly("X", degree=tb.tune())
            >>> wf = tb.workflow(rec, tb.rand_forest(trees=tb.tune()))
            >>> list(wf.extract_parameter_set_dials())
            ['trees', 'degree']
        """
        return ParameterSet.of(self.tunables())

    def finalize_workflow(self, parameters: Parameters) -> Self:
        """Replace the workflow's `tune()` placeholders with values.

        Args:
            parameters: A value for each placeholder, by id: a dict, or a one-row data frame such
                as `select_best` returns. A value for another of the model's main arguments, such
                as the `trees` that `tune_iterations` chose, is set too.

        Returns:
            A new workflow, ready to fit.

        Examples:
            >>> wf = tb.workflow("y ~ x", tb.rand_forest(trees=tb.tune()))
            >>> wf.finalize_workflow({"trees": 200}).model
            rand_forest(trees=200).set_engine('ranger')
        """
        return finalized(self.with_placeholders(as_values(parameters)), parameters)

    def as_sklearn(self) -> "WorkflowClassifier | WorkflowRegressor":
        """Wrap the workflow as a scikit-learn estimator.

        The `y` of `fit(X, y)` stands for the outcome's column. `set_params` takes the model's main
        arguments, and the id of any `tune()` placeholder. `X` must hold the columns of any offset.
        Quantile regression must have one level, and censored regression is refused.

        Returns:
            An unfitted classifier or regressor. After `fit`, its `model_` is the `FittedModel`.

        Examples:
            >>> X, y = pd.DataFrame({"x": [1.0, 2.0, 3.0]}), [2.0, 4.0, 6.0]
            >>> tb.workflow("y ~ x", tb.linear_reg()).as_sklearn().fit(X, y).predict(X).round(6)
            array([2., 4., 6.])
        """
        from tidyboost.workflows.sklearn_adapter import WorkflowClassifier, WorkflowRegressor

        self.extract_preprocessor().outcome_name()
        spec = self.extract_spec_parsnip()
        if (mode := spec.require_mode()) == "censored regression":
            raise SpecError(
                "scikit-learn has no outcome or scorer for censored times. Search with "
                "tune_grid(), and predict with the fitted workflow."
            )
        if len(spec.quantile_levels) > 1:
            raise SpecError(
                "A scikit-learn regressor predicts one number for each row. Give the model one of "
                "its `quantile_levels`, and make an estimator for each."
            )
        estimator = WorkflowClassifier if mode == "classification" else WorkflowRegressor
        return estimator(self, random_state=resolve_seed(None))

    def tunables(self) -> Sequence[Tunable]:
        """List the model's `tune()` placeholders, then the preprocessor's and the tailor's."""
        parts = (self.model, self.preprocessor, self.tailor)
        return [tunable for part in parts if part is not None for tunable in part.tunables()]

    def with_placeholders(self, names: Collection[str]) -> Self:
        """Set these main arguments of the model to `tune()`, unless a placeholder has that id."""
        free = set(names) - {tunable.id for tunable in self.tunables()}
        model = None if self.model is None else self.model.with_placeholders(free)
        return replace(self, model=model)

    def with_values(self, values: Candidate) -> Self:
        """Return a copy in which the placeholders with these ids have their values."""
        preprocessor = None if self.preprocessor is None else self.preprocessor.with_values(values)
        model = None if self.model is None else self.model.with_values(values)
        tailor = None if self.tailor is None else self.tailor.with_values(values)
        return replace(self, preprocessor=preprocessor, model=model, tailor=tailor)

    _repr_html_ = as_html

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def __repr__(self) -> str:
        parts = {"preprocessor": self.preprocessor, "model": self.model}
        lines = [f"{name}: {part!r}" for name, part in parts.items()]
        lines += [f"weights: {self.case_weights!r}"] if self.case_weights else []
        lines += [f"tailor: {self.tailor!r}"] if self.tailor else []
        return "\n".join(["Workflow", *lines]).replace("\n", "\n  ")

    def _add(self, preprocessor: Preprocessor) -> Self:
        if self.preprocessor is not None:
            kind = _kind(type(self.preprocessor))
            raise SpecError(
                f"The workflow has a preprocessor already. Change it with update_{kind}(), or "
                f"take it out with remove_{kind}()."
            )
        return replace(self, preprocessor=preprocessor)

    def _update(self, preprocessor: Preprocessor) -> Self:
        same = type(self.preprocessor) is type(preprocessor)
        return (replace(self, preprocessor=None) if same else self)._add(preprocessor)

    def _remove(self, kind: type) -> Self:
        if not isinstance(self.preprocessor, kind):
            raise SpecError(f"The workflow has no {_kind(kind)} to remove.")
        return replace(self, preprocessor=None)


def workflow(preprocessor: str | Preprocessor | None = None, spec: Model | None = None) -> Workflow:
    """Combine a preprocessor with a model, so that they are fitted and tuned together.

    Args:
        preprocessor: A formula such as "y ~ .", a recipe, or `workflow_variables()`. It can be
            added later, with `add_formula`, `add_recipe` or `add_variables`.
        spec: A model spec, such as `boost_tree()`. It can be added later, with `add_model`.

    Returns:
        An unfitted `Workflow`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> rec = tb.recipe("Y ~ X", sine).step_normalize("X")
        >>> tb.workflow(rec, tb.linear_reg()).fit(sine).predict(sine).shape
        (200, 1)
    """
    if isinstance(preprocessor, str):
        preprocessor = Formula(preprocessor)
    if isinstance(preprocessor, PreparedRecipe):
        _recipe(preprocessor)
    if preprocessor is not None and not hasattr(preprocessor, "inputs"):
        raise SpecError(
            "The preprocessor must be a formula such as 'y ~ .', workflow_variables() or a "
            f"recipe, not {type(preprocessor).__name__}. It comes before the model or the data."
        )
    return Workflow(preprocessor) if spec is None else Workflow(preprocessor).add_model(spec)


def _variables(
    outcomes: Selection | None, predictors: Selection | None, variables: Variables | None
) -> Variables:
    if isinstance(variables, Variables) and outcomes is None and predictors is None:
        return variables
    if variables is not None or outcomes is None or predictors is None:
        raise SpecError("Give both `outcomes` and `predictors`, or variables=workflow_variables().")
    return workflow_variables(outcomes, predictors)


def _recipe(recipe: object) -> Recipe:
    if not isinstance(recipe, Recipe):
        hint = " Leave out prep(): a workflow prepares it." * isinstance(recipe, PreparedRecipe)
        raise SpecError(
            f"`recipe` must come from recipe(), not be a {type(recipe).__name__}.{hint}"
        )
    return recipe


def _kind(preprocessor: type) -> str:
    return preprocessor.__name__.lower()
