"""Run tasks on the Dask cluster of joblib's backend.

They go straight to its client. Through joblib, a search would hang when Dask gives up on a task
or the worker that holds its data dies, and running fits could not be stopped.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any

from distributed import KilledWorker, WorkerPlugin, get_worker

from tidyboost.evaluation.backends.payload import SerializedJob, pack
from tidyboost.evaluation.backends.retries import Attempt
from tidyboost.evaluation.backends.threads import drain
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Task
from tidyboost.runtime.context import CancellationToken
from tidyboost.runtime.warnings import caught_warnings

_PER_CORE = 3  # tasks in flight


class JobPlugin(WorkerPlugin):
    """Holds a job on a worker. Dask sends a plugin once to each, even one that joins later."""

    def __init__(self, payload: SerializedJob) -> None:
        self.payload = payload

    def teardown(self, worker: object) -> None:
        """Stop any fit that is still running."""
        self.payload.cancel()


@contextmanager
def on_cluster(
    backend: Any, n_jobs: int, payload: SerializedJob, stop: CancellationToken
) -> Iterator[Attempt]:
    """Keep a search's data on every worker for as long as the search lasts."""
    backend.client.register_plugin(JobPlugin(payload), name=payload.name)
    try:
        yield partial(_attempt, backend, n_jobs, payload.name, stop)
    finally:
        # A worker that is dying, or a cluster that has gone, must not cost the search its results.
        with suppress(Exception):
            backend.client.unregister_worker_plugin(payload.name)


def _attempt(
    backend: Any, n_jobs: int, name: str, stop: CancellationToken, tasks: Iterator[Task]
) -> Generator[list[FoldResult], None, list[Task]]:
    """An `Attempt` that keeps a limited number of tasks in flight, for the job of this name."""
    client, finished = backend.client, SimpleQueue[Any]()
    options = {"pure": False, **backend.submit_kwargs}
    sent: dict[Any, Task] = {}
    try:
        while not stop.is_set():
            limit = n_jobs if n_jobs > 0 else _PER_CORE * (sum(client.nthreads().values()) or 1)
            for task in islice(tasks, max(limit - len(sent), 0)):
                with caught_warnings():  # Dask finds the positions of a million rows too large
                    future = client.submit(_run, name, pack(task), **options)
                sent[future] = task
                future.add_done_callback(finished.put)
            if not sent:
                break
            records, lost = [], []
            for future in drain(finished):
                task = sent.pop(future)
                try:
                    records += future.result()
                except KilledWorker:
                    lost.append(task)
            if records:
                yield records
            if lost:
                return [*lost, *sent.values()]
        return []
    finally:
        if sent:
            client.cancel(list(sent))


def _run(name: str, task: bytes) -> list[FoldResult]:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, JobPlugin)
    return plugin.payload.run(task)
