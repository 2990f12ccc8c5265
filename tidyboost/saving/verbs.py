"""Save a fitted object to a file, and load it again."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tidyboost.arguments import file_path, whole
from tidyboost.errors import MissingExtraError, NotRegisteredError, SavedFileError, SpecError, warn
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving import archive
from tidyboost.saving.codec import Decoder, Encoder


def save(x: object, /, path: str | os.PathLike[str]) -> None:
    """Save a fitted model, a prepared recipe or a tailor to a file that `load` can open.

    The file is a zip of JSON, arrays and the boosting libraries' own formats. It holds no pickle
    and no training table. An existing file is replaced only once the new one is complete.

    Args:
        x: A fitted model, with or without conformal intervals, a prepared recipe or a tailor.
        path: The file to write, such as "model.zip". Its folder must exist.

    Raises:
        SpecError: If the object holds a Python function, or a class that is not registered.
        SavedFileError: If the file cannot be written.

    Examples:
        >>> model = tb.linear_reg().fit("Y ~ X", tb.datasets.sine())
        >>> model.save("model.zip")
        >>> tb.load("model.zip").tidy()["term"].tolist()
        ['(Intercept)', 'X']
    """
    if not _is_savable(x):
        raise SpecError(
            "save() takes a fitted model, a prepared recipe or a tailor, not a "
            f"{type(x).__name__}. Call fit() or prep() first; on a stack, "
            "blend_predictions() and then fit_members(); on results, fit_best() or "
            "extract_workflow()."
        )
    path, encoder = file_path("path", path), Encoder()
    archive.write(path, encoder.encode(x), encoder.members)


def load(
    path: str | os.PathLike[str],
    *,
    trusted: Iterable[str] | None = None,
    max_bytes: int = archive.MAX_BYTES,
) -> Any:
    """Load an object that `save` wrote, in this release of tidyboost or an earlier one.

    Loading runs no code from the file. If the object uses an engine, a model or a step of your
    own, register that first. To get completions in an editor, annotate the result, as in
    `model: FittedModel = load(path)`.

    Args:
        path: The file to read.
        trusted: Required if the file holds a scikit-learn estimator, whose arrays cannot be
            checked: the full names of any types that skops does not trust by itself. The list may
            be empty. Default: such a file is refused, and the error gives the list.
        max_bytes: Maximum size of the unpacked file, in bytes. Default: 1073741824 (1 GiB).

    Returns:
        The fitted model, prepared recipe or tailor that was saved.

    Raises:
        SavedFileError: If the file is missing, damaged, too large or from a later release, or
            needs something that is not registered or not trusted.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.linear_reg().fit("Y ~ X", sine)
        >>> model.save("model.zip")
        >>> tb.load("model.zip").predict(sine).equals(model.predict(sine))
        True
    """
    path, max_bytes = file_path("path", path), whole("max_bytes", max_bytes)
    names = None if trusted is None else _trusted_names(trusted)
    return _decoded(lambda: archive.read(path, max_bytes), path, names)


def to_bytes(x: object) -> bytes:
    """The content of the file that `save` would write."""
    encoder, file = Encoder(), io.BytesIO()
    archive.pack(file, encoder.encode(x), encoder.members)
    return file.getvalue()


def from_bytes(saved: bytes, name: str) -> Any:
    """Load what `to_bytes` gave, trusting nothing. `name` is for messages."""
    return _decoded(lambda: archive.unpack(io.BytesIO(saved), name, archive.MAX_BYTES), name, None)


def _decoded(
    read: Callable[[], tuple[Any, dict[str, bytes]]], path: str, names: list[str] | None
) -> Any:
    with caught_warnings() as caught, _explain_failure(path, caught):
        content, members = read()
        decoder = Decoder(members)
        needed = decoder.untrusted()
        if needed is not None and (names is None or not needed.issubset(names)):
            raise SavedFileError(
                f"{path!r} holds a scikit-learn estimator, which could run code or crash Python "
                "if someone has tampered with it. If you trust its source, load it with "
                f"trusted={sorted(needed)}."
            )
        if not _is_savable(loaded := decoder.decode(content)):
            raise ValueError("it holds only a part of a model")
    if caught:
        warn(f"While loading {path!r}: {caught[0]}")
    return loaded


def _is_savable(x: object) -> bool:
    """Whether an object can be a file's whole content, as those with a `save` method can."""
    return getattr(type(x), "save", None) is save


def _trusted_names(trusted: object) -> list[str]:
    names = [*trusted] if isinstance(trusted, Iterable) and not isinstance(trusted, str) else None
    if names is None or not all(isinstance(name, str) for name in names):
        raise SpecError(
            f"`trusted` must be a list of types' full names, not {trusted!r}. Load the file "
            "without it, and the error lists those that it needs."
        )
    return names


@contextmanager
def _explain_failure(path: str, warned: list[str]) -> Iterator[None]:
    """Raise any failure to load a file as a `SavedFileError` that says what to do."""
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
