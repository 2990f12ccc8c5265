"""The one way to hold out rows inside a training set, for early stopping and its like.

Rows that must stay together form a unit: a group, the rows of one moment, or a row and its
copies. The units are put in a line, and the line is cut. Where there is an order, the line runs
in time. Otherwise it is random, with each stratum spread evenly along it.

The result depends on which rows are related, and not on the numbers that say so.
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
        strata: Integer class codes, or floats for a numeric outcome. Gaps are -1 or NaN.
        held_out: The share of the rows to hold out, as nearly as whole units allow.
        seed: Decides the random line.
    """
    order = _order(row_metadata)
    place = _line(row_metadata, order, strata, seed)
    needed = 0
    if order is None and strata is not None and strata.dtype.kind != "f":
        place, needed = _each_class_first(place, strata)
    (cut,) = _cuts(place, [1 - held_out])
    held = place >= max(cut, min(needed, place.max()))
    return _sides(order, ~held, held)


def inner_folds(
    row_metadata: RowMetadata, strata: NDArray[Any] | None, *, v: int, seed: int
) -> list[Sides]:
    """The positions to train on and to hold out in each of `v` folds, or fewer if units are few.

    Without an order, each row is held out once. With one, each fold trains on all that came
    before it, so the earliest rows are never held out. The arguments are as in `inner_split`.
    """
    order = _order(row_metadata)
    place = _line(row_metadata, order, strata, seed)
    parts = min(v if order is None else v + 1, int(place.max()) + 1)
    part = np.searchsorted(_cuts(place, [k / parts for k in range(1, parts)]), place, "right")
    if order is None:
        return [_sides(None, part != k, part == k) for k in range(parts)]
    return [_sides(order, part < k, part == k) for k in range(1, parts)]


def _order(row_metadata: RowMetadata) -> Ints | None:
    """Each row's moment, counted from 0, unless all are of one moment."""
    if row_metadata.order is None:
        return None
    order, moments = pd.factorize(row_metadata.order, sort=True)
    return order if len(moments) > 1 else None


def _line(
    row_metadata: RowMetadata, order: Ints | None, strata: NDArray[Any] | None, seed: int
) -> Ints:
    """The place in the line of each row's unit."""
    if order is not None and row_metadata.group is None:
        return order
    unit, found = pd.factorize(
        row_metadata.source if row_metadata.group is None else row_metadata.group
    )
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
        shuffled = _spread(shuffled, sizes, _unit_strata(unit, sizes, strata))
    place = np.empty_like(shuffled)
    place[shuffled] = np.arange(len(shuffled))
    return place[unit]


def _unit_strata(unit: Ints, sizes: Ints, strata: NDArray[Any]) -> Ints:
    """A stratum for each unit: the bin of its mean, or its rarest class."""
    if strata.dtype.kind == "f" and is_continuous(strata):
        return quantile_bins(np.bincount(unit, strata) / sizes)[0] + 1
    classes = pd.factorize(strata, use_na_sentinel=False)[0]
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, unit, rarity[classes])
    return rarest


def _spread(units: Ints, sizes: Ints, strata: Ints) -> Ints:
    """Interleave the strata, so that any stretch of the line has its share of each one's rows."""
    sizes, strata = sizes[units], strata[units]
    totals = np.bincount(strata, sizes)
    by_stratum = np.argsort(strata.astype(np.min_scalar_type(len(totals))), kind="stable")
    middle = np.empty(len(units))
    middle[by_stratum] = sizes[by_stratum].cumsum() - sizes[by_stratum] / 2
    share = (middle - (totals.cumsum() - totals)[strata]) / totals[strata]
    return units[np.argsort(share, kind="stable")]


def _cuts(place: Ints, shares: Sequence[float]) -> list[int]:
    """The places that come nearest to these shares of the rows, and leave no part empty."""
    sizes = np.bincount(place)
    nearest = np.searchsorted(sizes.cumsum() - sizes / 2, np.multiply(shares, len(place)))
    cuts = [0]
    for number, cut in enumerate(nearest.tolist()):
        cuts.append(min(max(cut, cuts[-1] + 1), len(sizes) - len(shares) + number))
    return cuts[1:]


def _each_class_first(place: Ints, classes: Ints) -> tuple[Ints, int]:
    """Move the first unit with each class to the head of the line, and count those units."""
    classes, found = pd.factorize(classes)
    firsts = np.full(len(found), len(place))
    np.minimum.at(firsts, classes, place)
    later = np.ones(place.max() + 1, dtype=bool)
    later[firsts] = False
    needed = int((~later).sum())
    return np.where(later, needed + later.cumsum(), (~later).cumsum())[place] - 1, needed


def _sides(order: Ints | None, train: Mask, held: Mask) -> Sides:
    """The positions on each side. Groups that overlap in time are trimmed at one moment."""
    if order is not None:
        moments = int(order.max()) + 1
        until = np.bincount(order[train], minlength=moments).cumsum()[:-1]
        after = np.bincount(order[held], minlength=moments)[::-1].cumsum()[::-1][1:]
        # The cube favours training rows: groups that span one period are cut 3/4 of the way in.
        spared = until.astype(float) ** 3 * after
        if spared.any():
            past = order <= spared.argmax()
            train, held = train & past, held & ~past
    return np.flatnonzero(train), np.flatnonzero(held)
