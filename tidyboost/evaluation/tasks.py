"""What is sent to a worker, and what it keeps between tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tidyboost.data.columns import Ints
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.records import Note, Stored
from tidyboost.evaluation.schedule import Fit
from tidyboost.evaluation.stop import Stop
from tidyboost.fitted.feeding import Batch
from tidyboost.fitted.problem import Problem
from tidyboost.fitted.staging import Stage
from tidyboost.running.cache import Cache
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True, eq=False)
class Workspace:
    """A search's cache and stop signal. Each process that it is sent to has one of its own."""

    cache: Cache = field(default_factory=Cache)
    cancel: Stop = field(default_factory=Stop)

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, ()


@dataclass(frozen=True, eq=False)
class Job:
    """What every task of a search shares. `final` keeps the fitted model.

    With `predicts_only`, a task gives predictions and scores none of them.
    """

    problem: Problem
    scorer: Scorer
    control: Control
    final: bool
    workspace: Workspace = field(default_factory=Workspace)
    wanted: str | None = None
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
    stored: Mapping[int, Sequence[Stored]] | None = None


@dataclass(frozen=True, eq=False)
class Sides:
    """A fold's rows after preprocessing, and what went amiss on the way.

    `causes` remembers why rows have no prediction, as many candidates skip the same ones.
    """

    stage: Stage
    assessment: Batch
    notes: tuple[Note, ...]
    causes: dict[bytes, str] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        """The memory that the rows take."""
        batches = filter(None, (self.assessment, self.stage.calibration))
        return self.stage.train.sample.nbytes + sum(b.design.sample.nbytes for b in batches)
