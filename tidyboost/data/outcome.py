"""The outcome of a model, with one class for each mode.

What differs between regression and classification, outside the engines, is a method here. A new
mode is a new subclass of `Outcome`, listed in `MODES`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Ints, Values, as_floats, kind_of
from tidyboost.data.levels import (
    MISSING,
    UNSEEN,
    Level,
    as_levels,
    declares_levels,
    from_codes,
    label,
    levels_of,
    locate,
    match_levels,
)
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, FitError, SpecError, counted, did_you_mean, listing

Mode: TypeAlias = Literal["regression", "classification"]
EventLevel: TypeAlias = str | int | float | bool | None

_MAX_NUMERIC_CLASSES = 50
_PROBABILITY_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Outcome(ABC):
    """The column that a model predicts: its name, its mode and its classes.

    An engine finds it as `train.outcome`, and as the `outcome` argument of `Engine.check`. Engines
    do not see class labels: `train.y` holds positions in `levels`, and so must the `estimate` of
    the `Prediction` that they return. tidyboost converts the positions back to labels.

    Each mode is a subclass, whose methods say how its values and predictions are represented.

    Attributes:
        name: The column's name.
        levels: The classes, in order. It is empty in regression.
        event: The position in `levels` of the positive class, or None if that is not known.
        declared: Whether the user gave the order of the classes, by passing a categorical.
        mode: "regression" or "classification".
        prediction_types: The values that `predict` takes as `type`, with the default first.
        default_metrics: The names of the metrics that a search uses by default.
    """

    name: str
    levels: tuple[Level, ...] = ()
    event: int | None = None
    declared: bool = False

    mode: ClassVar[Mode]
    prediction_types: ClassVar[tuple[str, ...]]
    default_metrics: ClassVar[tuple[str, ...]]

    @staticmethod
    def from_fields(
        name: str, levels: tuple[Level, ...] = (), event: int | None = None, declared: bool = False
    ) -> "Outcome":
        """Rebuild an outcome from a saved model or a checkpoint, which do not store the mode."""
        return MODES["classification" if levels else "regression"](name, levels, event, declared)

    @classmethod
    @abstractmethod
    def learn(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Describe a training column with no missing values, or raise if it does not suit the mode.

        `text` says that a categorical column was made from plain text.
        """

    @abstractmethod
    def encode(self, values: Values) -> NDArray[Any]:
        """Convert observed values to the array that engines and metrics take."""

    @abstractmethod
    def decode(self, encoded: NDArray[Any]) -> Values:
        """Convert encoded values back to the user's kind of column."""

    @abstractmethod
    def is_observed(self, encoded: NDArray[Any]) -> NDArray[np.bool_]:
        """Which encoded values are known, so that their rows can be scored."""

    @abstractmethod
    def strata(self, values: Values) -> NDArray[Any]:
        """What a split of these rows should balance: integer codes, or floats to be binned."""

    @abstractmethod
    def prediction_names(self, type: str) -> list[str]:
        """The names of the columns of one of the `prediction_types`."""

    @abstractmethod
    def prediction_columns(self, prediction: Prediction) -> Columns:
        """All the columns that a prediction gives, such as `.pred`."""

    @abstractmethod
    def empty_prediction(self, *, probabilities: bool) -> Prediction:
        """A prediction for no rows, with the parts that an engine's would have."""

    @abstractmethod
    def prediction_fault(self, prediction: Prediction, rows: int) -> str | None:
        """Describe what is wrong with an engine's prediction of `rows` rows, or return None."""

    @abstractmethod
    def loss(self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None) -> float:
        """The loss by which a booster stops early, if its library has none of its own."""

    def residual_columns(self, prediction: Prediction, truth: NDArray[Any]) -> Columns:
        """The columns that `augment` adds when new data has the outcome."""
        return {}

    def present_classes(self, encoded: NDArray[Any]) -> tuple[int, ...]:
        """The positions in `levels` of the classes that some training rows have."""
        return ()

    def with_default_event(self) -> Self:
        """The outcome with an event, which is the first class unless another was named."""
        return self

    def with_event(self, event_level: EventLevel) -> Self:
        """The outcome with its event named: by label, or as `"first"` or `"second"`."""
        if event_level is not None:
            raise SpecError(f"`event_level` names a class, but {self.name!r} is a numeric outcome.")
        return self

    def require_event(self, user: str) -> int:
        """Return the event's position, or raise. `user` is the metric or argument needing it."""
        if self.event is None:
            metric = "" if user.startswith("`") else "the metric, "  # an argument is in backticks
            raise SpecError(
                f"{user} depends on which class is the event, and the classes of {self.name!r} "
                f"({listing(self.levels)}) have no order. Name it with "
                f"event_level={self.levels[-1]!r} (on {metric}the control or set_engine), "
                "or make the column a categorical with the event as its first level."
            )
        return self.event

    def classes(self, codes: Ints) -> pd.Categorical:
        """Convert positions in `levels` to a categorical."""
        return from_codes(codes, self.levels)

    @property
    def probability_names(self) -> list[str]:
        """The name of each class's probability column."""
        return [f".pred_{label(level)}" for level in self.levels]


class RegressionOutcome(Outcome):
    """A numeric outcome. It is encoded as floats, with NaN for a missing value."""

    mode = "regression"
    prediction_types = ("numeric",)
    default_metrics = ("rmse", "rsq")

    @classmethod
    def learn(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Describe a numeric column. Labels are refused."""
        if kind_of(values) == "nominal":
            raise DataError(
                f"The outcome {name!r} holds labels ({listing(values.categories, 3)}), but the "
                "mode is regression. Use set_mode('classification'), or convert the column to "
                "numbers."
            )
        return cls(name)

    def encode(self, values: Values) -> NDArray[Any]:
        """Convert the values to floats."""
        if kind_of(values) in ("nominal", "date"):
            raise DataError(f"The outcome {self.name!r} must hold numbers.")
        return as_floats(values)

    def decode(self, encoded: NDArray[Any]) -> Values:
        """Return the floats unchanged."""
        return encoded

    def is_observed(self, encoded: NDArray[Any]) -> NDArray[np.bool_]:
        """Which values are finite."""
        return np.asarray(np.isfinite(encoded))

    def strata(self, values: Values) -> NDArray[Any]:
        """Return the values as floats, to be binned."""
        return np.asarray(values, dtype=float)

    def prediction_names(self, type: str) -> list[str]:
        """The one name, `.pred`."""
        return [".pred"]

    def prediction_columns(self, prediction: Prediction) -> Columns:
        """The estimate, as `.pred`."""
        return {".pred": prediction.estimate}

    def residual_columns(self, prediction: Prediction, truth: NDArray[Any]) -> Columns:
        """The observed minus the predicted value, as `.resid`."""
        return {".resid": truth - prediction.estimate}

    def empty_prediction(self, *, probabilities: bool) -> Prediction:
        """A prediction with an empty array of floats."""
        return Prediction(np.empty(0))

    def prediction_fault(self, prediction: Prediction, rows: int) -> str | None:
        """There must be one float for each row, and nothing else."""
        if prediction.prob is not None or prediction.decision is not None:
            return "class probabilities or scores, in regression"
        return _array_fault("estimate", prediction.estimate, "f", (rows,))

    def loss(self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None) -> float:
        """The root mean squared error."""
        return float(np.sqrt(np.average((prediction.estimate - truth) ** 2, weights=weights)))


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
        if fault := _array_fault("estimate", estimate, "iu", (rows,)):
            return fault
        if rows and not MISSING <= estimate.min() <= estimate.max() < count:
            return f"an `estimate` that is not the position of one of its {count} classes"
        for name, scores in ("prob", prediction.prob), ("decision", prediction.decision):
            if scores is not None and (fault := _array_fault(name, scores, "f", (rows, count))):
                return fault
        prob = prediction.prob
        if prob is not None and (np.abs(prob - 0.5) > 0.5 + _PROBABILITY_TOLERANCE).any():
            return "values outside 0 to 1 as `prob`"
        return None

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


MODES: dict[Mode, type[Outcome]] = {
    outcome.mode: outcome for outcome in (ClassificationOutcome, RegressionOutcome)
}


def _array_fault(name: str, array: object, kinds: str, shape: tuple[int, ...]) -> str | None:
    if not isinstance(array, np.ndarray):
        return f"a {type(array).__name__} as `{name}`, where a numpy array is needed"
    if array.shape != shape:
        return f"an array of shape {array.shape} as `{name}`, where {shape} is needed"
    if array.dtype.kind not in kinds:
        wanted = "floats" if kinds == "f" else "integers"
        return f"an array of {array.dtype} as `{name}`, where {wanted} are needed"
    return None
