"""Run tasks on the Dask cluster of joblib's backend.

They go straight to its client. Through joblib, a search would hang when Dask gives up on a task
or the worker that holds its data dies, and running fits could not be stopped.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from distributed import KilledWorker, WorkerPlugin, get_worker

from tidyboost.evaluation.backends.payload import SerializedJob, pack
from tidyboost.evaluation.backends.retries import Attempt
from tidyboost.evaluation.backends.threads import SECONDS_BETWEEN_LOOKS
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Task
from tidyboost.runtime.context import CancellationToken
from tidyboost.runtime.warnings import caught_warnings

_TASKS_A_CORE = 3


class JobPlugin(WorkerPlugin):
    """Dask gives a plugin to every worker once, those that start later included."""

    def __init__(self, parcel: SerializedJob) -> None:
        self.parcel = parcel

    def teardown(self, worker: object) -> None:
        """Stop any fit that is still running."""
        self.parcel.cancel()


@contextmanager
def on_cluster(
    backend: Any, n_jobs: int, parcel: SerializedJob, stop: CancellationToken
) -> Iterator[Attempt]:
    """Keep a search's data on every worker for as long as the search lasts."""
    backend.client.register_plugin(JobPlugin(parcel), name=parcel.name)
    try:
        yield partial(_attempt, backend, n_jobs, parcel, stop)
    finally:
        # A worker that is dying, or a cluster that has gone, must not cost the search its results.
        with suppress(Exception):
            backend.client.unregister_worker_plugin(parcel.name)


def _attempt(
    backend: Any, n_jobs: int, parcel: SerializedJob, stop: CancellationToken, tasks: Iterator[Task]
) -> Generator[list[FoldResult], None, list[Task]]:
    client, finished = backend.client, SimpleQueue[Any]()
    sent: dict[Any, Task] = {}
    try:
        while not stop.is_set():
            room = n_jobs if n_jobs > 0 else _TASKS_A_CORE * (sum(client.nthreads().values()) or 1)
            for task in islice(tasks, max(room - len(sent), 0)):
                with caught_warnings():  # Dask finds the positions of a million rows too large
                    future = client.submit(
                        _run,
                        parcel.name,
                        pack(task),
                        **{"pure": False, **backend.submit_kwargs},
                    )
                sent[future] = task
                future.add_done_callback(finished.put)
            if not sent:
                break
            done = []
            with suppress(Empty):
                done.append(finished.get(timeout=SECONDS_BETWEEN_LOOKS))
            done += [finished.get() for _ in range(finished.qsize())]
            records, lost = [], []
            for future in done:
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
    delivery = get_worker().plugins[name]
    assert isinstance(delivery, JobPlugin)
    return delivery.parcel.run(task)
