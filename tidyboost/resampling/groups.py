"""Random splits that keep the rows of a group on one side."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of, proportion, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table, column
from tidyboost.errors import DataError, SpecError
from tidyboost.resampling.folds import fold_plan, fold_title
from tidyboost.resampling.related import group_codes
from tidyboost.resampling.splits import MOST_DRAWS, Plan, Source, Split
from tidyboost.resampling.strata import Strata
from tidyboost.seeds import Stream, stream_for


def group_vfold_cv(
    data: Table,
    group: Hashable,
    v: int | None = None,
    *,
    repeats: int = 1,
    balance: Literal["groups", "observations"] = "groups",
    strata: Hashable = None,
    pool: float | None = None,
    seed: int | None = None,
) -> Plan:
    """Deal whole groups at random into `v` folds, and score each fold in turn.

    Rows that are held out inside a fold, as for early stopping, are whole groups too.

    Args:
        data: The table.
        group: The column whose equal values mark the rows of one group.
        v: The number of folds. By default there is one for each group or, with `strata`, for each
            group of the smallest stratum.
        repeats: How many times to deal the groups.
        balance: Whether the folds get like numbers of `"groups"` or of `"observations"`.
        strata: A column, constant within each group, to spread evenly over the folds.
        pool: As in `vfold_cv`.
        seed: As in `vfold_cv`.

    Example:
        >>> folds = group_vfold_cv(visits, "patient", v=5)
    """
    repeats = whole("repeats", repeats, maximum=MOST_DRAWS)
    dealer = _DEALERS[one_of("balance", balance, _DEALERS)]
    source, codes, layers = _grouped(data, group, strata, pool)
    sizes, stream = np.bincount(codes), stream_for(seed)
    if v is None:
        counts = np.bincount(layers.codes[layers.codes >= 0])
        v = max(2, int(counts[counts > 0].min()))
    if (v := whole("v", v, 2)) > len(sizes):
        raise DataError(
            f"The {len(sizes):,} groups of {group!r} cannot fill {v:,} folds. Lower `v`."
        )
    if v == len(sizes) and repeats > 1:
        raise SpecError("With one group a fold, every repeat is the same. Give a lower `v`.")
    dealt = [dealer(layers, sizes, v, stream)[codes] for _ in range(repeats)]
    title = layers.describe(f"Group {fold_title(v, repeats)}")
    return fold_plan(source, dealt, v, title, prefix="Resample")


def group_initial_split(
    data: Table,
    group: Hashable,
    prop: float = 3 / 4,
    *,
    strata: Hashable = None,
    pool: float | None = None,
    seed: int | None = None,
) -> Split:
    """Divide whole groups at random into a training set and a testing set.

    The training set comes as near to the share `prop` of the rows as the groups drawn allow. The
    other arguments are as in `group_vfold_cv`.
    """
    prop = proportion("prop", prop)
    source, codes, layers = _grouped(data, group, strata, pool)
    sizes, stream = np.bincount(codes), stream_for(seed)
    lines = [groups[stream.permutation(len(groups))] for groups in layers.draw(stream)]
    held = np.zeros(len(sizes), dtype=bool)
    for line in lines:
        miss = np.abs(sizes[line].cumsum() / sizes[line].sum() - prop)
        # Of two cuts that are equally near, R takes the later.
        held[line[len(line) - miss[::-1].argmin() :]] = True
    if not held.any():
        held[max(lines, key=len)[-1]] = True
    stream.permutation(1)  # R makes one more draw, which moves the splits that follow.
    return Split(source, None, np.flatnonzero(held[codes]))


def _grouped(
    data: Table, group: Hashable, strata: Hashable, pool: float | None
) -> tuple[Source, Ints, Strata]:
    """The table, each row's group, and each group's stratum."""
    source = Source.of(data)
    codes = group_codes(column(source.data, group, "group"))
    if not codes.any():
        raise DataError(f"Every row has the same {group!r}. Name a column with two groups or more.")
    layers = Strata.of(source.data, strata, 4, pool)
    of_group = np.empty(codes.max() + 1, dtype=np.intp)
    of_group[codes] = layers.codes
    if (of_group[codes] != layers.codes).any():
        raise DataError(
            f"`strata` must be the same throughout a group, but {strata!r} varies within a "
            f"{group!r}. Leave it out, or use from_splitter(StratifiedGroupKFold(), data, "
            f"groups={group!r}, y={strata!r})."
        )
    source = replace(source, row_metadata=replace(source.row_metadata, group=codes))
    return source, codes, replace(layers, codes=of_group)


def _by_groups(layers: Strata, sizes: Ints, v: int, stream: Stream) -> Ints:
    """Each group's fold. Labels run on through the strata, which take their turns at random."""
    strata = layers.draw(stream)
    turns = np.argsort([groups[0] for groups in strata])
    if layers.asked:
        turns = turns[stream.permutation(len(strata))]
    lengths = np.array([len(groups) for groups in strata])[turns]
    starts = (lengths.cumsum() - lengths)[np.argsort(turns)]
    folds = np.empty_like(sizes)
    for groups, start in zip(strata, starts, strict=True):
        folds[groups] = (start + stream.permutation(len(groups))) % v
    return folds


def _by_observations(layers: Strata, sizes: Ints, v: int, stream: Stream) -> Ints:
    """Each group's fold. Strata too small to reach every fold take turns, so that none is empty."""
    folds, start = np.empty_like(sizes), 0
    for groups in layers.draw(stream):
        line = groups[stream.permutation(len(groups))]
        folds[line] = (start + np.array(_fill(sizes[line].tolist(), v))) % v
        start += len(line) if len(line) < v else 0
    return stream.permutation(v)[pd.factorize(folds)[0]]


def _fill(sizes: Sequence[int], v: int) -> list[int]:
    """Open each fold with a group, then put each group where it most evens out the rows."""
    total, rows, folds = sum(sizes), np.array(sizes[:v]), list(range(min(v, len(sizes))))
    for size in sizes[v:]:
        change = np.abs((rows + size) / total - 1 / v) - np.abs(rows / total - 1 / v)
        folds.append(int(change.argmin()))
        rows[folds[-1]] += size
    return folds


_DEALERS = {"groups": _by_groups, "observations": _by_observations}
