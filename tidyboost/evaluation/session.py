"""What a search holds open while it runs: its workers, its progress and its checkpoint."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tidyboost.arguments import file_path
from tidyboost.evaluation.backends.select import Backend, open_workers
from tidyboost.evaluation.progress import Progress
from tidyboost.evaluation.search import SearchHistory
from tidyboost.evaluation.tasks import Job

if TYPE_CHECKING:
    from tidyboost.evaluation.checkpoint.store import CheckpointStore


@dataclass(frozen=True, eq=False)
class Session:
    """A running search's means."""

    workers: Backend
    progress: Progress
    journal: "CheckpointStore | None" = None


@contextmanager
def open_session(job: Job, history: SearchHistory, fits: int | None) -> Iterator[Session]:
    """Start a search's clock, and open all that its control asks for."""
    control, stop, journal = job.control, job.workspace.cancel, None
    if control.seconds is not None:
        stop.after(control.seconds)
    with ExitStack() as stack:
        if control.checkpoint is not None:
            from tidyboost.evaluation.checkpoint.file import CheckpointFile  # loads SQLite
            from tidyboost.evaluation.checkpoint.store import CheckpointStore

            file = CheckpointFile(Path(file_path("checkpoint", control.checkpoint)), create=True)
            stack.callback(file.close)
            journal = stack.enter_context(closing(CheckpointStore(file, history)))
        workers = stack.enter_context(open_workers(job, history.search.workflow))
        progress, ending = Progress(control.verbose, fits), "Stopped"
        try:
            yield Session(workers, progress, journal)
            ending = "Out of time" if stop.is_set() else "Finished"
        except BaseException:
            stop.set()
            raise
        finally:
            progress.close(ending)
