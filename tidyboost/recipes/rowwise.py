"""Refuse a user's code that gives a row another value in another batch."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tidyboost.data.columns import Columns, Ints, Values, missing_mask
from tidyboost.errors import DataError, FitError, SpecError, listing
from tidyboost.runtime.warnings import caught_warnings

_SAMPLED_ROWS = 200
_SINGLE_ROWS = 6
_TOLERANCE = 1e-4  # of a column's spread: 32-bit matrix products round differently in each batch


def require_rowwise(
    apply: Callable[[Columns, int], Columns], x: Columns, made: Columns, user: str
) -> None:
    """Raise unless `apply`, which gave `made` for all of `x`, gives the same for parts of it.

    A part on which it fails shows nothing, and would not give a wrong prediction either.
    """

    def attempt(table: Columns, rows: int) -> Columns:
        try:
            return apply(table, rows)
        except (DataError, FitError):
            return {}

    def compare(found: Columns, whole: Columns, rows: Ints) -> None:
        if names := [n for n in found if n in whole and differs(found[n], whole[n], rows)]:
            raise SpecError(
                f"In {user}, a row's value of {listing(names)} depends on the other rows of its "
                "batch, or on chance, so new rows would not be treated as the training rows were. "
                "Compute each row from that row alone. To learn a mean, a rank or a set of levels, "
                "use a step such as step_center(), or the learn() method of a tb.Step."
            )

    size = min(map(len, made.values()), default=0)
    if size < 2:
        return
    dataset = np.random.default_rng(0).choice(size, min(size // 2, _SAMPLED_ROWS), replace=False)
    with caught_warnings():
        for rows in (dataset, *np.array(_single_rows(x, made, size))[:, None]):
            compare(attempt({n: values[rows] for n, values in x.items()}, len(rows)), made, rows)
        # A fill such as the batch's mean does nothing until new data has a missing value.
        holed = {n: _missing_last(values, dataset) for n, values in x.items()}
        alone = attempt({n: values[-1:] for n, values in holed.items()}, 1)
        compare(alone, attempt(holed, len(dataset) + 1), np.array([len(dataset)]))


def _single_rows(x: Columns, made: Columns, size: int) -> list[int]:
    """The rows likeliest to show a dependence: the last, and those at the ends of a range."""

    def candidates() -> Iterator[Any]:
        yield size - 1
        for name, values in made.items():
            for column in (values, x.get(name)):
                if isinstance(column, np.ndarray) and not np.isnan(column).all():
                    yield from (np.nanargmax(column), np.nanargmin(column))
        yield 0

    rows: dict[int, None] = {}
    for row in candidates():
        rows[int(row)] = None
        if len(rows) == _SINGLE_ROWS:
            break
    return list(rows)


def _missing_last(values: Values, rows: Ints) -> Values:
    if isinstance(values, np.ndarray):
        return np.append(values[rows], np.nan)
    return values.take(np.append(rows, -1), allow_fill=True)


def differs(part: Values, whole: Values, rows: Ints) -> bool:
    expected = whole[rows]
    if isinstance(whole, np.ndarray):
        finite = whole[np.isfinite(whole)]
        spread = np.abs(finite - np.median(finite)) if len(finite) else finite
        allowed = _TOLERANCE * np.median(spread[spread > 0]) if spread.any() else 0
        return not np.allclose(part, expected, rtol=1e-12, atol=allowed, equal_nan=True)
    present = ~missing_mask(expected)
    found, wanted = (np.asarray(each[present], dtype=object) for each in (part, expected))
    return bool((missing_mask(part) == present).any() or not np.array_equal(found, wanted))
