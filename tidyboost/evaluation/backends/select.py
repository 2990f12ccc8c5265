"""Choose where a search's tasks run: on threads, unless a `joblib.parallel_config` is active."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from tidyboost.errors import wrap_errors
from tidyboost.evaluation.backends.retries import Attempt, with_retries
from tidyboost.evaluation.backends.threads import dispatch, jobs_wanted
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Job, Task
from tidyboost.evaluation.worker import run_task
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.runtime.cache import CACHE_BYTES


@dataclass(frozen=True, eq=False)
class Backend:
    """`run` takes tasks and their count, and yields records as they finish."""

    run: Callable[[Iterable[Task], int], Generator[list[FoldResult], None, None]]
    serial: bool = False


def on_threads(job: Job, workflow: WorkflowLike, budget: int) -> Backend:
    """Threads of this process."""
    engine = workflow.extract_spec_parsnip().load_engine()
    # Each worker builds its own matrix, so on a large table the cores go to the engine instead.
    room = CACHE_BYTES // (job.validated.dataset.nbytes + 1) if engine.threaded else budget

    def run(tasks: Iterable[Task], count: int) -> Generator[list[FoldResult], None, None]:
        work, count = partial(run_task, job), min(count, room)
        for finished in dispatch(work, tasks, count, engine, budget, job.workspace.cancel):
            yield [record for records in finished for record in records]

    return Backend(run, serial=min(budget, room) <= 1)


@contextmanager
def open_workers(job: Job, workflow: WorkflowLike) -> Iterator[Backend]:
    """The workers of a whole search. With `n_jobs=1`, the work stays in this thread."""
    from joblib.parallel import get_active_backend

    backend, wanted = get_active_backend(prefer="threads")[0], jobs_wanted(job.control.n_jobs)
    if wanted == 1 or getattr(backend, "supports_sharedmem", False):
        yield on_threads(job, workflow, 1 if wanted == 1 else backend.effective_n_jobs(wanted))
        return

    def run(tasks: Iterable[Task], count: int) -> Generator[list[FoldResult], None, None]:
        with wrap_errors("Running the search on other processes"):
            yield from with_retries(attempt, tasks, job.workspace.cancel)

    with ExitStack() as stack:
        with wrap_errors("Sending the search to other processes"):
            attempt = stack.enter_context(_elsewhere(backend, wanted, job))
        yield Backend(run)


def _elsewhere(backend: Any, wanted: int, job: Job) -> AbstractContextManager[Attempt]:
    """These modules load cloudpickle, joblib and Dask."""
    from tidyboost.evaluation.backends.payload import SerializedJob

    if type(backend).__name__ == "DaskDistributedBackend":
        from tidyboost.evaluation.backends.dask import on_cluster as connect
    else:
        from tidyboost.evaluation.backends.processes import on_processes as connect
    return connect(backend, wanted, SerializedJob.of(job), job.workspace.cancel)
