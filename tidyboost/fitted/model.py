"""A fitted workflow."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.absent import advising
from tidyboost.arguments import flag
from tidyboost.data.identity import Identity
from tidyboost.data.outcome import Outcome
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.schema import Field, Schema
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted, listing
from tidyboost.fitted.augmenting import augment
from tidyboost.fitted.contributions import shap_values
from tidyboost.fitted.dependence import partial_dependence
from tidyboost.fitted.drawing import plot_tree
from tidyboost.fitted.extracting import extract_recipe, require_tailor
from tidyboost.fitted.importance import vi, vip
from tidyboost.fitted.out_of_bag import oob_metrics, oob_predictions
from tidyboost.fitted.paths import multi_predict
from tidyboost.fitted.predicting import predict
from tidyboost.fitted.regions import plot_decision_regions
from tidyboost.fitted.shipping import after_loading, for_saving
from tidyboost.fitted.summaries import glance, tidy
from tidyboost.fitted.training import Trained
from tidyboost.protocols.pipeline import Model, Pipeline, Preprocessor, Unchanged
from tidyboost.saving.verbs import save
from tidyboost.tailors.spec import Tailor


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A trained model with its preprocessor: what `fit` returns, for a spec or a workflow."""

    workflow: Pipeline
    reader: Reader
    outcome: Outcome
    trained: Trained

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
        return self.trained.best_iteration

    @property
    def named_outcome(self) -> Outcome:
        """The outcome, with the event that its engine or its threshold was told of, if any."""
        tailor = self.trained.tailor
        if tailor and tailor.spec.threshold is not None:
            return replace(self.outcome, event=tailor.event)
        return self.outcome.with_event(self.trained.args.get("event_level"))

    @property
    def validation_log(self) -> pd.DataFrame:
        """The engine's loss on the `validation` rows after each round that was grown.

        Lower is better, so a metric such as AUC is negated.
        """
        losses = self.trained.losses
        if losses is None:
            raise SpecError("No rows were watched. Fit with `stop_iter` or `validation`.")
        return pd.DataFrame({"trees": np.arange(1, len(losses) + 1), "loss": losses})

    def trained_on(self, index: "pd.Index[Any]", identity: Identity) -> "FittedModel":
        """The model, with its training table's index if it has out-of-bag predictions to label."""
        if self.trained.bagged is None:
            return self
        bagged = replace(self.trained.bagged, table=pd.Series(identity.source, index))
        return replace(self, trained=replace(self.trained, bagged=bagged))

    @property
    def rescalings(self) -> pd.DataFrame:
        """The columns, the outcome included, that the engine sees as `(value - shift) / scale`.

        It is empty unless a column's units would have cost the engine its precision.
        """
        feed = self.trained.feed
        each = {**feed.encoder.rescalings, self.outcome.name: feed.rescaling}
        rows = [(name, one.shift, one.scale) for name, one in each.items() if one]
        return pd.DataFrame(rows, columns=["column", "shift", "scale"])

    def extract_fit_engine(self, *, rescaled: bool = False) -> Any:
        """The library's own model, which predicts what this one does from the encoded columns.

        One that works in other units than the table's is given only with `rescaled=True`.
        """
        feed = self.trained.feed
        if not flag("rescaled", rescaled) and (feed.rescaling or feed.encoder.rescalings):
            raise SpecError(
                f"The {self.trained.engine.name} model sees {listing(self.rescalings['column'])} "
                "in other units, to keep their precision, so it would misread your table. Pass "
                "rescaled=True to take it anyway, and convert by the model's `rescalings`."
            )
        return self.trained.engine.extract(self.trained.state, feed.encoder)

    def extract_fit_parsnip(self) -> "FittedModel":
        """The model without its recipe, which predicts from baked data. A tailor stays."""
        feed = self.trained.feed
        if isinstance(feed.prepared, Unchanged):
            return self
        names = [name for ((name, _),) in feed.encoder.terms]
        levels = {**feed.encoder.levels, self.outcome.name: self.outcome.levels}
        fields = {
            name: Field("nominal", levels[name]) if levels.get(name) else Field("numeric")
            for name in [*names, self.outcome.name]
        }
        reader = Reader(Inputs(self.outcome.name, tuple(names)), Schema(fields))
        trained = replace(self.trained, feed=replace(feed, prepared=Unchanged()))
        return replace(self, reader=reader, trained=trained)

    def extract_members(self) -> "dict[str, FittedModel]":
        """An ensemble's fitted members, by name. They predict from the columns that it saw."""
        return dict(self.trained.engine.members(self.trained.state))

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
        __getattr__ = advising

    def __repr__(self) -> str:
        outcome, columns = self.outcome, counted(sum(self.trained.feed.encoder.widths), "column")
        lines = [f"Fitted {self.workflow!r}", f"  predicts {outcome.name!r} from {columns}"]
        if outcome.levels:
            lines.append(f"  classes: {listing(outcome.levels)}")
        if self.best_iteration:
            lines.append(f"  stopped early: {counted(self.best_iteration, 'round')} kept")
        return "\n".join(lines)
