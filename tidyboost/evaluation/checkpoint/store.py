"""One search's use of a checkpoint: find the fits that it can reuse, and store the others.

A fit has two keys. `model` is known before any work. `data` is the digest of a fold's rows after
preprocessing, which only a worker has. So a task carries every stored fit of its model, and the
worker picks the one whose `data` matches.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from types import FunctionType

from tidyboost.errors import SpecError, warn
from tidyboost.evaluation.checkpoint import serialization
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.evaluation.checkpoint.file import CheckpointFile, Row, Writer
from tidyboost.evaluation.records import CachedFit, FoldResult
from tidyboost.evaluation.schedule import Config
from tidyboost.evaluation.search import SearchHistory
from tidyboost.protocols.workflow import Candidate
from tidyboost.saving.verbs import to_bytes
from tidyboost.scoring.metric import Metric


class CheckpointStore:
    """Records one search in a checkpoint file. Its `history` may still be empty."""

    def __init__(self, file: CheckpointFile, history: SearchHistory) -> None:
        self._file, self._search, scorer = file, history.search, history.scorer
        self._engine = self._search.workflow.extract_spec_parsnip().load_engine().name
        methods = zip(
            scorer.metrics, scorer.estimators, scorer.events, scorer.settings, strict=True
        )
        self._metrics = [None if self._search.pooled else _metric_key(*each) for each in methods]
        self._next_report = 0.0
        self._folds = [split.id for split in self._search.plan]
        self._candidates: dict[int, str] = {}
        self._models: dict[int, str] = {}
        with file.writing():
            ((self._id,),) = file.query("SELECT coalesce(max(id), 0) + 1 FROM searches")
            file.insert("searches", [(self._id, serialization.search_body(history))])
            # Kept in memory, so that a new fit never waits on the file while it is being written.
            self._earlier_names = {name for (name,) in file.query("SELECT name FROM fits")}
            self._earlier_models = {model for (model,) in file.query("SELECT model FROM fits")}
        self._writer = Writer(file)

    def close(self) -> None:
        """Finish writing."""
        self._writer.close()

    @property
    def needs_predictions(self) -> bool:
        """Whether a metric is the user's own, or pooled, and so is never taken from the file."""
        return None in self._metrics

    def enter(self, number: int, values: Candidate, config: Config | None) -> None:
        """Record a candidate and compute its key, once. `config` is None if it is invalid."""
        if number in self._candidates:
            return
        if config and not self._search.final:
            self._models[number] = self._model_key(config)
        self._candidates[number] = serialization.candidate_body(values)
        self._insert("candidates", [(self._id, number, self._candidates[number])])

    def expect(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Note the (candidate, fold) pairs that are about to be scored."""
        self._insert("scores", [(self._id, *pair, "null") for pair in pairs])

    def stored(self, numbers: Iterable[int], fold: int) -> Mapping[int, Sequence[CachedFit]] | None:
        """Each candidate's stored fits. None for a last fit, which needs the model itself."""
        if self._search.final:
            return None
        return {number: self._usable(self._model(number, fold)) for number in numbers}

    def save(self, records: Sequence[FoldResult]) -> None:
        """Store records. A failure is never reused, since it may not happen again."""
        fits = [self._fit_row(record) for record in records if record.data]
        self._insert("fits", fits)
        self.report([r for r in records if r.scores is None or not self._search.pooled])
        if not all(record.reused for record in records):
            self._writer.commit()
        # A search that keeps models adapts its candidates to the time, so their names may recur.
        if not self._search.keeps_models and any(row[0] in self._earlier_names for row in fits):
            self._earlier_names.clear()
            warn(
                f"The checkpoint {self._file.path} has fits of these candidates that cannot be "
                "used: the data, the model, the seed, tidyboost or a library has changed, or they "
                "lack a metric or predictions. They are kept, and the candidates are fitted again."
            )

    def report(self, records: Iterable[FoldResult]) -> None:
        """Write records to this search's scores, replacing any that are there."""
        rows = [(self._id, r.candidate, r.fold, serialization.score_body(r)) for r in records]
        self._insert("scores", rows)

    def report_pooled(self, history: Callable[[], SearchHistory]) -> None:
        """Update the pooled scores, seldom enough that it takes at most 5% of the time."""
        if (start := time.monotonic()) >= self._next_report:
            self.report(history().records)
            self._next_report = start + 20 * (time.monotonic() - start)

    def forget(self, numbers: Iterable[int]) -> None:
        """Take candidates out of this search's scores. Their fits stay."""
        sql = "DELETE FROM scores WHERE search = ? AND candidate = ?"
        for number in numbers:
            self._writer.add(partial(self._file.query, sql, self._id, number))

    def _insert(self, table: str, rows: list[Row]) -> None:
        self._writer.add(partial(self._file.insert, table, rows))

    def _usable(self, model: str) -> list[CachedFit]:
        """A model's stored fits that have the scores or the predictions that this search needs."""
        if model not in self._earlier_models:
            return []
        sql = "SELECT data, body, arrays FROM fits WHERE model = ? ORDER BY rowid DESC"
        with self._file.guarded():
            rows, keys = self._file.query(sql, model), self._metrics
            fits = [serialization.read_fit(data, body, raw, keys) for data, body, raw in rows]
        if self._search.keeps_models:
            return [fit for fit in fits if fit.model]
        required = self._search.control.save_pred
        return [fit for fit in fits if fit.prediction or not (required or fit.scores is None)]

    def _fit_row(self, record: FoldResult) -> Row:
        """A row of `fits`. Its name stays the same when the data or the code changes."""
        candidate = self._search.control.label, self._engine, self._candidates[record.candidate]
        name = f"{digest_of(candidate)}/{self._folds[record.fold]}"
        model = self._model(record.candidate, record.fold)
        saved = to_bytes(record.kept.model) if record.kept else b""
        return name, model, record.data, *serialization.fit_body(record, self._metrics, saved)

    def _model(self, number: int, fold: int) -> str:
        return f"{self._models[number]}/{self._folds[fold]}"

    def _model_key(self, config: Config) -> str:
        """A digest of the workflow, less its preprocessor, which the data's digest covers."""
        workflow, tag = config.workflow, self._search.control.checkpoint_tag
        assert is_dataclass(workflow)
        preprocessor = workflow.extract_preprocessor()
        parts = [getattr(workflow, field.name) for field in fields(workflow)]
        parts = [part for part in parts if part is not preprocessor]
        # These change nothing that `data` misses, but spare a task the fits of other settings.
        ids = [tunable.id for tunable in self._search.workflow.extract_preprocessor().tunables()]
        setting = serialization.candidate_body({id: config.values[id] for id in ids})
        if config.keep:  # a stored model includes its fitted preprocessor
            parts.append(preprocessor)
        return digest_of((parts, setting, tag), tagged=tag is not None)


def _metric_key(
    metric: Metric, estimator: str, event: int | None, settings: Mapping[str, object]
) -> str | None:
    """The key that a metric's scores are stored under. None for a user's, which may change."""
    kernel = metric.kernel
    if metric.by is not None:  # its groups may change too, and no digest covers them
        return None
    if not (isinstance(kernel, FunctionType) and kernel.__module__.startswith("tidyboost.")):
        return None
    try:
        parts = type(metric), kernel, metric.options, metric.na_rm, estimator, event, settings
        return f"{metric.name}/{digest_of(parts)}"
    except SpecError:
        return None
