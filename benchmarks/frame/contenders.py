"""The three kinds of contender: a function, code in R, and a script in a fresh process.

`start(cores)` gives a function that makes one run and returns its readings: "wall" and "cpu"
seconds, a "score", and any other quantities.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from unittest.mock import patch

from threadpoolctl import threadpool_limits

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

_THREAD_COUNTS = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "R_RANGER_NUM_THREADS",
)
_REPLY = "@reply "


class Unavailable(Exception):
    """A contender needs a program or a library that is not installed."""


@dataclass(frozen=True)
class Python:
    """A function of no arguments, timed in this process.

    It returns its score (a number, an array or None), or a dict with a "score" and any other
    quantities. A "seconds" among them replaces the measured time.

    Attributes:
        cores: The cores that it may use, in place of the comparison's.
        calls: How many calls make one run, for very short work. The time is that of one call.
    """

    function: Callable[[], object]
    _: KW_ONLY
    cores: int | None = None
    calls: int = 1

    @contextmanager
    def start(self, cores):
        def run():
            with patch.dict(os.environ, LOKY_MAX_CPU_COUNT=str(cores)), threadpool_limits(cores):
                wall, cpu = time.perf_counter(), time.process_time()
                try:
                    for _ in range(self.calls):
                        value = self.function()
                except ImportError as error:
                    raise Unavailable(str(error)) from error
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            readings = value if isinstance(value, dict) else {"score": value}
            return {"wall": wall / self.calls, "cpu": cpu / self.calls, **readings}

        yield run


def with_memory(function):
    """A contender that reports its CPU time, and Python's and numpy's peak in a second call."""

    def run():
        start = time.process_time()
        function()
        seconds = time.process_time() - start
        tracemalloc.start()
        function()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return {"seconds": seconds, "MB": peak / 1e6}

    return Python(run)


@dataclass(frozen=True)
class R:
    """R code, timed inside one R session that lasts for the whole comparison.

    Its last value is its score. tidymodels is loaded, and `read_table(name)` reads a sample table.

    Attributes:
        setup: Code that runs once, untimed.
        tables: Frames to define in R, by name. Text becomes factors.
        cores: The cores that it may use, in place of the comparison's.
    """

    code: str
    _: KW_ONLY
    setup: str = ""
    tables: Mapping = field(default_factory=dict)
    cores: int | None = None

    @contextmanager
    def start(self, cores):
        if not shutil.which("Rscript"):
            raise Unavailable("Rscript is not on PATH")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "setup.R").write_text(self.setup, encoding="utf-8")
            Path(folder, "code.R").write_text(self.code, encoding="utf-8")
            for name, table in self.tables.items():
                table.to_csv(Path(folder, f"{name}.csv"), index=False, na_rep="NA")
            with subprocess.Popen(
                ["Rscript", HERE / "session.R", folder],
                cwd=ROOT,
                env=_environment(cores),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            ) as session:

                def run():
                    print(file=session.stdin, flush=True)
                    return _reply(session.stdout)

                _reply(session.stdout)
                yield run


@dataclass(frozen=True)
class Script:
    """Python code in a fresh process, timed with its start-up. Its peak memory is "MB".

    If it sets a variable `score`, that is its score, or its dict of readings as for `Python`.
    """

    code: str
    _: KW_ONLY
    cores: int | None = None

    @contextmanager
    def start(self, cores):
        def run():
            done = subprocess.run(
                [sys.executable, "-I", HERE / "launcher.py", self.code],
                cwd=ROOT,
                env=_environment(cores),
                stdout=subprocess.PIPE,
                text=True,
            )
            lines = iter(done.stdout.splitlines())
            return _reply(lines) | _reply(lines)

        yield run


def _environment(cores):
    return os.environ | dict.fromkeys(("LOKY_MAX_CPU_COUNT", *_THREAD_COUNTS), str(cores))


def _reply(lines):
    for line in lines:
        if line.startswith(_REPLY):
            reply = json.loads(line.removeprefix(_REPLY))
            if "missing" in reply:
                raise Unavailable(reply["missing"])
            return reply
    raise RuntimeError("A contender's process failed. Its own message is above.")
