"""The evaluator, which gives a search its candidates' scores with as few fits as possible."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from tidyboost.arguments import file_path
from tidyboost.data.columns import Floats
from tidyboost.engines.arguments import key_of
from tidyboost.errors import SpecError, TidyboostError, counted, listing, warn
from tidyboost.evaluation.backends.select import on_threads, open_backend
from tidyboost.evaluation.backends.threads import thread_budget
from tidyboost.evaluation.candidates import CandidateSet
from tidyboost.evaluation.checkpoint.file import CheckpointFile
from tidyboost.evaluation.checkpoint.store import CheckpointStore
from tidyboost.evaluation.latest import as_latest
from tidyboost.evaluation.pooling import pool
from tidyboost.evaluation.progress import Progress
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.schedule import Config, Fit, schedule
from tidyboost.evaluation.search import Search, SearchHistory, score_table
from tidyboost.evaluation.shared_steps import fitted_steps
from tidyboost.evaluation.tasks import Fold, Job, Task, Workspace
from tidyboost.evaluation.unscored import skipped_by_all, worst_case
from tidyboost.fitted.fit import FINAL
from tidyboost.fitting.validation import ValidatedData
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Candidate
from tidyboost.runtime.context import CancellationToken, FitContext, unshared
from tidyboost.runtime.warnings import reportable
from tidyboost.scoring.sets import as_metric_set
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import tailor_of, threshold_id

PREDICTION_BYTES = 200 * 10**6


class Evaluator:
    """Scores (candidate, fold) pairs on request, each once, and keeps the results.

    A strategy calls `add` and `evaluate` inside `running`, and then `finish`. Creating an
    evaluator validates the data and the metrics, so bad input fails before any fitting. Outside
    `running` it is silent, and has no checkpoint and no time limit, which suits the resampling
    that an ensemble does inside its own fit.

    Args:
        search: The workflow, plan, metrics and options.
        parameters: The tuned parameters. Unknown bounds are set from the preprocessed data.
        probes: Some candidates, to fill the workflow with while the data is validated.
        within: The fit that this evaluation is part of, whose threads and cancellation it shares.
        validated: The plan's data, if it is part of a table that is already validated.

    Attributes:
        any_unscored: Whether any fit has left a row without a prediction. A candidate's score
            then depends on which others it is compared with.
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
        self._folds = range(len(search.plan))
        self._keys = {t.id: key_of(self.engine, t.name) for t in self.model.tunables()}
        self._records: dict[tuple[int, int], FoldResult] = {}
        self._pending: set[tuple[int, int]] = set()
        self._infeasible: set[int] = set()
        self._save_pred = search.control.save_pred is not False or search.pooled
        self._prediction_bytes = 0
        self.any_unscored, self._skipped = False, set[tuple[int, int]]()

        steps = unshared if within or search.keeps_models else fitted_steps(search.plan)
        self.candidates = CandidateSet(
            search, probes, validated, widest=parameters.needs_columns, fitted_steps=steps
        )
        validated, config = self.candidates.validated, self.candidates.first_config(probes)
        self.parameters = parameters.with_columns(max(validated.width, 1), validated.widths)
        self.outcome = self.candidates.scored_outcome(config)
        probabilities = self.engine.gives_probabilities(config.args)
        mode, times = self.outcome.mode, search.eval_time
        metrics = as_metric_set(
            search.metrics, mode=mode, probabilities=probabilities, eval_time=times
        )
        if threshold_id(search.workflow):
            metrics = metrics.class_metric_first()
        table = search.plan.data if any(metric.by is not None for metric in metrics) else None
        self.scorer = metrics.bind(self.outcome, times, table)
        if self.scorer.level and not tailor_of(config.workflow).gives_intervals:
            names = [metric.name for metric in metrics if metric.needs == "interval"]
            raise SpecError(
                f"{listing(names)} needs intervals, which this workflow does not give in a search. "
                "Add tailor().adjust_conformal_interval() to it."
            )

        self._within, self._stop = within, CancellationToken(within.cancel if within else None)
        self.job = Job(
            validated,
            self.scorer,
            search.control,
            search.final,
            Workspace(cancel=self._stop, fitted_steps=steps),
            prediction_type=within.prediction_type if within else None,
            predicts_only=search.pooled or within is not None,
        )
        budget = within.threads if within else thread_budget(search.control.n_jobs)
        self._backend = on_threads(self.job, search, budget)
        self._progress = Progress(verbose=False)
        self._checkpoint: CheckpointStore | None = None

    @contextmanager
    def running(
        self,
        fits: int | None = None,
        seconds: float | None = None,
        wrap: Callable[[SearchHistory], object] = lambda history: history,
    ) -> Iterator[Progress]:
        """Start the search's backend, progress display, checkpoint and time limit.

        Within another fit, it keeps that fit's threads, and is not the latest search.

        Args:
            fits: The number of (candidate, fold) pairs that there will be, if that is known.
            seconds: The strategy's own time limit, which applies as well as the control's.
            wrap: Turns the history into what `last_results` returns, for a strategy that adds
                details of its own.
        """
        control, idle = self.search.control, (self._backend, self._progress, None)
        for limit in (seconds, control.seconds):
            if limit is not None:
                self._stop.after(limit)
        with ExitStack() as stack:
            store, backend, verbose = None, self._backend, control.verbose
            if self._within:
                verbose = bool(verbose)
            elif not self.search.keeps_models:  # whose caller offers a model, and not scores
                stack.enter_context(as_latest(lambda: wrap(self.history())))
            if control.checkpoint is not None:
                path = Path(file_path("checkpoint", control.checkpoint))
                file = stack.enter_context(closing(CheckpointFile(path, create=True)))
                store = stack.enter_context(closing(CheckpointStore(file, self.history())))
            if not self._within:
                backend = stack.enter_context(open_backend(self.job, self.search))
            progress, ending = Progress(verbose, fits), "Stopped"
            self._backend, self._progress, self._checkpoint = backend, progress, store
            try:
                yield progress
                ending = "Out of time" if self.out_of_time else "Finished"
            except BaseException:
                self._stop.set()
                raise
            finally:
                self._backend, self._progress, self._checkpoint = idle
                self.job.workspace.cache.clear()  # last_results keeps this evaluator alive
                progress.close(ending)
                if store and self.search.pooled:
                    store.report(self.history().records)

    @property
    def out_of_time(self) -> bool:
        """Whether the search must stop."""
        return self._stop.is_set()

    @property
    def serial(self) -> bool:
        """Whether fits run one at a time, so that nothing is gained by asking for many at once."""
        return self.workers == 1

    @property
    def workers(self) -> int:
        """How many fits can run at once."""
        return self._backend.workers

    def stop_after(self, seconds: float) -> None:
        """Stop the search after this long from now, unless it would stop sooner."""
        self._stop.after(seconds)

    def add(self, candidates: Iterable[Candidate]) -> range:
        """Add candidates, and return their numbers. An invalid one will fail on every fold."""
        start = len(self.candidates.values)
        self.candidates.values.extend(candidates)
        return range(start, len(self.candidates.values))

    def evaluate(self, numbers: Iterable[int], folds: Iterable[int] | None = None) -> bool:
        """Score candidates on some folds (default: all), skipping the pairs that are done.

        Returns:
            False if time ran out before all of them were scored.
        """
        numbers, folds = list(numbers), list(self._folds if folds is None else folds)
        self._expect([(n, f) for f in folds for n in numbers if (n, f) not in self._records])
        if not self.out_of_time:
            work = self._schedule(numbers, folds)
            for fold, fits in work.items():
                rows = len(self.search.plan[fold].assessment_rows)
                self.keeps_predictions(rows * sum(len(fit.points) for fit in fits))
            count = sum(map(len, work.values()))
            with closing(self._backend.run(self._tasks(work), count)) as finished:
                for records in finished:
                    self._store(records)
        if self._within:
            self._within.check()
        return not self.out_of_time or all((n, f) in self._records for f in folds for n in numbers)

    def scores(
        self,
        numbers: Sequence[int],
        folds: Sequence[int],
        competitors: Iterable[int] = (),
        *,
        jackknife: bool = False,
    ) -> Floats:
        """The scores to compare, by candidate, fold and metric, with NaN where there is none.

        A candidate gets its worst-case score if it skipped a row that another of `numbers` or
        `competitors` scored. Pooled scores are over these folds together, and differ by fold only
        with `jackknife`.
        """
        everyone = [*numbers, *(competitors if self.any_unscored else ())]
        shape = len(everyone), len(self._folds), len(self.scorer.names)
        pairs = ((at, number, fold) for at, number in enumerate(everyone) for fold in folds)
        found = [(at, record) for at, n, f in pairs if (record := self._records.get((n, f)))]
        if not (self.search.pooled or self.any_unscored):
            # Copying each record, as below, would add a tenth to a search over thresholds.
            scores = np.full(shape, np.nan)
            for at, record in found:
                scores[at, record.fold] = np.nan if record.scores is None else record.scores
            return scores[:, folds]
        records = [replace(record, candidate=at) for at, record in found]
        if self.search.pooled:
            records = pool(records, self.scorer, jackknife=jackknife)
        scores = score_table(records, shape)
        scores = worst_case(scores, records, skipped_by_all(records), self.scorer.directions)
        return scores[: len(numbers), folds]

    @property
    def skips_differ(self) -> bool:
        """Whether any two fits of one fold have scored different rows."""
        return len(self._skipped) > len(dict(self._skipped))

    def failed(self, number: int) -> bool:
        """Whether a candidate has failed on any fold."""
        records = (self._records.get((number, fold)) for fold in self._folds)
        return any(record and record.error for record in records)

    def take(self, number: int, fold: int) -> FoldResult | None:
        """A pair's record, if it is done. Its fold model is handed over, and not held here."""
        if record := self._records.get((number, fold)):
            self._records[number, fold] = replace(record, kept=None)
        return record

    def adopt(self, records: list[FoldResult]) -> None:
        """Accept records that were computed elsewhere, under the numbers that `add` gave."""
        self._expect([(record.candidate, record.fold) for record in records])
        self._store(records)

    def mark_infeasible(self, number: int) -> None:
        """Flag a candidate as violating a constraint, before or after it is scored."""
        self._infeasible.add(number)
        keys = [key for fold in self._folds if (key := (number, fold)) in self._records]
        for key in keys:
            self._records[key] = replace(self._records[key], feasible=False)
        if self._checkpoint and not self.search.pooled:
            self._checkpoint.report(self._records[key] for key in keys)

    def forget(self, numbers: Iterable[int]) -> None:
        """Drop the records of candidates that the results will not have."""
        numbers = list(numbers)
        for number in numbers:
            for fold in self._folds:
                self._pending.discard((number, fold))
                if (record := self._records.pop((number, fold), None)) and record.held:
                    self._prediction_bytes -= self._row_bytes * len(record.held.truth)
        if self._checkpoint:
            self._checkpoint.forget(numbers)

    def fold(self, number: int) -> Fold:
        """A fold's row positions and seed."""
        split, seed = self.search.plan[number], self.search.control.seed
        assert seed is not None
        seed = derive_seed(seed, FINAL if self.search.final else split.id)
        return Fold(number, split.analysis_rows, split.assessment_rows, seed)

    def history(self) -> SearchHistory:
        """A snapshot of the candidates and their results so far."""
        # Copied in this order, since another thread may ask while the search runs.
        pending, found = self._pending.copy(), self._records.copy()
        records = [found[key] for key in sorted(found)]
        if self.search.pooled and len(self.search.plan) > 1:
            records = pool(records, self.scorer)
        entries = (
            tuple(self.candidates.values),
            tuple(records),
            frozenset(pending.difference(found)),
            self.candidates.validated.units,
        )
        return SearchHistory(self.search, self.parameters, self.outcome, self.scorer, *entries)

    def finish(self) -> SearchHistory:
        """Return the final history. Raises if every fit failed, and warns once of any notes."""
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
        """The fits that each fold still needs. Folds that need the same ones share a list."""
        plans: dict[tuple[int, ...], list[Fit]] = {}
        work: dict[int, list[Fit]] = {}
        for fold in folds:
            wanted = tuple(self._still_to_fit(numbers, fold))
            if wanted not in plans:
                configs = [c for n in wanted if isinstance(c := self.candidates.config(n), Config)]
                paths = self.search.control.extract is None
                plans[wanted] = schedule(configs, self.engine, self._keys, paths=paths)
            if plans[wanted]:
                work[fold] = plans[wanted]
        return work

    def _expect(self, pairs: list[tuple[int, int]]) -> None:
        """Record that some (candidate, fold) pairs are about to be scored."""
        self._pending.update(pairs)
        self._progress.expect(len(pairs))
        if self._checkpoint:
            for number in dict.fromkeys(number for number, _ in pairs):
                config = self.candidates.config(number)
                usable = config if isinstance(config, Config) else None
                self._checkpoint.enter(number, self.candidates.values[number], usable)
            self._checkpoint.expect(pairs)

    def _store(self, records: list[FoldResult]) -> None:
        """Keep records in memory, and then in the checkpoint, so a full disk loses nothing."""
        if self._infeasible:
            records = [replace(r, feasible=r.candidate not in self._infeasible) for r in records]
        for record in records:
            kept = replace(record, held=None) if record.held and not self._save_pred else record
            self._records[record.candidate, record.fold] = kept
            self._pending.discard((record.candidate, record.fold))
            if record.scores is not None:
                self._skipped.add((record.fold, rows := self._unscored_rows(record)))
                self.any_unscored |= bool(rows)
        if self._checkpoint and records:
            if self.search.pooled:
                self._checkpoint.report_pooled(self.history)
            self._checkpoint.save(records)
        self._progress.advance(len(records), sum(record.reused for record in records))

    def _unscored_rows(self, record: FoldResult) -> int:
        """A key for the rows that a record left unscored. It is zero if there are none."""
        if self.search.pooled and record.held:
            return int.from_bytes(record.held.prediction.missing.tobytes())
        return record.unscored.rows if record.unscored else 0

    def _still_to_fit(self, numbers: Iterable[int], fold: int) -> Iterator[int]:
        """Yield the candidates that need a fit on a fold, and record invalid ones as failed."""
        for number in numbers:
            if (number, fold) in self._records:
                continue
            if isinstance(error := self.candidates.config(number), TidyboostError):
                self._store([FoldResult.failed(number, fold, "arguments", error)])
            else:
                yield number

    @property
    def _row_bytes(self) -> int:
        columns = *self.outcome.levels, *self.outcome.quantile_levels, *self.search.eval_time
        return 8 * (1 + len(columns) + 2 * bool(self.scorer.level))

    def keeps_predictions(self, rows: int) -> bool:
        """Count `rows` more predictions, and return whether predictions are still kept.

        Unless the user asked for them, all are dropped once they pass `PREDICTION_BYTES`.
        """
        search = self.search
        if self._save_pred and not (search.control.save_pred or search.final or search.pooled):
            self._prediction_bytes += self._row_bytes * rows
            if self._prediction_bytes > PREDICTION_BYTES:
                self._save_pred = False
                for key, record in self._records.items():
                    self._records[key] = replace(record, held=None)
        return self._save_pred

    def _tasks(self, work: dict[int, list[Fit]]) -> Iterator[Task]:
        store = self._checkpoint
        save_pred = self._save_pred or bool(store and store.needs_predictions)
        for number, fits in work.items():
            fold = self.fold(number)
            for fit in fits:
                stored = store.stored(fit.points, number) if store else None
                yield Task(fold, fit, save_pred, stored)
