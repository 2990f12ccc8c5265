"""What is sent to a worker, and what it keeps between tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tidyboost.data.columns import Ints
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.records import CachedFit, Note
from tidyboost.evaluation.schedule import Fit
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.preprocessing import PreprocessedData
from tidyboost.fitting.validation import ValidatedData
from tidyboost.runtime.cache import Cache
from tidyboost.runtime.context import CancellationToken
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True, eq=False)
class Workspace:
    """A search's cache and stop signal. Each process that it is sent to has one of its own."""

    cache: Cache = field(default_factory=Cache)
    cancel: CancellationToken = field(default_factory=CancellationToken)

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, ()


@dataclass(frozen=True, eq=False)
class Job:
    """What every task of a search shares. `final` keeps the fitted model.

    With `predicts_only`, a task gives predictions and scores none of them.
    """

    validated: ValidatedData
    scorer: Scorer
    control: Control
    final: bool
    workspace: Workspace = field(default_factory=Workspace)
    prediction_type: str | None = None
    predicts_only: bool = False


@dataclass(frozen=True, eq=False)
class Fold:
    """A split, as row positions, with the seed of its fits."""

    number: int
    analysis: Ints
    assessment: Ints
    seed: int


@dataclass(frozen=True, eq=False)
class Task:
    """One fit on one fold. With a checkpoint, `stored` has each candidate's earlier fits."""

    fold: Fold
    fit: Fit
    save_pred: bool
    stored: Mapping[int, Sequence[CachedFit]] | None = None


@dataclass(frozen=True, eq=False)
class FoldData:
    """A fold's rows after preprocessing, and what went amiss on the way.

    `causes` remembers why rows have no prediction, as many candidates skip the same ones.
    """

    preprocessed: PreprocessedData
    assessment: EncodedBatch
    notes: tuple[Note, ...]
    causes: dict[bytes, str] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        """The memory that the rows take."""
        batches = filter(None, (self.assessment, self.preprocessed.calibration))
        return self.preprocessed.train.dataset.nbytes + sum(
            b.design.dataset.nbytes for b in batches
        )
