"""Run a user's expressions and functions on columns, and check that they work row by row."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Ints, Values, is_text, missing_mask, standardize
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import require_columns
from tidyboost.data.integers import exact
from tidyboost.data.schema import Field
from tidyboost.data.selectors import Selector, any_of, everything
from tidyboost.data.sparse import densify, select_columns, take_rows
from tidyboost.errors import DataError, FitError, SpecError, counted, listing
from tidyboost.recipes.training import TrainingData
from tidyboost.runtime.warnings import caught_warnings

_PROBE_ROWS = 50
_SAMPLED_ROWS = 200
_SINGLE_ROWS = 6
_TOLERANCE = 1e-4  # of a column's spread: 32-bit matrix products round differently in each batch

Formula: TypeAlias = Expression | Callable[[pd.DataFrame], Any]
_USE_EXPRESSION = (
    "A function is given every predictor. Write an expression instead, or put the step before the "
    "one that makes those columns."
)


def as_formula(given: object) -> Formula:
    """Parse an expression, or check that it is a function."""
    if isinstance(given, str):
        return Expression.read(given)
    if not callable(given):
        raise SpecError(
            f'Give an expression, such as "a / b", or a function of the frame, not {given!r}.'
        )
    return given


def formula_text(formula: Formula) -> str:
    """A formula as it is shown in a recipe's `repr`."""
    return repr(formula.text) if isinstance(formula, Expression) else "<function>"


def columns_read(formulas: Iterable[Formula]) -> tuple[Selector, ...]:
    """Selectors for the columns that some formulas may read."""
    return tuple(any_of(f.columns) if isinstance(f, Expression) else everything() for f in formulas)


def compute_training(
    formula: Formula, train: TrainingData, offered: Sequence[str], user: str
) -> tuple[Values, bool, tuple[str, ...]]:
    """Evaluate a formula on the training rows.

    A function gets the `offered` columns, and any other only once it has failed for lack of it. So
    it is never recorded as reading more than the predictors and what it needs besides.

    Returns:
        The values, whether they are text with no declared levels, and the columns read.
    """
    if isinstance(formula, Expression):
        require_columns(train.columns, formula.columns, f"{formula.text!r} in {user}")
        read = densify(select_columns(train.columns, formula.columns), user, _USE_EXPRESSION)
        values = formula.evaluate(read, len(train))
        text = isinstance(values, pd.Categorical) and not formula.declares_levels
        return values, text, formula.columns
    try:
        x = densify(select_columns(train.columns, offered), user, _USE_EXPRESSION)
        result = call(formula, x, train.text, len(train), user)
    except FitError as error:
        if asked := [name for name in train.withheld if repr(name) in str(error.__cause__)]:
            raise SpecError(
                f"The function in {user} reads {listing(sorted(asked))}, but no step may read an "
                "offset or a censored time. Do this in the table instead."
            ) from None
        hidden = [name for name in train.columns if name not in offered]
        if not (asked := [name for name in hidden if repr(name) in str(error.__cause__)]):
            raise
        return compute_training(formula, train, [*offered, *asked], user)
    return standardize(user, result), is_text(result), tuple(offered)


def call(
    function: Callable[[pd.DataFrame], Any], x: Columns, text: Collection[str], rows: int, user: str
) -> Values:
    """Call a user's function on a frame, and check that it gives a value for each row."""
    index, frame = pd.RangeIndex(rows), user_frame(x, text, rows)
    try:
        result = function(frame)
        if isinstance(result, pd.Series) and len(result) != rows:
            raise ValueError(f"it gave {counted(len(result), 'value')} for {counted(rows, 'row')}")
        if isinstance(result, pd.Series) and not result.index.sort_values().equals(index):
            raise ValueError(
                "its result has the index of some other table than the one it was given"
            )
        return pd.Series(result, index=index)
    except Exception as error:
        raise FitError(f"The function in {user} failed: {error!r}") from error


def user_frame(x: Columns, text: Collection[str], rows: int) -> pd.DataFrame:
    """Copy columns into a frame that a user's code may change. Those in `text` become text."""
    x = densify(x, "A function of the data frame", _USE_EXPRESSION)
    columns = {name: as_text(v) if name in text else exact(v) for name, v in x.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))


def required_text(
    function: Callable[[pd.DataFrame], Any], x: Columns, train: TrainingData
) -> set[str]:
    """The text columns that a function fails without, of those that may lose unseen levels."""
    head = take_rows(x, slice(_PROBE_ROWS))

    def needs(names: Collection[str]) -> bool:
        rest = {name: values for name, values in head.items() if name not in names}
        try:
            call(function, rest, train.text, min(len(train), _PROBE_ROWS), "")
        except FitError:
            return True
        return False

    held = train.text & train.held_to_levels & x.keys()
    with caught_warnings():
        suspected = held and needs(held) and not needs(())
        return {name for name in held if needs([name])} if suspected else set()


def missing_column(name: str, field: Field, rows: int) -> Values:
    """A column of missing values, of a given type."""
    return field.conform(name, pd.Series(index=pd.RangeIndex(rows), dtype=float))


def as_text(values: pd.Categorical) -> Values:
    """Convert a categorical that was made from text back to text."""
    return values.categories.astype("str").array.take(values.codes, allow_fill=True)


def require_rowwise(
    apply: Callable[[Columns, int], Columns], x: Columns, made: Columns, user: str
) -> None:
    """Raise unless `apply`, which gave `made` for all of `x`, gives the same for subsets of rows.

    A subset on which it fails is ignored, since it would not give a wrong prediction either.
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
                "batch, or is random, so new rows would not be treated as the training rows were. "
                "Compute each row from that row alone. To learn a mean, a rank or a set of levels, "
                "use a step such as step_center(), or the learn() method of a tb.Step."
            )

    size = min(map(len, made.values()), default=0)
    if size < 2:
        return
    sample = np.random.default_rng(0).choice(size, min(size // 2, _SAMPLED_ROWS), replace=False)
    with caught_warnings():
        singles = np.array(_single_rows(x, made, size))[:, None]
        for rows in (sample, *singles):
            compare(attempt({n: values[rows] for n, values in x.items()}, len(rows)), made, rows)
        # A fill, such as the batch's mode or a group's mean, does nothing until a value is missing.
        for keep_labels in (False, True):
            whole = attempt(_with_incomplete_row(x, sample, keep_labels), len(sample) + 1)
            for rows in (sample[:0], *singles[1:3]):
                found = attempt(_with_incomplete_row(x, rows, keep_labels), len(rows) + 1)
                compare({n: found[n][-1:] for n in found}, whole, np.array([len(sample)]))


def _single_rows(x: Columns, made: Columns, size: int) -> list[int]:
    """The rows most likely to show a dependence: the last, and extreme or rare values."""

    def candidates() -> Iterator[Any]:
        yield size - 1
        for name, values in made.items():
            for column in (values, x.get(name)):
                if isinstance(column, np.ndarray) and not np.isnan(column).all():
                    yield from (np.nanargmax(column), np.nanargmin(column))
                elif column is not None and not isinstance(column, np.ndarray):
                    codes = pd.factorize(column)[0] + 1
                    counts = np.bincount(codes)[codes]
                    yield from (counts.argmin(), counts.argmax())
        yield 0

    rows: dict[int, None] = {}
    for row in candidates():
        rows[int(row)] = None
        if len(rows) == _SINGLE_ROWS:
            break
    return list(rows)


def _with_incomplete_row(x: Columns, rows: Ints, keep_labels: bool) -> Columns:
    """Some rows of a table, and then one of missing values, or with the first row's labels."""

    def extended(values: Values) -> Values:
        if isinstance(values, np.ndarray):
            return np.append(values[rows], np.nan)
        return values.take(np.append(rows, 0 if keep_labels else -1), allow_fill=True)

    return {name: extended(values) for name, values in x.items()}


def differs(part: Values, whole: Values, rows: Ints) -> bool:
    """Whether `part` differs from these rows of `whole` by more than rounding error."""
    expected = whole[rows]
    if isinstance(whole, np.ndarray):
        finite = whole[np.isfinite(whole)]
        spread = np.abs(finite - np.median(finite)) if len(finite) else finite
        allowed = _TOLERANCE * np.median(spread[spread > 0]) if spread.any() else 0
        return not np.allclose(part, expected, rtol=1e-12, atol=allowed, equal_nan=True)
    present = ~missing_mask(expected)
    found, wanted = (np.asarray(each[present], dtype=object) for each in (part, expected))
    return bool((missing_mask(part) == present).any() or not np.array_equal(found, wanted))
