"""`save` and `load`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tidyboost.arguments import file_path, whole
from tidyboost.errors import MissingExtraError, NotRegisteredError, SavedFileError, SpecError, warn
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving import archive
from tidyboost.saving.decoding import Decoder
from tidyboost.saving.encoding import Encoder


def save(x: object, /, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, a prepared recipe or a tailor to a file that `load` opens.

    The file is a zip of JSON, arrays and boosters' own formats, with no pickle and no training
    table. It replaces an earlier file only once it is complete.

    Example:
        `model.save("model.zip")`
    """
    if not _is_whole(x):
        raise SpecError(
            "save() takes a fitted model, a prepared recipe or a tailor, not a "
            f"{type(x).__name__}. Call fit() or prep() first; on a blend, fit_members(); on "
            "results, fit_best() or extract_workflow()."
        )
    path, encoder = file_path("path", path), Encoder()
    archive.write(path, encoder.encode(x), encoder.members)


def load(
    path: str | os.PathLike[str],
    *,
    trusted: Iterable[str] | None = None,
    max_bytes: int = archive.MOST_BYTES,
) -> Any:
    """Open a file that `save` wrote, in this release or any earlier one. It runs no code from it.

    For an editor to complete the result, annotate it: `model: FittedModel = load(path)`.

    Args:
        path: The file.
        trusted: Needed for a `from_sklearn` model, whose arrays cannot be checked: the full names
            of any types that skops does not trust by itself. The error lists those of a file.
        max_bytes: The most that the file may unpack to. By default, 1 GiB.

    Example:
        `load("model.zip").predict(new)`
    """
    path, most_bytes = file_path("path", path), whole("max_bytes", max_bytes)
    names = None if trusted is None else _names(trusted)
    with caught_warnings() as caught, _as_damage(path, caught):
        content, members = archive.read(path, most_bytes)
        decoder = Decoder(members)
        needed = decoder.untrusted()
        if needed is not None and (names is None or not needed.issubset(names)):
            raise SavedFileError(
                f"{path!r} holds a scikit-learn estimator, which could run code or crash Python "
                "if someone has tampered with it. If you trust its source, load it with "
                f"trusted={sorted(needed)}."
            )
        if not _is_whole(loaded := decoder.decode(content)):
            raise ValueError("it holds only a part of a model")
    if caught:
        warn(f"While loading {path!r}: {caught[0]}")
    return loaded


def _is_whole(x: object) -> bool:
    return getattr(type(x), "save", None) is save


def _names(trusted: object) -> list[str]:
    names = [*trusted] if isinstance(trusted, Iterable) and not isinstance(trusted, str) else None
    if names is None or not all(isinstance(name, str) for name in names):
        raise SpecError(
            f"`trusted` must be a list of types' full names, not {trusted!r}. Load the file "
            "without it, and the error lists those that it needs."
        )
    return names


@contextmanager
def _as_damage(path: str, warned: list[str]) -> Iterator[None]:
    try:
        yield
    except (SavedFileError, MissingExtraError):
        raise
    except NotRegisteredError as error:
        raise SavedFileError(
            f"{path!r} needs an engine, a model or a step that is not registered in this process. "
            f"{error} Before loading the file, call tidyboost.extend.register_engine, "
            "register_model or register_step as the program that saved it did."
        ) from error
    except MemoryError as error:
        raise SavedFileError(f"There is not enough memory to load {path!r}.") from error
    except Exception as error:
        cause = str(error).partition("Stack trace:")[0].strip().rstrip(".")
        cause = f"{cause} is missing" if isinstance(error, KeyError) else cause
        if warned:  # which a library does when another of its versions wrote the file
            raise SavedFileError(
                f"{path!r} does not open with these libraries ({cause:.200}). Install the versions "
                f"that saved it, or fit the model again. A library warned: {warned[0]}"
            ) from error
        raise SavedFileError(
            f"{path!r} is damaged or incomplete ({cause[:200] or type(error).__name__}). "
            "Copy it again, or save the model again."
        ) from error
