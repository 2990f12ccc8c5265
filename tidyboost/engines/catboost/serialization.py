"""Write CatBoost's binary format (FlatBuffers), and validate it before the library reads it.

The library trusts every length and index in a file, so a damaged one could crash the process.
A "CTR" is CatBoost's name for a statistic of the outcome by the levels of some features.
"""

import io
import json
import tempfile
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import catboost as cb
import numpy as np
from numpy.typing import DTypeLike, NDArray

from tidyboost.engines.boosting import require, within

_BIN = np.dtype([("bucket", "<u2"), ("mask", "u1"), ("border", "u1")])
_SLOT = np.dtype([("hash", "<u8"), ("row", "<u4")])
_FREE = 2**64 - 1
_BORDERS_PER_BUCKET = 254
_MAX_DEPTH = 16


@dataclass(frozen=True)
class _Table:
    """A FlatBuffers table, whose fields are numbered. Reading outside the data is a ValueError."""

    data: bytes
    at: int

    @classmethod
    def root(cls, data: bytes) -> "_Table":
        """The outermost table."""
        return cls(data, _number(data, 0, "<u4"))

    def number(self, field: int, dtype: str = "<i4", default: int = 0) -> int:
        """A field that is a whole number."""
        return _number(self.data, at, dtype) if (at := self._offset(field)) else default

    def vector(self, field: int, dtype: DTypeLike = "<i4") -> NDArray[Any]:
        """A field that is a list of numbers or of records. It is empty if absent."""
        if not (at := self._target(field)):
            return np.empty(0, dtype)
        return np.frombuffer(self.data, dtype, _number(self.data, at, "<u4"), at + 4)

    def table(self, field: int) -> "_Table":
        """A field that is a table, and must be there."""
        if not (at := self._target(field)):
            raise ValueError("a booster lacks a part")
        return _Table(self.data, at)

    def tables(self, field: int) -> list["_Table"]:
        """A field that is a list of tables."""
        first, steps = self._target(field) + 4, self.vector(field, "<u4").tolist()
        return [_Table(self.data, first + 4 * n + step) for n, step in enumerate(steps)]

    def _offset(self, field: int) -> int:
        slots, slot = self.at - _number(self.data, self.at, "<i4"), 4 + 2 * field
        if slot >= _number(self.data, slots, "<u2"):
            return 0
        step = _number(self.data, slots + slot, "<u2")
        return step and self.at + step

    def _target(self, field: int) -> int:
        at = self._offset(field)
        return at and at + _number(self.data, at, "<u4")


class _Part(IntEnum):
    """The fields of the table of trees."""

    OUTPUTS, SPLITS, SIZES, STARTS, NOMINAL, NUMERIC, ONE_HOT, COUNTERS = range(8)
    VALUES, WEIGHTS, STEPS, LEAVES, TEXT, ESTIMATED = range(8, 14)
    BIASES, BINS, EMBEDDED = range(16, 19)


def write(model: Any) -> bytes:
    """The model in CatBoost's binary format, which the library writes only to a file."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(path := Path(folder, "model.cbm"))
        return path.read_bytes()


def read(data: bytes) -> Any:
    """Load a model, as the classifier or regressor that it was fitted as."""
    _check(io.BytesIO(data))
    model = cb.CatBoost().load_model(blob=data)
    return cb.to_classifier(model) if len(model.classes_) else cb.to_regressor(model)


def rebuilt(model: Any, rounds: int | None = None) -> Any:
    """A copy of the model, or of its first rounds, made by way of the library's JSON format."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(path := Path(folder, "model.json"), format="json")
        if rounds is not None:
            dump = json.loads(path.read_bytes())
            del dump["trees" if "trees" in dump else "oblivious_trees"][rounds:]
            path.write_text(json.dumps(dump, ensure_ascii=False), encoding="utf-8")
        return type(model)().load_model(path, format="json")


def _check(stream: io.BytesIO) -> None:
    """Raise unless the file is whole, and each of its parts is sound."""

    def count() -> int:
        return int.from_bytes(stream.read(4), "little")

    def table() -> _Table:
        require(len(data := stream.read(size := count())) == size)
        return _Table.root(data)

    require(stream.read(4) == b"CBM1")
    core = table()
    trees, has_ctrs = core.table(1), len(core.vector(3)) == 1
    ctr_tables = dict(_check_ctr_table(table()) for _ in range(count() if has_ctrs else 0))
    require(not stream.read(1))
    _check_trees(trees, _check_borders(trees, ctr_tables))
    _check_classes(core.tables(2), trees.number(_Part.OUTPUTS))


def _check_classes(metadata: list[_Table], outputs: int) -> None:
    """Raise unless each output is mapped to the class at its own position."""
    for entry in metadata:
        key, value = (entry.vector(field, "u1").tobytes() for field in (0, 1))
        if key.endswith(b"class_params"):
            classes, places = json.loads(value), [*range(max(outputs, 2))]
            require(classes["class_to_label"] == places and classes["classes_count"] == 0)
            # CrossEntropy, which has one output, leaves its classes unnamed.
            require(classes["class_names"] in ([places, []] if outputs == 1 else [places]))


def _check_borders(trees: _Table, ctr_tables: dict[Any, int]) -> list[int]:
    """Validate the features, and return how many borders each can be split at."""
    require(not any(len(trees.vector(p)) for p in (_Part.TEXT, _Part.ESTIMATED, _Part.EMBEDDED)))
    numeric, nominal = trees.tables(_Part.NUMERIC), trees.tables(_Part.NOMINAL)
    columns = []
    for features, first in ((numeric, 1), (nominal, 0)):
        require([each.number(first, default=-1) for each in features] == [*range(len(features))])
        columns += [each.number(first + 1, default=-1) for each in features]
    require(sorted(columns) == [*range(len(columns))])
    used = {at for at, each in enumerate(nominal) if each.number(3, "u1", default=1)}
    one_hot, counters = trees.tables(_Part.ONE_HOT), trees.tables(_Part.COUNTERS)
    require(used.issuperset(each.number(0, default=-1) for each in one_hot))
    for counter in (each.table(0) for each in counters):
        key = _ctr_key(counter.table(0))
        require(used.issuperset(key[0]) and 0 <= counter.number(1) < ctr_tables.get(key, 0))
    borders = [len(each.vector(3)) for each in numeric]
    borders += [len(each.vector(1)) for each in (*one_hot, *counters)]
    require(all(borders[len(numeric) :]) and sum(borders) < len(trees.data))
    return borders


def _check_trees(trees: _Table, borders: list[int]) -> None:
    """Raise unless the arrays describe trees, and every index is in range."""
    splits, sizes, starts = (
        trees.vector(part).astype(np.int64) for part in (_Part.SPLITS, _Part.SIZES, _Part.STARTS)
    )
    outputs, values = trees.number(_Part.OUTPUTS), len(trees.vector(_Part.VALUES, "<f8"))
    require(outputs > 0 and len(trees.vector(_Part.BIASES, "<f8")) in (0, outputs))
    require(len(trees.vector(_Part.WEIGHTS, "<f8")) * outputs == values > 0)
    require(within(sizes, len(splits) + 1) and sizes.sum() == len(splits))
    require(np.array_equal(starts, sizes.cumsum() - sizes) and within(splits, sum(borders) or 1))
    bins = trees.vector(_Part.BINS, _BIN)
    buckets = sum(-(-n // _BORDERS_PER_BUCKET) for n in borders)
    require(len(bins) == len(splits) and within(bins["bucket"], buckets or 1))
    steps, leaves = trees.vector(_Part.STEPS, "(2,)<u2"), trees.vector(_Part.LEAVES)
    if not len(steps):
        require(within(sizes, _MAX_DEPTH + 1) and (2**sizes).sum() * outputs == values)
        return
    # Each node has the distance to its two children, or 0 for a side that ends in its own leaf.
    require(len(steps) == len(leaves) == len(splits) and sizes.all())
    require((np.arange(len(steps)) + steps.max(axis=1) < np.repeat(starts + sizes, sizes)).all())
    ends = leaves[steps.min(axis=1) == 0]
    require(np.array_equal(np.sort(ends), np.arange(0, values, outputs)))


def _check_ctr_table(ctr_table: _Table) -> tuple[Any, int]:
    """Validate a hash table of counts by level. Return its key, and its counts per level."""
    key, slots = _ctr_key(ctr_table.table(0)), ctr_table.vector(1, "u1").view(_SLOT)
    ctr_table.number(3)  # the library reads these tables without checking even their layout
    classes = ctr_table.number(4)
    # By kind: a count for each class, a sum and a count, or one count.
    width = (classes, classes, 2, 2, 1, 1)[key[-1]]
    taken = slots["hash"] != _FREE
    # A search for a level goes on until it meets a free slot.
    require(len(slots).bit_count() == 1 and not taken.all() and width > 0)
    require(within(slots["row"][taken], len(ctr_table.vector(2, "u1")) // (4 * width)))
    return key, max(classes, 1)


def _ctr_key(base: _Table) -> tuple[Any, ...]:
    """What identifies a CTR: its nominal features, other splits, outcome coding and type."""
    features = base.table(0)
    splits = (features.vector(field, "<i8").tobytes() for field in (1, 2))
    return tuple(features.vector(0).tolist()), *splits, base.number(2), base.number(1, "u1")


def _number(data: bytes, at: int, dtype: str) -> int:
    return int(np.frombuffer(data, dtype, 1, at)[0])
