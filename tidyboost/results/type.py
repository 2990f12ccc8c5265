"""The results of every search."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.columns import Columns, Ints
from tidyboost.data.frames import free_name
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.search import Ledger
from tidyboost.fitted.extracting import recipe_of
from tidyboost.fitted.model import FittedModel
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.pipeline import Model, Pipeline, Preprocessor
from tidyboost.recipes.prepared import PreparedRecipe
from tidyboost.recipes.spec import Recipe
from tidyboost.results import (
    calibration,
    choices,
    final,
    notes,
    plotting,
    predictions,
    scores,
    selecting,
    thresholds,
)
from tidyboost.results.course import Course
from tidyboost.results.labels import candidate_table

if TYPE_CHECKING:
    from optuna import Study


@dataclass(frozen=True, eq=False, repr=False)
class TuneResults:
    """What a search found. Every strategy, `fit_resamples` and `last_fit` return this type."""

    ledger: Ledger
    candidates: pd.DataFrame
    course: Course = field(default_factory=Course)

    collect_metrics = scores.collect_metrics
    collect_predictions = predictions.collect_predictions
    collect_notes = notes.collect_notes
    collect_extracts = notes.collect_extracts
    show_best = selecting.show_best
    select_best = selecting.select_best
    select_by_one_std_err = selecting.select_by_one_std_err
    select_by_pct_loss = selecting.select_by_pct_loss
    filter_parameters = selecting.filter_parameters
    conf_mat_resampled = predictions.conf_mat_resampled
    augment = predictions.augment
    fit_best = final.fit_best
    extract_workflow = final.extract_workflow
    autoplot = plotting.autoplot
    plot_race = plotting.plot_race
    cal_plot_breaks = calibration.cal_plot_breaks
    cal_plot_logistic = calibration.cal_plot_logistic
    cal_plot_regression = calibration.cal_plot_regression
    cal_plot_windowed = calibration.cal_plot_windowed
    threshold_perf = thresholds.threshold_perf
    _repr_html_ = as_html
    collect_choices = choices.collect_choices
    extract_inner_results = choices.extract_inner_results

    @classmethod
    def of(cls, ledger: Ledger, course: Course | None = None) -> "TuneResults":
        """The results in a ledger."""
        return cls(ledger, candidate_table(ledger), course or Course())

    @property
    def study(self) -> "Study":
        """The Optuna study of `tune_optuna` or `tune_bayes`, for its plots and importances."""
        if self.course.study is None:
            raise SpecError("Only the results of tune_optuna() and tune_bayes() have a study.")
        return self.course.study

    @property
    def workflow(self) -> Pipeline:
        """The workflow that was searched, with its `tune()` marks."""
        return self.ledger.search.pipeline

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
        return self.ledger.parameters

    def beside_candidates(
        self,
        numbers: Ints | Sequence[int],
        before: Columns | None = None,
        after: Columns | None = None,
    ) -> pd.DataFrame:
        """A table of these candidates' parameters between other columns, then `.config`.

        If `after` is given, the table of a sequential search ends with `.iter`, as in R.
        """
        iterations = None if after is None else self.course.iterations
        rows, before, after = np.asarray(numbers, dtype=int), before or {}, after or {}
        table = self.candidates.take(rows).reset_index(drop=True)
        own = {free_name(id, {*before, *after}): table[id] for id in table.columns[:-1]}
        last: Columns = {".config": table[".config"].array}
        if iterations is not None:
            last[free_name(".iter", {*before, *after})] = iterations[rows]
        return pd.DataFrame({**before, **own, **after, **last})

    def __repr__(self) -> str:
        ledger, plan = self.ledger, self.ledger.search.plan
        if ledger.search.final:
            lines = [f"Last fit, on {plan[0]!r}"]
        elif self.course.inner is not None:
            lines = ["Nested tuning results: see collect_choices()", f"  plan: {plan.description}"]
        elif ids := ledger.parameters.ids:
            count = counted(len(ledger.candidates), "candidate")
            lines = [f"Tuning results: {count} for {', '.join(ids)}", f"  plan: {plan.description}"]
        else:
            lines = ["Resampling results", f"  plan: {plan.description}"]
        if self.course.left is not None or self.course.study is not None:
            lines.append(f"  ran every fold: {ledger.complete[:, 0].sum():,}")
        lines.append(f"  metrics: {', '.join(ledger.scorer.names)}")
        if len(levels := ledger.outcome.levels) == 2:
            events = {ledger.outcome.event, *ledger.scorer.events} - {None}
            named = " or ".join(repr(levels[event or 0]) for event in events)
            lines.append(f"  event: {named or 'not named, as no metric needs it'}")
        if ledger.search.pooled:
            lines.append("  scores: of the pooled predictions, as a fold has one row")
        if (counts := scores.unscored_counts(ledger)).any():
            rows = counts.max() if ledger.search.pooled else counts.sum(axis=1).max()
            most = "up to " * (len(counts) > 1)
            lines.append(f"  unscored: {most}{counted(int(rows), 'row')} had no prediction")
        if ledger.pending:
            lines.append(f"  unfinished: {counted(len(ledger.pending), 'fit')} had yet to run")
        if ledger.notes:
            lines.append(f"  {counted(len(ledger.notes), 'note')}: see collect_notes()")
        return "\n".join(lines)
