"""A custom adjustment: expressions that replace the columns of a prediction."""

from collections.abc import Mapping

import numpy as np

from tidyboost.data.columns import Floats, Ints, Values, as_floats, kind_of
from tidyboost.data.expressions import Expression
from tidyboost.data.levels import MISSING
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, SpecError, listing

CLASS = ".pred_class"
_NUMBER = ".pred"
_ROUNDING = 1e-6  # of probabilities in 32 bits


def checked(name: str, given: object) -> str | dict[str, str]:
    """Parse a user's expressions. The result is text for numbers, and a dict for classes."""
    if not isinstance(given, Mapping) or list(given) == [_NUMBER]:
        expression = _read(name, given[_NUMBER] if isinstance(given, Mapping) else given)
        if expression.columns != (_NUMBER,):
            raise SpecError(
                f"A custom adjustment reads the prediction, {_NUMBER!r}, and no other column, but "
                f"{expression.text!r} reads {listing(expression.columns)}. For a "
                'classifier, name each column to replace, as in {".pred_yes": ".pred_yes / 2"}.'
            )
        _numbers(expression.text, {_NUMBER: np.ones(1)}, 1)
        return expression.text
    if not given or not all(str(column).startswith(".pred_") for column in given):
        raise SpecError(
            f"A custom adjustment replaces {_NUMBER!r}, or a classifier's '.pred_<level>' and "
            f"{CLASS!r}, but it is given {listing(given)}. To add a column, use "
            "assign() on the predictions."
        )
    if CLASS in list(given)[:-1]:
        raise SpecError(f"New probabilities would choose the class again. Put {CLASS!r} last.")
    return {column: _read(column, text).text for column, text in given.items()}


def check_classes(expressions: Mapping[str, str], outcome: Outcome) -> None:
    """Raise unless the expressions suit a classifier's predictions."""
    count = len(outcome.levels)
    even = Prediction.of_probabilities(np.full((1, count), 1 / count))
    columns = outcome.prediction_columns(even)
    for column, text in expressions.items():
        if unknown := [name for name in (column, *Expression(text).columns) if name not in columns]:
            raise SpecError(
                f"A custom adjustment reads and replaces only the predictions, {listing(columns)}, "
                f"but it names {listing(unknown)}."
            )
        if column == CLASS:
            _classes(text, even, outcome)
        else:
            _numbers(text, columns, 1)


def adjusted_numbers(text: str, estimate: Floats) -> Floats:
    """Apply an expression to numbers, or to each quantile. A missing prediction stays missing."""
    values = estimate.astype(float).ravel()
    result = _numbers(text, {_NUMBER: values}, len(values))
    result = np.where(np.isnan(values), np.nan, result).reshape(estimate.shape)
    return result if result.ndim == 1 else np.sort(result, axis=1)


def adjusted_classes(
    expressions: Mapping[str, str], prediction: Prediction, outcome: Outcome
) -> Prediction:
    """Replace probabilities in turn, make them sum to 1, and then choose the class."""
    if replaced := [column for column in expressions if column != CLASS]:
        columns, missing = outcome.prediction_columns(prediction), prediction.missing
        for column in replaced:
            columns[column] = _numbers(expressions[column], columns, len(missing))
        names = outcome.prediction_names("prob")
        prob = np.column_stack([columns[name] for name in names]).astype(float)[~missing]
        prob = _summing_to_one(prob, np.isin(names, replaced), replaced)
        prediction = Prediction.of_probabilities(prob).spread(~missing)
    if CLASS not in expressions:
        return prediction
    return Prediction(_classes(expressions[CLASS], prediction, outcome), prediction.prob)


def _summing_to_one(prob: Floats, is_replaced: Values, names: list[str]) -> Floats:
    """Scale the columns that were not replaced or, if there are none, all of them."""
    total, rest = prob[:, is_replaced].sum(axis=1), prob[:, ~is_replaced]
    valid = total <= 1 + _ROUNDING if rest.shape[1] else (total > 0) & (total < np.inf)
    if not (valid.all() and (prob >= -_ROUNDING).all()):
        raise DataError(
            f"The custom adjustment of {listing(names)} gave values that are not probabilities. "
            "Keep them from 0 to 1 with pmin() and pmax(), or give a weight of 0 or more to "
            "every class."
        )
    if rest.shape[1]:
        rest[rest.sum(axis=1) == 0] = 1
        prob[:, ~is_replaced] = rest / rest.sum(axis=1, keepdims=True) * (1 - total[:, None])
    prob = prob.clip(0)
    return np.asarray(prob / prob.sum(axis=1, keepdims=True))


def _classes(text: str, prediction: Prediction, outcome: Outcome) -> Ints:
    missing = prediction.missing
    labels = Expression(text).evaluate(outcome.prediction_columns(prediction), len(missing))
    return np.where(missing, MISSING, outcome.encode(labels))


def _numbers(text: str, columns: Mapping[str, Values], rows: int) -> Floats:
    values = Expression(text).evaluate(columns, rows)
    if kind_of(values) not in ("numeric", "logical"):
        raise SpecError(f"A custom adjustment must give numbers, and {text!r} does not.")
    return as_floats(values)


def _read(name: str, text: object) -> Expression:
    if not isinstance(text, str):
        raise SpecError(
            f'`{name}` must be an expression in text, such as "round(.pred)", not a '
            f"{type(text).__name__}."
        )
    return Expression.read(text)
