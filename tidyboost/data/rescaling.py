"""Shift and scale numbers whose units would cost an engine its precision."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from tidyboost.data.columns import Floats

Invariance: TypeAlias = Literal["none", "scale", "shift_and_scale"]
"""The changes to an outcome's units that leave a model the same, apart from its own units."""

# Libraries compare gains with fixed tolerances, and hold their squares in 32 bits.
_ORDINARY_SPREAD = (2.0**-6, 2.0**40)
# A 32-bit number has 24 bits. An outcome this many spreads from zero uses 10 of them to get there.
_ORDINARY_DISTANCE = 2.0**10


@dataclass(frozen=True)
class Rescaling:
    """A change of units: an engine sees `(value - shift) / scale`.

    `scale` is a power of two, so dividing by it changes no digit.
    """

    shift: float = 0.0
    scale: float = 1.0

    @classmethod
    def of_outcome(cls, y: Floats, invariance: Invariance) -> "Rescaling":
        """The rescaling of a numeric outcome, which is none at all for an ordinary one."""
        if invariance == "none":
            return cls()
        centre, spread = float(np.mean(y)), float(np.std(y))
        far = invariance == "shift_and_scale" and abs(centre) > _ORDINARY_DISTANCE * spread
        low, high = _ORDINARY_SPREAD
        scale = 1.0 if low <= spread <= high or not np.ptp(y) else power_of_two(spread)
        return cls(centre if far else 0.0, scale)

    def __bool__(self) -> bool:
        return self != Rescaling()

    def forward(self, values: Any) -> Any:
        """Values in the user's units, converted to the engine's."""
        return (values - self.shift) / self.scale if self else values

    def backward(self, values: Any) -> Any:
        """Values in the engine's units, converted to the user's."""
        return values * self.scale + self.shift if self else values


def power_of_two(size: float) -> float:
    """The largest power of two that is not above a positive number."""
    return float(np.ldexp(0.5, np.frexp(size)[1]))
