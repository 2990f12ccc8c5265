"""The time that a search has, and the rows and folds that it can afford."""

import math
import time
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidyboost.automl.search.table import Table
from tidyboost.data.columns import Ints
from tidyboost.data.sparse import sparse_runs
from tidyboost.errors import DataError
from tidyboost.resampling.inner import inner_folds, inner_split
from tidyboost.resampling.splits import Plan, Source
from tidyboost.seeds import derive_seed

_CELLS_PER_SECOND = 250_000
"""For each second of the limit, the largest table on which one booster still gets far enough."""
_CELLS_PER_ROW, _CELLS_PER_TEXT, _MIN_ROWS = 10, 300, 2_000
_MAX_REPEATS, _REPEATED_ROWS = 2, 100_000
_ORDERED_FOLDS = 4


@dataclass(eq=False)
class Clock:
    """Counts a search's time from the start of its `fit`.

    Attributes:
        started: When the fit began, by `time.monotonic`.
        limit: The seconds that it may take, which are infinite if there is no limit.
        earlier: The seconds that an earlier run spent on the fits that a checkpoint has supplied.
    """

    started: float
    limit: float
    earlier: float = 0

    @property
    def timed(self) -> bool:
        """Whether there is a limit."""
        return self.limit < math.inf

    @property
    def elapsed(self) -> float:
        """The seconds used."""
        return time.monotonic() - self.started + self.earlier

    @property
    def left(self) -> float:
        """The seconds left."""
        return self.limit - self.elapsed


def cells_of(table: Table) -> int:
    """The size of a table, as a measure of the work of one boosting round on it."""
    contents = Counter(column.content for column in table.descriptions.values())
    width = contents.total() - contents["nothing"] - contents["sparse"]
    cells = len(table.rows) * (width + _CELLS_PER_TEXT * contents["text"] + _CELLS_PER_ROW)
    cells += sum(int(block.counts[run.positions].sum()) for run, block in sparse_runs(table.rows.x))
    classes = len(table.outcome.levels)
    return cells * (classes if classes > 2 else 1)


def affordable(table: Table, seconds: float, seed: int) -> Table:
    """The table, or a sample of its rows if it is too large. With a time order, the latest."""
    rows = table.rows
    share = max(seconds * _CELLS_PER_SECOND / cells_of(table), _MIN_ROWS / len(rows))
    if share >= 0.9:
        return table
    seed, ordered = derive_seed(seed, "sample"), rows.row_metadata.order is not None
    strata = table.outcome.strata(rows.y)
    # The side that is not held out has every class, and the other has the latest rows.
    sides = inner_split(
        rows.row_metadata, strata, held_out=share if ordered else 1 - share, seed=seed
    )
    return replace(table, rows=rows.take(sides[ordered]))


def fold_plan(table: Table, v: int, seed: int) -> tuple[Plan, int]:
    """The folds in the order of their use, and how many make one repeat of cross-validation.

    They respect groups and copies of rows. With a time order they are the latest few, newest
    first, since the early ones train on too little to say anything about the final model.
    """
    metadata, truth = table.rows.row_metadata, table.truth
    ordered = metadata.order is not None

    def repeat(number: int) -> list[tuple[Ints, Ints]]:
        sides = inner_folds(metadata, truth, v=v, seed=derive_seed(seed, "folds", number))
        return [(a, b) for a, b in sides if truth.dtype.kind == "f" or np.ptp(truth[a])]

    if not (first := repeat(0)[::-1][:_ORDERED_FOLDS] if ordered else repeat(0)):
        raise DataError(
            "Every fold would train on one class. Give auto_ml() more rows of the rest."
        )
    repeats = 1 if ordered or len(truth) > _REPEATED_ROWS else _MAX_REPEATS
    sides = first + [each for number in range(1, repeats) for each in repeat(number)]
    source = Source(pd.DataFrame(index=range(len(truth))), metadata)
    return Plan.numbered(source, sides, "Fold", "Inner folds"), len(first)
