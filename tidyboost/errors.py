"""Exceptions and warnings, and the phrases that their messages share."""

import contextlib
import difflib
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

__all__ = [
    "AbsentNameError",
    "CheckpointError",
    "DataError",
    "FitError",
    "FormulaError",
    "MissingExtraError",
    "NotRegisteredError",
    "SavedFileError",
    "SpecError",
    "TidyboostError",
    "TidyboostWarning",
    "UnseenLevelWarning",
]

_PACKAGE = str(Path(__file__).parent)


class TidyboostError(Exception):
    """The base of every error that tidyboost raises."""


class DataError(TidyboostError, ValueError):
    """A table cannot be used as it is.

    Attributes:
        faults: The message of each problem, if the error lists several.
    """

    faults: tuple[str, ...] = ()


class SpecError(TidyboostError, ValueError):
    """An argument, or the way that a model, workflow or search is put together, is wrong."""


class NotRegisteredError(SpecError):
    """A model, an engine or a step is unknown by that name, perhaps until it is registered."""


class FormulaError(SpecError):
    """A formula or an expression cannot be read."""


class FitError(TidyboostError, RuntimeError):
    """An engine failed while fitting or predicting. Its own error is the `__cause__`."""


class CheckpointError(TidyboostError):
    """A checkpoint file cannot be read or written."""


class SavedFileError(TidyboostError):
    """`save` cannot write a file, or `load` cannot open one."""


class MissingExtraError(TidyboostError, ImportError):
    """An optional library is not installed."""


class AbsentNameError(TidyboostError, AttributeError):
    """A name from R is retired, or has no counterpart. The message gives the nearest one."""


class TidyboostWarning(UserWarning):
    """The category of every warning that tidyboost gives."""


class UnseenLevelWarning(TidyboostWarning):
    """New data has a level that the training data did not have."""


class CaughtWarning(str):
    """The text of a warning that was held back, with all else that a filter can ask of it."""

    category: type[Warning]
    filename: str
    lineno: int
    module: str


def category_of(message: str, default: type[Warning] = TidyboostWarning) -> type[Warning]:
    """The category of a caught warning, or the default for plain text."""
    return message.category if isinstance(message, CaughtWarning) else default


def warn(message: str, category: type[TidyboostWarning] = TidyboostWarning) -> None:
    """Give a warning that points at the user's own line, or a library's as the library gave it."""
    if isinstance(message, CaughtWarning) and not issubclass(message.category, TidyboostWarning):
        with suppress(TypeError):  # from a category that cannot be made from its text alone
            where = message.filename, message.lineno, message.module
            warnings.warn_explicit(message, message.category, *where)
            return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(str(message), category_of(message, category), stacklevel=level)


class Faults(list[str]):
    """Gathers the faults of a table's columns, so that one error can list them all."""

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Keep each new fault of a `DataError` that the block raises, and carry on."""
        try:
            yield
        except DataError as error:
            self.extend([each for each in error.faults or [str(error)] if each not in self])

    def raise_any(self) -> None:
        """Raise one `DataError` with every fault that was gathered, if there is any."""
        if len(self) == 1:
            raise DataError(self[0])
        if self:
            error = DataError("\n- ".join([f"The table has {len(self)} problems:", *self]))
            error.faults = tuple(self)
            raise error


def listing(items: Iterable[object], maximum: int = 8) -> str:
    """Quote the first few items, and count the rest."""
    return abridged(items, maximum, repr) or "none"


def abridged(
    items: Iterable[object], maximum: int = 8, write: Callable[[object], str] = str
) -> str:
    """Join the first few items with commas, and count the rest."""
    items = list(items)
    shown = ", ".join(map(write, items[:maximum]))
    return shown if len(items) <= maximum else f"{shown} and {len(items) - maximum:,} more"


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    spellings = {str(option).casefold(): option for option in known}
    close = difflib.get_close_matches(str(name).casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def wrap_errors(culprit: str) -> Iterator[None]:
    """Raise another library's exception as a `FitError` that names where it came from."""
    try:
        yield
    except TidyboostError:
        raise
    except Exception as error:
        text = str(error).partition("Stack trace:")[0].strip()
        raise FitError(f"{culprit} failed with {type(error).__name__}: {text}") from error
