"""The outcome in classification: one of some classes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Values, kind_of
from tidyboost.data.levels import (
    MISSING,
    UNSEEN,
    as_levels,
    declares_levels,
    label,
    levels_of,
    locate,
    match_levels,
)
from tidyboost.data.outcome.base import EventLevel, Outcome, array_fault, probability_fault
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, FitError, SpecError, counted, did_you_mean, listing

_MAX_NUMERIC_CLASSES = 50


class ClassificationOutcome(Outcome):
    """An outcome of classes. It is encoded as positions in `levels`, or `MISSING`."""

    mode = "classification"
    prediction_types = ("class", "prob")
    default_metrics = ("roc_auc", "accuracy", "brier_class")

    @classmethod
    def of(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Find the classes of any column. The event is known for declared levels, or 0 and 1."""
        declared = declares_levels(values) and not text
        levels = levels_of(as_levels(values))
        if declared:
            return cls(name, levels, 0, declared)
        return cls(name, levels, 1 if levels == (0, 1) else None)

    @classmethod
    def learn(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Find the classes. Refuse continuous values, a single class, and one called `class`."""
        if kind_of(values) == "numeric":
            distinct = np.unique(values)
            many = len(distinct) > min(_MAX_NUMERIC_CLASSES, max(10, len(values) / 2))
            if many or (distinct % 1).any():
                raise DataError(
                    f"The outcome {name!r} looks like a measured quantity "
                    f"({counted(len(distinct), 'distinct number')}), but the mode is "
                    "classification. Use set_mode('regression'), or .astype('category') if the "
                    "numbers are classes."
                )
        outcome = cls.of(name, values, text=text)
        if len(present := outcome.present_classes(outcome.encode(values))) < 2:
            raise DataError(
                f"The outcome {name!r} has one class only, {outcome.levels[present[0]]!r}. "
                "Classification needs rows of two classes or more."
            )
        if "class" in map(label, outcome.levels):
            raise DataError(
                f"The outcome {name!r} has a level called 'class', whose probability column would "
                "clash with '.pred_class'. Rename that level."
            )
        return outcome

    def encode(self, values: Values) -> NDArray[Any]:
        """Convert labels to positions in `levels`. A value that is not a class is an error."""
        codes, unseen = match_levels(values, self.levels)
        if unseen:
            raise DataError(
                f"{listing(unseen)} is not among the classes of {self.name!r}: "
                f"{listing(self.levels)}."
            )
        return codes

    def decode(self, encoded: NDArray[Any]) -> Values:
        """Convert positions to labels: a categorical only if given one, as that sets the event."""
        if self.declared:
            return self.classes(encoded)
        levels = pd.Series(self.levels).array
        return levels.take(encoded, allow_fill=bool((encoded == MISSING).any()))

    def is_observed(self, encoded: NDArray[Any]) -> NDArray[np.bool_]:
        """Which positions are not `MISSING`."""
        return np.asarray(encoded != MISSING)

    def strata(self, values: Values) -> NDArray[Any]:
        """Return an integer code for each row's class."""
        if isinstance(values, pd.Categorical):
            return values.codes
        return np.unique(np.asarray(values, dtype=float), return_inverse=True)[1]

    def prediction_names(self, type: str) -> list[str]:
        """`.pred_class`, or each `.pred_<level>`."""
        return self.probability_names if type == "prob" else [".pred_class"]

    def prediction_columns(self, prediction: Prediction) -> Columns:
        """`.pred_class`, and each `.pred_<level>` if there are probabilities."""
        # pandas reads a categorical's levels at its codes unchecked.
        if self.prediction_fault(prediction, len(prediction.estimate)):
            raise FitError(f"The model's classes are not those of {self.name!r}. Fit it again.")
        columns: Columns = {".pred_class": self.classes(prediction.estimate)}
        if prediction.prob is not None:
            columns.update(zip(self.probability_names, prediction.prob.T, strict=True))
        return columns

    def empty_prediction(self, *, probabilities: bool) -> Prediction:
        """A prediction with no rows of classes and, if asked for, of probabilities."""
        prob = np.empty((0, len(self.levels))) if probabilities else None
        return Prediction(np.empty(0, int), prob)

    def prediction_fault(self, prediction: Prediction, rows: int) -> str | None:
        """Each row needs a class's position, and any probabilities or scores one for each class."""
        count, estimate = len(self.levels), prediction.estimate
        if fault := array_fault("estimate", estimate, "iu", (rows,)):
            return fault
        if rows and not MISSING <= estimate.min() <= estimate.max() < count:
            return f"an `estimate` that is not the position of one of its {count} classes"
        for name, scores in ("prob", prediction.prob), ("decision", prediction.decision):
            if scores is not None and (fault := array_fault(name, scores, "f", (rows, count))):
                return fault
        return probability_fault("prob", prediction.prob)

    @classmethod
    def worst_predictions(
        cls,
        prediction: Prediction,
        truth: NDArray[Any],
        scorable: NDArray[np.bool_],
        classes: int,
        eval_time: tuple[float, ...],
    ) -> Iterator[Prediction]:
        """Certainty of the farthest class and, of several classes, of the first and the last."""
        missing, tiny = prediction.missing & scorable, np.finfo(float).eps
        truth, ends = truth[missing], (0, classes - 1)
        fills = [farther := np.where(truth > classes - 1 - truth, *ends)]
        if classes > 2:
            fills += [np.where(truth == end, farther, end) for end in ends]
        for fill in fills:
            prob = np.eye(classes)[fill] * (1 - classes * tiny) + tiny
            yield prediction.filled(missing, estimate=fill, prob=prob)

    def loss(self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None) -> float:
        """The log loss."""
        assert prediction.prob is not None
        of_truth = np.maximum(prediction.prob[np.arange(len(truth)), truth], np.finfo(float).eps)
        return float(np.average(-np.log(of_truth), weights=weights))

    def present_classes(self, encoded: NDArray[Any]) -> tuple[int, ...]:
        """The distinct positions that occur in `encoded`."""
        return tuple(np.flatnonzero(np.bincount(encoded)).tolist())

    def with_default_event(self) -> Self:
        """The outcome with its first class as the event, unless another was named."""
        return replace(self, event=self.event or 0)

    def with_event(self, event_level: EventLevel) -> Self:
        """The outcome with its event named. A class's label wins over "first" and "second"."""
        if event_level is None:
            return self
        (event,) = locate([event_level], self.levels)
        if event == UNSEEN and event_level in ("first", "second")[: len(self.levels)]:
            event = int(event_level == "second")
        if event == UNSEEN:
            raise SpecError(
                f"`event_level` is {event_level!r}, but the classes of {self.name!r} are "
                f"{listing(self.levels)}.{did_you_mean(event_level, self.levels)} "
                'Give one of them, "first" or "second".'
            )
        return replace(self, event=event)
