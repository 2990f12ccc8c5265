"""The results of every search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

from tidyboost.arguments import flag
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.search import SearchHistory
from tidyboost.fitted.extract import recipe_of
from tidyboost.fitted.model import FittedModel
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Model, Preprocessor, WorkflowLike
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.results import (
    calibration,
    diagnostics,
    final_fit,
    plotting,
    predictions,
    scores,
    selection,
    thresholds,
)
from tidyboost.results.state import ResultsState, StrategyDetails, candidate_table

if TYPE_CHECKING:
    from optuna import Study


@dataclass(frozen=True, eq=False, repr=False)
class TuneResults(ResultsState):
    """What a search found. Every strategy, `fit_resamples` and `last_fit` return this type."""

    collect_metrics = scores.collect_metrics
    collect_predictions = predictions.collect_predictions
    collect_notes = diagnostics.collect_notes
    collect_extracts = diagnostics.collect_extracts
    show_best = selection.show_best
    select_best = selection.select_best
    select_by_one_std_err = selection.select_by_one_std_err
    select_by_pct_loss = selection.select_by_pct_loss
    filter_parameters = selection.filter_parameters
    conf_mat_resampled = predictions.conf_mat_resampled
    augment = predictions.augment
    fit_best = final_fit.fit_best
    extract_workflow = final_fit.extract_workflow
    autoplot = plotting.autoplot
    plot_race = plotting.plot_race
    cal_plot_breaks = calibration.cal_plot_breaks
    cal_plot_logistic = calibration.cal_plot_logistic
    cal_plot_regression = calibration.cal_plot_regression
    cal_plot_windowed = calibration.cal_plot_windowed
    threshold_perf = thresholds.threshold_perf
    _repr_html_ = as_html
    collect_choices = diagnostics.collect_choices
    extract_inner_results = diagnostics.extract_inner_results

    @classmethod
    def of(cls, history: SearchHistory, details: StrategyDetails | None = None) -> "TuneResults":
        """The results in a ledger."""
        return cls(history, candidate_table(history), details or StrategyDetails())

    @property
    def study(self) -> "Study":
        """The Optuna study of `tune_optuna` or `tune_bayes`, for its plots and importances."""
        if self.details.study is None:
            raise SpecError("Only the results of tune_optuna() and tune_bayes() have a study.")
        return self.details.study

    @property
    def workflow(self) -> WorkflowLike:
        """The workflow that was searched, with its `tune()` marks."""
        return self.history.search.workflow

    def extract_fit_parsnip(self) -> FittedModel:
        """A last fit's model without its recipe."""
        return self.extract_workflow().extract_fit_parsnip()

    @overload
    def extract_recipe(self, *, estimated: Literal[True] = True) -> PreparedRecipe: ...
    @overload
    def extract_recipe(self, *, estimated: Literal[False]) -> Recipe: ...
    def extract_recipe(self, *, estimated: bool = True) -> PreparedRecipe | Recipe:
        """The recipe that `last_fit` prepared; with `estimated=False`, any search's, as written."""
        if flag("estimated", estimated):
            return self.extract_workflow().extract_recipe()
        return recipe_of(self.workflow)

    def extract_fit_engine(self) -> Any:
        """The library's own model from a last fit."""
        return self.extract_workflow().extract_fit_engine()

    def extract_spec_parsnip(self) -> Model:
        """The model's spec."""
        return self.workflow.extract_spec_parsnip()

    def extract_preprocessor(self) -> Preprocessor:
        """The formula, variables or recipe."""
        return self.workflow.extract_preprocessor()

    def extract_parameter_set_dials(self) -> ParameterSet:
        """The parameters' ranges, as the search used them."""
        return self.history.parameters

    def __repr__(self) -> str:
        history, plan = self.history, self.history.search.plan
        if history.search.final:
            lines = [f"Last fit, on {plan[0]!r}"]
        elif self.details.inner is not None:
            lines = ["Nested tuning results: see collect_choices()", f"  plan: {plan.description}"]
        elif ids := history.parameters.ids:
            count = counted(len(history.candidates), "candidate")
            lines = [f"Tuning results: {count} for {', '.join(ids)}", f"  plan: {plan.description}"]
        else:
            lines = ["Resampling results", f"  plan: {plan.description}"]
        if self.details.left is not None or self.details.study is not None:
            lines.append(f"  ran every fold: {history.complete[:, 0].sum():,}")
        lines.append(f"  metrics: {', '.join(history.scorer.names)}")
        if len(levels := history.outcome.levels) == 2:
            events = {history.outcome.event, *history.scorer.events} - {None}
            named = " or ".join(repr(levels[event or 0]) for event in events)
            lines.append(f"  event: {named or 'not named, as no metric needs it'}")
        if history.search.pooled:
            lines.append("  scores: of the pooled predictions, as a fold has one row")
        if (counts := scores.unscored_counts(history)).any():
            rows = counts.max() if history.search.pooled else counts.sum(axis=1).max()
            maximum = "up to " * (len(counts) > 1)
            lines.append(f"  unscored: {maximum}{counted(int(rows), 'row')} had no prediction")
        if history.pending:
            lines.append(f"  unfinished: {counted(len(history.pending), 'fit')} had yet to run")
        if history.notes:
            lines.append(f"  {counted(len(history.notes), 'note')}: see collect_notes()")
        return "\n".join(lines)
