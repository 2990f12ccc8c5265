"""Function forms of the verbs that unrelated classes share.

Each has the arguments and the result type of its first argument's own method.
"""

from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Protocol, TypeVar, overload

import pandas as pd

from tidyboost.fitted.model import FittedModel
from tidyboost.generics.forwarding import applicable
from tidyboost.plots.frames import autoplot_frame
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflows._workflow import Workflow

if TYPE_CHECKING:
    from plotnine import ggplot

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class _Augment(Protocol[P, R]):
    def augment(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def augment(x: _Augment[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """New data with a fitted model's predictions, or a search's rows with theirs."""
    return applicable(x, "augment").augment(*args, **kwargs)


class _Autoplot(Protocol[P, R]):
    def autoplot(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


@overload
def autoplot(x: pd.DataFrame, /) -> "ggplot": ...
@overload
def autoplot(x: _Autoplot[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...
def autoplot(x: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The usual plot of results, a confusion matrix, or a curve such as `roc_curve` gives."""
    if isinstance(x, pd.DataFrame):
        return autoplot_frame(x, *args, **kwargs)
    return applicable(x, "autoplot").autoplot(*args, **kwargs)


class _CollectMetrics(Protocol[P, R]):
    def collect_metrics(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def collect_metrics(x: _CollectMetrics[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The scores in results."""
    return applicable(x, "collect_metrics").collect_metrics(*args, **kwargs)


class _CollectNotes(Protocol[P, R]):
    def collect_notes(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def collect_notes(x: _CollectNotes[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The errors and warnings in results."""
    return applicable(x, "collect_notes").collect_notes(*args, **kwargs)


class _CollectPredictions(Protocol[P, R]):
    def collect_predictions(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def collect_predictions(x: _CollectPredictions[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The out-of-fold predictions in results."""
    return applicable(x, "collect_predictions").collect_predictions(*args, **kwargs)


class _ExtractFitEngine(Protocol[P, R]):
    def extract_fit_engine(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def extract_fit_engine(x: _ExtractFitEngine[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The library's own model, from a fitted model or a last fit."""
    return applicable(x, "extract_fit_engine").extract_fit_engine(*args, **kwargs)


class _ExtractFitParsnip(Protocol[P, R]):
    def extract_fit_parsnip(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def extract_fit_parsnip(x: _ExtractFitParsnip[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The model without its recipe, from a fitted model or a last fit."""
    return applicable(x, "extract_fit_parsnip").extract_fit_parsnip(*args, **kwargs)


class _ExtractParameterSetDials(Protocol[P, R]):
    def extract_parameter_set_dials(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def extract_parameter_set_dials(
    x: _ExtractParameterSetDials[P, R], /, *args: P.args, **kwargs: P.kwargs
) -> R:
    """The parameters that a model or a workflow marks with `tune()`."""
    return applicable(x, "extract_parameter_set_dials").extract_parameter_set_dials(*args, **kwargs)


class _ExtractPreprocessor(Protocol[P, R]):
    def extract_preprocessor(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def extract_preprocessor(x: _ExtractPreprocessor[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The formula, variables or recipe of a workflow, fitted model or results."""
    return applicable(x, "extract_preprocessor").extract_preprocessor(*args, **kwargs)


@overload
def extract_recipe(
    x: FittedModel | TuneResults, /, *, estimated: Literal[True] = True
) -> PreparedRecipe: ...
@overload
def extract_recipe(
    x: FittedModel | TuneResults | Workflow, /, *, estimated: Literal[False]
) -> Recipe: ...
def extract_recipe(x: Any, /, *, estimated: bool = True) -> Any:
    """The prepared recipe of a fitted model or a last fit; with `estimated=False`, as written."""
    return applicable(x, "extract_recipe").extract_recipe(estimated=estimated)


class _ExtractSpecParsnip(Protocol[P, R]):
    def extract_spec_parsnip(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def extract_spec_parsnip(x: _ExtractSpecParsnip[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The model spec of a workflow, fitted model or results."""
    return applicable(x, "extract_spec_parsnip").extract_spec_parsnip(*args, **kwargs)


class _ExtractTailor(Protocol[R]):
    def extract_tailor(self) -> R: ...


def extract_tailor(x: _ExtractTailor[R], /) -> R:
    """The tailor of a workflow or a fitted model."""
    return applicable(x, "extract_tailor").extract_tailor()


class _ExtractWorkflow(Protocol[P, R]):
    def extract_workflow(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def extract_workflow(x: _ExtractWorkflow[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The model that `last_fit` trained, or the workflow that has an id in a set."""
    return applicable(x, "extract_workflow").extract_workflow(*args, **kwargs)


class _Fit(Protocol[P, R]):
    def fit(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def fit(x: _Fit[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Train: `fit(workflow, data)` or `fit(spec, formula, data)`."""
    return applicable(x, "fit").fit(*args, **kwargs)


class _FitBest(Protocol[P, R]):
    def fit_best(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def fit_best(x: _FitBest[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Train the best candidate of a search on all its rows."""
    return applicable(x, "fit_best").fit_best(*args, **kwargs)


class _Predict(Protocol[P, R]):
    def predict(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def predict(x: _Predict[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Predict new data with a fitted model."""
    return applicable(x, "predict").predict(*args, **kwargs)


class _Summary(Protocol[P, R]):
    def summary(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def summary(x: _Summary[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """The summary of a confusion matrix or a recipe."""
    return applicable(x, "summary").summary(*args, **kwargs)


class _Tidy(Protocol[P, R]):
    def tidy(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def tidy(x: _Tidy[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """An object's main contents as a frame."""
    return applicable(x, "tidy").tidy(*args, **kwargs)


class _FinalizeWorkflow(Protocol[P, R]):
    def finalize_workflow(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def finalize_workflow(x: _FinalizeWorkflow[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """A workflow with values, as from `select_best`, in place of its `tune()` marks."""
    return applicable(x, "finalize_workflow").finalize_workflow(*args, **kwargs)


class _CollectExtracts(Protocol[P, R]):
    def collect_extracts(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def collect_extracts(x: _CollectExtracts[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """What the control's `extract` function returned, from results or a workflow set."""
    return applicable(x, "collect_extracts").collect_extracts(*args, **kwargs)


class _AsSklearn(Protocol[R]):
    def as_sklearn(self) -> R: ...


def as_sklearn(x: _AsSklearn[R], /) -> R:
    """A workflow as an estimator, a recipe as a transformer, or a plan as a splitter."""
    return applicable(x, "as_sklearn").as_sklearn()
