"""Write the zip file atomically, and read it within a size limit."""

import io
import json
import os
import platform
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, TypeAlias

from tidyboost.errors import SavedFileError
from tidyboost.saving.atomic import is_replaceable, replacing
from tidyboost.saving.migrations import migrated, version

DESCRIPTION = "tidyboost.json"
MAX_BYTES = 2**30

Members: TypeAlias = Mapping[str, Iterable[bytes | memoryview]]

_JSON_GROWTH = 32
"""Parsed, JSON can take this many times its length, so each of its bytes counts as so many."""
_MAX_DIRECTORY_BYTES = 2**22
_LIBRARIES = {
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "skops": "sklearn",
}
"""The module that reads a member, by the word in its name."""


def write(path: str, content: Any, members: Members) -> None:
    """Write a zip of the JSON content and the other members."""
    with writing(path) as file:
        pack(file, content, members)


@contextmanager
def writing(path: str) -> Iterator[IO[bytes]]:
    """Open a file that replaces any at this path, once the block ends without an error."""
    target = os.path.realpath(path)
    if not is_replaceable(target):
        raise SavedFileError(f"{path!r} is not a file that can be written. Choose another path.")
    try:
        with replacing(target) as file:
            yield file
    except OSError as error:
        raise SavedFileError(
            f"Cannot save to {path!r}: {error.strerror}. Any earlier file there is unchanged. "
            "Choose a folder that exists, can be written and has room."
        ) from error


def pack(file: IO[bytes], content: Any, members: Members) -> None:
    """Write the zip into an open file."""
    header = {"format": "tidyboost", "version": version(), "saved_with": _versions(members)}
    header["content"] = content
    description = json.dumps(header, separators=(",", ":"), allow_nan=False).encode()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, parts in {DESCRIPTION: [description], **members}.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(parts)


def read(path: str, max_bytes: int) -> tuple[Any, dict[str, bytes]]:
    """Read a file's content, in the current format, and its other members. Verify checksums."""
    if not os.path.isfile(path):
        raise SavedFileError(f"There is no file {path!r}. Check the path.")
    try:
        raw = io.FileIO(path)
    except OSError as error:
        raise SavedFileError(f"Cannot read {path!r}: {error.strerror}.") from error
    return unpack(raw, path, max_bytes)


def unpack(raw: Any, path: str, max_bytes: int) -> tuple[Any, dict[str, bytes]]:
    """Read the zip from an open file, and close that. `path` is its name in messages."""
    with _LimitedReader(raw) as file:
        if file.read(2) != b"PK":
            raise _wrong_format(path)
        archive = zipfile.ZipFile(file)
        file.limit = None
        listed = {member.filename: member for member in archive.infolist()}
        if DESCRIPTION not in listed:
            raise _wrong_format(path)
        size = sum(member.file_size for member in listed.values())
        if (size := size + (_JSON_GROWTH - 1) * listed[DESCRIPTION].file_size) > max_bytes:
            raise SavedFileError(
                f"{path!r} would unpack to {size:,} bytes, and the limit is {max_bytes:,}. "
                f"If you expect a model of that size, load it with max_bytes={size}."
            )
        content = _content(path, json.loads(_unpacked(archive, listed.pop(DESCRIPTION))))
        return content, {name: _unpacked(archive, member) for name, member in listed.items()}


def read_versions(path: str) -> dict[str, object]:
    """The format of a file that has loaded, and any versions of libraries that it records."""
    with zipfile.ZipFile(path) as archive:
        header = json.loads(_unpacked(archive, archive.getinfo(DESCRIPTION)))
    libraries = header.get("saved_with")
    return {"format": header["version"], **(libraries if isinstance(libraries, dict) else {})}


def _versions(members: Members) -> dict[str, str]:
    used = [module for word, module in _LIBRARIES.items() if any(word in n for n in members)]
    modules = filter(None, map(sys.modules.get, ["tidyboost", "numpy", "pandas", *used]))
    return {"Python": platform.python_version(), **{m.__name__: m.__version__ for m in modules}}


class _LimitedReader(io.BufferedReader):
    """A file that refuses large reads, since zipfile parses a list of members of any length."""

    limit: int | None = _MAX_DIRECTORY_BYTES

    def read(self, size: int | None = -1, /) -> bytes:
        if self.limit and (size or 0) > self.limit:
            raise ValueError("it lists too many members")
        return super().read(size)


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these two methods, and only when given a size, stop at the size that a member declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed by an unknown method")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _content(path: str, header: Any) -> Any:
    if not isinstance(header, dict) or header.get("format") != "tidyboost":
        raise _wrong_format(path)
    if type(written_as := header["version"]) is not int or written_as < 1:
        raise ValueError("it has no version")
    if written_as > version():
        raise SavedFileError(
            f"{path!r} was saved by a later tidyboost, in format {written_as}. This one reads "
            f"formats up to {version()}. Upgrade tidyboost."
        )
    return migrated(header["content"], written_as)


def _wrong_format(path: str) -> SavedFileError:
    return SavedFileError(
        f"{path!r} is not a file that tidyboost's save() wrote. A pickle, or another library's "
        "model, is opened by the library that wrote it."
    )
