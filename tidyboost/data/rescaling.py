"""Shift and scale numbers whose units would cost an engine its precision."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.sparse import SparseBlock, sparse_runs

Invariance: TypeAlias = Literal["none", "scale", "shift_and_scale"]
"""The changes of units that leave a model the same, apart from its own units."""

# Libraries compare gains with fixed tolerances, and hold their squares in 32 bits.
_ORDINARY_SPREAD = (2.0**-6, 2.0**40)
# A 32-bit number has 24 bits. Values this many spreads from zero use 10 of them to get there.
_ORDINARY_DISTANCE = 2.0**10
# scikit-learn's trees take values within 1e-7 of each other as equal.
_SMALLEST_SPREAD = 2.0**-14
_LARGEST_VALUE = 2.0**100
_EXACT_IN_FLOAT32 = 2.0**24
_ROUNDING_ERROR = 1e-11
_SCREENED_ROWS = 128


@dataclass(frozen=True)
class Rescaling:
    """A change of units: an engine sees `(value - shift) / scale`.

    `scale` is a power of two, so dividing by it is exact. A rescaling that changes nothing is
    falsy.
    """

    shift: float = 0.0
    scale: float = 1.0

    @classmethod
    def of_outcome(cls, y: Floats, invariance: Invariance) -> "Rescaling":
        """Choose the rescaling of a numeric outcome. One of ordinary size is left as it is."""
        if invariance == "none":
            return cls()
        centre, spread = float(np.mean(y)), float(np.std(y))
        low, high = _ORDINARY_SPREAD
        scale = 1.0 if low <= spread <= high or not np.ptp(y) else power_of_two(spread)
        far = abs(centre) > _ORDINARY_DISTANCE * (spread or 1)
        return cls(centre if far and invariance == "shift_and_scale" else 0.0, scale)

    @classmethod
    def of_predictor(cls, values: Floats, invariance: Invariance) -> "Rescaling":
        """Choose a rescaling that keeps a predictor's values distinct in float32.

        It uses the quartiles of the distinct values, which neither an outlier nor a common code
        such as 0 can move.
        """
        distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
        if invariance == "none" or not len(distinct):
            return cls()
        low, centre, high = distinct[len(distinct) * np.arange(1, 4) // 4]
        largest = float(np.abs(distinct).max())
        spread = float(high - low) if varies(distinct) else 0.0
        scale = power_of_two(spread) if 0 < spread < _SMALLEST_SPREAD else 1.0
        if largest / scale > _LARGEST_VALUE:
            scale = power_of_two(max(spread, largest / _LARGEST_VALUE))
        scaled, shifted = cls(0.0, scale), cls(float(centre), scale)
        coarse = abs(centre) > _ORDINARY_DISTANCE * spread or largest > _EXACT_IN_FLOAT32
        if invariance == "scale" or not (spread and coarse):
            return scaled
        before, after = (each.merged(distinct).sum() for each in (scaled, shifted))
        return shifted if 2 * after < before else scaled

    def __bool__(self) -> bool:
        return bool(self.shift or self.scale != 1)

    def forward(self, values: Any) -> Any:
        """Convert values from the user's units to the engine's."""
        return (np.asarray(values, float) - self.shift) / self.scale if self else values

    def backward(self, values: Any) -> Any:
        """Convert values from the engine's units to the user's."""
        return np.asarray(values, float) * self.scale + self.shift if self else values

    def merged(self, distinct: Floats) -> NDArray[np.bool_]:
        """Which of some sorted values, once converted, equal the next one in 32 bits."""
        return np.asarray(np.diff(self.forward(distinct).astype(np.float32)) == 0)

    def after_loading(self) -> "Rescaling":
        """Check that a loaded rescaling can be inverted."""
        if not (np.isfinite(self.shift) and 0 < self.scale < np.inf):
            raise ValueError("a rescaling cannot be undone")
        return self


def power_of_two(size: float) -> float:
    """The largest power of two that is not above a positive number."""
    return float(np.ldexp(0.5, np.frexp(size)[1]))


def extreme_columns(columns: Columns) -> list[str]:
    """The numeric columns that may need rescaling. This quick screen may name too many."""
    sparse = [name for run, block in sparse_runs(columns) for name in run.named(_extreme(block))]
    return _extreme_dense(columns) + sparse


def _extreme(block: SparseBlock) -> NDArray[np.bool_]:
    """Screen a block's columns by their stored values, as a sample of rows would find zeros."""
    low, high = block.stored_range
    largest, data = np.maximum(high, -low), block.matrix.data
    with np.errstate(invalid="ignore", over="ignore"):
        narrow = (high > low) & (high - low < largest / _ORDINARY_DISTANCE)
    tiny = block.count((data < _SMALLEST_SPREAD) & (data > -_SMALLEST_SPREAD)) > block.counts / 4
    # With a zero and under three other values, a column's spread is as wide as its values.
    narrow &= (block.counts > 2) | (block.counts == block.matrix.shape[0])
    return np.asarray(narrow | tiny | (largest > _EXACT_IN_FLOAT32))


def _extreme_dense(columns: Columns) -> list[str]:
    numeric = {
        name: x for name, x in columns.items() if isinstance(x, np.ndarray) and x.dtype.kind == "f"
    }
    if not numeric or not (rows := len(next(iter(numeric.values())))):
        return []
    step = -(-rows // _SCREENED_ROWS)
    some = np.sort(np.array([x[::step] for x in numeric.values()], float))
    ends = [(np.fmin.reduce(x), np.fmax.reduce(x)) for x in numeric.values()]
    low, high = np.array(ends, float).T
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(some)
        # Were a column's spread too small, most steps between these values would be this small.
        small = steps < np.maximum(np.abs(some[:, 1:]) / _EXACT_IN_FLOAT32 * 2**7, 2.0**-16)
        crowded = (small & (steps > 0)).sum(axis=1) > (steps > 0).sum(axis=1) / 4
        largest, width = np.maximum(high, -low), high - low
        narrow = (width > 0) & (width < np.maximum(largest / _ORDINARY_DISTANCE, _SMALLEST_SPREAD))
    extreme = crowded | narrow | (largest > _EXACT_IN_FLOAT32)
    return [name for name, found in zip(numeric, extreme, strict=True) if found]


def varies(distinct: Floats) -> bool:
    """Whether sorted values differ by more than the rounding errors of one number."""
    apart = distinct[-1] - distinct[0] > _ROUNDING_ERROR * np.abs(distinct).max()
    return bool(apart or not (distinct % 1).any())
