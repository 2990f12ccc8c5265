"""numpy's functions on tensors, with numpy's precision and its treatment of NaN."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tidyboost.data.columns import Floats
from tidyboost.onnx.graph import FLOAT, INT64, Operand, Tensor, constant, hstack, op

_LOG_STEPS = 256
_TINY = 1e-5


def where(condition: Tensor, yes: Operand, no: Operand) -> Tensor:
    """Choose between two values."""
    return op("Where", condition, yes, no)


def isnan(x: Tensor) -> Tensor:
    """Which values are missing."""
    return op("IsNaN", x)


def equal(x: Tensor, y: Operand) -> Tensor:
    """Which values are equal."""
    return op("Equal", x, y)


def fill(x: Tensor, value: Operand) -> Tensor:
    """Replace missing values."""
    return where(isnan(x), value, x)


def missing_with(source: Tensor, x: Operand) -> Tensor:
    """Make values missing wherever those of `source` are."""
    return where(isnan(source), np.nan, x)


def clip(x: Tensor, low: Operand, high: Operand = np.inf) -> Tensor:
    """Limit values to a range. Missing ones stay missing, which ONNX's `Clip` does not promise."""
    return where(x < low, low, where(x > high, high, x))


def float32(x: Tensor) -> Tensor:
    """Round to the nearest 32-bit number."""
    return x.cast(FLOAT).cast()


def row_sum(x: Tensor) -> Tensor:
    """The sum of each row."""
    return op("ReduceSum", x, constant([1], np.int64), width=1)


def row_max(x: Tensor) -> Tensor:
    """The maximum of each row."""
    return op("ReduceMax", x, constant([1], np.int64), width=1)


def row_any(x: Tensor) -> Tensor:
    """Whether any of a row's conditions holds."""
    return row_sum(x.cast()) > 0


def argmax(x: Tensor) -> Tensor:
    """The position of each row's first maximum, as a number."""
    return op("ArgMax", x, width=1, axis=1).cast()


def cumsum(x: Tensor) -> Tensor:
    """The running sum along each row."""
    return op("CumSum", x, constant(1, np.int64))


def argsort(x: Tensor) -> Tensor:
    """The positions of each row's values, from the lowest."""
    return op("TopK", fill(x, 0), constant([x.width], np.int64), largest=0)


def sort(x: Tensor) -> Tensor:
    """Sort each row. One that lacks any value then lacks all."""
    return missing_with(row_sum(x), op("GatherElements", x, argsort(x), axis=1))


def affine(x: Tensor, slopes: Floats, intercepts: Operand = 0) -> Tensor:
    """Compute `x @ slopes.T + intercepts`."""
    slopes = np.atleast_2d(slopes)
    # onnxruntime would fold a factor beside a `MatMul` into it, in 32 bits.
    return op("Gemm", x, slopes, width=len(slopes), transB=1) + intercepts


def rows_of(table: ArrayLike, positions: Tensor) -> Tensor:
    """Look up rows of a matrix by a column of positions. A missing one gets the last row."""
    rows = np.asarray(table)
    vector = op("Squeeze", fill(positions, -1).cast(INT64), constant([1], np.int64))
    return op("Gather", constant(rows, rows.dtype), vector, width=rows.shape[1], axis=0)


def interp(x: Tensor, knots: Floats, values: Floats) -> Tensor:
    """Interpolate a column between points, with a flat line beyond them."""
    x = clip(x, knots[0], knots[-1])
    slopes = np.append(np.diff(values) / np.diff(knots), 0)
    table = np.column_stack([knots, values, slopes])
    start, value, slope = rows_of(table, row_sum((x >= knots).cast()) - 1).columns()
    return slope * (x - start) + value


def exp(x: Tensor) -> Tensor:
    """The exponential."""
    return op("Exp", x)


def cos(x: Tensor) -> Tensor:
    """The cosine, by way of the sine, which older runtimes alone have in 64 bits."""
    return 1 - 2 * (sine := op("Sin", x / 2)) * sine


def expm1(x: Tensor) -> Tensor:
    """Compute `exp(x) - 1`, without losing the digits of a tiny value."""
    return where(abs(x) < _TINY, x + x * x / 2, exp(x) - 1)


def log(x: Tensor, base: int | None = None) -> Tensor:
    """The logarithm, correctly rounded as numpy's nearly always is.

    onnxruntime's last digit differs for a third of all numbers, and that digit decides on which
    side of a split log(2) falls, when the split is midway between log(1) and log(4).
    """
    rough, table = op("Log", x), _log_table(base)
    ordinary = abs(rough) < 700
    exponent = where(ordinary, op("Round", rough / np.log(2)), 0)
    mantissa = where(ordinary, x, 1) / op("Pow", 2, exponent)
    step = op("Round", mantissa * _LOG_STEPS)
    index = step.cast(INT64)
    high, low = (op("Gather", part, index, width=x.width, axis=0) for part in table.T)
    r = (mantissa * _LOG_STEPS - step) / step
    series = r * polyval([(-1) ** n / (n + 1) for n in range(7)], r) / np.log(base or math.e)
    high, low = exponent * table[-1, 0] + high, exponent * table[-1, 1] + low
    return where(ordinary, high + (low + series), rough / np.log(base or math.e))


@cache
def _log_table(base: int | None) -> Floats:
    """The logarithms of a grid up to 2, each as a part that adds up exactly, and the rest."""
    unit = Decimal(base).ln() if base else 1
    logs = [(Decimal(max(n, 1)) / _LOG_STEPS).ln() / unit for n in range(2 * _LOG_STEPS + 1)]
    highs = [round(each * 2**40) / 2**40 for each in logs]
    return np.array([(h, float(each - Decimal(h))) for h, each in zip(highs, logs, strict=True)])


def log1p(x: Tensor) -> Tensor:
    """Compute `log(1 + x)`, without losing the digits of a tiny value."""
    return where(abs(x) < _TINY, x - x * x / 2, log(x + 1))


def polyval(coefficients: ArrayLike, x: Tensor) -> Tensor:
    """A polynomial, whose coefficients start with the constant."""
    *rest, last = np.asarray(coefficients)
    total = constant(last)
    for coefficient in reversed(rest):
        total = total * x + coefficient
    return total


def expit(x: Tensor) -> Tensor:
    """The logistic function."""
    return 1 / (1 + exp(-x))


def normalize(x: Tensor) -> Tensor:
    """Scale each row to a sum of 1."""
    return x / row_sum(x)


def softmax(x: Tensor) -> Tensor:
    """Each class's probability, from its score."""
    return normalize(exp(x - row_max(x)))


def ndtr(x: Tensor) -> Tensor:
    """The normal distribution function. onnxruntime's `Erf` has only 32 bits."""
    from scipy.special import erfcx

    def smooth(u: Any) -> Any:
        return erfcx(4 / (u + 1) - 2) / (u + 1) * 2

    series = np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(smooth, 20))
    t = 2 / (2 + abs(x) / np.sqrt(2))
    tail = exp(-x * x / 2) * t * polyval(series, 2 * t - 1) / 2
    return where(x < 0, tail, 1 - tail)


def of_event(probability: Tensor, event: int = 1) -> Tensor:
    """The probabilities of two classes, from that of the one at position `event`."""
    return hstack([1 - probability, probability][:: 1 if event else -1])


INVERSE_LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda x: x,
    "log": lambda x: exp(clip(x, -np.inf, 700)),
    "inverse": lambda x: 1 / x,
    "sqrt": lambda x: x * x,
    "logit": expit,
    "probit": ndtr,
    "cloglog": lambda x: -expm1(-exp(x)),
}
