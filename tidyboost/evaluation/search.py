"""The definition of a search, and the history of its candidates and their results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.outcome import Outcome
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.pooling import pool
from tidyboost.evaluation.records import FoldResult, Note
from tidyboost.evaluation.unscored import skipped_by_all, worst_case
from tidyboost.fitting.outcome_units import OutcomeUnits
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.resampling.splits import Plan
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True, eq=False)
class Search:
    """Everything that determines a candidate's scores. `control.seed` is always set.

    Attributes:
        final: Whether it is a last fit, which keeps its model and has the seed of a plain `fit`.
        pooled: Whether the predictions of all the folds are scored together. See `pooling`.
        keeps_models: Whether its candidates have workflows of their own, of any engine, whose
            fold models are kept.
        eval_time: The times at which probabilities of survival are predicted and scored.
    """

    workflow: WorkflowLike
    plan: Plan
    metrics: object
    control: Control
    final: bool = False
    pooled: bool = False
    keeps_models: bool = False
    eval_time: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class SearchHistory:
    """A search's candidates and their results. `TuneResults` is the user's view of this.

    Attributes:
        records: The result of each (candidate, fold) pair, in order of candidate and then fold.
        pending: The pairs that a search which was cut short had yet to score.
        units: The units that a numeric outcome was scored in, if they are known.
    """

    search: Search
    parameters: ParameterSet
    outcome: Outcome
    scorer: Scorer
    candidates: tuple[Candidate, ...]
    records: tuple[FoldResult, ...]
    pending: frozenset[tuple[int, int]] = frozenset()
    units: OutcomeUnits | None = None

    def only(self, numbers: Iterable[int]) -> "SearchHistory":
        """The history of some candidates, renumbered from 0 in the order given."""
        new = {int(old): new for new, old in enumerate(numbers)}
        kept = (record for record in self.records if record.candidate in new)
        records = [replace(record, candidate=new[record.candidate]) for record in kept]
        return replace(
            self,
            candidates=tuple(self.candidates[old] for old in new),
            records=tuple(sorted(records, key=lambda record: record.candidate)),
            pending=frozenset((new[old], fold) for old, fold in self.pending if old in new),
        )

    @cached_property
    def scores(self) -> Floats:
        """Scores by candidate, fold and metric, with NaN where there is none."""
        return self._table(self.records)

    @cached_property
    def compared_records(self) -> tuple[FoldResult, ...]:
        """The records that candidates are ranked by.

        In a search that was cut short, means over different folds would not be fair. Those still
        in contention keep the folds that give the largest full block of candidates by folds.
        """
        if not self.pending or not self._contending.any():
            return self.records
        done = ~np.isnan(self.scores[self._contending]).all(axis=2)
        sets, counts = np.unique(done, axis=0, return_counts=True)
        shared = max(sets, key=lambda f: (f.sum() * counts[sets[:, f].all(axis=1)].sum(), f.sum()))
        kept = [r for r in self.records if shared[r.fold] or not self._contending[r.candidate]]
        return tuple(pool(kept, self.scorer) if self.search.pooled else kept)

    @cached_property
    def compared(self) -> Floats:
        """The scores of the `compared_records`."""
        return self._table(self.compared_records) if self.pending else self.scores

    @cached_property
    def skipped(self) -> list[frozenset[tuple[int, int]]]:
        """By candidate: each compared fold where it left rows unscored, with those rows."""
        found: list[list[tuple[int, int]]] = [[] for _ in self.candidates]
        for record in self.compared_records:
            if record.unscored:
                found[record.candidate].append((record.fold, record.unscored.rows))
        return [frozenset(each) for each in found]

    def eligible_records(self, metric: int) -> list[FoldResult]:
        """The compared records of the candidates that may be selected by a metric."""
        return [r for r in self.compared_records if self.eligible[r.candidate, metric]]

    def fair_scores(self, metric: int, shared: Mapping[int, int] | None = None) -> Floats:
        """Compared scores by candidate and fold, at their worst if another scored more rows.

        When other searches are compared too, `shared` has the rows that all candidates skipped.
        """
        if not any(self.skipped):
            return self.compared[:, :, metric]
        shared = skipped_by_all(self.eligible_records(metric)) if shared is None else shared
        scores = worst_case(self.compared, self.compared_records, shared, self.scorer.directions)
        return scores[:, :, metric]

    @cached_property
    def eligible(self) -> NDArray[np.bool_]:
        """By candidate and metric: whether it is complete, and meets the sampler's constraints."""
        eligible = self.complete.copy()
        eligible[[record.candidate for record in self.records if not record.feasible]] = False
        return eligible

    @cached_property
    def complete(self) -> NDArray[np.bool_]:
        """By candidate and metric: whether it has a score on every fold where any other does."""
        scored = ~np.isnan(self.compared)
        if self.pending:
            scored &= self._contending[:, None, None]
        counts = scored.sum(axis=1)
        return np.asarray((counts == scored.any(axis=0).sum(axis=0)) & (counts > 0))

    def _table(self, records: Iterable[FoldResult]) -> Floats:
        shape = len(self.candidates), len(self.search.plan), len(self.scorer.names)
        return score_table(records, shape)

    @cached_property
    def _contending(self) -> NDArray[np.bool_]:
        """By candidate: whether it has, or was to get, a score on every fold that has any."""
        expected = np.asarray(~np.isnan(self.scores).all(axis=2))
        begun = expected.any(axis=0)
        expected[tuple(np.array(list(self.pending)).T)] = True
        return np.asarray(expected[:, begun].all(axis=1))

    @cached_property
    def notes(self) -> list[tuple[int | None, int, Note]]:
        """Each note with its candidate (None for all of them) and fold."""
        given = [(r.candidate, r.fold, note) for r in self.records for note in r.notes]
        # Candidates share a fold's preprocessing, and so any warning about it.
        kind = "preprocessor", "warning"
        counts = Counter((f, note) for _, f, note in given if (note.location, note.type) == kind)
        on_fold = Counter(record.fold for record in self.records)
        shared = {(fold, note) for (fold, note), n in counts.items() if n == on_fold[fold] > 1}
        entries = ((None if (fold, note) in shared else n, fold, note) for n, fold, note in given)
        return [*dict.fromkeys(entries), *self._undefined_notes()]

    def _undefined_notes(self) -> Iterator[tuple[int | None, int, Note]]:
        """Yield a note for each metric that is NaN although the fit succeeded."""
        ran = np.zeros(self.scores.shape[:2], bool)
        for record in self.records:
            ran[record.candidate, record.fold] = record.scores is not None
        undefined = np.isnan(self.scores) & ran[:, :, None]
        if self.search.pooled:  # one note will do, and a lone fold is scored by a nested search
            undefined &= (undefined.cumsum(axis=1) == 1) & (len(self.search.plan) > 1)
        left_out = undefined.any(axis=0) & np.isnan(self.scores).all(axis=0)
        where = "the pooled rows" if self.search.pooled else "this fold, which is left out of it"
        for fold, metric in np.argwhere(left_out).tolist():
            text = f"{self.scorer.labels[metric]} is undefined on {where}."
            yield None, fold, Note("metrics", "warning", text)
        for candidate, fold, metric in np.argwhere(undefined & ~left_out).tolist():
            text = f"{self.scorer.labels[metric]} is undefined, so the candidate ranks last by it."
            yield candidate, fold, Note("metrics", "warning", text)


def score_table(records: Iterable[FoldResult], shape: tuple[int, int, int]) -> Floats:
    """The records' scores by candidate, fold and metric, with NaN where there is none."""
    scores = np.full(shape, np.nan)
    for record in records:
        if record.scores is not None:
            scores[record.candidate, record.fold] = record.scores
    return scores
