"""The workflow: a preprocessor, a model, case weights and a tailor."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from tidyboost.arguments import flag
from tidyboost.data.frames import Table, as_frame
from tidyboost.data.selectors import Selection
from tidyboost.data.weights import CaseWeights
from tidyboost.display import as_html
from tidyboost.errors import SpecError
from tidyboost.fitted.extract import recipe_of, require_tailor
from tidyboost.fitted.fit import finalized, fit_workflow
from tidyboost.fitted.model import FittedModel
from tidyboost.params.placeholders import Tunable, as_values
from tidyboost.params.sets import ParameterSet, extract_parameter_dials
from tidyboost.protocols.workflow import Candidate, Model, Preprocessor
from tidyboost.r_names import suggest_alternative
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.related import row_metadata_of
from tidyboost.results.selection import Parameters
from tidyboost.seeds import resolve_seed
from tidyboost.tailors.spec import Tailor
from tidyboost.tuning import grid, nested, race
from tidyboost.tuning.iterations import tune_iterations
from tidyboost.tuning.optuna_search import api
from tidyboost.workflows.preprocessors import Formula, Variables, workflow_variables

if TYPE_CHECKING:
    from tidyboost.workflows.sklearn_adapter import WorkflowClassifier, WorkflowRegressor


@dataclass(frozen=True, repr=False)
class Workflow:
    """A preprocessor and a model, to be fitted and tuned as one. `workflow()` makes one."""

    preprocessor: Preprocessor | None = None
    model: Model | None = None
    case_weights: CaseWeights | None = None
    tailor: Tailor | None = None

    tune_grid = grid.tune_grid
    tune_race_anova = race.tune_race_anova
    tune_optuna = api.tune_optuna
    tune_bayes = api.tune_bayes
    tune_nested = nested.tune_nested
    tune_iterations = tune_iterations
    fit_resamples = grid.fit_resamples
    last_fit = grid.last_fit
    extract_parameter_dials = extract_parameter_dials

    def __post_init__(self) -> None:
        # A recipe's table would otherwise travel to every worker, and into every saved model.
        if isinstance(self.preprocessor, Recipe) and self.preprocessor.data is not None:
            object.__setattr__(self, "preprocessor", replace(self.preprocessor, data=None))

    def fit(
        self,
        data: Table,
        *,
        group: Hashable = None,
        ordered: Hashable = None,
        seed: int | None = None,
    ) -> FittedModel:
        """Train on a table.

        Args:
            data: The training rows.
            group: A column of groups, whose rows stay on one side when some are set aside for
                early stopping or the like.
            ordered: True if the rows are in time order, or a column of times. The latest rows
                are then the ones set aside.
            seed: The seed of anything random. By default, the last `set_seed` value.
        """
        frame = as_frame(data)
        return fit_workflow(self, frame, row_metadata_of(frame, group, ordered), seed)

    def add_model(self, spec: Model) -> Self:
        """The workflow with a model spec."""
        if self.model is not None:
            raise SpecError("The workflow has a model already. Replace it with update_model().")
        return self.update_model(spec)

    def update_model(self, spec: Model) -> Self:
        """The workflow with another model spec."""
        if not hasattr(spec, "load_engine"):
            hint = " Call it, with ()." if callable(spec) else ""
            raise SpecError(
                f"`spec` must be a model such as boost_tree(), not {type(spec).__name__}.{hint}"
            )
        return replace(self, model=spec)

    def remove_model(self) -> Self:
        """The workflow without its model."""
        self.extract_spec_parsnip()
        return replace(self, model=None)

    def add_formula(self, formula: str) -> Self:
        """The workflow with a formula, such as `"y ~ ."`, as its preprocessor."""
        return self._add(Formula(formula))

    def update_formula(self, formula: str) -> Self:
        """The workflow with another formula."""
        return self._update(Formula(formula))

    def remove_formula(self) -> Self:
        """The workflow without its formula."""
        return self._remove(Formula)

    def add_variables(
        self,
        outcomes: Selection | None = None,
        predictors: Selection | None = None,
        *,
        variables: Variables | None = None,
    ) -> Self:
        """The workflow with an outcome and predictors, by name or selector, as its preprocessor.

        Example:
            `workflow().add_variables("type", everything())`
        """
        return self._add(_variables(outcomes, predictors, variables))

    def update_variables(
        self,
        outcomes: Selection | None = None,
        predictors: Selection | None = None,
        *,
        variables: Variables | None = None,
    ) -> Self:
        """The workflow with other variables."""
        return self._update(_variables(outcomes, predictors, variables))

    def remove_variables(self) -> Self:
        """The workflow without its variables."""
        return self._remove(Variables)

    def add_recipe(self, recipe: Recipe) -> Self:
        """The workflow with a recipe as its preprocessor, to be prepared afresh for each fit."""
        return self._add(_recipe(recipe))

    def update_recipe(self, recipe: Recipe) -> Self:
        """The workflow with another recipe."""
        return self._update(_recipe(recipe))

    def remove_recipe(self) -> Self:
        """The workflow without its recipe."""
        return self._remove(Recipe)

    def add_case_weights(self, weights: CaseWeights) -> Self:
        """The workflow with `frequency_weights("w")` or `importance_weights("w")`.

        The column is not a predictor, and `predict` does not need it.
        """
        if self.case_weights is not None:
            raise SpecError("The workflow has case weights already. Use update_case_weights().")
        return self.update_case_weights(weights)

    def update_case_weights(self, weights: CaseWeights) -> Self:
        """The workflow with other case weights."""
        if not isinstance(weights, CaseWeights):
            name = repr(weights) if isinstance(weights, str) else "'column'"
            raise SpecError(
                f"Say what the weights mean: frequency_weights({name}) if they count rows, or "
                f"importance_weights({name}) if they should shape the fit alone."
            )
        return replace(self, case_weights=weights)

    def remove_case_weights(self) -> Self:
        """The workflow without case weights."""
        return replace(self, case_weights=None)

    def add_tailor(self, tailor: Tailor) -> Self:
        """The workflow with adjustments to its predictions, such as calibration or a threshold.

        Example:
            `wf.add_tailor(tailor().adjust_probability_threshold(tune()))`
        """
        if self.tailor is not None:
            raise SpecError("The workflow has a tailor already. Replace it with update_tailor().")
        return self.update_tailor(tailor)

    def update_tailor(self, tailor: Tailor) -> Self:
        """The workflow with another tailor."""
        if not isinstance(tailor, Tailor):
            raise SpecError(f"`tailor` must come from tailor(), not be a {type(tailor).__name__}.")
        return replace(self, tailor=tailor)

    def remove_tailor(self) -> Self:
        """The workflow without its tailor."""
        self.extract_tailor()
        return replace(self, tailor=None)

    def extract_tailor(self) -> Tailor:
        """The tailor."""
        return require_tailor(self)

    def extract_preprocessor(self) -> Preprocessor:
        """The formula, variables or recipe."""
        if self.preprocessor is None:
            raise SpecError(
                "The workflow has no preprocessor. Add one with add_formula(), add_variables() "
                "or add_recipe()."
            )
        return self.preprocessor

    def extract_recipe(self, *, estimated: bool = True) -> Recipe:
        """The recipe, with `estimated=False`. Only a fitted model has one that has learned."""
        if flag("estimated", estimated):
            raise SpecError("The recipe has not learned yet. Call fit(), or pass estimated=False.")
        return recipe_of(self)

    def extract_spec_parsnip(self) -> Model:
        """The model's spec."""
        if self.model is None:
            raise SpecError("The workflow has no model. Add one with add_model().")
        return self.model

    def extract_parameter_set_dials(self) -> ParameterSet:
        """The parameters that are marked with `tune()`, with their ranges."""
        return ParameterSet.of(self.tunables())

    def finalize_workflow(self, parameters: Parameters) -> Self:
        """The workflow with values, as from `select_best`, in place of its `tune()` marks.

        A value for a main argument that has no mark, such as the `trees` that `tune_iterations`
        chose, is set too.
        """
        return finalized(self.with_placeholders(as_values(parameters)), parameters)

    def as_sklearn(self) -> "WorkflowClassifier | WorkflowRegressor":
        """The workflow as a scikit-learn estimator, in which `y` stands for the outcome's column.

        Its `set_params` takes the model's main arguments, and any id that is marked with `tune()`.
        """
        from tidyboost.workflows.sklearn_adapter import WorkflowClassifier, WorkflowRegressor

        self.extract_preprocessor().outcome_name()
        regression = self.extract_spec_parsnip().require_mode() == "regression"
        estimator = WorkflowRegressor if regression else WorkflowClassifier
        return estimator(self, random_state=resolve_seed(None))

    def tunables(self) -> Sequence[Tunable]:
        """The model's `tune()` marks, then the preprocessor's and the tailor's."""
        parts = (self.model, self.preprocessor, self.tailor)
        return [tunable for part in parts if part is not None for tunable in part.tunables()]

    def with_placeholders(self, names: Collection[str]) -> Self:
        """The workflow with `tune()` on any of these main arguments that are not ids yet."""
        free = set(names) - {tunable.id for tunable in self.tunables()}
        return (
            self if self.model is None else replace(self, model=self.model.with_placeholders(free))
        )

    def with_values(self, values: Candidate) -> Self:
        """The workflow with the marks of these ids filled in."""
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
    """Bundle a preprocessor (a formula, variables or a recipe) with a model.

    Example:
        `workflow("type ~ .", boost_tree(mode="classification")).fit(spam)`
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
    bundle = Workflow(preprocessor)
    return bundle if spec is None else bundle.add_model(spec)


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
