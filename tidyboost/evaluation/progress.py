"""Show a search's progress: a bar in a terminal or a notebook, and otherwise log lines."""

import logging
import math
import sys
import time
from typing import Any

from tidyboost.runtime.warnings import caught_warnings

_SECONDS_BETWEEN_LINES = 5

logger = logging.getLogger("tidyboost")


class Progress:
    """Counts finished (candidate, fold) pairs. With no `total`, it counts those asked for."""

    def __init__(self, verbose: bool | None, total: int | None = None) -> None:
        self._total, self._asked, self._done, self._reused = total or 0, 0, 0, 0
        self._start, self._last_line = time.monotonic(), -math.inf
        self._logs = bool(verbose) and not _is_interactive()
        self._bar: Any = None
        self._heading = ""
        if verbose is not False and _is_interactive():
            self._bar = _tqdm()(total=total, unit="fit", leave=False, delay=0.3)

    def expect(self, count: int) -> None:
        """Count pairs that have been asked for."""
        self._asked += count
        self._total = max(self._total, self._asked)
        if self._bar is not None and not self._heading:
            self._bar.total = self._total

    def set_heading(self, text: str) -> None:
        """Show progress in the strategy's own terms, when its number of fits is unknown."""
        self._heading = text
        if self._bar is not None:
            self._bar.set_description(text, refresh=False)

    def advance(self, count: int, reused: int = 0) -> None:
        """Count pairs that have finished, of which some came from a checkpoint."""
        self._done, self._reused = self._done + count, self._reused + reused
        if self._bar is not None:
            self._bar.update(count)
        elif self._logs and count and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._log("Running")

    def close(self, ending: str) -> None:
        """Remove the bar, or log how the search ended."""
        if self._bar is not None:
            self._bar.close()
        elif self._logs:
            self._log(ending)

    def _log(self, state: str) -> None:
        self._last_line = time.monotonic()
        reused = f" ({self._reused:,} from the checkpoint)" if self._reused else ""
        seconds = self._last_line - self._start
        count = f"{self._done:,} of {self._total:,}"
        count = f"{self._heading}, {self._done:,}" if self._heading else count
        log_line(f"{state}: {count} fits{reused} in {seconds:,.0f} s")


def log_line(text: str) -> None:
    """Show a line that the user asked for: above any bar, or through the `tidyboost` logger."""
    if _is_interactive():
        _tqdm().write(text, file=sys.stderr)
    elif logger.level <= logging.INFO:
        # The line was asked for, so it must not depend on the root's level, or on any set-up.
        record = logger.makeRecord(logger.name, logging.INFO, __file__, 0, text, (), None)
        (logger if logger.hasHandlers() else logging.StreamHandler()).handle(record)


def _tqdm() -> Any:
    with caught_warnings():  # in a notebook with no widgets, it warns that its bar is text
        from tqdm.auto import tqdm

    return tqdm


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
