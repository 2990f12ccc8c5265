"""Compute a column from a user's expression, or from a function of the frame."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias

import pandas as pd

from tidyboost.data.columns import Columns, Values, is_text, standardize
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import require_columns
from tidyboost.data.integers import exact
from tidyboost.data.schema import Field
from tidyboost.data.selectors import Selector, any_of, everything
from tidyboost.errors import FitError, SpecError, counted
from tidyboost.recipes.training import Training
from tidyboost.runtime.warnings import caught_warnings

_FEW_ROWS = 50

Formula: TypeAlias = Expression | Callable[[pd.DataFrame], Any]


def as_formula(given: object) -> Formula:
    """What a user wrote, checked."""
    if isinstance(given, str):
        return Expression.read(given)
    if not callable(given):
        raise SpecError(
            f'Give an expression, such as "a / b", or a function of the frame, not {given!r}.'
        )
    return given


def written(formula: Formula) -> str:
    """A formula as it is shown."""
    return repr(formula.text) if isinstance(formula, Expression) else "<function>"


def mentioned(formulas: Iterable[Formula]) -> tuple[Selector, ...]:
    """The columns that formulas may read."""
    return tuple(any_of(f.columns) if isinstance(f, Expression) else everything() for f in formulas)


def first_result(
    formula: Formula, train: Training, offered: Sequence[str], user: str
) -> tuple[Values, bool, tuple[str, ...]]:
    """The training rows' values, whether they are undeclared text, and the columns read.

    A function gets the `offered` columns, and any other only once it has asked for it. So what it
    is known to read is never more than the predictors and what it needs besides.
    """
    if isinstance(formula, Expression):
        require_columns(train.columns, formula.columns, f"{formula.text!r} in {user}")
        values = formula.evaluate(train.columns, len(train))
        return (
            values,
            isinstance(values, pd.Categorical) and not formula.declares_levels,
            formula.columns,
        )
    try:
        x = {name: train.columns[name] for name in offered}
        result = call(formula, x, train.text, len(train), user)
    except FitError as error:
        hidden = [name for name in train.columns if name not in offered]
        if not (asked := [name for name in hidden if repr(name) in str(error.__cause__)]):
            raise
        return first_result(formula, train, [*offered, *asked], user)
    return standardize(user, result), is_text(result), tuple(offered)


def call(
    function: Callable[[pd.DataFrame], Any], x: Columns, text: Collection[str], rows: int, user: str
) -> Values:
    """A function's result, with a value for each row. Text reaches it as text."""
    index, frame = pd.RangeIndex(rows), frame_of(x, text, rows)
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


def frame_of(x: Columns, text: Collection[str], rows: int) -> pd.DataFrame:
    """A copy of columns for a user's code, which may change it. Those in `text` are text again."""
    columns = {name: as_text(v) if name in text else exact(v) for name, v in x.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))


def text_read(function: Callable[[pd.DataFrame], Any], x: Columns, train: Training) -> set[str]:
    """The text columns, of those held to their levels, that a function fails without."""
    few = {name: values[:_FEW_ROWS] for name, values in x.items()}

    def needs(names: Collection[str]) -> bool:
        rest = {name: values for name, values in few.items() if name not in names}
        try:
            call(function, rest, train.text, min(len(train), _FEW_ROWS), "")
        except FitError:
            return True
        return False

    held = train.text & train.held_to_levels & x.keys()
    with caught_warnings():
        suspected = held and needs(held) and not needs(())
        return {name for name in held if needs([name])} if suspected else set()


def blank(name: str, field: Field, rows: int) -> Values:
    """A column of gaps, of a given type."""
    return field.conform(name, pd.Series(index=pd.RangeIndex(rows), dtype=float))


def as_text(values: pd.Categorical) -> Values:
    """A column that was made from text, as text again."""
    return values.categories.astype("str").array.take(values.codes, allow_fill=True)
