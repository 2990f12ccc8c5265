"""Splits of rows that are in time order, by their positions."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.frames import Table
from tidyboost.errors import DataError
from tidyboost.resampling.random_splits import require_rows, two_proportions
from tidyboost.resampling.splits import Plan, Source, Split, ThreeWaySplit


def initial_time_split(data: Table, prop: float = 3 / 4) -> Split:
    """Train on the first rows, a share `prop` of them, and test on the rest.

    The rows must be in time order. Rows that are held out of the training set, as for early
    stopping, are its last.
    """
    source = in_row_order(data)
    end = math.floor(len(source) * proportion("prop", prop))
    require_rows(training=end, testing=len(source) - end)
    return Split(source, range(end), None)


def initial_validation_time_split(data: Table, prop: Sequence[float] = (0.6, 0.2)) -> ThreeWaySplit:
    """Train on the first rows, validate on the next and test on the last.

    `prop` holds the training and validation shares.
    """
    source, (train, validate) = in_row_order(data), two_proportions(prop)
    first = math.floor(len(source) * train)
    second = math.floor((len(source) - first) * (validate / (1 - train)))
    require_rows(training=first, validation=second, testing=len(source) - first - second)
    return ThreeWaySplit(source, np.arange(first), np.arange(first, first + second))


def rolling_origin(
    data: Table,
    initial: int = 5,
    assess: int = 1,
    *,
    cumulative: bool = True,
    skip: int = 0,
    lag: int = 0,
) -> Plan:
    """Fit on the rows up to a moving origin, and score the rows that follow it.

    Args:
        data: The table, in time order.
        initial: The number of rows in the first analysis set.
        assess: The number of rows in each assessment set.
        cumulative: Whether analysis sets grow, or keep `initial` rows.
        skip: The origin moves by `skip + 1` rows.
        lag: How many of the last analysis rows to repeat at the start of each assessment set, for
            computing lagged predictors. They are scored like the others.

    Example:
        >>> plan = rolling_origin(sales, initial=365, assess=28, skip=27)
    """
    source, initial, assess = in_row_order(data), whole("initial", initial), whole("assess", assess)
    cumulative, lag = flag("cumulative", cumulative), whole("lag", lag, 0, initial)
    origins = range(initial, len(source) - assess + 1, whole("skip", skip, 0) + 1)
    if not origins:
        raise DataError(
            f"`initial` and `assess` need {initial + assess:,} rows, and the data has "
            f"{len(source):,}. Lower them."
        )
    sides = (
        (range(0 if cumulative else origin - initial, origin), range(origin - lag, origin + assess))
        for origin in origins
    )
    return Plan.numbered(source, sides, "Slice", "Rolling origin forecast resampling")


def in_row_order(data: Table) -> Source:
    """A table in which each row is later than the one above it."""
    source = Source.of(data)
    return replace(
        source, row_metadata=replace(source.row_metadata, order=source.row_metadata.source)
    )
