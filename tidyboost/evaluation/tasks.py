"""The units of work that are sent to a worker, and what it caches between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.survival import KaplanMeier
from tidyboost.errors import TidyboostError
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.records import CachedFit, FoldResult, Note
from tidyboost.evaluation.schedule import Config, Fit
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.preprocessing import PreprocessedData
from tidyboost.fitting.validation import ValidatedData
from tidyboost.runtime.cache import Cache
from tidyboost.runtime.context import CancellationToken, StepStore, unshared
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True, eq=False)
class Workspace:
    """A search's caches and cancellation token. Each process that it is sent to gets new ones."""

    cache: Cache = field(default_factory=Cache)
    cancel: CancellationToken = field(default_factory=CancellationToken)
    fitted_steps: StepStore = unshared

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, ()


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that the tasks of one search share. It is sent to each worker once.

    Attributes:
        final: Whether this is a last fit, which keeps its fitted model.
        prediction_type: The only type of prediction that is needed, if the caller knows it.
        predicts_only: Whether tasks return predictions without scoring them.
    """

    validated: ValidatedData
    scorer: Scorer
    control: Control
    final: bool
    workspace: Workspace = field(default_factory=Workspace)
    prediction_type: str | None = None
    predicts_only: bool = False

    def dataset_for(self, config: Config) -> Dataset:
        """The whole table, as a candidate's workflow reads it."""
        rows, keep = self.validated.dataset, config.keep
        return keep.reader.reread(replace(rows, x=rows.x | keep.columns)) if keep else rows


@dataclass(frozen=True, eq=False)
class Fold:
    """One split of the plan, as row positions, with the seed of its fits."""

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

    def failed(self, location: str, error: TidyboostError, *notes: Note) -> list[FoldResult]:
        """The record of an error, for each of the task's candidates."""
        fold = self.fold.number
        return [FoldResult.failed(n, fold, location, error, *notes) for n in self.fit.points]


@dataclass(frozen=True, eq=False)
class FoldData:
    """A fold's data after preprocessing, with any warnings that it gave.

    Attributes:
        source: The whole table.
        censoring: In censored regression, the analysis rows' probability of remaining uncensored.
        censoring_weights: The weights that it gives the assessment rows at the evaluation times.
        scales: For forecasts, what `mase` divides each assessment row's error by, for each `m`.
        causes: Caches why rows have no prediction, as many candidates skip the same ones.
    """

    preprocessed: PreprocessedData
    assessment: EncodedBatch
    notes: tuple[Note, ...]
    source: Dataset
    censoring: KaplanMeier | None = None
    censoring_weights: Floats | None = None
    scales: Mapping[int, Floats] = field(default_factory=dict)
    causes: dict[bytes, str] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        """The memory that the data takes, in bytes."""
        batches = filter(None, (self.assessment, self.preprocessed.calibration))
        designs = self.preprocessed.train, *(batch.design for batch in batches)
        return sum(design.dataset.nbytes for design in designs)
