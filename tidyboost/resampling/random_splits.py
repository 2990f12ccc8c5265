"""Splits that draw their training rows at random: initial splits, Monte Carlo and bootstraps."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError
from tidyboost.resampling.splits import (
    ARGS,
    MAX_RESAMPLES,
    Plan,
    Source,
    Split,
    ThreeWaySplit,
    positions,
)
from tidyboost.resampling.strata import Strata
from tidyboost.seeds import Stream, stream_for


@shared_args(ARGS)
def initial_split(
    data: Table,
    prop: float = 3 / 4,
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> Split:
    """Split data at random into a training set and a test set.

    Returns:
        A `Split`. Get the two sets with its `training()` and `testing()`.

    Examples:
        >>> split = tb.initial_split(tb.datasets.sine(), prop=0.8, strata="Y")
        >>> len(split.training()), len(split.testing())
        (160, 40)
    """
    (split,) = mc_cv(data, prop, times=1, strata=strata, breaks=breaks, pool=pool, seed=seed)
    return Split(split.source, split.in_id, None)


@shared_args(ARGS)
def initial_validation_split(
    data: Table,
    prop: Sequence[float] = (0.6, 0.2),
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> ThreeWaySplit:
    """Split data at random into training, validation and test sets.

    Args:
        prop: Proportions of the rows for training and for validation. The rest are the test set.
            Default: (0.6, 0.2).

    Returns:
        A `ThreeWaySplit`. Tune on its `validation_set()`.

    Examples:
        >>> tb.initial_validation_split(tb.datasets.sine())
        <Split: 120 training, 40 validation, 40 testing, of 200 rows>
    """
    source, (train, validate) = Source.of(data), two_proportions(prop)
    stratifier, stream = Strata.of(source.data, strata, breaks, pool), stream_for(seed)
    (train_rows,) = _draw(stratifier, train, 1, stream)
    rest = positions(None, train_rows, len(source))
    require_rows(training=len(train_rows), testing=len(rest))
    left = source.data.filter(items=[strata]).take(rest)
    rest_strat = Strata.of(left, strata, breaks, pool, part=1 - train)
    (validation,) = _draw(rest_strat, validate / (1 - train), 1, stream, minimum=0)
    require_rows(validation=len(validation), testing=len(rest) - len(validation))
    return ThreeWaySplit(source, np.sort(train_rows).astype(np.intp), np.sort(rest[validation]))


@shared_args(ARGS)
def validation_split(
    data: Table,
    prop: float = 3 / 4,
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> Plan:
    """Make a resampling plan of one random split, to tune on a single validation set.

    Returns:
        A `Plan` of one split.

    Examples:
        >>> tb.validation_split(tb.datasets.sine())
        Validation set, on 200 rows
          validation: 150 analysis, 50 assessment
    """
    split = initial_split(data, prop, strata=strata, breaks=breaks, pool=pool, seed=seed)
    splits = (Split(split.source, split.in_id, None, ("validation",)),)
    return Plan(split.source, splits, "Validation set")


@shared_args(ARGS)
def mc_cv(
    data: Table,
    prop: float = 3 / 4,
    *,
    times: int = 25,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> Plan:
    """Make a Monte Carlo cross-validation plan: repeated, independent random splits.

    It is like scikit-learn's `ShuffleSplit`. A row may be scored in several splits, or in none.

    Args:
        times: Number of splits. Default: 25.

    Returns:
        A `Plan` of `times` splits.

    Examples:
        >>> tb.mc_cv(tb.datasets.sine(), prop=0.9, times=2)
        Monte Carlo cross-validation (0.9/0.1) with 2 resamples, on 200 rows
          Resample1: 180 analysis, 20 assessment
          Resample2: 180 analysis, 20 assessment
    """
    source, prop = Source.of(data), proportion("prop", prop)
    times = whole("times", times, maximum=MAX_RESAMPLES)
    stratifier = Strata.of(source.data, strata, breaks, pool)
    drawn = _draw(stratifier, prop, times, stream_for(seed))
    require_rows(training=len(drawn[0]), testing=len(source) - len(drawn[0]))
    title = f"Monte Carlo cross-validation ({prop:.2g}/{1 - prop:.2g}) with {times} resamples"
    sides = ((train_rows, None) for train_rows in drawn)
    return Plan.numbered(source, sides, "Resample", stratifier.describe(title))


@shared_args(ARGS)
def bootstraps(
    data: Table,
    times: int = 25,
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    apparent: bool = False,
    seed: int | None = None,
) -> Plan:
    """Make a bootstrap plan: fit on rows drawn with replacement, and score those not drawn.

    Each analysis set is as large as the data. About 37% of the rows are left out of it.

    Args:
        times: Number of bootstrap samples. Default: 25.
        apparent: Whether to add a last split, with the id "Apparent", that has every row on both
            sides. Default: False.

    Returns:
        A `Plan` with a split for each sample.

    Examples:
        >>> [len(split.analysis()) for split in tb.bootstraps(tb.datasets.sine(), times=3)]
        [200, 200, 200]
    """
    source, apparent = Source.of(data), flag("apparent", apparent)
    times = whole("times", times, maximum=MAX_RESAMPLES)
    stratifier = Strata.of(source.data, strata, breaks, pool)
    sides = ((train_rows, None) for train_rows in _draw(stratifier, None, times, stream_for(seed)))
    plan = Plan.numbered(source, sides, "Bootstrap", stratifier.describe("Bootstrap sampling"))
    if not apparent:
        return plan
    rows = range(len(source))
    splits = (*plan, Split(source, rows, rows, ("Apparent",)))
    return Plan(source, splits, f"{plan.description} with apparent sample")


def two_proportions(prop: object) -> tuple[float, float]:
    """Validate the training and validation proportions of a three-way split."""
    if not isinstance(prop, list | tuple | np.ndarray) or len(prop) != 2:
        raise SpecError(
            f"`prop` must hold a training and a validation share, as in (0.6, 0.2), not {prop!r}."
        )
    train, validate = (proportion("prop", share) for share in prop)
    if train + validate >= 1:
        raise SpecError(f"`prop` must add up to less than 1, to leave rows to test, not {prop!r}.")
    return train, validate


def require_rows(**sizes: int) -> None:
    """Raise if one of the named parts of a split is empty."""
    for part, size in sizes.items():
        if not size:
            raise DataError(
                f"The {part} set would have no rows. Use more rows, a more even `prop`, or strata "
                "with more rows in each."
            )


def _draw(
    stratifier: Strata, prop: float | None, times: int, stream: Stream, minimum: int = 1
) -> list[Ints]:
    """Draw each resample's rows: `prop` of every stratum or, for None, a bootstrap of it."""
    drawn: list[list[Ints]] = [[] for _ in range(times)]
    dtype = np.min_scalar_type(len(stratifier.codes))
    for rows in stratifier.draw(stream):
        size = len(rows)
        for parts in drawn:
            if prop is None:
                chosen = stream.with_replacement(size, size)
            else:
                chosen = stream.without_replacement(size, max(minimum, math.floor(size * prop)))
            parts.append(rows[np.sort(chosen) if stratifier.requested else chosen].astype(dtype))
    return [np.concatenate(parts) for parts in drawn]
