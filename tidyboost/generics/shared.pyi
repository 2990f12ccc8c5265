"""The types of the verbs that unrelated classes share. Python never runs this file.

Each function has the arguments and the result type of its first argument's own method.
"""

from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload

import pandas as pd
from plotnine import ggplot

from tidyboost.fitted import FittedModel
from tidyboost.models import ModelSpec
from tidyboost.protocols.workflow import Preprocessor, WorkflowLike
from tidyboost.recipes import PreparedRecipe, Recipe
from tidyboost.results import TuneResults
from tidyboost.workflows import Workflow

_P = ParamSpec("_P")
_R = TypeVar("_R", covariant=True)

class _AsSklearn(Protocol[_P, _R]):
    def as_sklearn(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def as_sklearn(x: _AsSklearn[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _Augment(Protocol[_P, _R]):
    def augment(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def augment(x: _Augment[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _Autoplot(Protocol[_P, _R]):
    def autoplot(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

@overload
def autoplot(x: pd.DataFrame, /) -> ggplot: ...
@overload
def autoplot(x: _Autoplot[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _CollectExtracts(Protocol[_P, _R]):
    def collect_extracts(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def collect_extracts(x: _CollectExtracts[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _CollectMetrics(Protocol[_P, _R]):
    def collect_metrics(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def collect_metrics(x: _CollectMetrics[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _CollectNotes(Protocol[_P, _R]):
    def collect_notes(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def collect_notes(x: _CollectNotes[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _CollectPredictions(Protocol[_P, _R]):
    def collect_predictions(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def collect_predictions(
    x: _CollectPredictions[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

class _ExtractFitEngine(Protocol[_P, _R]):
    def extract_fit_engine(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_fit_engine(
    x: _ExtractFitEngine[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

class _ExtractFitParsnip(Protocol[_P, _R]):
    def extract_fit_parsnip(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_fit_parsnip(
    x: _ExtractFitParsnip[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

class _ExtractParameterSetDials(Protocol[_P, _R]):
    def extract_parameter_set_dials(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_parameter_set_dials(
    x: _ExtractParameterSetDials[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

class _ExtractPreprocessor(Protocol[_P, _R]):
    def extract_preprocessor(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_preprocessor(
    x: _ExtractPreprocessor[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...
@overload
def extract_recipe(
    x: FittedModel | TuneResults, /, *, estimated: Literal[True] = True
) -> PreparedRecipe: ...
@overload
def extract_recipe(
    x: FittedModel | TuneResults | Workflow, /, *, estimated: Literal[False]
) -> Recipe: ...

class _ExtractSpecParsnip(Protocol[_P, _R]):
    def extract_spec_parsnip(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_spec_parsnip(
    x: _ExtractSpecParsnip[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

class _ExtractTailor(Protocol[_P, _R]):
    def extract_tailor(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_tailor(x: _ExtractTailor[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _ExtractWorkflow(Protocol[_P, _R]):
    def extract_workflow(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def extract_workflow(x: _ExtractWorkflow[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _FinalizeWorkflow(Protocol[_P, _R]):
    def finalize_workflow(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def finalize_workflow(
    x: _FinalizeWorkflow[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

class _Fit(Protocol[_P, _R]):
    def fit(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def fit(x: _Fit[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _FitBest(Protocol[_P, _R]):
    def fit_best(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def fit_best(x: _FitBest[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _Predict(Protocol[_P, _R]):
    def predict(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def predict(x: _Predict[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _Summary(Protocol[_P, _R]):
    def summary(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def summary(x: _Summary[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _Tidy(Protocol[_P, _R]):
    def tidy(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

def tidy(x: _Tidy[_P, _R], /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

class _Search(Protocol[_P]):
    @overload
    def __call__(self, x: WorkflowLike, /, *args: _P.args, **kwargs: _P.kwargs) -> TuneResults: ...
    @overload
    def __call__(
        self, x: ModelSpec, preprocessor: str | Preprocessor, /, *args: _P.args, **kwargs: _P.kwargs
    ) -> TuneResults: ...

def _search(method: Callable[Concatenate[Any, _P], TuneResults]) -> _Search[_P]: ...

fit_resamples = _search(Workflow.fit_resamples)
last_fit = _search(Workflow.last_fit)
tune_bayes = _search(Workflow.tune_bayes)
tune_grid = _search(Workflow.tune_grid)
tune_iterations = _search(Workflow.tune_iterations)
tune_nested = _search(Workflow.tune_nested)
tune_optuna = _search(Workflow.tune_optuna)
tune_race_anova = _search(Workflow.tune_race_anova)
tune_sim_anneal = _search(Workflow.tune_sim_anneal)
