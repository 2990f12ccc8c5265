"""Compute a column from a user's expression, or from a function of the frame."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias

import pandas as pd

from tidyboost.data.columns import Columns, Values, is_text, standardize
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import require_columns
from tidyboost.data.schema import Field
from tidyboost.data.selectors import Selector, any_of, everything
from tidyboost.errors import FitError, SpecError, counted
from tidyboost.recipes.training import Training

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
    index = pd.RangeIndex(rows)
    frame = pd.DataFrame({n: as_text(v) if n in text else v for n, v in x.items()}, index=index)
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


def blank(name: str, field: Field, rows: int) -> Values:
    """A column of gaps, of a given type."""
    return field.conform(name, pd.Series(index=pd.RangeIndex(rows), dtype=float))


def as_text(values: pd.Categorical) -> Values:
    """A column that was made from text, as text again."""
    return values.categories.astype("str").array.take(values.codes, allow_fill=True)
