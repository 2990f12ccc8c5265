"""Splits in time order: by the rows' positions, or by a column of times."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Ints
from tidyboost.data.frames import Table, column
from tidyboost.data.periods import (
    PERIOD_ARG,
    Frequency,
    Period,
    checked_period,
    read_times,
    time_ranks,
)
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, counted
from tidyboost.resampling.random_splits import require_rows, two_proportions
from tidyboost.resampling.splits import Plan, Source, Split, ThreeWaySplit

_MAX_POSITIONS = 2 * 10**8

_ARGS = {
    "index": """Name of a column of times or numbers. The rows may then be in any order, and those
        of one time stay together. Default: the rows are in time order.""",
    "period": PERIOD_ARG,
}


@shared_args(_ARGS)
def initial_time_split(data: Table, prop: float = 3 / 4, *, index: Hashable = None) -> Split:
    """Split time-ordered data into a training set of the first rows and a test set of the rest.

    Rows that are held out of the training set, as for early stopping, are its last ones.

    Args:
        data: The data frame to split, sorted by time unless `index` is given.
        prop: Proportion of the rows to train on. Default: 0.75.

    Returns:
        A `Split`. Get the two sets with its `training()` and `testing()`.

    Examples:
        >>> tb.initial_time_split(pd.DataFrame({"day": range(8)})).testing()["day"].tolist()
        [6, 7]
    """
    source = _in_time(data, index)
    train = _earliest(source, math.floor(len(source) * proportion("prop", prop)))
    require_rows(training=len(train), testing=len(source) - len(train))
    return Split(source, train, None)


@shared_args(_ARGS)
def initial_validation_time_split(
    data: Table, prop: Sequence[float] = (0.6, 0.2), *, index: Hashable = None
) -> ThreeWaySplit:
    """Split time-ordered data into consecutive training, validation and test sets.

    Args:
        data: The data frame to split, sorted by time unless `index` is given.
        prop: Proportions of the rows for training and for validation. The rest are the test set.
            Default: (0.6, 0.2).

    Returns:
        A `ThreeWaySplit`. Tune on its `validation_set()`.

    Examples:
        >>> split = tb.initial_validation_time_split(pd.DataFrame({"day": range(10)}))
        >>> split.validation()["day"].tolist(), split.testing()["day"].tolist()
        ([6, 7], [8, 9])
    """
    source, (train, validate) = _in_time(data, index), two_proportions(prop)
    first = math.floor(len(source) * train)
    second = math.floor((len(source) - first) * (validate / (1 - train)))
    training, both = _earliest(source, first), _earliest(source, first + second)
    validation = np.setdiff1d(both, training, assume_unique=True)
    require_rows(
        training=len(training), validation=len(validation), testing=len(source) - len(both)
    )
    return ThreeWaySplit(source, training, validation)


@shared_args(_ARGS)
def time_series_cv(
    data: Table,
    index: Hashable,
    *,
    initial: int = 5,
    assess: int = 1,
    skip: int | None = None,
    cumulative: bool = True,
    slice_limit: int | None = None,
    period: Period = None,
) -> Plan:
    """Make a plan that trains on the past, and scores the periods that follow it.

    The last split scores the latest periods, and each other split ends earlier. Every series is
    cut at the same time, in whatever order the rows come.

    Args:
        data: The data frame to split.
        index: Name of the column of dates, times, ISO 8601 text or numbers.
        initial: The fewest periods to train on. Default: 5.
        assess: Number of periods to score in each split, which is the horizon. Default: 1.
        skip: Number of periods from one split to the next. Default: `assess`, so that no period is
            scored twice.
        cumulative: Whether to train on all the earlier periods, or on only `initial` of them.
            Default: True.
        slice_limit: The most splits to make, counted from the latest. Default: as many as fit.

    Returns:
        A `Plan`, with its earliest split first.

    Examples:
        >>> tb.time_series_cv(tb.datasets.txhousing(), "month", assess=6, slice_limit=2)
        Time series cross-validation, on 8,034 rows
          Slice1: 7,488 analysis, 276 assessment
          Slice2: 7,764 analysis, 270 assessment
    """
    source, initial, assess = Source.of(data), whole("initial", initial), whole("assess", assess)
    skip = assess if skip is None else whole("skip", skip)
    limit = None if slice_limit is None else whole("slice_limit", slice_limit)
    cumulative, name = flag("cumulative", cumulative), str(index)
    times = read_times(name, column(source.data, index, "index"))
    periods = Frequency.learn(name, times, checked_period(period)).periods(name, times)
    count = int(periods.max()) + 1
    if not (origins := range(count - assess, initial - 1, -skip)[:limit]):
        raise DataError(
            f"`initial` and `assess` need {counted(initial + assess, 'period')}, and the data has "
            f"{count:,}. Lower them."
        )
    if len(origins) * len(source) > _MAX_POSITIONS:
        raise DataError(f"That would be {len(origins):,} splits. Give a lower `slice_limit`.")

    def between(start: int, stop: int) -> Ints:
        return np.flatnonzero((periods >= start) & (periods < stop))

    sides = [
        (between(0 if cumulative else origin - initial, origin), between(origin, origin + assess))
        for origin in reversed(origins)
    ]
    sides = [(trained, scored) for trained, scored in sides if len(trained) and len(scored)]
    if not sides:
        raise DataError(
            "No split has rows both to train on and to score, since so many periods have none. "
            "Raise `initial` or `assess`."
        )
    source = source.with_metadata(order=periods)
    return Plan.numbered(source, sides, "Slice", "Time series cross-validation")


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


def _in_time(data: Table, index: Hashable) -> Source:
    """Wrap a table whose order is that of a column, or else of its rows."""
    if index is None:
        return in_row_order(data)
    source = Source.of(data)
    return source.with_metadata(order=time_ranks(str(index), column(source.data, index, "index")))


def _earliest(source: Source, count: int) -> Ints:
    """The rows of the earliest times, which are as nearly `count` as whole times allow."""
    order = source.row_metadata.order
    assert order is not None
    sizes = np.bincount(order)
    return np.flatnonzero(order < np.searchsorted(sizes.cumsum() - sizes / 2, count))
