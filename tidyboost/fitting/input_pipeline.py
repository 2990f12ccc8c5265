"""Transform new rows into an engine's input, and map its predictions back to those rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import MISSING, recode
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Rescaling
from tidyboost.data.sparse import dense_only, rows_with
from tidyboost.errors import SpecError, counted, wrap_errors
from tidyboost.fitting.future import Future
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Prepared, Unchanged
from tidyboost.recipes.learned import LearnedSteps, timed_steps
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.outcome_scale import OutcomeScale


@dataclass(frozen=True, eq=False)
class EncodedBatch:
    """New rows, preprocessed and encoded so that an engine can predict them.

    Attributes:
        design: The rows that the engine can score.
        scorable: A mask of those rows among all the rows, or None if it can score them all.
        truth: The encoded outcome of all the rows, in the predictions' units, if they have one.
        weights: The weights of all the rows when scored, if any.
        future: Under `set_time`, the rows' places after the history.
        unprocessed: For a recursive batch, a row for each period of `future`. `design` then lacks
            the values that forecasts will give.
    """

    design: DesignMatrix
    scorable: NDArray[np.bool_] | None = None
    truth: NDArray[Any] | None = None
    weights: Floats | None = None
    future: Future | None = None
    unprocessed: Dataset | None = None

    @property
    def is_recursive(self) -> bool:
        """Whether some rows look back on forecasts, so that it is predicted period by period."""
        return self.unprocessed is not None

    @property
    def horizon(self) -> Ints | None:
        """Under `set_time`, how many periods each row comes after its last known outcome."""
        return self.future.horizon[self.future.asked] if self.future else None

    @property
    def series(self) -> Ints | None:
        """Under `set_time`, each row's series, as the history numbers them."""
        return self.future.timeline.series[self.future.asked] if self.future else None


@dataclass(frozen=True, eq=False)
class CalibrationRows(EncodedBatch):
    """All the rows that a tailor learns from, with the `Purpose` of each.

    Under `set_time`, `spreads` has the typical change of each series on the model's scale.
    """

    purposes: Ints = field(kw_only=True)
    spreads: Floats | None = None


@dataclass(frozen=True)
class Baked(Unchanged):
    """Stands for a recipe that new rows have been through already, and that changed their outcome.

    Attributes:
        scale: What baking did to the outcome, which is undone to match the tailor's predictions.
    """

    scale: OutcomeScale

    def apply(self, rows: Dataset) -> Dataset:
        """The rows, with any outcome in its original units."""
        return rows if rows.y is None else replace(rows, y=self.scale.backward(rows.y))


@dataclass(frozen=True, eq=False)
class InputPipeline:
    """The fitted preprocessor and encoder that turn a table into an engine's design matrix.

    It also maps the engine's predictions back to every row and class. A training fold can lack a
    rare class; the engine is then trained without it, and it gets probability 0.

    Attributes:
        prepared: The fitted recipe, or a no-op for a formula.
        encoder: Encodes categorical columns as the engine requires.
        outcome: The outcome, with all the classes of the whole table.
        present: The positions in `outcome.levels` of the classes in the training rows.
        rescaling: The change of units of a numeric outcome, if its own would cost precision.
        outcome_scale: The outcome's transformation, if the tailor undoes it. New rows then keep
            their outcome in its original units.
    """

    prepared: Prepared
    encoder: Encoder
    outcome: Outcome
    present: tuple[int, ...]
    rescaling: Rescaling = field(default_factory=Rescaling)
    outcome_scale: OutcomeScale | None = None

    @property
    def training_outcome(self) -> Outcome:
        """The outcome as the engine sees it, with only the classes of the training rows."""
        if len(self.present) == len(self.outcome.levels):
            return self.outcome
        levels = tuple(self.outcome.levels[position] for position in self.present)
        event = self.present.index(self.outcome.event) if self.outcome.event in self.present else 0
        return replace(self.outcome, levels=levels, event=event)

    @property
    def rescaled_columns(self) -> dict[str, Rescaling]:
        """The columns, including the outcome, that the engine sees in other units."""
        rescalings = {**self.encoder.rescalings, self.outcome.name: self.rescaling}
        return {name: rescaling for name, rescaling in rescalings.items() if rescaling}

    def process(self, rows: Dataset) -> Dataset:
        """Apply the preprocessor to new rows."""
        with wrap_errors("The preprocessor"):
            if self.outcome_scale and not isinstance(self.prepared, Baked):
                return replace(self.prepared.apply(replace(rows, y=None)), y=rows.y)
            return self.prepared.apply(rows)

    def scored_outcome(self, rows: Dataset) -> Values:
        """The outcome of rows for a recipe with `set_time`, in the units of the predictions."""
        steps = timed_steps(self.prepared)
        if rows.y is None or not (steps and any(rows.outcome in s.gives for s in steps.steps)):
            return rows.y
        with caught_warnings():  # which are about the predictors
            return self.process(rows).y

    def batch(
        self, rows: Dataset, engine: Engine[Any, Any], *, one_step: bool = False, truth: bool = True
    ) -> EncodedBatch:
        """Preprocess and encode new rows.

        Under `set_time`, `one_step` lets each row look back on the outcomes of earlier ones.
        Without `truth`, that is all that their outcome is used for.
        """
        if (steps := timed_steps(self.prepared)) is None:
            return self.encode(self.process(rows if truth else replace(rows, y=None)), engine)
        with wrap_errors("The preprocessor"):
            future = Future.of(steps, rows, one_step=one_step)
        return self.future_batch(steps, future, rows if truth else replace(rows, y=None), engine)

    def future_batch(
        self, steps: LearnedSteps, future: Future, table: Dataset, engine: Engine[Any, Any]
    ) -> EncodedBatch:
        """Preprocess and encode the rows of a table that a future asks for."""
        with wrap_errors("The preprocessor"):
            rows = future.rows(steps, table)
            processed = steps.apply(rows, future.timeline).take(future.asked)
        y = None if table.y is None else self.scored_outcome(table)[future.source[future.asked]]
        if future.horizon.max(initial=0) <= (lead := steps.lead(table.outcome)):
            return replace(self.encode(replace(processed, y=y), engine), future=future)
        if self.outcome.quantile_levels:
            raise SpecError(
                f"These quantiles reach only {counted(int(lead), 'period')} ahead, the shortest "
                "lag of the outcome, since a forecast that is fed back would make later ones too "
                "narrow. Use longer lags, or regression with adjust_conformal_interval()."
            )
        truth, design = None if y is None else self.outcome.encode(y), self.design(processed, None)
        return EncodedBatch(design, None, truth, processed.score_weights, future, rows)

    def encode(self, processed: Dataset, engine: Engine[Any, Any]) -> EncodedBatch:
        """Encode preprocessed rows, and leave out those that the engine cannot score.

        Those include any whose offset is missing or infinite.
        """
        truth = None if processed.y is None else self.outcome.encode(processed.y)
        design = self.design(processed, None)
        scorable = self.scorable(design.dataset.x, engine)
        if design.offset is not None and not (finite := np.isfinite(design.offset)).all():
            scorable = finite if scorable is None else scorable & finite
        if scorable is not None:
            design = design.take(np.flatnonzero(scorable))
        return EncodedBatch(design, scorable, truth, processed.score_weights)

    def design(self, processed: Dataset, y: NDArray[Any] | None) -> DesignMatrix:
        """Build the design matrix of preprocessed rows. `y` is their encoded outcome."""
        if y is not None and self.training_outcome is not self.outcome:
            codes = np.full(len(self.outcome.levels), MISSING)
            codes[list(self.present)] = range(len(self.present))
            y = recode(y, codes)
        y = None if y is None else self.rescaling.forward(y)
        dataset = replace(processed, x=self.encoder.match(processed.x), y=y)
        return DesignMatrix(dataset, self.encoder, self.training_outcome, self.rescaling)

    def truth(self, rows: DesignMatrix) -> NDArray[Any]:
        """Convert the outcome of an engine's rows back to all the classes, or the user's units."""
        if self.outcome.mode == "classification":
            return recode(rows.y, self.present)
        y = np.asarray(self.rescaling.backward(rows.y))
        return self.outcome_scale.backward(y) if self.outcome_scale else y

    def scorable(self, matched: Columns, engine: Engine[Any, Any]) -> NDArray[np.bool_] | None:
        """A mask of the rows that an engine can score, or None if it can score them all.

        It cannot score a number too large for its floats, nor a missing value unless it supports
        those. `matched` is the result of `Encoder.match`.
        """
        if isinstance(engine, MetaEngine):
            return None
        largest = np.finfo(np.float32 if engine.float32 else np.float64).max
        bad = np.zeros(len(next(iter(matched.values()), ())), bool)
        rescaled = {name: matched[name] for name in self.encoder.rescalings if name in matched}
        checked = dense_only(matched)
        if len(checked) < len(matched):
            sparse = matched | dict.fromkeys(rescaled) if rescaled else matched
            if engine.supports_missing:
                bad[rows_with(sparse, lambda cells: (cells > largest) | (cells < -largest))] = True
            else:
                bad[rows_with(sparse, lambda cells: ~(np.abs(cells) <= largest))] = True
        for name, values in (checked | rescaled).items():
            if values.dtype.kind != "f":
                if not (engine.supports_missing or name in self.encoder.shares):
                    bad |= np.asarray(values == MISSING)
                continue
            if rescaling := self.encoder.rescalings.get(name):
                with np.errstate(over="ignore"):
                    values = rescaling.forward(values)
            if np.einsum("i,i", values, values) <= largest:
                continue  # one pass that writes nothing shows that most columns are fine
            bad |= np.abs(values) > largest
            if not engine.supports_missing:
                bad |= np.isnan(values)
        return ~bad if bad.any() else None

    def restore_rows_and_classes(self, prediction: Prediction, batch: EncodedBatch) -> Prediction:
        """Convert an engine's prediction to the user's units, every class and every row."""
        if self.rescaling:
            prediction = Prediction(self.rescaling.backward(prediction.estimate))
        prediction = self.outcome.finish(prediction)
        if len(self.present) < len(self.outcome.levels):
            prediction = Prediction(
                recode(prediction.estimate, self.present),
                self._pad_classes(prediction.prob, 0),
                self._pad_classes(prediction.decision, -np.inf),
            )
        return prediction if batch.scorable is None else prediction.spread(batch.scorable)

    def _pad_classes(self, scores: Floats | None, absent: float) -> Floats | None:
        if scores is None:
            return None
        wide = np.full((len(scores), len(self.outcome.levels)), absent, dtype=float)
        wide[:, self.present] = scores
        wide[np.isnan(scores[:, 0])] = np.nan
        return wide
