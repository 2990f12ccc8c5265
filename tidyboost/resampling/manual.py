"""Splits and plans whose rows the user, or a scikit-learn splitter, chooses."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tidyboost.data.columns import Ints, kind_of
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.frames import Table, as_frame, column, numbered, require_columns
from tidyboost.data.levels import declares_levels, is_categorical, without_order
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.resampling.related import group_codes, row_metadata_of
from tidyboost.resampling.splits import ARGS, Plan, Rows, Source, Split, positions
from tidyboost.seeds import stream_for

_SIDES = ("analysis", "assessment")


class Splitter(Protocol):
    """A scikit-learn cross-validator."""

    def split(self, data: Any, y: Any, groups: Any, /) -> Iterator[tuple[Any, Any]]:
        """The training and testing positions of each split."""


def make_splits(
    x: Mapping[str, ArrayLike] | Table,
    data: Table | None = None,
    *,
    assessment: Table | None = None,
    group: Hashable = None,
    ordered: Hashable = None,
) -> Split:
    """Make a split by hand, from row positions or from two tables.

    Args:
        x: A dict with the keys "analysis" and "assessment", each holding a boolean mask or
            positions in `data`, counted from 0. Or else the analysis (training) table.
        data: The table that the positions refer to. If `x` is a table, the assessment table.
        assessment: The assessment (test) table, under R's name for it.
        group: Name of a column of groups, which are kept whole when training rows are held out,
            as for early stopping. Default: no groups.
        ordered: True if the rows are in time order, or the name of a column of times. The training
            rows that are held out are then the latest. Default: no order.

    Returns:
        A `Split`, for `last_fit` or `manual_rset`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> tb.make_splits({"analysis": range(80), "assessment": range(80, 100)}, sine)
        <Split: 80 training, 20 testing, of 200 rows>
        >>> tb.make_splits(sine[:150], assessment=sine[150:])
        <Split: 150 training, 50 testing, of 200 rows>
    """
    if isinstance(x, Mapping):
        if set(x) != set(_SIDES) or assessment is not None:
            raise SpecError('Give make_splits({"analysis": rows, "assessment": rows}, data).')
        frame, sides = as_frame(data), [x[side] for side in _SIDES]
    else:
        if (data is None) == (assessment is None):
            raise SpecError("Give two tables: make_splits(train, assessment=test).")
        first = as_frame(x, "x")
        frame = _stack(first, as_frame(assessment if data is None else data, "assessment"))
        sides = [range(len(first)), range(len(first), len(frame))]
    source = Source(frame, row_metadata_of(frame, group, ordered))
    return Split(source, *_checked(source, *sides))


def manual_rset(splits: Iterable[Split], ids: Iterable[str] | None = None) -> Plan:
    """Make a resampling plan from your own splits of one table.

    The splits keep their groups and order. If there are several, and each scores only rows that
    come after its analysis rows, the rows count as being in time order.

    Args:
        splits: A list of splits, such as `make_splits` returns.
        ids: A distinct name for each split. Default: "Resample1", "Resample2" and so on.

    Returns:
        A `Plan` of those splits.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> left = tb.make_splits({"analysis": range(50, 200), "assessment": range(50)}, sine)
        >>> tb.manual_rset([left], ids=["first_50"])
        Manual resampling, on 200 rows
          first_50: 150 analysis, 50 assessment
    """
    given = list(splits) if isinstance(splits, Iterable) else []
    if not given or not all(isinstance(split, Split) for split in given):
        raise SpecError("`splits` must be a list of one or more splits, such as make_splits gives.")
    names = numbered("Resample", len(given)) if ids is None else _names(ids, len(given))
    source = _shared(list(dict.fromkeys(split.source for split in given)))
    return _plan(source, [(s.in_id, s.out_id) for s in given], names, "Manual resampling")


@shared_args(ARGS)
def from_splitter(
    cv: Splitter,
    data: Table,
    groups: Hashable | ArrayLike = None,
    *,
    y: Hashable | ArrayLike = None,
    seed: int | None = None,
) -> Plan:
    """Make a resampling plan from a scikit-learn cross-validation splitter.

    When rows are held out inside a split, as for early stopping, groups stay whole and the order
    of a splitter such as `TimeSeriesSplit` is kept.

    Args:
        cv: The splitter. If it shuffles and has no `random_state`, it gets one from `seed`.
        groups: A column's name, or a value for each row, for a splitter that takes groups.
        y: A column's name, or a value for each row, for a stratified splitter.

    Returns:
        A `Plan` with the splitter's splits.

    Examples:
        >>> from sklearn.model_selection import KFold
        >>> tb.from_splitter(KFold(2), tb.datasets.sine())
        Resampling by KFold, on 200 rows
          Fold1: 100 analysis, 100 assessment
          Fold2: 100 analysis, 100 assessment
    """
    if isinstance(cv, str | type) or not hasattr(cv, "split"):
        raise SpecError(f"`cv` must be a scikit-learn splitter, such as KFold(5), not {cv!r}.")
    source, name, stream = Source.of(data), type(cv).__name__, stream_for(seed)
    group_values, classes = _per_row(source, groups, "groups"), _per_row(source, y, "y")
    if group_values is not None:
        source = source.with_metadata(group=group_codes(group_values))
    splitter: Any = copy.deepcopy(cv)
    if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
        splitter.random_state = int(stream.with_replacement(2**31, 1)[0])
    arrays = (None if values is None else values.to_numpy() for values in (classes, group_values))
    sides = [_checked(source, *rows) for rows in _run(splitter, source.data, *arrays)]
    if not sides:
        raise SpecError(f"{name} gave no splits. Check its arguments.")
    return _plan(source, sides, numbered("Fold", len(sides)), f"Resampling by {name}")


def _run(cv: Splitter, frame: pd.DataFrame, y: Any, groups: Any) -> Iterator[tuple[Any, Any]]:
    try:
        yield from cv.split(frame, y, groups)
    except (TypeError, ValueError) as error:
        raise SpecError(
            f"{type(cv).__name__} cannot split the data: {error} (A stratified splitter needs "
            "`y=`, and a group splitter `groups=`.)"
        ) from error


def _per_row(source: Source, given: Any, argument: str) -> "pd.Series[Any] | None":
    if given is None:
        return None
    if not pd.api.types.is_list_like(given):
        return column(source.data, given, argument)
    if np.shape(given) != (len(source),):
        raise DataError(
            f"`{argument}` must name a column, or have one value for each of the "
            f"{len(source):,} rows. Its shape is {np.shape(given)}."
        )
    return pd.Series(given, name=argument)


def _checked(source: Source, *sides: Any) -> tuple[Rows, Rows]:
    """Check that nothing leaks between the sides of a split, and return them in compact form."""
    total, group, order = len(source), source.row_metadata.group, source.row_metadata.order
    train_rows, test_rows = (_positions(*side, total) for side in zip(_SIDES, sides, strict=True))
    for noun, units in (("row", source.row_metadata.source), ("group", group)):
        if units is not None and (both := np.isin(units[test_rows], units[train_rows])).any():
            raise DataError(
                f"{counted(len(np.unique(units[test_rows][both])), noun)} would be both fitted on "
                f"and scored, which makes the score too optimistic. Put each {noun} on one side."
            )
    if order is not None and order[train_rows].max() > order[test_rows].min():
        raise DataError(
            "An analysis row is later than an assessment row. Split at one moment, or leave out "
            "`ordered`."
        )
    if np.array_equal(train_rows, positions(None, test_rows, total)):
        return None, _compact(test_rows)
    return _compact(train_rows), _compact(test_rows)


def _positions(side: str, given: Any, total: int) -> Ints:
    rows = positions(given, None, total) if isinstance(given, range) else np.asarray(given)
    if rows.dtype.kind == "b" and rows.shape == (total,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise DataError(f"The {side} set has no rows. Give it at least one.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= total:
        raise DataError(
            f"The {side} rows must be positions from 0 to {total - 1:,}, or True or False for each "
            "row. Turn index labels into positions with data.index.get_indexer(labels)."
        )
    return rows.astype(np.intp)


def _compact(rows: Ints) -> Rows:
    return range(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows


def _stack(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Concatenate two tables, with the first one's order of levels."""
    require_columns(second.columns, first.columns, "the assessment table")
    require_columns(first.columns, second.columns, "the analysis table")
    frame = pd.concat([first, second])
    for name, values in first.items():
        kinds = {kind_of(part) for part in (values, second[name]) if part.notna().any()}
        if is_categorical(values.dtype) and not declares_levels(values):
            frame[name] = without_order(frame[name]).array
        elif isinstance(values.dtype, pd.CategoricalDtype):
            levels = values.dtype.categories.union(frame[name].dropna().unique(), sort=False)
            frame[name] = frame[name].astype(pd.CategoricalDtype(levels, values.dtype.ordered))
        elif len(kinds) > 1:
            raise DataError(
                f"Column {name!r} is {values.dtype} in the analysis table, and "
                f"{second[name].dtype} in the assessment table. Give it one type."
            )
    return frame


def _names(ids: Iterable[str], count: int) -> list[str]:
    several = isinstance(ids, Iterable) and not isinstance(ids, str)
    names = [str(name) for name in ids] if several else [str(ids)]
    if not len(names) == len(set(names)) == count:
        raise SpecError(
            f"`ids` must give each of the {count:,} splits its own name, not {listing(names)}."
        )
    return names


def _shared(sources: Sequence[Source]) -> Source:
    """The table that all the splits divide, with any groups and order that one of them has."""
    first, *others = sources
    if not all(other.data.equals(first.data) for other in others):
        raise DataError(
            "The splits of a plan must divide one table. Join the tables, and make each split with "
            'make_splits({"analysis": rows, "assessment": rows}, data).'
        )
    known: dict[str, Ints] = {}
    for part in ("group", "order"):
        for source in sources:
            codes = getattr(source.row_metadata, part)
            if codes is not None and not np.array_equal(known.setdefault(part, codes), codes):
                raise SpecError(f"The splits disagree on each row's {part}. Make them alike.")
    return replace(first, row_metadata=RowMetadata(first.row_metadata.source, **known))


def _plan(
    source: Source, sides: Sequence[tuple[Rows, Rows]], names: Sequence[str], description: str
) -> Plan:
    # One split is no evidence of an order: two stacked tables always look ordered.
    forward = len(sides) > 1 and all(
        split.analysis_rows.max() < split.assessment_rows.min(initial=len(source))
        for split in (Split(source, *rows) for rows in sides)
    )
    if forward and source.row_metadata.order is None:
        source = source.with_metadata(order=np.arange(len(source)))
    splits = (Split(source, *rows, (name,)) for rows, name in zip(sides, names, strict=True))
    return Plan(source, tuple(splits), description)
