"""Serialize a job for other processes, so that its data is sent and unpickled once."""

import pickle
import threading
import uuid
from dataclasses import dataclass

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from tidyboost.engines.registry import registrations, restore_registrations
from tidyboost.evaluation.backends.threads import thread_pools
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Job, Task
from tidyboost.evaluation.worker import run_task

_unpacking = threading.Lock()


@dataclass
class SerializedJob:
    """A pickled job, as it is sent to worker processes.

    Attributes:
        name: A unique name, by which a worker recognizes a job that it already has.
        packed: The pickle. It is an array, which joblib gives its workers as a memory-mapped file.
        registry: The pickled engines and models that are registered. A spec holds only its
            engine's name, and a worker has not run the user's `register_engine` calls.
    """

    name: str
    packed: NDArray[np.uint8]
    registry: bytes
    _job: Job | None = None

    @classmethod
    def of(cls, job: Job) -> "SerializedJob":
        """Serialize a job, including any functions and classes from the user's script."""
        packed = np.frombuffer(pack(job), np.uint8)
        return cls(f"tidyboost-{uuid.uuid4().hex}", packed, pack(registrations()))

    def run(self, packed_task: bytes) -> list[FoldResult]:
        """Run a task in this process, on one thread."""
        with _unpacking:
            if self._job is None:
                restore_registrations(pickle.loads(self.registry))
                self._job = pickle.loads(self.packed.data)
        task: Task = pickle.loads(packed_task)
        engine = task.fit.config.workflow.extract_spec_parsnip().load_engine()
        thread_pools(engine.engine_classes).limit(limits=1)
        return run_task(self._job, task, 1)

    def cancel(self) -> None:
        """Stop the job's tasks in this process."""
        if self._job:
            self._job.workspace.cancel.set()


def pack(value: object) -> bytes:
    """Pickle a value in this process, where a failure gives a clear error and not a broken pool."""
    return bytes(cloudpickle.dumps(value))
