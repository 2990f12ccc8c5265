"""Give a search the scores of its candidates, doing as little work as that takes."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from tidyboost.data.outcome import Outcome
from tidyboost.engines.naming import key_of
from tidyboost.errors import TidyboostError, counted, warn
from tidyboost.evaluation.dispatch import dispatch
from tidyboost.evaluation.progress import progress
from tidyboost.evaluation.records import Record
from tidyboost.evaluation.schedule import Config, Fit, schedule, token
from tidyboost.evaluation.search import Ledger, Search
from tidyboost.evaluation.worker import Fold, Job, Task, run_task
from tidyboost.fitted.fitting import FINAL
from tidyboost.fitted.problem import Problem, engine_outcome, judge, learn, read_table
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.pipeline import Candidate
from tidyboost.running.catching import caught_warnings
from tidyboost.running.run import Run
from tidyboost.scoring.sets import as_metric_set
from tidyboost.seeds import derive_seed

PREDICTION_BYTES = 200 * 10**6


class Evaluator:
    """Scores (candidate, fold) pairs, each once, and remembers them.

    Making one judges the whole table and the metrics, so bad input fails before any fitting.

    Args:
        search: What is asked.
        parameters: What is marked for tuning. Unknown bounds are set from the preprocessed table.
        probes: Some candidates, to fill the workflow with while the table is judged.
    """

    def __init__(
        self, search: Search, parameters: ParameterSet, probes: Sequence[Candidate]
    ) -> None:
        self.search, self.model = search, search.pipeline.extract_spec_parsnip()
        self.engine = self.model.load_engine()
        self._keys = {t.id: key_of(self.engine, t.name) for t in self.model.tunables()}
        self._preprocessor_ids = [t.id for t in search.pipeline.extract_preprocessor().tunables()]
        self._settings: dict[Hashable, int] = {}
        self._candidates: list[Candidate] = []
        self._configs: list[Config | TidyboostError] = []
        self._records: dict[tuple[int, int], Record] = {}
        self._save_pred, self._prediction_bytes = search.control.save_pred is not False, 0

        self._problem = self._judge(probes, widest=parameters.needs_columns)
        self.parameters = parameters.with_columns(max(self._problem.width, 1))
        config = self._first_config(probes)
        self.outcome = self._scored_outcome(config)
        probabilities = self.engine.gives_probabilities(config.args)
        metrics = as_metric_set(search.metrics, mode=self.outcome.mode, probabilities=probabilities)
        self.scorer = metrics.bind(self.outcome)
        self.job = Job(self._problem, self.scorer, search.control, search.final)

    def add(self, candidates: Iterable[Candidate]) -> range:
        """Enter candidates, and give their numbers. One that cannot work fails on every fold."""
        start = len(self._candidates)
        for number, values in enumerate(candidates, start):
            self._candidates.append(values)
            self._configs.append(self._configure(number, values))
        return range(start, len(self._candidates))

    def evaluate(self, numbers: Iterable[int], folds: Iterable[int] | None = None) -> None:
        """Score candidates on some folds (all, by default), unless they have been."""
        numbers = list(numbers)
        folds = range(len(self.search.plan)) if folds is None else folds
        plans: dict[tuple[int, ...], list[Fit]] = {}
        work: dict[int, list[Fit]] = {}
        for fold in folds:
            wanted = tuple(self._still_to_fit(numbers, fold))
            if wanted not in plans:
                configs = [c for n in wanted if isinstance(c := self._configs[n], Config)]
                paths = self.search.control.extract is None
                plans[wanted] = schedule(configs, self.engine, self._keys, paths=paths)
            if plans[wanted]:
                work[fold] = plans[wanted]
        self._budget_predictions(work)

        count, control = sum(map(len, work.values())), self.search.control
        tasks = self._tasks(work)
        finished = dispatch(partial(run_task, self.job), tasks, count, self.engine, control.n_jobs)
        try:
            with progress(count, control.verbose) as advance:
                for records in finished:
                    self._records.update(((r.candidate, r.fold), r) for r in records)
                    advance(1)
        except BaseException:
            self.job.workspace.cancel.set()  # joblib's threads would otherwise run on
            raise

    def fold(self, number: int) -> Fold:
        """A split's rows and seed."""
        split, seed = self.search.plan[number], self.search.control.seed
        assert seed is not None
        seed = derive_seed(seed, FINAL if self.search.final else split.id)
        return Fold(number, split.analysis_rows, split.assessment_rows, seed)

    def ledger(self) -> Ledger:
        """All that has been found so far."""
        records = tuple(self._records[key] for key in sorted(self._records))
        candidates = tuple(self._candidates)
        return Ledger(self.search, self.parameters, self.outcome, self.scorer, candidates, records)

    def finish(self) -> Ledger:
        """The ledger of a search that is over. Raises if all failed; warns once of any notes."""
        ledger = self.ledger()
        errors = [record.error for record in ledger.records if record.error]
        if errors and len(errors) == len(ledger.records):
            raise errors[0]
        if ledger.notes:
            notes = sorted((note for _, _, note in ledger.notes), key=lambda note: note.type)
            texts = list(dict.fromkeys(note.text for note in notes))
            failed = f"{len(errors):,} of {len(ledger.records):,} fits failed. " if errors else ""
            lines = "".join(f"\n- {text}" for text in texts[:3])
            warn(f"{failed}collect_notes() has {counted(len(notes), 'note')}, among them:{lines}")
        return ledger

    def _judge(self, probes: Sequence[Candidate], *, widest: bool) -> Problem:
        """Judge the table as the first preprocessor setting that works leaves it."""
        pipeline, plan = self.search.pipeline, self.search.plan
        reader, sample = read_table(pipeline, plan.data, plan.identity)
        problems: list[Problem] = []
        errors: list[TidyboostError] = []
        for values in {self._setting(values): values for values in probes}.values():
            try:
                filled = pipeline.with_values({id: values[id] for id in self._preprocessor_ids})
                with caught_warnings():  # the folds will give theirs
                    _, processed = learn(filled, sample, Run())
                problems.append(judge(filled, reader, sample, processed))
            except TidyboostError as error:
                errors.append(error)
            if problems and not widest:
                break
        if not problems:
            raise errors[0]
        return max(problems, key=lambda problem: problem.width)

    def _first_config(self, probes: Sequence[Candidate]) -> Config:
        errors = []
        for values in probes:
            if isinstance(config := self._configure(-1, values), Config):
                return config
            errors.append(config)
        raise errors[0]

    def _scored_outcome(self, config: Config) -> Outcome:
        """The outcome with the metrics' event: the control's, else the engine's, else its own."""
        own, named = self._problem.outcome, self.search.control.event_level
        if own.event not in (None, config.outcome.event) and "event_level" not in config.args:
            warn(
                f"The control makes {own.levels[config.outcome.event or 0]!r} the event for the "
                "engine too, in this search only. Give event_level= to set_engine() as well, so "
                "that a later fit() agrees."
            )
        return own.with_event(config.args.get("event_level") if named is None else named)

    def _configure(self, number: int, values: Candidate) -> Config | TidyboostError:
        try:
            pipeline = self.search.pipeline.with_values(values)
            args = pipeline.extract_spec_parsnip().engine_args()
            event_level = self.search.control.event_level
            outcome = engine_outcome(self.engine, args, self._problem.outcome, event_level)
        except TidyboostError as error:
            return error
        return Config(number, values, pipeline, self._setting(values), args, outcome)

    def _setting(self, values: Candidate) -> int:
        key = tuple(token(values[id]) for id in self._preprocessor_ids)
        return self._settings.setdefault(key, len(self._settings))

    def _still_to_fit(self, numbers: Iterable[int], fold: int) -> Iterator[int]:
        for number in numbers:
            if isinstance(error := self._configs[number], TidyboostError):
                self._records[number, fold] = Record.failed(number, fold, "arguments", error)
            elif (number, fold) not in self._records:
                yield number

    def _budget_predictions(self, work: dict[int, list[Fit]]) -> None:
        """Stop keeping predictions, if nobody asked for them, before they pass the cap."""
        if not self._save_pred or self.search.control.save_pred or self.search.final:
            return
        row_bytes = 8 * (1 + len(self.outcome.levels))
        for fold, fits in work.items():
            rows = len(self.search.plan[fold].assessment_rows)
            self._prediction_bytes += row_bytes * rows * sum(len(fit.points) for fit in fits)
        if self._prediction_bytes > PREDICTION_BYTES:
            self._save_pred = False
            for key, record in self._records.items():
                self._records[key] = replace(record, held=None)

    def _tasks(self, work: dict[int, list[Fit]]) -> Iterator[Task]:
        for number, fits in work.items():
            fold = self.fold(number)
            yield from (Task(fold, fit, self._save_pred) for fit in fits)
