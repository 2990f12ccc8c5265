"""Train one booster on each fold in step, and score every round, as `xgb.cv` does."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, islice
from typing import Any

from tidyboost.errors import SpecError, TidyboostError, wrap_errors
from tidyboost.evaluation.assessment import assess
from tidyboost.evaluation.backends.threads import thread_budget, thread_pools
from tidyboost.evaluation.folds import open_fold
from tidyboost.evaluation.records import FoldResult, Note
from tidyboost.evaluation.schedule import Config
from tidyboost.evaluation.tasks import Fold, Job
from tidyboost.fitting.input_pipeline import EncodedBatch
from tidyboost.fitting.survival import at_times, weights_of
from tidyboost.fitting.training import native_data
from tidyboost.protocols.booster import Booster
from tidyboost.runtime.context import CancelledError
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.fitted import learn_tailor
from tidyboost.tailors.spec import tailor_of


class BoostingCV(ExitStack):
    """The boosters of all folds, as they are trained. Candidate `k` has `k + 1` rounds.

    Each fold stays on one thread, since xgboost ties its random state and its prediction cache to
    a thread. No more folds run at once than the thread budget allows.
    """

    def __init__(self, job: Job, config: Config, folds: list[Fold], *, save_pred: bool) -> None:
        super().__init__()
        engine = config.workflow.extract_spec_parsnip().load_engine()
        assert isinstance(engine, Booster)
        budget = thread_budget(job.control.n_jobs)
        threads, pools = max(budget // len(folds), 1), thread_pools(engine.engine_classes)
        self.enter_context(pools.limit(limits=threads))
        self._semaphore = threading.Semaphore(budget)
        self._fits = [_rounds(job, config, engine, f, threads, save_pred) for f in folds]
        threaded = budget > 1 or engine.draws_by_thread(config.args)
        self._threads = [ThreadPoolExecutor(1, "tidyboost") for _ in folds if threaded]
        for thread in self._threads:
            thread.submit(pools.limit, limits=threads)  # OpenMP's limit is per thread
            self.callback(thread.shutdown, wait=False, cancel_futures=True)

    def advance(self, rounds: int) -> list[list[FoldResult]]:
        """Train more rounds, and return each fold's records: fewer if it fails or is stopped."""
        if not self._threads:
            return [self._advance(fit, rounds) for fit in self._fits]
        pairs = zip(self._threads, self._fits, strict=True)
        futures = [thread.submit(self._advance, fit, rounds) for thread, fit in pairs]
        return [future.result() for future in futures]

    def _advance(self, fit: Iterator[FoldResult], rounds: int) -> list[FoldResult]:
        with self._semaphore, caught_warnings() as messages:
            records = list(islice(fit, rounds))
        if messages and records:
            notes = (Note("model", "warning", text) for text in messages)
            records[0] = replace(records[0], notes=(*records[0].notes, *notes))
        return records


def _rounds(
    job: Job, config: Config, engine: Booster[Any, Any], fold: Fold, threads: int, save_pred: bool
) -> Iterator[FoldResult]:
    """Train a booster on one fold, and yield a record after each round."""
    done, location = 0, "preprocessor"
    try:
        with wrap_errors(engine.name):
            fold_data, context = open_fold(job, fold, config, threads)
            calibration = fold_data.preprocessed.calibration
            by_horizon = calibration is not None and calibration.spreads is not None
            if by_horizon or fold_data.assessment.is_recursive:
                raise SpecError(
                    "tune_iterations() scores every round on the same predictors, but forecasts "
                    "and their intervals are made anew for each number of trees. Search `trees` "
                    "with tune_grid(), which also fits once."
                )
            preprocessed, location = fold_data.preprocessed, "model"
            pipeline, train = preprocessed.input_pipeline, preprocessed.train
            analysis = EncodedBatch(train, None, pipeline.truth(train), train.dataset.score_weights)
            batches = [b for b in (fold_data.assessment, analysis, calibration) if b]
            data = native_data(engine, preprocessed, config.args, context)
            growing = engine.rounds(data, train, config.args, context)
            state, grown = next(growing)
            staged = {b: engine.staged_predictor(state, b.design, context) for b in batches}
            spec, outcome = tailor_of(config.workflow), pipeline.outcome
            assert analysis.truth is not None
            weights = weights_of(fold_data.censoring, analysis.truth, context.eval_time)
            for done in count():
                context.check()
                if grown <= done:  # a booster that has fitted its rows exactly stops growing
                    _, grown = next(growing, (state, grown))
                rounds = min(done + 1, grown)
                prediction, fitted, *raw = [
                    pipeline.restore_rows_and_classes(staged[b](rounds), b) for b in batches
                ]
                if config.workflow.tailor:
                    scale = pipeline.outcome_scale
                    tailor = learn_tailor(
                        spec, outcome, raw[0] if raw else None, calibration, scale
                    )
                    prediction = tailor.apply(prediction, fold_data.assessment, context.level)
                    fitted = tailor.apply(fitted, analysis, context.level)
                record = assess(job, done, fold, fold_data, prediction, save_pred)
                fitted = at_times(fitted, context.eval_time, weights)
                scores = job.scorer(analysis.truth, fitted, analysis.weights)
                notes = () if done else fold_data.notes + record.notes
                yield replace(record, notes=notes, analysis=scores)
    except CancelledError:
        return
    except TidyboostError as error:
        yield FoldResult.failed(done, fold.number, location, error)
