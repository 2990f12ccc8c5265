"""A custom adjustment: an expression of the prediction."""

import numpy as np

from tidyboost.data.columns import Floats, as_floats, kind_of
from tidyboost.data.expressions import Expression
from tidyboost.errors import SpecError, listing

_PREDICTION = ".pred"


def checked_expression(name: str, text: object) -> str:
    """Parse a user's expression, and raise unless it turns `.pred` into a number."""
    if not isinstance(text, str):
        raise SpecError(
            f'`{name}` must be an expression in text, such as "round(.pred)", not a '
            f"{type(text).__name__}."
        )
    expression = Expression.read(text)
    if expression.columns != (_PREDICTION,):
        raise SpecError(
            f"A custom adjustment reads the prediction, {_PREDICTION!r}, and no other column, but "
            f"{text!r} reads {listing(expression.columns) or 'none'}."
        )
    if kind_of(expression.evaluate({_PREDICTION: np.ones(1)}, 1)) not in ("numeric", "logical"):
        raise SpecError(f"A custom adjustment must give numbers, and {text!r} does not.")
    return expression.text


def adjusted(text: str, estimate: Floats) -> Floats:
    """Apply an expression to numbers, or to each quantile. A missing prediction stays missing."""
    values = estimate.astype(float).ravel()
    result = as_floats(Expression(text).evaluate({_PREDICTION: values}, len(values)))
    result = np.where(np.isnan(values), np.nan, result).reshape(estimate.shape)
    return result if result.ndim == 1 else np.sort(result, axis=1)
