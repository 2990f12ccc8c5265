"""`Outcome`, the base class of the modes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.levels import Level, from_codes, label
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError, listing

Mode: TypeAlias = Literal[
    "regression", "classification", "quantile regression", "censored regression"
]
EventLevel: TypeAlias = str | int | float | bool | None
EvalTime: TypeAlias = Iterable[float] | float | None

MODES: dict[Mode, type["Outcome"]] = {}
"""The class of each mode. The package fills it, once it has imported them."""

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
        levels: The classes, in order. It is empty in the other modes.
        event: The position in `levels` of the positive class, or None if that is not known.
        declared: Whether the user gave the order of the classes, by passing a categorical.
        quantile_levels: The levels of the quantiles to predict, in increasing order. It is empty
            in the other modes.
        mode: "regression", "classification", "quantile regression" or "censored regression".
        is_numeric: Whether it is a plain number, whose predictions change with its units.
        is_censored: Whether it is made from two columns, of times and of events.
        prediction_types: The values that `predict` takes as `type`, with the default first.
        default_metrics: The names of the metrics that a search uses by default.
    """

    name: str
    levels: tuple[Level, ...] = ()
    event: int | None = None
    declared: bool = False
    quantile_levels: tuple[float, ...] = ()
    mode: Mode = field(init=False, repr=False)  # each subclass sets it, and files store it

    is_numeric: ClassVar[bool] = False
    is_censored: ClassVar[bool] = False
    prediction_types: ClassVar[tuple[str, ...]]
    default_metrics: ClassVar[tuple[str, ...]]

    @staticmethod
    def from_fields(
        name: str,
        levels: tuple[Level, ...] = (),
        event: int | None = None,
        declared: bool = False,
        quantile_levels: tuple[float, ...] = (),
        mode: Mode | None = None,
    ) -> "Outcome":
        """Rebuild a stored outcome. With no `mode`, it is classification if it has classes."""
        kind = MODES[mode or ("classification" if levels else "regression")]
        return kind(name, levels, event, declared, quantile_levels)

    @classmethod
    @abstractmethod
    def learn(cls, name: str, values: Values, *, text: bool = False) -> Self:
        """Describe a training column with no missing values, or raise if it does not suit the mode.

        `text` says that a categorical column was made from plain text.
        """

    @abstractmethod
    def encode(self, values: Values) -> NDArray[Any]:
        """Convert observed values to the array that engines and metrics take."""

    def decode(self, encoded: NDArray[Any]) -> Values:
        """Convert encoded values back to the user's kind of column. Floats stay as they are."""
        return encoded

    def is_observed(self, encoded: NDArray[Any]) -> NDArray[np.bool_]:
        """Which encoded values are known, so that their rows can be scored."""
        return np.asarray(np.isfinite(encoded))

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

    @classmethod
    @abstractmethod
    def worst_predictions(
        cls,
        prediction: Prediction,
        truth: NDArray[Any],
        scorable: NDArray[np.bool_],
        classes: int,
        eval_time: tuple[float, ...],
    ) -> Iterator[Prediction]:
        """Fill in the missing predictions of `scorable` rows, as wrongly as their range allows.

        Metrics differ in what hurts them most, so there may be several ways.
        """

    @classmethod
    def evaluation_times(cls, eval_time: EvalTime) -> tuple[float, ...]:
        """Validate a user's `eval_time`, which most modes have no use for."""
        if eval_time is not None:
            raise SpecError("`eval_time` is for censored regression. Leave it out in this mode.")
        return ()

    def prediction_table(
        self, prediction: Prediction, eval_time: tuple[float, ...]
    ) -> tuple[Ints, Columns]:
        """Lay predictions out flat. Return the row that each line is about, and the columns."""
        return np.arange(len(prediction.estimate)), self.prediction_columns(prediction)

    def finish(self, prediction: Prediction) -> Prediction:
        """Make an engine's prediction keep the promises of the mode."""
        return prediction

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


def array_fault(name: str, array: object, kinds: str, shape: tuple[int, ...]) -> str | None:
    """Describe how a part of a prediction differs from an array of this shape and kind of type."""
    if not isinstance(array, np.ndarray):
        return f"a {type(array).__name__} as `{name}`, where a numpy array is needed"
    if array.shape != shape:
        return f"an array of shape {array.shape} as `{name}`, where {shape} is needed"
    if array.dtype.kind not in kinds:
        wanted = "floats" if kinds == "f" else "integers"
        return f"an array of {array.dtype} as `{name}`, where {wanted} are needed"
    return None


def probability_fault(name: str, prob: Floats | None) -> str | None:
    """Say so if a part of a prediction has values that are not probabilities."""
    if prob is not None and (np.abs(prob - 0.5) > 0.5 + _PROBABILITY_TOLERANCE).any():
        return f"values outside 0 to 1 as `{name}`"
    return None
