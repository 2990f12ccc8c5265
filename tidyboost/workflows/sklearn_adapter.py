"""A workflow as a scikit-learn estimator. Importing this loads scikit-learn."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib.parallel import get_active_backend
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats, standardize
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.frames import free_name, to_pandas
from tidyboost.data.levels import label, locate
from tidyboost.data.prediction import Prediction
from tidyboost.data.selectors import Selector
from tidyboost.data.sparse_tables import AnyFrame, for_reading, with_columns
from tidyboost.data.weights import importance_weights
from tidyboost.errors import AbsentNameError, DataError, SpecError, counted
from tidyboost.evaluation.backends.threads import thread_budget
from tidyboost.fitted.fit import fit_workflow
from tidyboost.fitted.model import FittedModel
from tidyboost.fitting.prediction import predict_batch, read_batch
from tidyboost.inspection.input_importance import input_importance
from tidyboost.protocols.adapter import Adapter, with_outcome
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.recipes.spec import Recipe
from tidyboost.runtime.context import core_count
from tidyboost.runtime.warnings import caught_warnings


class WorkflowEstimator(Adapter):
    """A workflow as a scikit-learn estimator. After `fit`, `model_` is the fitted model."""

    model_: FittedModel

    def __init__(
        self,
        workflow: WorkflowLike,
        parameters: Mapping[str, Any] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.workflow, self.parameters = workflow, parameters
        self.random_state, self.n_jobs = random_state, n_jobs

    def settable(self) -> Collection[str]:
        """List the ids of the `tune()` placeholders, and the model's main arguments."""
        main = getattr(self.workflow.extract_spec_parsnip(), "args", ())
        return [tunable.id for tunable in self.workflow.with_placeholders(main).tunables()]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the workflow. `sample_weight` is used as importance weights."""
        workflow = self._finalized()
        preprocessor = workflow.extract_preprocessor()
        names = preprocessor.predictor_names() if isinstance(preprocessor, Recipe) else ()
        frame = self.training_frame(X, names)
        if isinstance(preprocessor, Recipe):
            if not hasattr(self, "feature_names_in_"):
                _refuse_choice_by_name(preprocessor, self.columns_)
                workflow = _with_predictors(workflow, preprocessor, self.columns_)
            elif set(self.columns_) < set(names):
                workflow = _with_predictors(workflow, preprocessor, self.columns_)
        table = with_outcome(frame, preprocessor.outcome_name(), self._outcome(y))
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight)
            if sample_weight.shape != (len(table),):
                raise DataError(f"`sample_weight` must have {counted(len(table), 'value')}.")
            weights = importance_weights(free_name("sample_weight", table.columns))
            table = with_columns(table, {weights.column: pd.Series(sample_weight, table.index)})
            workflow = workflow.add_case_weights(weights)
        model = fit_workflow(
            workflow, table, RowMetadata.plain(len(table)), self.random_state, None, self._threads()
        )
        _refuse_transformed_outcome(model, table)
        self.model_ = model
        return self

    @property
    def feature_importances_(self) -> Floats:
        """The engine's own importance of each column of `X`, as shares that sum to 1.

        A column gets the importance of all those that were made from it, such as its indicators.
        """
        check_is_fitted(self)
        try:
            found = input_importance(self.model_)
        except SpecError as error:  # scikit-learn asks with hasattr
            raise AbsentNameError(
                f"There is no feature_importances_. {error}", name=None
            ) from error
        values = np.array([found.get(name, 0.0) for name in self.columns_])
        return np.asarray(values / (values.sum() or 1))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        engine = self.workflow.extract_spec_parsnip().load_engine()
        may_impute = isinstance(self.workflow.extract_preprocessor(), Recipe)
        allow_nan = engine.supports_missing or may_impute
        return replace(tags, input_tags=replace(tags.input_tags, allow_nan=allow_nan))

    def _finalized(self) -> WorkflowLike:
        """The workflow with the values that `set_params` was given."""
        values = dict(self.parameters or {})
        return self.workflow.with_placeholders(values).with_values(values)

    def _threads(self) -> int:
        """Count the threads to use: by default every core, or one inside a joblib worker."""
        if self.n_jobs is None:
            return 1 if get_active_backend()[0].nesting_level else core_count()
        if not whole("n_jobs", self.n_jobs, -math.inf):
            raise SpecError("`n_jobs` cannot be 0. Give a count of threads, or -1 for every core.")
        return thread_budget(self.n_jobs)

    def _outcome(self, y: Any) -> Any:
        """Validate `y`. A Series stays as it is, since its dtype decides the event class."""
        if y is None:
            raise DataError("This estimator requires y to be passed, but the target y is None.")
        y = to_pandas(y)
        checked = column_or_1d(
            check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        return y if isinstance(y, pd.Series) else checked

    def _prediction(self, x: Any) -> Prediction:
        frame = self.new_frame(x)
        _, batch = read_batch(self.model_, frame)
        prediction = predict_batch(self.model_.engine_fit, batch)
        if unscored := int(prediction.missing.sum()):
            raise DataError(
                f"The model cannot score {counted(unscored, 'row')} with NaN or infinite "
                "values, and scikit-learn has no missing predictions. Add a recipe step "
                "such as step_impute_median()."
            )
        return prediction


class WorkflowRegressor(RegressorMixin, WorkflowEstimator):  # type: ignore[misc]
    """A regression workflow as a scikit-learn estimator."""

    def predict(self, X: Any) -> Floats:
        """Predict a number for each row."""
        return self._prediction(X).estimate.ravel()


class WorkflowClassifier(ClassifierMixin, WorkflowEstimator):  # type: ignore[misc]
    """A classification workflow as a scikit-learn estimator. `classes_` is in `np.unique` order."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a class for each row."""
        estimate = self._prediction(X).estimate
        positions = locate(self.model_.outcome.levels, self.classes_.tolist())
        return self.classes_.take(positions).take(estimate)

    def _gives_probabilities(self) -> bool:
        model = self._finalized().extract_spec_parsnip()
        return model.load_engine().gives_probabilities(model.engine_args())

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Predict a probability for each row and each of `classes_`."""
        return self._by_class(self._prediction(X).prob)

    @available_if(lambda self: not self._gives_probabilities())  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Compute a score for each of `classes_`, or with two classes for the second only."""
        prediction = self._prediction(X)
        votes = np.eye(len(self.model_.outcome.levels))[prediction.estimate] * 2 - 1
        scores = self._by_class(votes if prediction.decision is None else prediction.decision)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _outcome(self, y: Any) -> Any:
        y = super()._outcome(y)
        check_classification_targets(y)
        self.classes_: NDArray[Any] = np.unique(np.asarray(y))
        return y

    def _by_class(self, scores: Any) -> Floats:
        return np.asarray(scores[:, locate(self.classes_.tolist(), self.model_.outcome.levels)])


def _with_predictors(workflow: Any, recipe: Recipe, names: list[str]) -> Any:
    """Make a recipe's predictors those of `X`, which under `RFE` has only some columns."""
    own = recipe.predictor_names()
    if own == names:
        return workflow
    others = {name: held for name, held in recipe.roles.items() if name not in own}
    roles = {name: recipe.roles[name] if name in own else ("predictor",) for name in names}
    return workflow.update_recipe(replace(recipe, roles=roles | others))


def _refuse_choice_by_name(recipe: Recipe, names: list[str]) -> None:
    """Raise if an array's columns are not the recipe's, and a step needs their names."""
    own = recipe.predictor_names()
    for step in recipe.steps if own != names else ():
        if any(_by_name(each, recipe) for group in step.mentions() for each in group):
            raise DataError(
                f"The recipe has {counted(len(own), 'predictor')}, but the array has "
                f"{len(names):,} columns with no names, which {step.call} chooses by. Give a data "
                "frame, or select by type or role, as all_numeric_predictors() does."
            )


def _by_name(selector: Selector, recipe: Recipe) -> bool:
    """Whether a selector's choice depends on what the predictors are called."""
    if selector.rule in ("not", "and", "or"):
        return any(_by_name(term, recipe) for term in selector.terms)
    unnamed = selector.rule in ("has_role", "has_type", "everything")
    return not (unnamed or selector.names == (recipe.outcome_name(),))


def _refuse_transformed_outcome(model: FittedModel, table: AnyFrame) -> None:
    name, first = model.outcome.name, for_reading(table.head(200))
    with caught_warnings():
        rows = model.engine_fit.input_pipeline.process(model.reader.read(first, outcome=True))
    if list(map(label, rows.y)) != list(map(label, standardize(name, first[name]))):
        raise SpecError(
            f"The workflow transforms its outcome {name!r}, so scikit-learn would score it against "
            "the wrong values. Transform `y` first, or use TransformedTargetRegressor."
        )
