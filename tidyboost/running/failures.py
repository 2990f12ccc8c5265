"""Give other libraries' exceptions as tidyboost's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidyboost.errors import FitError, TidyboostError


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Raise any foreign exception as a `FitError` that says where it came from."""
    try:
        yield
    except TidyboostError:
        raise
    except Exception as error:
        text = str(error).partition("Stack trace:")[0].strip()
        raise FitError(f"{culprit} failed with {type(error).__name__}: {text}") from error
