"""Pack a job for other processes, so that its data is sent and unpacked once."""

import pickle
import threading
import uuid
from dataclasses import dataclass

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from tidyboost.evaluation.backends.threads import thread_pools
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.tasks import Job, Task
from tidyboost.evaluation.worker import run_task

_unpacking = threading.Lock()


@dataclass
class SerializedJob:
    """A pickled job. It is an array, which joblib hands to its workers as a mapped file."""

    name: str
    packed: NDArray[np.uint8]
    _job: Job | None = None

    @classmethod
    def of(cls, job: Job) -> "SerializedJob":
        """A job's parcel. A script's own functions and classes go in it too."""
        return cls(f"tidyboost-{uuid.uuid4().hex}", np.frombuffer(pack(job), np.uint8))

    def run(self, packed_task: bytes) -> list[FoldResult]:
        """Run a task in this process, on one thread."""
        with _unpacking:
            job = self._job = self._job or pickle.loads(self.packed.data)
        task: Task = pickle.loads(packed_task)
        engine = task.fit.config.workflow.extract_spec_parsnip().load_engine()
        thread_pools(engine.engine_classes).limit(limits=1)
        return run_task(job, task, 1)

    def cancel(self) -> None:
        """Stop the job's tasks in this process."""
        if self._job:
            self._job.workspace.cancel.set()


def pack(value: Job | Task) -> bytes:
    """Pickle here, where a failure is an error to explain and not a broken pool."""
    return bytes(cloudpickle.dumps(value))
