"""Read FlatBuffers, in which CatBoost writes, so that they can be checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclass(frozen=True)
class Table:
    """A record whose fields go by number. Reading outside the data is a ValueError."""

    data: bytes
    at: int

    @classmethod
    def root(cls, data: bytes) -> "Table":
        """The outermost table."""
        return cls(data, _number(data, 0, "<u4"))

    def number(self, field: int, dtype: str = "<i4", default: int = 0) -> int:
        """A field that is a whole number."""
        return _number(self.data, at, dtype) if (at := self._place(field)) else default

    def vector(self, field: int, dtype: DTypeLike = "<i4") -> NDArray[Any]:
        """A field that is a list of numbers or of records. It is empty if absent."""
        if not (at := self._target(field)):
            return np.empty(0, dtype)
        return np.frombuffer(self.data, dtype, _number(self.data, at, "<u4"), at + 4)

    def table(self, field: int) -> "Table":
        """A field that is a table, and must be there."""
        if not (at := self._target(field)):
            raise ValueError("a booster lacks a part")
        return Table(self.data, at)

    def tables(self, field: int) -> list["Table"]:
        """A field that is a list of tables."""
        first, steps = self._target(field) + 4, self.vector(field, "<u4").tolist()
        return [Table(self.data, first + 4 * n + step) for n, step in enumerate(steps)]

    def _place(self, field: int) -> int:
        slots, slot = self.at - _number(self.data, self.at, "<i4"), 4 + 2 * field
        if slot >= _number(self.data, slots, "<u2"):
            return 0
        step = _number(self.data, slots + slot, "<u2")
        return step and self.at + step

    def _target(self, field: int) -> int:
        at = self._place(field)
        return at and at + _number(self.data, at, "<u4")


def _number(data: bytes, at: int, dtype: str) -> int:
    return int(np.frombuffer(data, dtype, 1, at)[0])
