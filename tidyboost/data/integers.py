"""Keep the digits of integers that are too long for a float, such as 19-digit IDs."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.errors import DataError


class LongIntegers(np.ndarray[Any, np.dtype[np.float64]]):
    """A numeric column that also keeps its exact values, for when they serve as labels.

    Selecting rows keeps `digits`, and any calculation gives a plain array. `digits` is None if
    the numbers were already rounded when they came.
    """

    digits: Any = None

    @classmethod
    def of(cls, floats: NDArray[np.float64], source: Any) -> "LongIntegers":
        """Attach the exact digits of a source column, if it has them, to its floats."""
        column = floats.view(cls)
        if isinstance(source, cls):
            column.digits = source.digits
        elif source.dtype.kind in "iu":
            whole = pd.Series(source).to_numpy(f"{source.dtype.kind}8", na_value=0)
            column.digits = pd.arrays.IntegerArray(whole, np.isnan(floats))
        elif source.dtype.kind != "f":
            values = np.asarray(pd.Series(source).astype(object))
            if all(pd.isna(value) or _is_exact(value) for value in values):
                column.digits = pd.array([None if pd.isna(v) else int(v) for v in values])
        return column

    def __getitem__(self, rows: Any) -> Any:
        taken = super().__getitem__(rows)
        if not isinstance(taken, LongIntegers):
            return taken
        if taken.ndim != 1:
            return np.asarray(taken)
        if self.digits is not None:
            taken.digits = self.digits[rows]
        return taken

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False, /) -> Any:
        return np.asarray(array)[()]

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        plain = tuple(np.asarray(arg) if isinstance(arg, LongIntegers) else arg for arg in args)
        return super().__array_function__(function, types, plain, kwargs)

    def __reduce__(self) -> Any:
        floats = np.asarray(self)
        return LongIntegers.of, (floats, floats if self.digits is None else self.digits)


def is_long(size: Any) -> Any:
    """Whether a magnitude is that of an integer of 16 to 38 digits, which a float would round."""
    return (size >= 2.0**53) & (size < 1e38)


def has_long(floats: NDArray[Any]) -> Any:
    """Whether the largest value of a column, or of each row of a matrix, is long."""
    low = np.fmin.reduce(floats, axis=-1, initial=0)
    return is_long(np.maximum(-low, np.fmax.reduce(floats, axis=-1, initial=0)))


def exact(values: Any) -> Any:
    """The exact values of a column of long integers, if known. Other columns are unchanged."""
    if not isinstance(values, LongIntegers):
        return values
    return np.asarray(values) if values.digits is None else values.digits


def require_digits(*columns: Any) -> None:
    """Raise if a column that is used as labels has lost its last digits."""
    for values in columns:
        if isinstance(values, LongIntegers) and values.digits is None and has_long(values):
            raise rounded("A column that is used as labels", values)


def rounded(subject: str, floats: NDArray[Any]) -> DataError:
    """The error for labels that have lost their last digits."""
    return DataError(
        f"{subject} holds floats as large as {np.nanmax(np.abs(floats)):.0f}, which have lost "
        "their last digits. Read it as integers or text, with dtype='Int64' or dtype=str."
    )


def _is_exact(value: Any) -> bool:
    return bool(value % 1 == 0) and not (isinstance(value, float) and is_long(abs(value)))
