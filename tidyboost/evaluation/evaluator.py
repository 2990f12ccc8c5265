"""Give a search the scores of its candidates, doing as little work as that takes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.arguments import key_of
from tidyboost.errors import TidyboostError, counted, warn
from tidyboost.evaluation.backends.select import on_threads
from tidyboost.evaluation.backends.threads import thread_budget
from tidyboost.evaluation.candidates import CandidateSet
from tidyboost.evaluation.latest import as_latest
from tidyboost.evaluation.pooling import pool
from tidyboost.evaluation.progress import Progress
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.schedule import Config, Fit, schedule
from tidyboost.evaluation.search import Search, SearchHistory, score_table
from tidyboost.evaluation.session import Session, open_session
from tidyboost.evaluation.tasks import Fold, Job, Task, Workspace
from tidyboost.evaluation.unscored import skipped_by_all, worst_case
from tidyboost.fitted.fit import FINAL
from tidyboost.fitting.validation import ValidatedData
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Candidate
from tidyboost.runtime.context import CancellationToken, FitContext
from tidyboost.runtime.warnings import reportable
from tidyboost.scoring.sets import as_metric_set
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import threshold_id

PREDICTION_BYTES = 200 * 10**6


class Evaluator:
    """Scores (candidate, fold) pairs, each once, and remembers them.

    Making one judges the whole table and the metrics, so bad input fails before any fitting.
    Outside `running` it is silent, and has no checkpoint and no time limit.

    Args:
        search: What is asked.
        parameters: What is marked for tuning. Unknown bounds are set from the preprocessed table.
        probes: Some candidates, to fill the workflow with while the table is judged.
        within: The fit that this evaluation is part of, whose threads and cancellation it shares.
        validated: The plan's rows, if they are part of a table that has been judged.
    """

    def __init__(
        self,
        search: Search,
        parameters: ParameterSet,
        probes: Sequence[Candidate],
        within: FitContext | None = None,
        validated: ValidatedData | None = None,
    ) -> None:
        self.search, self.model = search, search.workflow.extract_spec_parsnip()
        self.engine = self.model.load_engine()
        self._keys = {t.id: key_of(self.engine, t.name) for t in self.model.tunables()}
        self._records: dict[tuple[int, int], FoldResult] = {}
        self._pending: set[tuple[int, int]] = set()
        self._infeasible: set[int] = set()
        self._save_pred, self._prediction_bytes = search.control.save_pred is not False, 0
        self._save_pred |= search.pooled
        self._any_unscored, self._skipped = False, set[tuple[int, int]]()

        self.roster = CandidateSet(search, probes, validated, widest=parameters.needs_columns)
        validated, config = self.roster.validated, self.roster.first_config(probes)
        self.parameters = parameters.with_columns(max(validated.width, 1), validated.widths)
        self.outcome = self.roster.scored_outcome(config)
        probabilities = self.engine.gives_probabilities(config.args)
        metrics = as_metric_set(search.metrics, mode=self.outcome.mode, probabilities=probabilities)
        if threshold_id(search.workflow):
            metrics = metrics.led_by_classes()
        self.scorer = metrics.bind(self.outcome)
        self._shape = len(search.plan), len(self.scorer.names)
        self._scores = defaultdict[int, Floats](partial(np.full, self._shape, np.nan))

        self._within, self._stop = within, CancellationToken(within.cancel if within else None)
        workspace = Workspace(cancel=self._stop)
        wanted = within.prediction_type if within else None
        later = search.pooled or within is not None
        self.job = Job(
            validated, self.scorer, search.control, search.final, workspace, wanted, later
        )
        budget = within.threads if within else thread_budget(search.control.n_jobs)
        self._session = Session(on_threads(self.job, search.workflow, budget), Progress(False))

    @contextmanager
    def running(
        self,
        fits: int | None = None,
        seconds: float | None = None,
        wrap: Callable[[SearchHistory], object] = lambda history: history,
    ) -> Iterator[Progress]:
        """Make this a user's search, with its workers, progress, checkpoint and time limit.

        Args:
            fits: How many (candidate, fold) pairs there will be, if that is known.
            seconds: The strategy's own time limit.
            wrap: Makes what `last_results` gives, if that is more than the ledger's results.
        """
        quiet = self._session
        if seconds is not None:
            self._stop.after(seconds)
        with (
            as_latest(lambda: wrap(self.history())),
            open_session(self.job, self.history(), fits) as self._session,
        ):
            try:
                yield self._session.progress
            finally:
                journal, self._session = self._session.journal, quiet
                self.job.workspace.cache.clear()  # last_results keeps this evaluator alive
                if journal and self.search.pooled:
                    journal.report(self.history().records)

    @property
    def out_of_time(self) -> bool:
        """Whether the search must stop."""
        return self._stop.is_set()

    @property
    def serial(self) -> bool:
        """Whether fits run one at a time, so that nothing is gained by asking for many at once."""
        return self._session.workers.serial

    def add(self, candidates: Iterable[Candidate]) -> range:
        """Enter candidates, and give their numbers. One that cannot work fails on every fold."""
        start = len(self.roster.values)
        self.roster.values.extend(candidates)
        return range(start, len(self.roster.values))

    def evaluate(self, numbers: Iterable[int], folds: Iterable[int] | None = None) -> bool:
        """Score candidates on some folds (all, by default), unless they have been.

        Returns:
            False if time has run out, when some of them may be left unscored.
        """
        numbers = list(numbers)
        folds = list(range(len(self.search.plan)) if folds is None else folds)
        self._expect([(n, f) for f in folds for n in numbers if (n, f) not in self._records])
        if not self.out_of_time:
            work = self._schedule(numbers, folds)
            for fold, fits in work.items():
                rows = len(self.search.plan[fold].assessment_rows)
                self.keeps_predictions(rows * sum(len(fit.points) for fit in fits))
            count = sum(map(len, work.values()))
            with closing(self._session.workers.run(self._tasks(work), count)) as finished:
                for records in finished:
                    self._enter(records)
        if self._within:
            self._within.check()
        return not self.out_of_time or all((n, f) in self._records for f in folds for n in numbers)

    def scores(
        self,
        numbers: Sequence[int],
        folds: Sequence[int],
        rivals: Iterable[int] = (),
        *,
        jackknife: bool = False,
    ) -> Floats:
        """The scores to compare, by candidate, fold and metric, with NaN where there is none.

        A score is at its worst if it skips a row that another of these, or of their `rivals`,
        scored. Pooled scores are over these folds, and differ by fold only with `jackknife`.
        """
        if not (self.search.pooled or self._any_unscored):
            return np.array([self._scores[n] for n in numbers]).reshape(-1, *self._shape)[:, folds]
        everyone = [*numbers, *(rivals if self._any_unscored else ())]
        records = [
            replace(self._records[number, fold], candidate=at)
            for at, number in enumerate(everyone)
            for fold in folds
            if (number, fold) in self._records
        ]
        if self.search.pooled:
            records = pool(records, self.scorer, jackknife=jackknife)
        scores = score_table(records, (len(everyone), *self._shape))
        scores = worst_case(scores, records, skipped_by_all(records), self.scorer.directions)
        return scores[: len(numbers), folds]

    @property
    def any_unscored(self) -> bool:
        """Whether any fit has left a row without a prediction, so that scores depend on rivals."""
        return self._any_unscored

    @property
    def skips_differ(self) -> bool:
        """Whether any two fits of one fold have scored different rows."""
        return len(self._skipped) > len(dict(self._skipped))

    def failed(self, number: int) -> bool:
        """Whether a candidate has failed on any fold."""
        records = (self._records.get((number, fold)) for fold in range(len(self.search.plan)))
        return any(record and record.error for record in records)

    def adopt(self, records: Iterable[FoldResult]) -> None:
        """Take records from an earlier search, which bear the numbers that `add` gave."""
        records = [
            replace(r, data=None, reused=False, feasible=True)
            if r.data or r.reused or not r.feasible
            else r
            for r in records
        ]
        self._expect([(record.candidate, record.fold) for record in records])
        self._enter(records)

    def rule_out(self, number: int) -> None:
        """Mark a candidate as breaking a constraint, before or after it is scored."""
        self._infeasible.add(number)
        keys = [key for fold in range(self._shape[0]) if (key := (number, fold)) in self._records]
        for key in keys:
            self._records[key] = replace(self._records[key], feasible=False)
        if self._session.journal and not self.search.pooled:
            self._session.journal.report(self._records[key] for key in keys)

    def forget(self, numbers: Iterable[int]) -> None:
        """Drop the records of candidates that the results will not have."""
        numbers = list(numbers)
        for number in numbers:
            self._scores.pop(number, None)
            for fold in range(len(self.search.plan)):
                self._pending.discard((number, fold))
                if (record := self._records.pop((number, fold), None)) and record.held:
                    self._prediction_bytes -= self._row_bytes * len(record.held.truth)
        if self._session.journal:
            self._session.journal.forget(numbers)

    def fold(self, number: int) -> Fold:
        """A split's rows and seed."""
        split, seed = self.search.plan[number], self.search.control.seed
        assert seed is not None
        seed = derive_seed(seed, FINAL if self.search.final else split.id)
        return Fold(number, split.analysis_rows, split.assessment_rows, seed)

    def history(self) -> SearchHistory:
        """All that has been found so far."""
        # Copied in this order, since another thread may ask while the search runs.
        pending, found = self._pending.copy(), self._records.copy()
        records = [found[key] for key in sorted(found)]
        if self.search.pooled and len(self.search.plan) > 1:
            records = pool(records, self.scorer)
        entries = tuple(self.roster.values), tuple(records), frozenset(pending.difference(found))
        return SearchHistory(self.search, self.parameters, self.outcome, self.scorer, *entries)

    def finish(self) -> SearchHistory:
        """The ledger of a search that is over. Raises if all failed; warns once of any notes."""
        history = self.history()
        errors = [record.error for record in history.records if record.error]
        if errors and len(errors) == len(history.records):
            raise errors[0]
        if self.out_of_time and not history.records:
            warn("Time ran out before any fit finished. Allow the search more.")
        notes = [note for _, _, note in history.notes]
        warned = reportable(dict.fromkeys(note.text for note in notes if note.type == "warning"))
        if texts := list(dict.fromkeys([n.text for n in notes if n.type == "error"] + warned)):
            failed = f"{len(errors):,} of {len(history.records):,} fits failed. " if errors else ""
            lines = "".join(f"\n- {text}" for text in texts[:3])
            warn(f"{failed}collect_notes() has {counted(len(notes), 'note')}, among them:{lines}")
        return history

    def _schedule(self, numbers: list[int], folds: list[int]) -> dict[int, list[Fit]]:
        plans: dict[tuple[int, ...], list[Fit]] = {}
        work: dict[int, list[Fit]] = {}
        for fold in folds:
            wanted = tuple(self._still_to_fit(numbers, fold))
            if wanted not in plans:
                configs = [c for n in wanted if isinstance(c := self.roster.config(n), Config)]
                paths = self.search.control.extract is None
                plans[wanted] = schedule(configs, self.engine, self._keys, paths=paths)
            if plans[wanted]:
                work[fold] = plans[wanted]
        return work

    def _expect(self, pairs: list[tuple[int, int]]) -> None:
        self._pending.update(pairs)
        self._session.progress.expect(len(pairs))
        if journal := self._session.journal:
            for number in dict.fromkeys(number for number, _ in pairs):
                config = self.roster.config(number)
                usable = config if isinstance(config, Config) else None
                journal.enter(number, self.roster.values[number], usable)
            journal.expect(pairs)

    def _enter(self, records: list[FoldResult]) -> None:
        """Memory comes before the checkpoint, so that a full disk loses nothing."""
        if ruled_out := self._infeasible:
            records = [replace(r, feasible=r.candidate not in ruled_out) for r in records]
        for record in records:
            kept = replace(record, held=None) if record.held and not self._save_pred else record
            self._records[record.candidate, record.fold] = kept
            self._pending.discard((record.candidate, record.fold))
            if record.scores is not None:
                self._scores[record.candidate][record.fold] = record.scores
                self._skipped.add((record.fold, rows := self._unscored_rows(record)))
                self._any_unscored |= bool(rows)
        if self._session.journal and records:
            if self.search.pooled:
                self._session.journal.report_pooled(self.history)
            self._session.journal.save(records)
        self._session.progress.advance(len(records), sum(record.reused for record in records))

    def _unscored_rows(self, record: FoldResult) -> int:
        """Zero if it scored all its fold's rows, and else the same for records that skip alike."""
        if self.search.pooled and record.held:
            return int.from_bytes(record.held.prediction.missing.tobytes())
        return record.unscored.rows if record.unscored else 0

    def _still_to_fit(self, numbers: Iterable[int], fold: int) -> Iterator[int]:
        for number in numbers:
            if (number, fold) in self._records:
                continue
            if isinstance(error := self.roster.config(number), TidyboostError):
                self._enter([FoldResult.failed(number, fold, "arguments", error)])
            else:
                yield number

    @property
    def _row_bytes(self) -> int:
        return 8 * (1 + len(self.outcome.levels))

    def keeps_predictions(self, rows: int) -> bool:
        """Count more predictions. Unless they were asked for, none are kept past the cap."""
        search = self.search
        if self._save_pred and not (search.control.save_pred or search.final or search.pooled):
            self._prediction_bytes += self._row_bytes * rows
            if self._prediction_bytes > PREDICTION_BYTES:
                self._save_pred = False
                for key, record in self._records.items():
                    self._records[key] = replace(record, held=None)
        return self._save_pred

    def _tasks(self, work: dict[int, list[Fit]]) -> Iterator[Task]:
        journal = self._session.journal
        save_pred = self._save_pred or bool(journal and journal.needs_predictions)
        for number, fits in work.items():
            fold = self.fold(number)
            for fit in fits:
                stored = journal.stored(fit.points, number) if journal else None
                yield Task(fold, fit, save_pred, stored)
