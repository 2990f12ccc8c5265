"""The checkpoint's SQLite file. Later releases must read its format, which is in docs/jobs.md."""

import sqlite3
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from tidyboost.errors import CheckpointError, TidyboostError

APPLICATION_ID = int.from_bytes(b"TBST")
FORMAT = 1

_TABLES = {
    "searches": "id INTEGER PRIMARY KEY, body TEXT, checksum INTEGER",
    "candidates": "search INTEGER, candidate INTEGER, body TEXT, checksum INTEGER, "
    "PRIMARY KEY (search, candidate)",
    "scores": "search INTEGER, candidate INTEGER, fold INTEGER, body TEXT, checksum INTEGER, "
    "PRIMARY KEY (search, candidate, fold)",
    "fits": "name TEXT, model TEXT, data TEXT, body TEXT, arrays BLOB, checksum INTEGER",
}
_SCHEMA = (
    *(f"CREATE TABLE {table} ({columns})" for table, columns in _TABLES.items()),
    "CREATE INDEX fits_by_name ON fits (name)",
    "CREATE INDEX fits_by_model ON fits (model)",
)
_SECONDS_TO_WAIT = 60
_UNUSABLE = ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "NOLFS")

Row: TypeAlias = tuple[Any, ...]
"""The values of a table's columns, other than the checksum."""


class CheckpointFile:
    """An open checkpoint, whose whole contents have been verified. Threads may share it.

    It keeps SQLite's rollback journal, since a write-ahead log does not work on the network
    folders of clusters, and would leave a killed job's scores in a second file.
    """

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path, self._lock = path, threading.RLock()
        with self.guarded():
            if not path.is_file() and (path.exists() or not create):
                raise CheckpointError(f"There is no checkpoint file at {path}. Check the path.")
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}",
                timeout=_SECONDS_TO_WAIT,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        try:
            if create:
                self._create()
            with self.reading():
                self._check()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the connection."""
        with self._lock:
            self._db.close()

    def query(self, sql: str, *values: object) -> list[Row]:
        """Run a statement, and return its rows."""
        with self.guarded():
            return self._db.execute(sql, values).fetchall()

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Write rows over any that have the same key. Call this while `writing`."""
        if rows:
            sql = f"INSERT OR REPLACE INTO {table} VALUES ({'?, ' * len(rows[0])}?)"
            self._db.executemany(sql, ((*row, _checksum(row)) for row in rows))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A read transaction, which sees the file as it is at one moment."""
        with self.guarded(), self._db:
            self._db.execute("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A write transaction, which makes all of its changes or none."""
        with self.guarded(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Hold the lock, and turn any error from the file or its data into `CheckpointError`."""
        try:
            with self._lock:
                yield
        except TidyboostError:
            raise
        except Exception as error:
            raise self._explained(error) from error

    def _create(self) -> None:
        if self.path.stat().st_size:
            return
        with self.writing():
            if not self.path.stat().st_size:  # another job may have come first
                self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
                for statement in _SCHEMA:
                    self._db.execute(statement)

    def _check(self) -> None:
        if self.query("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise self._not_a_checkpoint()
        if (version := self.query("PRAGMA user_version")[0][0]) > FORMAT:
            raise CheckpointError(
                f"The checkpoint {self.path} has format {version}, from a later version of "
                f"tidyboost. This one reads up to {FORMAT}. Upgrade, or use another path."
            )
        # With exactly our schema, the file has no trigger or view that a query could set off.
        schema = self.query("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
        if version != FORMAT or {sql for (sql,) in schema} != set(_SCHEMA):
            raise ValueError("its tables are not a checkpoint's")
        if self.query("PRAGMA integrity_check(1)") != [("ok",)]:
            raise ValueError("it fails SQLite's integrity check")
        for table in _TABLES:
            for *row, checksum in self._db.execute(f"SELECT * FROM {table}"):
                if _checksum(row) != checksum:
                    raise ValueError(f"a row of {table} does not match its checksum")

    def _not_a_checkpoint(self) -> CheckpointError:
        return CheckpointError(
            f"{self.path} is not a tidyboost checkpoint, and is left as it is. Use another path."
        )

    def _explained(self, error: Exception) -> CheckpointError:
        code = str(getattr(error, "sqlite_errorname", "")).removeprefix("SQLITE_")
        if code == "NOTADB":
            return self._not_a_checkpoint()
        if code.startswith("BUSY"):
            remedy = "Another program holds a lock on it. Close that program, and try again."
        elif code.startswith(_UNUSABLE) or isinstance(error, OSError):
            remedy = (
                "Check that its folder exists, can be written to and has free space, and run the "
                "job again. What is stored is safe, and last_results() has any finished scores."
            )
        else:
            remedy = "It is damaged, and is left as it is. Restore a copy, or use another path."
        return CheckpointError(f"The checkpoint {self.path} cannot be used: {error}. {remedy}")


def _checksum(row: Iterable[object]) -> int:
    total = 0
    for value in row:
        total = zlib.crc32(value if isinstance(value, bytes) else f"{value}\n".encode(), total)
    return total


_MAX_UNWRITTEN_FRACTION = 0.05


class Writer:
    """Writes changes in order on a background thread. Those that queue up share one commit."""

    def __init__(self, file: CheckpointFile) -> None:
        self._file, self._thread = file, ThreadPoolExecutor(1, "tidyboost-checkpoint")
        self._changes: list[Callable[[], object]] = []
        self._commits: deque[Future[None]] = deque()
        self._count = self._written = 0

    def add(self, change: Callable[[], object]) -> None:
        """Queue a change for the next commit."""
        self._changes.append(change)

    def commit(self) -> None:
        """Start a commit, and raise any earlier one's error. Waits if the disk is far behind."""
        self._count += 1
        self._commits.append(self._thread.submit(self._write_through, self._count))
        maximum = max(self._count * _MAX_UNWRITTEN_FRACTION, 1)
        while self._commits and (self._commits[0].done() or len(self._commits) > maximum):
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
            del self._changes[: len(changes)]  # only now, so that a failure loses no change
