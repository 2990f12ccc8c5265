"""Cross-validation: plans that score every row once."""

from collections.abc import Hashable, Sequence

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table, numbered
from tidyboost.errors import DataError
from tidyboost.resampling.splits import MOST_DRAWS, Plan, Source, Split
from tidyboost.resampling.strata import Strata, members
from tidyboost.seeds import Stream, stream_for


def vfold_cv(
    data: Table,
    v: int = 10,
    *,
    repeats: int = 1,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> Plan:
    """Deal the rows at random into `v` folds, and score each fold in turn.

    Args:
        data: The table, usually a training set.
        v: The number of folds.
        repeats: How many times to deal the rows.
        strata: A column whose classes, or quantile bins, are spread evenly over the folds.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes with a smaller share of the rows join the others at random. By default none
            does. `pool=0.1` is R's default.
        seed: A seed for this call alone, in place of the stream that `set_seed` starts.

    Example:
        >>> folds = vfold_cv(datasets.spam(), v=5, strata="type")
        >>> folds[0].assessment()
    """
    source, v, repeats = (
        Source.of(data),
        whole("v", v, 2),
        whole("repeats", repeats, maximum=MOST_DRAWS),
    )
    if v > len(source):
        raise DataError(f"{len(source):,} rows cannot fill {v:,} folds. Lower `v`.")
    layers, stream = Strata.of(source.data, strata, breaks, pool), stream_for(seed)
    dealt = [deal(layers.draw(stream), v, stream, run_on=layers.rare) for _ in range(repeats)]
    return fold_plan(source, dealt, v, layers.describe(fold_title(v, repeats)))


def loo_cv(data: Table, *, seed: int | None = None) -> Plan:
    """Score each row alone, with a model fitted on all the others.

    The splits come in a random order, as in R.
    """
    source = Source.of(data)
    rows = np.argsort(stream_for(seed).permutation(len(source))).tolist()
    splits = (
        Split(source, None, range(row, row + 1), (f"Resample{number}",))
        for number, row in enumerate(rows, start=1)
    )
    return Plan(source, tuple(splits), "Leave-one-out cross-validation")


def deal(strata: Sequence[Ints], v: int, stream: Stream, *, run_on: bool) -> Ints:
    """Each item's fold. With `run_on`, a stratum's labels start where the last one's stopped."""
    run_on = run_on or max(map(len, strata)) < v
    folds, start = np.empty(sum(map(len, strata)), dtype=np.intp), 0
    for items in strata:
        folds[items] = (start + stream.permutation(len(items))) % v
        start += len(items) if run_on else 0
    return folds


def fold_title(v: int, repeats: int) -> str:
    """What a cross-validation is called."""
    return f"{v}-fold cross-validation" + (f" repeated {repeats} times" if repeats > 1 else "")


def fold_plan(
    source: Source, dealt: Sequence[Ints], v: int, description: str, prefix: str = "Fold"
) -> Plan:
    """A plan from each repeat's fold of every row."""
    repeats = [(name,) for name in numbered("Repeat", len(dealt))] if len(dealt) > 1 else [()]
    splits = (
        Split(source, None, held, (*repeat, name))
        for repeat, folds in zip(repeats, dealt, strict=True)
        for name, held in zip(numbered(prefix, v), members(folds, v), strict=True)
    )
    return Plan(source, tuple(splits), description)
