"""Splits that draw their training rows at random: initial splits, Monte Carlo and bootstraps."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table
from tidyboost.errors import DataError, SpecError
from tidyboost.resampling.splits import MOST_DRAWS, Plan, Source, Split, ThreeWaySplit, positions
from tidyboost.resampling.strata import Strata
from tidyboost.seeds import Stream, stream_for


def initial_split(
    data: Table,
    prop: float = 3 / 4,
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> Split:
    """Divide the rows at random into a training set and a testing set.

    Args:
        data: The table.
        prop: The share of the rows to train on.
        strata: A column whose classes, or quantile bins, are each divided in that proportion.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes with a smaller share of the rows join the others at random. By default none
            does, and each has a training row. `pool=0.1` is R's default.
        seed: A seed for this call alone, in place of the stream that `set_seed` starts.

    Example:
        >>> split = initial_split(datasets.spam(), prop=0.8, strata="type")
        >>> train, test = split.training(), split.testing()
    """
    (split,) = mc_cv(data, prop, times=1, strata=strata, breaks=breaks, pool=pool, seed=seed)
    return Split(split.source, split.kept, None)


def initial_validation_split(
    data: Table,
    prop: Sequence[float] = (0.6, 0.2),
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> ThreeWaySplit:
    """Divide the rows at random into training, validation and testing sets.

    `prop` holds the training and validation shares. The other arguments are as in
    `initial_split`. Tune on `validation_set(split)`.
    """
    source, (train, validate) = Source.of(data), two_proportions(prop)
    layers, stream = Strata.of(source.data, strata, breaks, pool), stream_for(seed)
    (kept,) = _draw(layers, train, 1, stream)
    rest = positions(None, kept, len(source))
    require_rows(training=len(kept), testing=len(rest))
    left = source.data.filter(items=[strata]).take(rest)
    later = Strata.of(left, strata, breaks, pool, part=1 - train)
    (watched,) = _draw(later, validate / (1 - train), 1, stream, minimum=0)
    require_rows(validation=len(watched), testing=len(rest) - len(watched))
    return ThreeWaySplit(source, kept.astype(np.intp), rest[watched])


def validation_split(
    data: Table,
    prop: float = 3 / 4,
    *,
    strata: Hashable = None,
    breaks: int = 4,
    pool: float | None = None,
    seed: int | None = None,
) -> Plan:
    """A plan of one random split. The arguments are as in `initial_split`."""
    split = initial_split(data, prop, strata=strata, breaks=breaks, pool=pool, seed=seed)
    splits = (Split(split.source, split.kept, None, ("validation",)),)
    return Plan(split.source, splits, "Validation set")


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
    """Monte Carlo cross-validation: `times` random splits, each as in `initial_split`."""
    source, prop = Source.of(data), proportion("prop", prop)
    times = whole("times", times, maximum=MOST_DRAWS)
    layers = Strata.of(source.data, strata, breaks, pool)
    drawn = _draw(layers, prop, times, stream_for(seed))
    require_rows(training=len(drawn[0]), testing=len(source) - len(drawn[0]))
    title = f"Monte Carlo cross-validation ({prop:.2g}/{1 - prop:.2g}) with {times} resamples"
    return Plan.numbered(
        source, ((kept, None) for kept in drawn), "Resample", layers.describe(title)
    )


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
    """Fit on rows drawn with replacement, and score the rows that were not drawn.

    `apparent` adds a last split, with the id `Apparent`, that has every row on both sides. The
    other arguments are as in `initial_split`.
    """
    source, apparent = Source.of(data), flag("apparent", apparent)
    times = whole("times", times, maximum=MOST_DRAWS)
    layers = Strata.of(source.data, strata, breaks, pool)
    sides = ((kept, None) for kept in _draw(layers, None, times, stream_for(seed)))
    plan = Plan.numbered(source, sides, "Bootstrap", layers.describe("Bootstrap sampling"))
    if not apparent:
        return plan
    rows = range(len(source))
    splits = (*plan, Split(source, rows, rows, ("Apparent",)))
    return Plan(source, splits, f"{plan.description} with apparent sample")


def two_proportions(prop: object) -> tuple[float, float]:
    """The training and validation shares of a three-way split."""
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
    layers: Strata, prop: float | None, times: int, stream: Stream, minimum: int = 1
) -> list[Ints]:
    """Each resample's rows: a share `prop` of every stratum, or for None a bootstrap of it."""
    drawn: list[list[Ints]] = [[] for _ in range(times)]
    narrow = np.min_scalar_type(len(layers.codes))
    for rows in layers.draw(stream):
        size = len(rows)
        for parts in drawn:
            if prop is None:
                chosen = stream.with_replacement(size, size)
            else:
                chosen = stream.without_replacement(size, max(minimum, math.floor(size * prop)))
            parts.append(rows[np.sort(chosen) if layers.asked else chosen].astype(narrow))
    return [np.concatenate(parts) for parts in drawn]
