"""Function forms of the searches: `f(workflow, ...)`, or `f(spec, preprocessor, ...)`."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, cast, overload

from tidyboost.generics.forwarding import function_form
from tidyboost.models.specs import ModelSpec
from tidyboost.protocols.workflow import Preprocessor, WorkflowLike
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflows._workflow import Workflow

P = ParamSpec("P")


class _Search(Protocol[P]):
    @overload
    def __call__(self, x: WorkflowLike, /, *args: P.args, **kwargs: P.kwargs) -> TuneResults: ...
    @overload
    def __call__(
        self, x: ModelSpec, preprocessor: str | Preprocessor, /, *args: P.args, **kwargs: P.kwargs
    ) -> TuneResults: ...


def _search_form(verb: Callable[Concatenate[Any, P], TuneResults]) -> _Search[P]:
    return cast("_Search[P]", function_form(verb))


fit_resamples = _search_form(Workflow.fit_resamples)
last_fit = _search_form(Workflow.last_fit)
tune_bayes = _search_form(Workflow.tune_bayes)
tune_grid = _search_form(Workflow.tune_grid)
tune_iterations = _search_form(Workflow.tune_iterations)
tune_nested = _search_form(Workflow.tune_nested)
tune_optuna = _search_form(Workflow.tune_optuna)
tune_race_anova = _search_form(Workflow.tune_race_anova)
