"""Cross-validation: plans that score every row once."""

from collections.abc import Hashable, Sequence

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table, numbered
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError
from tidyboost.resampling.splits import ARGS, MAX_RESAMPLES, Plan, Source, Split
from tidyboost.resampling.strata import Strata, positions_by_code
from tidyboost.seeds import Stream, stream_for


@shared_args(ARGS)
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
    """Make a V-fold (k-fold) cross-validation plan.

    The rows are assigned at random to `v` folds of nearly equal size. Each split scores one fold
    with a model fitted on the others.

    Args:
        data: The data frame to split, which is usually a training set.
        v: Number of folds. Default: 10.
        repeats: Number of times to repeat the cross-validation, with new folds. Default: 1.

    Returns:
        A `Plan` of `v * repeats` splits.

    Examples:
        >>> tb.vfold_cv(tb.datasets.sine(), v=2, strata="Y")
        2-fold cross-validation using stratification, on 200 rows
          Fold1: 100 analysis, 100 assessment
          Fold2: 100 analysis, 100 assessment
    """
    source, v = Source.of(data), whole("v", v, 2)
    repeats = whole("repeats", repeats, maximum=MAX_RESAMPLES)
    if v > len(source):
        raise DataError(f"{len(source):,} rows cannot fill {v:,} folds. Lower `v`.")
    stratifier, stream = Strata.of(source.data, strata, breaks, pool), stream_for(seed)
    assignments = [_assign_folds(stratifier, v, stream) for _ in range(repeats)]
    return fold_plan(source, assignments, v, stratifier.describe(fold_title(v, repeats)))


@shared_args(ARGS)
def loo_cv(data: Table, *, seed: int | None = None) -> Plan:
    """Make a leave-one-out cross-validation plan.

    Each split scores one row with a model fitted on all the others. The splits come in a random
    order, as in R.

    Returns:
        A `Plan` with a split for each row.

    Examples:
        >>> plan = tb.loo_cv(tb.datasets.sine())
        >>> len(plan), plan[0]
        (200, <Split Resample1: 199 analysis, 1 assessment, of 200 rows>)
    """
    source = Source.of(data)
    rows = np.argsort(stream_for(seed).permutation(len(source))).tolist()
    splits = (
        Split(source, None, range(row, row + 1), (f"Resample{number}",))
        for number, row in enumerate(rows, start=1)
    )
    return Plan(source, tuple(splits), "Leave-one-out cross-validation")


def _assign_folds(stratifier: Strata, v: int, stream: Stream) -> Ints:
    """Assign each row a fold. With small strata, each starts at the fold where the last ended."""
    strata = stratifier.draw(stream)
    continue_labels = stratifier.rare or max(map(len, strata)) < v
    folds, start = np.empty(sum(map(len, strata)), dtype=np.intp), 0
    for items in strata:
        folds[items] = (start + stream.permutation(len(items))) % v
        start += len(items) if continue_labels else 0
    return folds


def fold_title(v: int, repeats: int) -> str:
    """The description of a cross-validation plan."""
    return f"{v}-fold cross-validation" + (f" repeated {repeats} times" if repeats > 1 else "")


def fold_plan(
    source: Source, assignments: Sequence[Ints], v: int, description: str, prefix: str = "Fold"
) -> Plan:
    """Make a plan from the fold number of every row, in each repeat."""
    count = len(assignments)
    repeats = [(name,) for name in numbered("Repeat", count)] if count > 1 else [()]
    splits = (
        Split(source, None, test_rows, (*repeat, name))
        for repeat, folds in zip(repeats, assignments, strict=True)
        for name, test_rows in zip(numbered(prefix, v), positions_by_code(folds, v), strict=True)
    )
    return Plan(source, tuple(splits), description)
