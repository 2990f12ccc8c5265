"""A fitted workflow."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.schema import Field, Schema
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted, listing
from tidyboost.fitted.extract import extract_recipe, require_tailor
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
from tidyboost.inspection.tree_plot import plot_tree
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Model, Preprocessor, Unchanged
from tidyboost.r_names import suggest_alternative
from tidyboost.saving.verbs import save
from tidyboost.tailors.spec import Tailor


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(FitState):
    """A trained model with its preprocessor: what `fit` returns, for a spec or a workflow."""

    _repr_html_ = as_html
    predict = predict
    multi_predict = multi_predict
    augment = augment
    extract_recipe = extract_recipe
    tidy = tidy
    glance = glance
    vi = vi
    vip = vip
    shap_values = shap_values
    partial_dependence = partial_dependence
    oob_predictions = oob_predictions
    oob_metrics = oob_metrics
    save = save
    plot_tree = plot_tree
    plot_decision_regions = plot_decision_regions

    @property
    def best_iteration(self) -> int | None:
        """The trees that early stopping kept, counted from 1; None without `stop_iter`."""
        return self.engine_fit.best_iteration

    @property
    def validation_log(self) -> pd.DataFrame:
        """The engine's loss on the `validation` rows after each round that was grown.

        Lower is better, so a metric such as AUC is negated.
        """
        losses = self.engine_fit.losses
        if losses is None:
            raise SpecError("No rows were watched. Fit with `stop_iter` or `validation`.")
        return pd.DataFrame({"trees": np.arange(1, len(losses) + 1), "loss": losses})

    def trained_on(self, index: "pd.Index[Any]", row_metadata: RowMetadata) -> "FittedModel":
        """The model, with its training table's index if it has out-of-bag predictions to label."""
        if self.engine_fit.out_of_bag_record is None:
            return self
        out_of_bag_record = replace(
            self.engine_fit.out_of_bag_record, table=pd.Series(row_metadata.source, index)
        )
        return replace(
            self, engine_fit=replace(self.engine_fit, out_of_bag_record=out_of_bag_record)
        )

    @property
    def rescalings(self) -> pd.DataFrame:
        """The columns, the outcome included, that the engine sees as `(value - shift) / scale`.

        It is empty unless a column's units would have cost the engine its precision.
        """
        input_pipeline = self.engine_fit.input_pipeline
        each = {**input_pipeline.encoder.rescalings, self.outcome.name: input_pipeline.rescaling}
        rows = [(name, one.shift, one.scale) for name, one in each.items() if one]
        return pd.DataFrame(rows, columns=["column", "shift", "scale"])

    def extract_fit_engine(self, *, rescaled: bool = False) -> Any:
        """The library's own model, which predicts what this one does from the encoded columns.

        One that works in other units than the table's is given only with `rescaled=True`.
        """
        input_pipeline = self.engine_fit.input_pipeline
        if not flag("rescaled", rescaled) and (
            input_pipeline.rescaling or input_pipeline.encoder.rescalings
        ):
            raise SpecError(
                f"The {self.engine_fit.engine.name} model sees {listing(self.rescalings['column'])} "
                "in other units, to keep their precision, so it would misread your table. Pass "
                "rescaled=True to take it anyway, and convert by the model's `rescalings`."
            )
        return self.engine_fit.engine.extract(self.engine_fit.state, input_pipeline.encoder)

    def extract_fit_parsnip(self) -> "FittedModel":
        """The model without its recipe, which predicts from baked data. A tailor stays."""
        input_pipeline = self.engine_fit.input_pipeline
        if isinstance(input_pipeline.prepared, Unchanged):
            return self
        names = [name for ((name, _),) in input_pipeline.encoder.terms]
        levels = {**input_pipeline.encoder.levels, self.outcome.name: self.outcome.levels}
        fields = {
            name: Field("nominal", levels[name]) if levels.get(name) else Field("numeric")
            for name in [*names, self.outcome.name]
        }
        reader = Reader(Inputs(self.outcome.name, tuple(names)), Schema(fields))
        engine_fit = replace(
            self.engine_fit, input_pipeline=replace(input_pipeline, prepared=Unchanged())
        )
        return replace(self, reader=reader, engine_fit=engine_fit)

    def extract_members(self) -> "dict[str, FittedModel]":
        """An ensemble's fitted members, by name. They predict from the columns that it saw."""
        if not isinstance(engine := self.engine_fit.engine, MetaEngine):
            raise SpecError(
                f"A {engine.name} model has no members. bagging(), voting() and stacking() do."
            )
        return dict(engine.members(self.engine_fit.state))

    def extract_spec_parsnip(self) -> Model:
        """The model's spec."""
        return self.workflow.extract_spec_parsnip()

    def extract_tailor(self) -> Tailor:
        """The adjustments that its predictions get."""
        return require_tailor(self.workflow)

    def extract_preprocessor(self) -> Preprocessor:
        """The formula, variables or recipe, as it was before fitting."""
        return self.workflow.extract_preprocessor()

    for_saving = for_saving
    after_loading = after_loading

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def __repr__(self) -> str:
        outcome, columns = (
            self.outcome,
            counted(sum(self.engine_fit.input_pipeline.encoder.widths), "column"),
        )
        lines = [f"Fitted {self.workflow!r}", f"  predicts {outcome.name!r} from {columns}"]
        if outcome.levels:
            lines.append(f"  classes: {listing(outcome.levels)}")
        if self.best_iteration:
            lines.append(f"  stopped early: {counted(self.best_iteration, 'round')} kept")
        return "\n".join(lines)
