"""What a search was asked, and the ledger of what it found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.outcome import Outcome
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.records import Note, Record
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.pipeline import Candidate, Pipeline
from tidyboost.resampling.splits import Plan
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True)
class Search:
    """All that decides a candidate's scores. `control.seed` is set.

    `final` marks a last fit, which keeps its model and has the seed of a plain `fit`.
    """

    pipeline: Pipeline
    plan: Plan
    metrics: object
    control: Control
    final: bool = False


@dataclass(frozen=True)
class Ledger:
    """A search's candidates and records. Records are in order of candidate, then fold."""

    search: Search
    parameters: ParameterSet
    outcome: Outcome
    scorer: Scorer
    candidates: tuple[Candidate, ...]
    records: tuple[Record, ...]

    @cached_property
    def scores(self) -> Floats:
        """Scores by candidate, fold and metric, with NaN where there is none."""
        shape = len(self.candidates), len(self.search.plan), len(self.scorer.names)
        scores = np.full(shape, np.nan)
        for record in self.records:
            if record.scores is not None:
                scores[record.candidate, record.fold] = record.scores
        return scores

    @cached_property
    def complete(self) -> NDArray[np.bool_]:
        """By candidate and metric: whether it has a score on every fold where any has one."""
        scored = ~np.isnan(self.scores)
        counts = scored.sum(axis=1)
        return np.asarray((counts == scored.any(axis=0).sum(axis=0)) & (counts > 0))

    @cached_property
    def notes(self) -> list[tuple[int | None, int, Note]]:
        """Each note with its candidate (None for all of them) and fold."""
        notes: list[tuple[int | None, int, Note]] = [
            (record.candidate, record.fold, note)
            for record in self.records
            for note in record.notes
        ]
        ran = np.zeros(self.scores.shape[:2], bool)
        for record in self.records:
            ran[record.candidate, record.fold] = record.scores is not None
        undefined = np.isnan(self.scores) & ran[:, :, None]
        left_out = undefined.any(axis=0) & np.isnan(self.scores).all(axis=0)
        for fold, metric in np.argwhere(left_out).tolist():
            text = (
                f"{self.scorer.names[metric]} is undefined on this fold, which is left out of it."
            )
            notes.append((None, fold, Note("metrics", "warning", text)))
        for candidate, fold, metric in np.argwhere(undefined & ~left_out).tolist():
            text = f"{self.scorer.names[metric]} is undefined, so the candidate ranks last by it."
            notes.append((candidate, fold, Note("metrics", "warning", text)))
        return notes
