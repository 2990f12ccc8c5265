"""Predicted classes with an equivocal zone, in which a probability is too close to call."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, proportion
from tidyboost.data.columns import as_floats, kind_of
from tidyboost.data.frames import to_pandas
from tidyboost.data.levels import MISSING, label
from tidyboost.errors import DataError, SpecError
from tidyboost.params.ranges import is_listed
from tidyboost.scoring.reading import EQUIVOCAL
from tidyboost.scoring.sources import Vector

__all__ = ["make_two_class_pred", "reportable_rate"]


def make_two_class_pred(
    estimate: Vector,
    levels: Iterable[Any],
    *,
    threshold: float = 0.5,
    ordered: bool = False,
    buffer: float | tuple[float, float] | None = None,
) -> "pd.Series[Any]":
    """Turn the probabilities of one of two classes into classes, and mark the doubtful ones.

    A probability within `buffer` of the threshold is equivocal, and gets the label `"[EQ]"`.
    Metrics and `conf_mat` leave those rows out, so report `reportable_rate` beside them.

    Args:
        estimate: The probabilities of the first of `levels`.
        levels: The two classes.
        threshold: The lowest probability that predicts the first class. Default: 0.5.
        ordered: Whether the result is an ordered categorical. Default: False.
        buffer: How far the equivocal zone reaches on each side of the threshold, or a pair for
            below and above. Its ends belong to it. Default: no zone.

    Returns:
        A categorical series called `.pred_class`, with the index of `estimate` if it has one.

    Examples:
        >>> tb.make_two_class_pred([0.9, 0.55, 0.2], ["yes", "no"], buffer=0.1).tolist()
        ['yes', '[EQ]', 'no']
    """
    classes = list(levels) if is_listed(levels) and not isinstance(levels, set) else []
    if len(classes) != 2 or len({*map(label, classes), EQUIVOCAL}) != 3 or pd.isna(classes).any():
        raise SpecError('`levels` must list two different classes, as in ["yes", "no"].')
    given, threshold = _series("estimate", estimate), _probability("threshold", threshold)
    if str(given.name) == f".pred_{label(classes[1])}":
        raise SpecError(
            f"`estimate` is the probability of the first of `levels`, {classes[0]!r}, but it is "
            f"the column {given.name!r}. Swap the levels, or give the other column."
        )
    if kind_of(given) != "numeric" or (abs((prob := as_floats(given.array)) - 0.5) > 0.5).any():
        raise DataError("`estimate` must hold probabilities, from 0 to 1.")
    codes = np.where(np.isnan(prob), MISSING, prob < threshold)
    if buffer is not None:
        sides = np.ravel(np.array(buffer, object)).tolist()
        if len(sides) not in (1, 2):
            raise SpecError("`buffer` must be one number, or a pair for below and above.")
        below, above = _probability("buffer", sides[0]), _probability("buffer", sides[-1])
        codes[(prob >= threshold - below) & (prob <= threshold + above)] = len(classes)
        classes.append(EQUIVOCAL)
    predicted = pd.Categorical.from_codes(codes, pd.Index(classes), flag("ordered", ordered))
    return pd.Series(predicted, given.index, name=".pred_class")


def reportable_rate(x: Vector) -> float:
    """Compute the fraction of predicted classes that are not equivocal.

    Args:
        x: Predicted classes, such as `make_two_class_pred` returns.

    Returns:
        A number from 0 to 1. As in R, a missing prediction is not equivocal.

    Examples:
        >>> tb.reportable_rate(tb.make_two_class_pred([0.9, 0.55], ["yes", "no"], buffer=0.1))
        0.5
    """
    classes = _series("x", x)
    if classes.dtype.kind == "f":
        raise DataError("`x` must hold predicted classes. Make them with make_two_class_pred().")
    return float((~classes.isin([EQUIVOCAL])).mean())


def _probability(name: str, value: object) -> float:
    return proportion(name, value, zero=True, one=True)


def _series(name: str, values: Any) -> "pd.Series[Any]":
    values = to_pandas(values)
    if not is_listed(values) or getattr(values, "ndim", 1) != 1:
        raise DataError(f"`{name}` must be one column of values, not {type(values).__name__}.")
    return pd.Series(values)
