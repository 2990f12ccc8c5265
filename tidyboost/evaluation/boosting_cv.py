"""Grow one booster on every fold together, scoring each round."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, islice
from typing import Any

from tidyboost.errors import TidyboostError, wrap_errors
from tidyboost.evaluation.assessing import assess
from tidyboost.evaluation.backends.threads import thread_pools
from tidyboost.evaluation.records import FoldResult, Note
from tidyboost.evaluation.schedule import Config
from tidyboost.evaluation.tasks import Fold, Job
from tidyboost.evaluation.worker import open_fold
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.preprocessing import PreprocessedData
from tidyboost.fitting.training import native_data
from tidyboost.protocols.booster import Booster
from tidyboost.runtime.context import CancelledError
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.fitted import learn_tailor
from tidyboost.tailors.spec import tailor_of


class BoostingCV(ExitStack):
    """The growing fits of all folds. Candidate `k` is the model after `k + 1` rounds.

    Each fold keeps to one thread, since xgboost ties its random draws and its remembered margins
    to a thread. No more than `budget` of them run at once.
    """

    def __init__(
        self, job: Job, config: Config, folds: list[Fold], budget: int, *, save_pred: bool
    ) -> None:
        super().__init__()
        engine = config.workflow.extract_spec_parsnip().load_engine()
        assert isinstance(engine, Booster)
        threads, pools = max(budget // len(folds), 1), thread_pools(engine.engine_classes)
        self.enter_context(pools.limit(limits=threads))
        self._turns = threading.Semaphore(budget)
        self._fits = [_rounds(job, config, engine, f, threads, save_pred) for f in folds]
        apart = budget > 1 or engine.draws_by_thread(config.args)
        self._threads = [ThreadPoolExecutor(1, "tidyboost") for _ in folds if apart]
        for thread in self._threads:
            thread.submit(pools.limit, limits=threads)  # OpenMP's limit belongs to a thread
            self.callback(thread.shutdown, wait=False, cancel_futures=True)

    def advance(self, rounds: int) -> list[list[FoldResult]]:
        """Each fold's records of its next rounds. They run short if it fails or is cancelled."""
        if not self._threads:
            return [self._advance(fit, rounds) for fit in self._fits]
        pairs = zip(self._threads, self._fits, strict=True)
        futures = [thread.submit(self._advance, fit, rounds) for thread, fit in pairs]
        return [future.result() for future in futures]

    def _advance(self, fit: Iterator[FoldResult], rounds: int) -> list[FoldResult]:
        with self._turns, caught_warnings() as messages:
            records = list(islice(fit, rounds))
        if messages and records:
            notes = (Note("model", "warning", text) for text in messages)
            records[0] = replace(records[0], notes=(*records[0].notes, *notes))
        return records


def _rounds(
    job: Job, config: Config, engine: Booster[Any, Any], fold: Fold, threads: int, save_pred: bool
) -> Iterator[FoldResult]:
    done, location = 0, "preprocessor"
    try:
        with wrap_errors(engine.name):
            fold_data, context = open_fold(job, fold, config, threads)
            preprocessed, location = fold_data.preprocessed, "model"
            held, own, apart = (
                fold_data.assessment,
                _training_batch(preprocessed),
                preprocessed.calibration,
            )
            data = native_data(engine, preprocessed, config.args, context)
            growing = engine.rounds(data, preprocessed.train, config.args, context)
            state, grown = next(growing)
            paths = {
                b: engine.staged_predictor(state, b.design, context)
                for b in (held, own, apart)
                if b
            }
            spec = tailor_of(config.workflow)
            assert own.truth is not None
            for done in count():
                context.check()
                if grown <= done:  # a booster that has fitted its rows exactly stops growing
                    _, grown = next(growing, (state, grown))
                rounds = min(done + 1, grown)
                prediction, fitted, *raw = [
                    preprocessed.input_pipeline.restore_rows_and_classes(paths[b](rounds), b)
                    for b in paths
                ]
                if config.workflow.tailor:
                    event = preprocessed.input_pipeline.outcome.event
                    tailor = learn_tailor(spec, event, raw[0] if raw else None, apart)
                    prediction, fitted = tailor.apply(prediction), tailor.apply(fitted)
                record = assess(job, done, fold, fold_data, prediction, save_pred=save_pred)
                yield replace(
                    record,
                    notes=() if done else fold_data.notes + record.notes,
                    analysis=job.scorer(own.truth, fitted, own.weights),
                )
    except CancelledError:
        return
    except TidyboostError as error:
        yield FoldResult.failed(done, fold.number, location, error)


def _training_batch(preprocessed: PreprocessedData) -> EncodedBatch:
    train = preprocessed.train
    return EncodedBatch(
        train, None, preprocessed.input_pipeline.truth(train), train.dataset.score_weights
    )
