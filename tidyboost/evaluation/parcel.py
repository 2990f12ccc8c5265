"""Pack a job for other processes, so that its data is sent and unpacked once."""

import io
import pickle
import threading
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.evaluation.dispatch import thread_pools
from tidyboost.evaluation.records import Record
from tidyboost.evaluation.worker import Job, Task, run_task
from tidyboost.protocols.pipeline import Pipeline

_unpacking = threading.Lock()


@dataclass
class Parcel:
    """A pickled job. It is an array, which joblib hands to its workers as a mapped file."""

    packed: NDArray[np.uint8]
    name: str = field(default_factory=lambda: f"tidyboost-{uuid.uuid4().hex}")
    _contents: tuple[Job, Mapping[int, pd.DataFrame]] | None = None

    def run(self, packed_task: bytes) -> list[Record]:
        """Run a task in this process, on one thread."""
        with _unpacking:
            job, tables = self._contents = self._contents or pickle.loads(self.packed.data)
        task: Task = _TaskReader(packed_task, tables).load()
        engine = task.fit.config.pipeline.extract_spec_parsnip().load_engine()
        thread_pools(type(engine)).limit(limits=1)
        return run_task(job, task, 1)

    def cancel(self) -> None:
        """Stop the job's tasks in this process."""
        if self._contents:
            self._contents[0].workspace.cancel.set()


class Packer:
    """Packs a job and its tasks. A recipe holds a table, which goes with the job, not each task."""

    def __init__(self, job: Job, pipeline: Pipeline) -> None:
        self._tables: dict[int, pd.DataFrame] = {}
        _TaskWriter(self._tables, gather=True).dumps(pipeline)
        self.parcel = Parcel(np.frombuffer(cloudpickle.dumps((job, self._tables)), np.uint8))

    def pack(self, task: Task) -> bytes:
        """A task, for `Parcel.run`."""
        return _TaskWriter(self._tables, gather=False).dumps(task)


class _TaskWriter(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, tables: dict[int, pd.DataFrame], *, gather: bool) -> None:
        self._tables, self._gather, self._out = tables, gather, io.BytesIO()
        super().__init__(self._out)

    def persistent_id(self, value: object) -> int | None:
        if self._gather and isinstance(value, pd.DataFrame):
            self._tables[id(value)] = value
        return id(value) if id(value) in self._tables else None

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._out.getvalue()


class _TaskReader(pickle.Unpickler):
    def __init__(self, packed: bytes, tables: Mapping[int, pd.DataFrame]) -> None:
        super().__init__(io.BytesIO(packed))
        self._tables = tables

    def persistent_load(self, pid: Any) -> pd.DataFrame:
        return self._tables[pid]
