"""Random splits that keep the rows of a group on one side."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of, proportion, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table, column
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError
from tidyboost.resampling.folds import fold_plan, fold_title
from tidyboost.resampling.related import group_codes
from tidyboost.resampling.splits import ARGS, MAX_RESAMPLES, Plan, Source, Split
from tidyboost.resampling.strata import Strata
from tidyboost.seeds import Stream, stream_for


@shared_args(ARGS)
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
    """Make a V-fold cross-validation plan that keeps the rows of each group together.

    Use it when rows are not independent, such as several visits of one patient. Rows that are held
    out inside a fold, as for early stopping, are whole groups too.

    Args:
        group: Name of the column that identifies the groups.
        v: Number of folds. Default: one for each group or, with `strata`, for each group of the
            smallest stratum.
        repeats: Number of times to repeat the cross-validation, with new folds. Default: 1.
        balance: Whether the folds get similar numbers of "groups" (default) or of "observations".
        strata: Name of a column to stratify by, which must be constant within each group.
            Default: no stratification.

    Returns:
        A `Plan` of `v * repeats` splits.

    Examples:
        >>> visits = pd.DataFrame({"patient": list("aabbbc"), "y": range(6)})
        >>> folds = tb.group_vfold_cv(visits, "patient")
        >>> sorted(fold.assessment()["patient"].tolist() for fold in folds)
        [['a', 'a'], ['b', 'b', 'b'], ['c']]
    """
    repeats = whole("repeats", repeats, maximum=MAX_RESAMPLES)
    assign = _ASSIGNERS[one_of("balance", balance, _ASSIGNERS)]
    source, codes, stratifier = _grouped(data, group, strata, pool)
    sizes, stream = np.bincount(codes), stream_for(seed)
    if v is None:
        counts = np.bincount(stratifier.codes[stratifier.codes >= 0])
        v = max(2, int(counts[counts > 0].min()))
    if (v := whole("v", v, 2)) > len(sizes):
        raise DataError(
            f"The {len(sizes):,} groups of {group!r} cannot fill {v:,} folds. Lower `v`."
        )
    if v == len(sizes) and repeats > 1:
        raise SpecError("With one group a fold, every repeat is the same. Give a lower `v`.")
    assignments = [assign(stratifier, sizes, v, stream)[codes] for _ in range(repeats)]
    title = stratifier.describe(f"Group {fold_title(v, repeats)}")
    return fold_plan(source, assignments, v, title, prefix="Resample")


@shared_args(ARGS)
def group_initial_split(
    data: Table,
    group: Hashable,
    prop: float = 3 / 4,
    *,
    strata: Hashable = None,
    pool: float | None = None,
    seed: int | None = None,
) -> Split:
    """Split data at random into a training set and a test set, keeping each group together.

    Args:
        group: Name of the column that identifies the groups.
        prop: Proportion of the rows to train on, as nearly as whole groups allow. Default: 0.75.
        strata: Name of a column to stratify by, which must be constant within each group.
            Default: no stratification.

    Returns:
        A `Split`. Get the two sets with its `training()` and `testing()`.

    Examples:
        >>> visits = pd.DataFrame({"patient": list("aabbccdd"), "y": range(8)})
        >>> split = tb.group_initial_split(visits, "patient")
        >>> split.training()["patient"].nunique(), split.testing()["patient"].nunique()
        (3, 1)
    """
    prop = proportion("prop", prop)
    source, codes, stratifier = _grouped(data, group, strata, pool)
    sizes, stream = np.bincount(codes), stream_for(seed)
    orders = [groups[stream.permutation(len(groups))] for groups in stratifier.draw(stream)]
    in_test = np.zeros(len(sizes), dtype=bool)
    for shuffled in orders:
        miss = np.abs(sizes[shuffled].cumsum() / sizes[shuffled].sum() - prop)
        # Of two cuts that are equally near, R takes the later.
        in_test[shuffled[len(shuffled) - miss[::-1].argmin() :]] = True
    if not in_test.any():
        in_test[max(orders, key=len)[-1]] = True
    stream.permutation(1)  # R makes one more draw, which moves the splits that follow.
    return Split(source, None, np.flatnonzero(in_test[codes]))


def _grouped(
    data: Table, group: Hashable, strata: Hashable, pool: float | None
) -> tuple[Source, Ints, Strata]:
    """The table, each row's group, and each group's stratum."""
    source = Source.of(data)
    codes = group_codes(column(source.data, group, "group"))
    if not codes.any():
        raise DataError(f"Every row has the same {group!r}. Name a column with two groups or more.")
    stratifier = Strata.of(source.data, strata, 4, pool)
    of_group = np.empty(codes.max() + 1, dtype=np.intp)
    of_group[codes] = stratifier.codes
    if (of_group[codes] != stratifier.codes).any():
        raise DataError(
            f"`strata` must be the same throughout a group, but {strata!r} varies within a "
            f"{group!r}. Leave it out, or use from_splitter(StratifiedGroupKFold(), data, "
            f"groups={group!r}, y={strata!r})."
        )
    source = source.with_metadata(group=codes)
    return source, codes, replace(stratifier, codes=of_group)


def _by_groups(stratifier: Strata, sizes: Ints, v: int, stream: Stream) -> Ints:
    """Assign each group a fold. Fold labels continue through the strata, in a random order."""
    strata = stratifier.draw(stream)
    turns = np.argsort([groups[0] for groups in strata])
    if stratifier.requested:
        turns = turns[stream.permutation(len(strata))]
    lengths = np.array([len(groups) for groups in strata])[turns]
    starts = (lengths.cumsum() - lengths)[np.argsort(turns)]
    folds = np.empty_like(sizes)
    for groups, start in zip(strata, starts, strict=True):
        folds[groups] = (start + stream.permutation(len(groups))) % v
    return folds


def _by_observations(stratifier: Strata, sizes: Ints, v: int, stream: Stream) -> Ints:
    """Assign each group a fold, to balance rows. Small strata rotate, so that no fold is empty."""
    folds, start = np.empty_like(sizes), 0
    for groups in stratifier.draw(stream):
        shuffled = groups[stream.permutation(len(groups))]
        folds[shuffled] = (start + np.array(_fill(sizes[shuffled].tolist(), v))) % v
        start += len(shuffled) if len(shuffled) < v else 0
    return stream.permutation(v)[pd.factorize(folds)[0]]


def _fill(sizes: Sequence[int], v: int) -> list[int]:
    """Start each fold with a group, then put each group where it best evens out the rows."""
    total, rows, folds = sum(sizes), np.array(sizes[:v]), list(range(min(v, len(sizes))))
    for size in sizes[v:]:
        change = np.abs((rows + size) / total - 1 / v) - np.abs(rows / total - 1 / v)
        folds.append(int(change.argmin()))
        rows[folds[-1]] += size
    return folds


_ASSIGNERS = {"groups": _by_groups, "observations": _by_observations}
