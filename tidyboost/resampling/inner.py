"""Hold out rows inside a training set, for early stopping, calibration and stacking.

Rows that must stay together form a unit: a group, the rows of one moment, or a row and its
copies. The units are ranked, and the ranking is cut. Where there is a time order, they are ranked
by time. Otherwise they are shuffled, with each stratum spread evenly through the ranking.

The result depends on which rows are related, and not on the numbers that label them.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Ints
from tidyboost.data.dataset import RowMetadata
from tidyboost.errors import DataError
from tidyboost.resampling.strata import is_continuous, quantile_bins

Sides: TypeAlias = tuple[Ints, Ints]
Mask: TypeAlias = NDArray[np.bool_]


def inner_split(
    row_metadata: RowMetadata, strata: NDArray[Any] | None, *, held_out: float, seed: int
) -> Sides:
    """The positions to train on and to hold out, each in ascending order.

    Args:
        row_metadata: The rows' sources, groups and order.
        strata: Integer class codes, or floats for a numeric outcome. Missing is -1 or NaN.
        held_out: The proportion of the rows to hold out, as nearly as whole units allow.
        seed: The seed of the shuffle.
    """
    order = _order(row_metadata)
    rank = _rank_units(row_metadata, order, strata, seed)
    needed = 0
    if order is None and strata is not None and strata.dtype.kind != "f":
        rank, needed = _each_class_first(rank, strata)
    (cut,) = _cuts(rank, [1 - held_out])
    test = rank >= max(cut, min(needed, rank.max()))
    return _sides(order, ~test, test)


def inner_folds(
    row_metadata: RowMetadata, strata: NDArray[Any] | None, *, v: int, seed: int
) -> list[Sides]:
    """The positions to train on and to hold out in each of `v` folds, or fewer if units are few.

    Without an order, each row is held out once. With one, each fold trains on all that came
    before it, so the earliest rows are never held out. The arguments are as in `inner_split`.
    """
    order = _order(row_metadata)
    rank = _rank_units(row_metadata, order, strata, seed)
    parts = min(v if order is None else v + 1, int(rank.max()) + 1)
    part = np.searchsorted(_cuts(rank, [k / parts for k in range(1, parts)]), rank, "right")
    if order is None:
        return [_sides(None, part != k, part == k) for k in range(parts)]
    return [_sides(order, part < k, part == k) for k in range(1, parts)]


def _order(row_metadata: RowMetadata) -> Ints | None:
    """Each row's moment, counted from 0, unless all are of one moment."""
    if row_metadata.order is None:
        return None
    order, moments = pd.factorize(row_metadata.order, sort=True)
    return order if len(moments) > 1 else None


def _rank_units(
    row_metadata: RowMetadata, order: Ints | None, strata: NDArray[Any] | None, seed: int
) -> Ints:
    """For each row, the rank of its unit."""
    if order is not None and row_metadata.group is None:
        return order
    unit, found = pd.factorize(row_metadata.units)
    if len(found) < 2:
        what = "distinct rows" if row_metadata.group is None else "groups"
        raise DataError(
            f"Holding out part of the training rows takes two {what}, and they have {len(found)}. "
            f"Train on more {what}, or do without what holds rows out, such as `stop_iter`."
        )
    sizes = np.bincount(unit)
    shuffled: Ints = np.random.default_rng(seed % 2**32).permutation(len(sizes))
    if order is not None:
        shuffled = shuffled[np.argsort((np.bincount(unit, order) / sizes)[shuffled], kind="stable")]
    elif strata is not None:
        shuffled = _interleave(shuffled, sizes, _unit_strata(unit, sizes, strata))
    rank = np.empty_like(shuffled)
    rank[shuffled] = np.arange(len(shuffled))
    return rank[unit]


def _unit_strata(unit: Ints, sizes: Ints, strata: NDArray[Any]) -> Ints:
    """A stratum for each unit: the bin of its mean, or its rarest class."""
    if strata.dtype.kind == "f" and is_continuous(strata):
        return quantile_bins(np.bincount(unit, strata) / sizes)[0] + 1
    classes = pd.factorize(strata, use_na_sentinel=False)[0]
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, unit, rarity[classes])
    return rarest


def _interleave(units: Ints, sizes: Ints, strata: Ints) -> Ints:
    """Interleave the strata, so that any run of units has its share of each one's rows."""
    sizes, strata = sizes[units], strata[units]
    totals = np.bincount(strata, sizes)
    by_stratum = np.argsort(strata.astype(np.min_scalar_type(len(totals))), kind="stable")
    middle = np.empty(len(units))
    middle[by_stratum] = sizes[by_stratum].cumsum() - sizes[by_stratum] / 2
    share = (middle - (totals.cumsum() - totals)[strata]) / totals[strata]
    return units[np.argsort(share, kind="stable")]


def _cuts(rank: Ints, shares: Sequence[float]) -> list[int]:
    """The ranks that come nearest to these proportions of the rows, and leave no part empty."""
    sizes = np.bincount(rank)
    nearest = np.searchsorted(sizes.cumsum() - sizes / 2, np.multiply(shares, len(rank)))
    cuts = [0]
    for number, cut in enumerate(nearest.tolist()):
        cuts.append(min(max(cut, cuts[-1] + 1), len(sizes) - len(shares) + number))
    return cuts[1:]


def _each_class_first(rank: Ints, classes: Ints) -> tuple[Ints, int]:
    """Move the first unit with each class to the front, and count those units."""
    classes, found = pd.factorize(classes)
    firsts = np.full(len(found), len(rank))
    np.minimum.at(firsts, classes, rank)
    later = np.ones(rank.max() + 1, dtype=bool)
    later[firsts] = False
    needed = int((~later).sum())
    return np.where(later, needed + later.cumsum(), (~later).cumsum())[rank] - 1, needed


def _sides(order: Ints | None, train: Mask, test: Mask) -> Sides:
    """The positions on each side. Groups that overlap in time are trimmed at one moment."""
    if order is not None:
        moments = int(order.max()) + 1
        until = np.bincount(order[train], minlength=moments).cumsum()[:-1]
        after = np.bincount(order[test], minlength=moments)[::-1].cumsum()[::-1][1:]
        # The cube favours training rows: groups that span one period are cut 3/4 of the way in.
        retained = until.astype(float) ** 3 * after
        if retained.any():
            past = order <= retained.argmax()
            train, test = train & past, test & ~past
    return np.flatnonzero(train), np.flatnonzero(test)
