"""`TuneResults`: the data of `ResultsState`, with the functions that read it as methods."""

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
from tidyboost.r_names import suggest_alternative
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.results import (
    bootstrap_intervals,
    calibration,
    diagnostics,
    final_fit,
    plotting,
    posterior,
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
    """The scores, predictions and notes of a search, of `fit_resamples` or of `last_fit`.

    Start with `show_best` or `collect_metrics` to see the scores, `autoplot` to plot them, and
    `fit_best` to train the best candidate. A notebook shows the best scores.

    Attributes:
        candidates: A frame with a row for each candidate: its parameters and its `.config`.
        history: The record of every fit, which the methods read.
        details: What a race, an Optuna search or a nested search recorded beside the scores.
    """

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
    int_pctl = bootstrap_intervals.int_pctl
    perf_mod = posterior.perf_mod
    collect_choices = diagnostics.collect_choices
    extract_inner_results = diagnostics.extract_inner_results

    @classmethod
    def of(cls, history: SearchHistory, details: StrategyDetails | None = None) -> "TuneResults":
        """Make results from a search's history, and any details of its strategy."""
        return cls(history, candidate_table(history), details or StrategyDetails())

    @property
    def study(self) -> "Study":
        """The Optuna study of `tune_optuna` or `tune_bayes`, for its plots and importances."""
        if self.details.study is None:
            raise SpecError("Only the results of tune_optuna() and tune_bayes() have a study.")
        return self.details.study

    @property
    def workflow(self) -> WorkflowLike:
        """The workflow that was searched, with its `tune()` placeholders."""
        return self.history.search.workflow

    def extract_fit_parsnip(self) -> FittedModel:
        """Get the model that `last_fit` trained, without its recipe.

        Returns:
            A `FittedModel` that takes preprocessed data.

        Examples:
            >>> results = tb.linear_reg().last_fit("Y ~ X", tb.initial_split(tb.datasets.sine()))
            >>> results.extract_fit_parsnip().tidy()["term"].tolist()
            ['(Intercept)', 'X']
        """
        return self.extract_workflow().extract_fit_parsnip()

    @overload
    def extract_recipe(self, *, estimated: Literal[True] = True) -> PreparedRecipe: ...
    @overload
    def extract_recipe(self, *, estimated: Literal[False]) -> Recipe: ...
    def extract_recipe(self, *, estimated: bool = True) -> PreparedRecipe | Recipe:
        """Get the recipe that `last_fit` prepared, or that of any search as it was written.

        Args:
            estimated: If True, return the recipe as `last_fit` prepared it on the training rows. If
                False, return it unprepared. Default: True.

        Returns:
            A `PreparedRecipe`, or with `estimated=False` a `Recipe`.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> recipe = tb.recipe("Y ~ X", sine).step_normalize("X")
            >>> results = tb.linear_reg().last_fit(recipe, tb.initial_split(sine))
            >>> results.extract_recipe().bake(sine).shape
            (200, 2)
        """
        if flag("estimated", estimated):
            return self.extract_workflow().extract_recipe()
        return recipe_of(self.workflow)

    def extract_fit_engine(self) -> Any:
        """Get the engine's own fitted object from the model that `last_fit` trained.

        Returns:
            What the engine fitted, such as an `xgboost.Booster`.

        Examples:
            >>> split = tb.initial_split(tb.datasets.sine())
            >>> results = tb.boost_tree("regression", trees=3).last_fit("Y ~ X", split)
            >>> results.extract_fit_engine().num_boosted_rounds()
            3
        """
        return self.extract_workflow().extract_fit_engine()

    def extract_spec_parsnip(self) -> Model:
        """Get the model specification that was searched.

        Returns:
            The unfitted specification, with any `tune()` placeholders.

        Examples:
            >>> folds = tb.vfold_cv(tb.datasets.sine(), v=2)
            >>> results = tb.linear_reg().fit_resamples("Y ~ X", folds)
            >>> results.extract_spec_parsnip().mode
            'regression'
        """
        return self.workflow.extract_spec_parsnip()

    def extract_preprocessor(self) -> Preprocessor:
        """Get the preprocessor of the workflow that was searched.

        Returns:
            The formula, the variables or the unprepared recipe.

        Examples:
            >>> folds = tb.vfold_cv(tb.datasets.sine(), v=2)
            >>> results = tb.linear_reg().fit_resamples("Y ~ X", folds)
            >>> results.extract_preprocessor()
            'Y ~ X'
        """
        return self.workflow.extract_preprocessor()

    def extract_parameter_set_dials(self) -> ParameterSet:
        """Get the tuned parameters, with the ranges that the search used.

        Returns:
            A `ParameterSet`.

        Examples:
            >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
            >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune())
            >>> results = spec.tune_grid("Y ~ X", folds, grid={"neighbors": [1, 10, 20, 90]})
            >>> list(results.extract_parameter_set_dials())
            ['neighbors']
        """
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
        if self.details.eliminated is not None or self.details.study is not None:
            lines.append(f"  ran every fold: {history.complete[:, 0].sum():,}")
        lines.append(f"  metrics: {', '.join(dict.fromkeys(history.scorer.names))}")
        if times := history.search.eval_time:
            lines.append(f"  eval_time: {', '.join(f'{time:g}' for time in times)}")
        if len(levels := history.outcome.levels) == 2:
            events = {history.outcome.event, *history.scorer.events} - {None}
            named = " or ".join(repr(levels[event or 0]) for event in events)
            lines.append(f"  event: {named or 'not named, as no metric needs it'}")
        if history.search.pooled:
            lines.append("  scores: of the pooled predictions, as a fold has one row")
        if (counts := scores.unscored_counts(history)).any():
            rows = counts.max() if history.search.pooled else counts.sum(axis=1).max()
            up_to = "up to " * (len(counts) > 1)
            lines.append(f"  unscored: {up_to}{counted(int(rows), 'row')} had no prediction")
        if history.pending:
            lines.append(f"  unfinished: {counted(len(history.pending), 'fit')} had yet to run")
        if history.notes:
            lines.append(f"  {counted(len(history.notes), 'note')}: see collect_notes()")
        return "\n".join(lines)

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def _repr_html_(self) -> str:
        """The `repr`, and under it the best candidates, or the scores if nothing was tuned."""
        if not any(record.scores is not None for record in self.history.records):
            return as_html(self)
        table = self.show_best() if self.history.parameters.ids else self.collect_metrics()
        html = table.to_html(index=False, border=0, escape=True, float_format="{:.4g}".format)
        # The classes keep MathJax from reading the text between a user's dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{as_html(self)}{html}</div>'
