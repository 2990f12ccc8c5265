"""Choose where a search's tasks run: on threads, unless a `joblib.parallel_config` is active."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from tidyboost.errors import wrap_errors
from tidyboost.evaluation.backends.payload import SerializedJob
from tidyboost.evaluation.backends.retries import Attempt, with_retries
from tidyboost.evaluation.backends.threads import dispatch, resolve_n_jobs
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.search import Search
from tidyboost.evaluation.tasks import Job, Task
from tidyboost.evaluation.worker import run_task
from tidyboost.runtime.cache import CACHE_BYTES


@dataclass(frozen=True, eq=False)
class Backend:
    """Where tasks run.

    Attributes:
        run: Takes tasks and their number, and yields lists of records as they finish.
        workers: How many tasks can run at once.
    """

    run: Callable[[Iterable[Task], int], Generator[list[FoldResult], None, None]]
    workers: int


def on_threads(job: Job, search: Search, budget: int) -> Backend:
    """A backend that runs tasks on at most `budget` threads of this process."""
    engine = search.workflow.extract_spec_parsnip().load_engine()
    threaded = engine.threaded or search.keeps_models
    # Each worker builds its own matrix, so on a large table the cores go to the engine instead.
    limit = CACHE_BYTES // (job.validated.dataset.nbytes + 1) if threaded else budget

    def run(tasks: Iterable[Task], count: int) -> Generator[list[FoldResult], None, None]:
        work, count = partial(run_task, job), min(count, limit)
        for finished in dispatch(work, tasks, count, engine, budget, job.workspace.cancel):
            yield [record for records in finished for record in records]

    return Backend(run, max(min(budget, limit), 1))


@contextmanager
def open_backend(job: Job, search: Search) -> Iterator[Backend]:
    """Open the backend for a whole search. With `n_jobs=1`, the work stays in this thread."""
    from joblib.parallel import get_active_backend

    backend, wanted = get_active_backend(prefer="threads")[0], resolve_n_jobs(job.control.n_jobs)
    if wanted == 1 or getattr(backend, "supports_sharedmem", False):
        yield on_threads(job, search, 1 if wanted == 1 else backend.effective_n_jobs(wanted))
        return

    def run(tasks: Iterable[Task], count: int) -> Generator[list[FoldResult], None, None]:
        with wrap_errors("Running the search on other processes"):
            yield from with_retries(attempt, tasks, job.workspace.cancel)

    with ExitStack() as stack:
        with wrap_errors("Sending the search to other processes"):
            attempt = stack.enter_context(_connect(backend, wanted, job))
        yield Backend(run, max(backend.effective_n_jobs(wanted), 2))


def _connect(backend: Any, wanted: int, job: Job) -> AbstractContextManager[Attempt]:
    """Send a job to Dask or to joblib's processes. Both libraries are slow to import."""
    if type(backend).__name__ == "DaskDistributedBackend":
        from tidyboost.evaluation.backends.dask import on_cluster as connect
    else:
        from tidyboost.evaluation.backends.processes import on_processes as connect
    return connect(backend, wanted, SerializedJob.of(job), job.workspace.cancel)
