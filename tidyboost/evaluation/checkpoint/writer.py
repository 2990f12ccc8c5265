"""Commit changes to a checkpoint while the next fit runs, since a commit waits for the disk."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from tidyboost.evaluation.checkpoint.file import CheckpointFile

_SHARE_UNWRITTEN = 0.05


class Writer:
    """Makes changes in order. Those that pile up during one commit share the next."""

    def __init__(self, file: CheckpointFile) -> None:
        self._file, self._thread = file, ThreadPoolExecutor(1, "tidyboost-checkpoint")
        self._changes: list[Callable[[], object]] = []
        self._commits: deque[Future[None]] = deque()
        self._count = self._written = 0

    def add(self, change: Callable[[], object]) -> None:
        """Leave a change for the next commit."""
        self._changes.append(change)

    def commit(self) -> None:
        """Start a commit, and raise any earlier one's error. Waits if the disk is far behind."""
        self._count += 1
        self._commits.append(self._thread.submit(self._write_through, self._count))
        most = max(self._count * _SHARE_UNWRITTEN, 1)
        while self._commits and (self._commits[0].done() or len(self._commits) > most):
            self._commits.popleft().result()

    def close(self) -> None:
        """Write all that is left."""
        self._thread.shutdown(cancel_futures=True)
        self._write()

    def _write_through(self, count: int) -> None:
        if count > self._written:
            self._written = self._count
            self._write()

    def _write(self) -> None:
        if changes := self._changes[:]:
            with self._file.writing():
                for change in changes:
                    change()
            del self._changes[: len(changes)]  # only now, so that a failure leaves no gap
