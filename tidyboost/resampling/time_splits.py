"""Splits of rows that are in time order, by their positions."""

import math
from collections.abc import Sequence

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.frames import Table
from tidyboost.errors import DataError
from tidyboost.resampling.random_splits import require_rows, two_proportions
from tidyboost.resampling.splits import Plan, Source, Split, ThreeWaySplit


def initial_time_split(data: Table, prop: float = 3 / 4) -> Split:
    """Split time-ordered data into a training set of the first rows and a test set of the rest.

    Rows that are held out of the training set, as for early stopping, are its last ones.

    Args:
        data: The data frame to split, sorted by time.
        prop: Proportion of the rows to train on. Default: 0.75.

    Returns:
        A `Split`. Get the two sets with its `training()` and `testing()`.

    Examples:
        >>> tb.initial_time_split(pd.DataFrame({"day": range(8)})).testing()["day"].tolist()
        [6, 7]
    """
    source = in_row_order(data)
    end = math.floor(len(source) * proportion("prop", prop))
    require_rows(training=end, testing=len(source) - end)
    return Split(source, range(end), None)


def initial_validation_time_split(data: Table, prop: Sequence[float] = (0.6, 0.2)) -> ThreeWaySplit:
    """Split time-ordered data into consecutive training, validation and test sets.

    Args:
        data: The data frame to split, sorted by time.
        prop: Proportions of the rows for training and for validation. The rest are the test set.
            Default: (0.6, 0.2).

    Returns:
        A `ThreeWaySplit`. Tune on its `validation_set()`.

    Examples:
        >>> split = tb.initial_validation_time_split(pd.DataFrame({"day": range(10)}))
        >>> split.validation()["day"].tolist(), split.testing()["day"].tolist()
        ([6, 7], [8, 9])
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
    """Make a rolling origin plan: fit on the rows up to a moving point, and score the next ones.

    Args:
        data: The data frame to split, sorted by time.
        initial: Number of rows in the first analysis set. Default: 5.
        assess: Number of rows in each assessment set. Default: 1.
        cumulative: Whether the analysis set grows, or keeps `initial` rows. Default: True.
        skip: The origin moves by `skip + 1` rows from one split to the next. Default: 0.
        lag: Number of the last analysis rows to repeat at the start of each assessment set, for
            computing lagged predictors. They are scored like the others. Default: 0.

    Returns:
        A `Plan` with a split for each origin.

    Examples:
        >>> for split in tb.rolling_origin(pd.DataFrame({"x": range(6)}), initial=3, assess=2):
        ...     print(split.analysis_rows, split.assessment_rows)
        [0 1 2] [3 4]
        [0 1 2 3] [4 5]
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
    """Wrap a table in which each row is later than the one above it."""
    source = Source.of(data)
    return source.with_metadata(order=source.row_metadata.source)
