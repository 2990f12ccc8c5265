"""Take rows through the preprocessor and the encoder to an engine, and bring answers back."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import MISSING, recode
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Rescaling
from tidyboost.errors import wrap_errors
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import Prepared


@dataclass(frozen=True, eq=False)
class EncodedBatch:
    """Rows ready to predict.

    Attributes:
        design: The rows that the engine can score.
        scorable: Which of all the rows those are, or None if they are all.
        truth: The encoded outcome of all the rows, on the model's scale, if they have one.
        weights: The weights of all the rows when scored, if any.
    """

    design: DesignMatrix
    scorable: NDArray[np.bool_] | None
    truth: NDArray[Any] | None
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class InputPipeline:
    """All that was learned about the rows before they reach the engine.

    An engine sees only the classes that its training rows have: those at `present` in
    `outcome.levels`. The others get a probability of zero. It sees a numeric outcome after
    `rescaling`.
    """

    prepared: Prepared
    encoder: Encoder
    outcome: Outcome
    present: tuple[int, ...]
    rescaling: Rescaling = field(default_factory=Rescaling)

    @property
    def narrowed(self) -> Outcome:
        """The outcome as the engine sees it."""
        if len(self.present) == len(self.outcome.levels):
            return self.outcome
        levels = tuple(self.outcome.levels[position] for position in self.present)
        event = self.present.index(self.outcome.event) if self.outcome.event in self.present else 0
        return replace(self.outcome, levels=levels, event=event)

    def process(self, rows: Dataset) -> Dataset:
        """New rows, through the preprocessor."""
        with wrap_errors("The preprocessor"):
            return self.prepared.apply(rows)

    def batch(self, rows: Dataset, engine: Engine[Any, Any]) -> EncodedBatch:
        """New rows, through the preprocessor and the encoder."""
        return self.encode(self.process(rows), engine)

    def encode(self, processed: Dataset, engine: Engine[Any, Any]) -> EncodedBatch:
        """Rows that have been through the preprocessor."""
        truth = None if processed.y is None else self.outcome.encode(processed.y)
        design = self.design(processed, None)
        scorable = self.scorable(design.dataset.x, engine)
        if scorable is not None:
            design = design.take(np.flatnonzero(scorable))
        return EncodedBatch(design, scorable, truth, processed.score_weights)

    def design(self, processed: Dataset, y: NDArray[Any] | None) -> DesignMatrix:
        """Preprocessed rows as an engine takes them. `y` is their encoded outcome."""
        if y is not None and self.narrowed is not self.outcome:
            codes = np.full(len(self.outcome.levels), MISSING)
            codes[list(self.present)] = range(len(self.present))
            y = recode(y, codes)
        y = None if y is None else self.rescaling.forward(y)
        dataset = replace(processed, x=self.encoder.match(processed.x), y=y)
        return DesignMatrix(dataset, self.encoder, self.narrowed, self.rescaling)

    def truth(self, rows: DesignMatrix) -> NDArray[Any]:
        """The outcome of an engine's rows, among all the classes or in the user's units."""
        return recode(rows.y, self.present) if rows.classes else self.rescaling.backward(rows.y)

    def scorable(self, matched: Columns, engine: Engine[Any, Any]) -> NDArray[np.bool_] | None:
        """Which rows of matched predictors an engine can score, or None if it can score all."""
        if isinstance(engine, MetaEngine):
            return None
        largest = np.finfo(np.float32 if engine.float32 else np.float64).max
        bad = np.zeros(len(next(iter(matched.values()), ())), bool)
        for name, values in matched.items():
            if values.dtype.kind != "f":
                if not (engine.supports_missing or name in self.encoder.shares):
                    bad |= np.asarray(values == MISSING)
                continue
            if rescaling := self.encoder.rescalings.get(name):
                with np.errstate(over="ignore"):
                    values = rescaling.forward(values)
            if np.einsum("i,i", values, values) <= largest:
                continue  # one pass that writes nothing shows that most columns are sound
            bad |= (
                np.abs(values) > largest
                if engine.supports_missing
                else ~(np.abs(values) <= largest)
            )
        return ~bad if bad.any() else None

    def restore_rows_and_classes(self, prediction: Prediction, batch: EncodedBatch) -> Prediction:
        """An engine's answer, in the user's units, for every class and every row of the batch."""
        if self.rescaling:
            prediction = Prediction(self.rescaling.backward(prediction.estimate))
        if len(self.present) < len(self.outcome.levels):
            prediction = Prediction(
                recode(prediction.estimate, self.present),
                self._every_class(prediction.prob, 0),
                self._every_class(prediction.decision, -np.inf),
            )
        return prediction if batch.scorable is None else prediction.spread(batch.scorable)

    def _every_class(self, scores: Floats | None, absent: float) -> Floats | None:
        if scores is None:
            return None
        wide = np.full((len(scores), len(self.outcome.levels)), absent, dtype=float)
        wide[:, self.present] = scores
        wide[np.isnan(scores[:, 0])] = np.nan
        return wide
