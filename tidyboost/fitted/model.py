"""`FittedModel`: the public methods of a fitted workflow, bound to its `FitState`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.data.dataset import RowMetadata
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted, listing
from tidyboost.fitted import extract, forecasting, leaderboard
from tidyboost.fitted.onnx import to_onnx
from tidyboost.fitted.persistence import after_loading, for_saving
from tidyboost.fitting.augment import augment
from tidyboost.fitting.prediction import multi_predict, predict
from tidyboost.fitting.state import FitState
from tidyboost.inspection.coefficients import glance, tidy
from tidyboost.inspection.decision_regions import plot_decision_regions
from tidyboost.inspection.importance import vi, vip
from tidyboost.inspection.out_of_bag import oob_metrics, oob_predictions
from tidyboost.inspection.partial_dependence import partial_dependence
from tidyboost.inspection.shap import shap_values
from tidyboost.inspection.shap_plots import plot_shap_beeswarm, plot_shap_waterfall
from tidyboost.inspection.tree_plot import plot_tree
from tidyboost.r_names import suggest_alternative
from tidyboost.saving.verbs import save
from tidyboost.serving.inputs import input_schema
from tidyboost.serving.server import as_app


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(FitState):
    """A trained model, together with its preprocessor and tailor. `fit` returns one.

    It takes new data in the form of the training table, and does all the preprocessing itself. Use
    `predict` or `augment` to predict, `vi` or `partial_dependence` to explain it, and `save` to
    keep it. It is immutable.

    Attributes:
        workflow: The workflow that was fitted.
        outcome: The outcome's `name`, its `mode` and, in classification, its `levels`.
    """

    _repr_html_ = as_html
    predict = predict
    multi_predict = multi_predict
    augment = augment
    forecast = forecasting.forecast
    update_history = forecasting.update_history
    plot_forecast = forecasting.plot_forecast
    extract_fit_engine = extract.extract_fit_engine
    extract_fit_parsnip = extract.extract_fit_parsnip
    extract_members = extract.extract_members
    extract_preprocessor = extract.extract_preprocessor
    extract_recipe = extract.extract_recipe
    extract_spec_parsnip = extract.extract_spec_parsnip
    extract_tailor = extract.extract_tailor
    extract_workflow = leaderboard.extract_workflow
    rank_results = leaderboard.rank_results
    collect_metrics = leaderboard.collect_metrics
    autoplot = leaderboard.autoplot
    tidy = tidy
    glance = glance
    vi = vi
    vip = vip
    shap_values = shap_values
    plot_shap_beeswarm = plot_shap_beeswarm
    plot_shap_waterfall = plot_shap_waterfall
    partial_dependence = partial_dependence
    oob_predictions = oob_predictions
    oob_metrics = oob_metrics
    save = save
    to_onnx = to_onnx
    input_schema = input_schema
    as_app = as_app
    plot_tree = plot_tree
    plot_decision_regions = plot_decision_regions
    for_saving = for_saving
    after_loading = after_loading

    @property
    def best_iteration(self) -> int | None:
        """The number of boosting rounds that early stopping kept, or None without `stop_iter`."""
        return self.engine_fit.best_iteration

    @property
    def validation_log(self) -> pd.DataFrame:
        """The engine's loss, or `stop_metric`, on the validation set after each boosting round.

        The data frame has the columns `trees` (for a network, `epochs`) and `loss`. Lower is
        better, so a metric such as AUC is negated.
        """
        if (losses := self.engine_fit.losses) is None:
            raise SpecError(
                "The model had no validation set. Fit with `stop_iter` or `validation`."
            )
        rounds = np.arange(1, len(losses) + 1)
        return pd.DataFrame({self.engine_fit.rounds_arg: rounds, "loss": losses})

    @property
    def rescalings(self) -> pd.DataFrame:
        """The columns, including the outcome, that the engine sees as `(value - shift) / scale`.

        The data frame has `column`, `shift` and `scale`. It is empty unless a column's own units
        would have cost the engine its precision.
        """
        rescaled = self.engine_fit.input_pipeline.rescaled_columns
        rows = [(name, each.shift, each.scale) for name, each in rescaled.items()]
        return pd.DataFrame(rows, columns=["column", "shift", "scale"])

    def trained_on(self, index: "pd.Index[Any]", row_metadata: RowMetadata) -> "FittedModel":
        """Record the training table's index, if there are out-of-bag predictions to label."""
        if (record := self.engine_fit.out_of_bag_record) is None:
            return self
        record = replace(record, table=pd.Series(row_metadata.source, index))
        return replace(self, engine_fit=replace(self.engine_fit, out_of_bag_record=record))

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def __repr__(self) -> str:
        outcome = self.outcome
        columns = counted(sum(self.engine_fit.input_pipeline.encoder.widths), "column")
        lines = [f"Fitted {self.workflow!r}", f"  predicts {outcome.name!r} from {columns}"]
        if outcome.levels:
            lines.append(f"  classes: {listing(outcome.levels)}")
        if self.best_iteration:
            lines.append(f"  stopped early: {counted(self.best_iteration, 'round')} kept")
        lines += forecasting.describe_history(self)
        return "\n".join([*lines, *leaderboard.describe_search(self)])
