"""Show how far a search has come."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 5

logger = logging.getLogger("tidyboost")


@contextmanager
def progress(total: int, verbose: bool | None) -> Iterator[Callable[[int], object]]:
    """A function to call with each count of finished fits."""
    if verbose is not False and _is_watched():
        from tqdm.auto import tqdm

        with tqdm(total=total, unit="fit", leave=False, delay=0.3) as bar:
            yield bar.update
    else:
        yield _lines(total) if verbose else lambda _: None


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _lines(total: int) -> Callable[[int], None]:
    if not logger.hasHandlers():
        logger.addHandler(logging.StreamHandler())
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    start, last, done = time.monotonic(), -float("inf"), 0

    def advance(count: int) -> None:
        nonlocal last, done
        done, now = done + count, time.monotonic()
        if done == total or now - last >= _SECONDS_BETWEEN_LINES:
            logger.info("%d of %d fits done in %.0f s", done, total, now - start)
            last = now

    return advance
