"""Arrays as little-endian bytes, one after another in one member."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

MEMBER = "arrays.bin"

_TYPES = r"\|b1|[<|][iu][1248]|<f[248]|<[mM]8\[[a-zA-Z]+\]"
_LONGEST_EMPTY = 2**20


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether it holds only numbers, truths or times, alone or in records."""
    parts = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    return all(re.fullmatch(_TYPES, part.str) for part in parts)


class ArrayWriter:
    """Collects arrays, without copying those that are contiguous."""

    def __init__(self) -> None:
        self.parts: list[memoryview] = []
        self._size = 0

    def add(self, array: NDArray[Any]) -> list[Any]:
        """The array's type, shape, order and offset. Order sways how products are rounded."""
        by_column = array.ndim > 1 and array.strides[0] < array.strides[-1]
        spelled = _spelled(array.dtype)
        flat = (array.T if by_column else array).astype(_dtype(spelled), copy=False).ravel()
        self.parts.append(flat.view(np.uint8).data)
        self._size += flat.nbytes
        return [spelled, list(array.shape), "F" if by_column else "C", self._size - flat.nbytes]


class ArrayReader:
    """Gives copies of arrays, and no more bytes in all than the member has."""

    def __init__(self, data: bytes) -> None:
        self._data, self._left = data, len(data)

    def get(self, spelled: Any, shape: list[int], order: Any, offset: int) -> NDArray[Any]:
        """The array that `ArrayWriter.add` described."""
        dtype = _dtype(spelled)
        if len(shape) > 8 or not all(type(n) is int and n >= 0 for n in [*shape, offset]):
            raise ValueError("an array has no shape")
        count = math.prod(shape)
        self._left -= count * dtype.itemsize
        if self._left < 0 or (not count and math.prod(filter(None, shape)) > _LONGEST_EMPTY):
            raise ValueError("an array is larger than its data")
        return np.frombuffer(self._data, dtype, count, offset).copy().reshape(shape, order=order)


def _spelled(dtype: np.dtype[Any]) -> Any:
    return [[name, dtype[name].str] for name in dtype.names] if dtype.names else dtype.str


def _dtype(spelled: Any) -> np.dtype[Any]:
    if isinstance(spelled, list) and spelled:
        return np.dtype([(name, _dtype(str(part))) for name, part in spelled], align=True)
    if not re.fullmatch(_TYPES, spelled):
        raise ValueError("an array is not of numbers")
    return np.dtype(str(spelled))
