"""Write a file atomically, and remove the temporary files that killed processes left behind.

A writer holds a lock on its temporary file, which the system releases when the process ends. Where
there are no locks, the file counts as abandoned once nothing has been written to it for an hour.
"""

import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_TEMPORARY_NAME = re.compile(r"\.tidyboost-[0-9a-f]{16}\.tmp")
_ABANDONED_SECONDS = 3600


def is_replaceable(target: str) -> bool:
    """Whether nothing is at this path, or an ordinary file that may be written."""
    return not os.path.exists(target) or (os.path.isfile(target) and os.access(target, os.W_OK))


@contextmanager
def replacing(target: str) -> Iterator[BinaryIO]:
    """Open a temporary file, which replaces the target if the block ends without an error."""
    folder = os.path.dirname(target)
    _remove_abandoned(folder)
    while True:
        temporary = os.path.join(folder, f".tidyboost-{secrets.token_hex(8)}.tmp")
        try:
            with open(temporary, "xb") as file:
                locked = _lock(file, exclusive=True)
                if not os.path.exists(temporary):
                    continue  # another save removed it just before it was locked
                with suppress(FileNotFoundError):
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
                if not locked:
                    file.close()  # Windows renames no open file
                os.replace(temporary, target)
                return
        finally:
            with suppress(OSError):
                os.unlink(temporary)


def _remove_abandoned(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _TEMPORARY_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError), open(entry.path, "rb") as file:
                    old = time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS
                    if not _lock(file, exclusive=False):
                        if not old:
                            continue
                        file.close()  # nor does Windows remove one
                    os.unlink(entry.path)


def _lock(file: BinaryIO, *, exclusive: bool) -> bool:
    """Lock a file, and return False if locks are unsupported.

    Asking for a shared lock raises if a writer holds the file.
    """
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True
