"""Keep columns of numbers in large arrays, which a frame can then take without a copy.

On a wide table, getting fresh memory for each column costs more than a step's arithmetic.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

from tidyboost.data.columns import Columns, Floats, Values

_MANY_CELLS = 2**17
_MOST_BLOCKS = 20  # pandas calls a frame of many blocks fragmented, and warns


def packed(made: Iterable[tuple[str, Values]], x: Columns, rows: int) -> list[tuple[str, Values]]:
    """The columns made from `x`, with new numbers moved into arrays as wide as `x` is."""
    if len(x) <= _MOST_BLOCKS or len(x) * rows < _MANY_CELLS:
        return list(made)

    def places() -> Iterator[Floats]:
        while True:
            yield from np.empty((len(x), rows))

    free, moved = places(), []
    for name, values in made:
        if isinstance(values, np.ndarray) and values.base is None and values is not x.get(name):
            place = next(free)
            place[:], values = values, place
        moved.append((name, values))
    return moved


def as_data_frame(columns: Columns, index: "pd.Index[Any]") -> pd.DataFrame:
    """The columns as a frame, which shares no memory with the user's and may use up their own."""
    each = list(columns.values())
    blocks: list[Any] = []
    by_owner, loose = defaultdict(list), []
    for at, values in enumerate(each):
        if not isinstance(values, np.ndarray):
            blocks.append((values.copy(), [at]))
        elif values.dtype != np.float64:
            blocks.append((values[None].copy(), [at]))
        else:
            by_owner[id(_owner(values))].append(at)
    for places in by_owner.values():
        large = len(places) * len(index) >= _MANY_CELLS and len(places) * _MOST_BLOCKS >= len(each)
        if large and (block := _whole([each[at] for at in places])) is not None:
            blocks.append((block, places))
        else:
            loose += places
    if loose:
        loose.sort()
        blocks.append((np.array([each[at] for at in loose]), loose))
    placed = [(block, np.array(places, dtype=np.intp)) for block, places in blocks]
    names = pd.Index(list(columns), dtype="str")
    return cast(pd.DataFrame, create_dataframe_from_blocks(placed, index.view(), names))


def _owner(values: Floats) -> Any:
    return values if values.base is None else values.base


def _whole(columns: Sequence[Floats]) -> Floats | None:
    """The array whose rows these are, in order. pandas lends a user's own arrays read-only."""
    owner, shape = _owner(columns[0]), (len(columns), len(columns[0]))
    if not isinstance(owner, np.ndarray) or owner.size != shape[0] * shape[1]:
        return None
    block: Floats = owner.reshape(shape)
    ours = all(values.flags.carray for values in columns)
    return block if ours and all(map(np.may_share_memory, columns, block)) else None
