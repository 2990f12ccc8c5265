"""Refuse a matrix that would not fit in memory, before it is built."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from tidyboost.errors import DataError

_ASSUMED_MEMORY = 16 * 2**30
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def matrix_budget() -> int:
    """The bytes that one matrix may take: half the memory, since libraries copy their input.

    The memory is the machine's, or any lower limit of the container or the process.
    """
    memory = _ASSUMED_MEMORY
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            memory = min(memory, int(Path(path).read_text()))
    with suppress(ImportError):  # nor any `ulimit`
        import resource

        caps = (resource.getrlimit(each)[0] for each in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        memory = min([memory, *(cap for cap in caps if cap != resource.RLIM_INFINITY)])
    return memory // 2


def fits_in_memory(cells: int, cell_bytes: int = 8) -> bool:
    """Whether a matrix that stores this many cells is within the budget."""
    return cells * cell_bytes <= matrix_budget()


def require_memory(subject: str, cells: int, remedy: str, cell_bytes: int = 8) -> None:
    """Raise unless this many stored cells fit. `subject` says who would store them."""
    if not fits_in_memory(cells, cell_bytes):
        raise DataError(
            f"{subject} would store {cells:,} cells, or {cells * cell_bytes / 1e9:,.1f} GB, which "
            f"is more than half of this machine's memory. {remedy}"
        )
