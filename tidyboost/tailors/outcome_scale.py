"""The transformation of an outcome, as a chain of functions that can each be inverted."""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from tidyboost.data.columns import Floats

TransformName: TypeAlias = Literal[
    "linear", "log", "log1p", "exp", "power", "box_cox", "yeo_johnson"
]

_LARGEST = 1e150  # whose square, in a metric, is still finite
_BEYOND_A_POLE = 10


@dataclass(frozen=True)
class Transform:
    """A monotone function of one number.

    Attributes:
        name: "linear" is `(x - origin) * factor`, and "power" is `x ** factor`. For "box_cox" and
            "yeo_johnson", `factor` is λ, and `origin` is as in the state of their steps.
    """

    name: TransformName
    factor: float = 1.0
    origin: float = 0.0

    @property
    def decreases(self) -> bool:
        """Whether it reverses the order of values."""
        return self.name in ("linear", "power") and self.factor < 0

    @property
    def has_pole(self) -> bool:
        """Whether its inverse reaches infinity at a finite value."""
        if self.name == "yeo_johnson":
            return not 0 <= self.factor <= 2
        return self.name == "exp" or (self.name in ("power", "box_cox") and self.factor < 0)

    @property
    def needs_positive(self) -> bool:
        """Whether it is a power that is monotone only from zero upwards."""
        return self.name == "power" and not (self.factor > 0 and self.factor % 2 == 1)

    def forward(self, x: Floats) -> Floats:
        """Apply the function."""
        match self.name:
            case "linear":
                return (x - self.origin) * self.factor
            case "log":
                return np.log(x)
            case "log1p":
                return np.log1p(x)
            case "exp":
                return np.exp(x)
            case "power":
                return np.power(x, self.factor)
            case "box_cox":
                return _box_cox(np.log(x) - self.origin, self.factor)
            case "yeo_johnson":
                sign, power, origin, zero = self._main_side
                logs = np.log1p(np.abs(x))
                other = zero - _box_cox(logs, 2 - power) * math.exp(-power * origin)
                return sign * np.where(sign * x >= 0, _box_cox(logs - origin, power), other)

    def backward(self, z: Floats) -> Floats:
        """Invert the function. A value that it never gives is taken as the nearest that it does."""
        match self.name:
            case "linear":
                return z / self.factor + self.origin
            case "log":
                return np.exp(z)
            case "log1p":
                return np.expm1(z)
            case "exp":
                return np.log(np.maximum(z, 0))
            case "power":
                size = np.maximum(z, 0) if self.needs_positive else z
                return np.asarray(np.copysign(np.abs(size) ** (1 / self.factor), size + 0.0))
            case "box_cox":
                return np.asarray(np.exp(_logs(z, self.factor) + self.origin))
            case "yeo_johnson":
                sign, power, origin, zero = self._main_side
                main = np.expm1(_logs(sign * z, power) + origin)
                other = -np.expm1(_logs((zero - sign * z) * math.exp(power * origin), 2 - power))
                return sign * np.where(sign * z >= zero, main, other)

    @property
    def _main_side(self) -> tuple[int, float, float, float]:
        """Of the side that the origin is on: its sign, λ and origin, and what 0 becomes."""
        sign, power = (-1, 2 - self.factor) if self.origin < 0 else (1, self.factor)
        origin = abs(self.origin)
        return sign, power, origin, float(_box_cox(np.array(-origin), power))


@dataclass(frozen=True)
class OutcomeScale:
    """Converts between an outcome's original units and the scale that its model works on.

    Attributes:
        transforms: The functions, in the order in which the outcome goes through them.
        limit: The largest size of a value in the original units.
    """

    transforms: tuple[Transform, ...]
    limit: float = _LARGEST

    @property
    def decreases(self) -> bool:
        """Whether it reverses the order of values."""
        return sum(transform.decreases for transform in self.transforms) % 2 == 1

    def limited_by(self, transformed: Floats) -> "OutcomeScale":
        """If the inverse has a pole, cap it at ten times the size of any training outcome."""
        if not any(transform.has_pole for transform in self.transforms):
            return self
        extremes = self.backward(np.array([transformed.min(), transformed.max()]))
        return replace(self, limit=_BEYOND_A_POLE * float(np.abs(extremes).max()))

    def forward(self, values: Floats) -> Floats:
        """Convert values from the original units to the model's scale."""
        with np.errstate(all="ignore"):
            for transform in self.transforms:
                values = transform.forward(values)
        return values

    def backward(self, values: Floats) -> Floats:
        """Convert values to the original units. The result is finite and monotone everywhere."""
        values = np.asarray(values, float)
        with np.errstate(all="ignore"):
            for transform in reversed(self.transforms):
                values = transform.backward(values)
        return values.clip(-self.limit, self.limit)


def _box_cox(logs: Floats, power: float) -> Floats:
    return np.expm1(power * logs) / power if power else logs


def _logs(z: Floats, power: float) -> Floats:
    """Invert `_box_cox`."""
    return np.log1p(np.maximum(power * z, -1)) / power if power else z
