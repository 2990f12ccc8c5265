"""The result of one candidate on one fold, which this package calls a record, and its parts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.prediction import Prediction
from tidyboost.errors import TidyboostError
from tidyboost.fitted.model import FittedModel
from tidyboost.protocols.engine import Args
from tidyboost.runtime.warnings import is_ignored


@dataclass(frozen=True)
class Note:
    """An error or a warning. `location` is the stage that raised it, such as "model"."""

    location: str
    type: Literal["error", "warning"]
    text: str


def as_notes(location: str, messages: Iterable[str]) -> tuple[Note, ...]:
    """A note for each warning that the user has not silenced."""
    return tuple(Note(location, "warning", text) for text in messages if not is_ignored(text))


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class HoldoutPredictions:
    """The predictions for a fold's assessment rows, with the truth and weights that score them.

    Forecasts also have each row's `horizon`, and its `scales` for `mase`, by that metric's `m`.
    """

    prediction: Prediction
    truth: NDArray[Any]
    weights: Floats | None
    horizon: Ints | None = None
    scales: Mapping[int, Floats] = field(default_factory=dict)

    @classmethod
    def concatenate(cls, parts: Sequence["HoldoutPredictions"]) -> "HoldoutPredictions":
        """Join those of several folds, end to end."""
        weights = [part.weights for part in parts if part.weights is not None]
        horizons = [part.horizon for part in parts if part.horizon is not None]
        return cls(
            Prediction.concatenate([part.prediction for part in parts]),
            np.concatenate([part.truth for part in parts]),
            np.concatenate(weights) if weights else None,
            np.concatenate(horizons) if len(horizons) == len(parts) else None,
            {m: np.concatenate([part.scales[m] for part in parts]) for m in parts[0].scales},
        )

    def take(self, rows: Ints | NDArray[np.bool_]) -> "HoldoutPredictions":
        """Select rows by position or with a boolean mask."""
        return HoldoutPredictions(
            self.prediction.take(rows),
            self.truth[rows],
            None if self.weights is None else self.weights[rows],
            None if self.horizon is None else self.horizon[rows],
            {m: each[rows] for m, each in self.scales.items()},
        )


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Unscored:
    """The assessment rows that got no prediction.

    Attributes:
        rows: A bit for each row of the fold, or of all the folds if they are pooled.
        bounds: The lowest and the highest value that each metric could have had with those rows.
    """

    rows: int
    bounds: Floats


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class FoldModel:
    """A fold's model, kept to be a member of an ensemble.

    Attributes:
        model: The model. If it stopped early, it still has every round that was trained.
        seconds: How long it took to fit.
        cut_short: Whether it was the clock that stopped it.
        path: Some points of its path, in order, each with its predictions of the assessment rows.
    """

    model: FittedModel
    seconds: float
    cut_short: bool = False
    path: tuple[tuple[Args, Prediction], ...] = ()


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class StoredModel:
    """A `FoldModel` in a checkpoint. `saved` is the content of the file that `save` would write."""

    saved: bytes
    seconds: float
    cut_short: bool


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class CachedFit:
    """A fit's results, read from a checkpoint. `data` is the digest of what it was fitted on."""

    data: str
    scores: Floats | None
    prediction: Prediction | None
    best_iteration: int | None
    notes: tuple[Note, ...]
    model: StoredModel | None = None


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class FoldResult:
    """The result of one candidate on one fold, both of which are given by position.

    Attributes:
        scores: A value for each metric, or None after a failure, whose cause is `error`.
        held: The held-out predictions, if they are kept.
        extract: What the control's `extract` function returned.
        model: The fitted model, which only a last fit keeps.
        data: The digest of the fold's data, if this is a new fit for a checkpoint to store.
        reused: Whether it came from a checkpoint.
        analysis: The scores on the training rows, which only `tune_iterations` computes.
        unscored: The rows that `scores` leave out, if there are any.
        feasible: False if the candidate violates a constraint of the search's sampler.
        kept: The fold's model, for a candidate that keeps them.
    """

    candidate: int
    fold: int
    scores: Floats | None = None
    best_iteration: int | None = None
    held: HoldoutPredictions | None = None
    notes: tuple[Note, ...] = ()
    error: TidyboostError | None = None
    extract: Any = None
    model: FittedModel | None = None
    data: str | None = None
    reused: bool = False
    analysis: Floats | None = None
    unscored: Unscored | None = None
    feasible: bool = True
    kept: FoldModel | None = None

    @classmethod
    def failed(
        cls, candidate: int, fold: int, location: str, error: TidyboostError, *notes: Note
    ) -> "FoldResult":
        """The record of a failure."""
        # A traceback would keep the failed fit's data alive for as long as the results.
        for link in (error, error.__cause__):
            if link is not None:
                link.__traceback__ = None
        note = Note(location, "error", str(error))
        return cls(candidate, fold, notes=(*notes, note), error=error)
