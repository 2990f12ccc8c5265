"""Read the part of Universal Binary JSON that xgboost writes, so that it can be checked."""

import struct
from typing import Any

import numpy as np

_NUMBERS = {
    ord(mark): struct.Struct(f">{code}") for mark, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
_LENGTH = struct.Struct(">cq")


def parse(data: bytes) -> Any:
    """Dicts, lists, text and numbers, with typed arrays as numpy's."""
    value, end = _value(data, 0)
    if end != len(data):
        raise ValueError("a booster has bytes after its end")
    return value


def _value(data: bytes, at: int) -> tuple[Any, int]:
    mark, at = data[at : at + 1], at + 1
    if mark == b"S":
        return _text(data, at)
    if mark == b"[":
        return _array(data, at)
    if mark != b"{":
        number = _NUMBERS[mark[0]]
        return number.unpack_from(data, at)[0], at + number.size
    members: dict[str, Any] = {}
    while data[at : at + 1] != b"}":
        key, at = _text(data, at)
        if key in members:
            raise ValueError(f"a booster has {key!r} twice")
        members[key], at = _value(data, at)
    return members, at + 1


def _array(data: bytes, at: int) -> tuple[Any, int]:
    number = _NUMBERS[data[at + 1]] if data[at : at + 1] == b"$" else None
    at += 2 if number else 0
    if data[at : at + 1] != b"#":
        raise ValueError("a booster has an array with no length")
    count, at = _length(data, at + 1)
    if number:
        return np.frombuffer(data, number.format, count, at), at + count * number.size
    items = []
    for _ in range(count):
        item, at = _value(data, at)
        items.append(item)
    return items, at


def _text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _length(data, at)
    return data[at : at + length].decode(), at + length


def _length(data: bytes, at: int) -> tuple[int, int]:
    mark, length = _LENGTH.unpack_from(data, at)
    if mark != b"L" or not 0 <= length <= len(data) - at:
        raise ValueError("a booster has a part that is longer than itself")
    return length, at + _LENGTH.size
