"""Draw a candidate near another, for simulated annealing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyboost.params.ranges import Parameter, Quantitative, fingerprint, is_number
from tidyboost.protocols.workflow import Candidate


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """The moves of a random walk through some ranges, each of which is scaled from 0 to 1.

    Attributes:
        radius: The shortest and the longest step.
        flip: The probability that a whole or listed value changes.
    """

    ranges: Mapping[str, Parameter]
    radius: tuple[float, float]
    flip: float
    rng: np.random.Generator

    def draw(self, values: Candidate) -> Candidate:
        """Take one step, in a random direction. The result is in range, even if `values` is not."""
        continuous = [id for id, parameter in self.ranges.items() if np.isinf(parameter.count)]
        direction = self.rng.normal(size=len(continuous))
        step = direction * self.rng.uniform(*self.radius) / (np.linalg.norm(direction) or 1)
        steps, moved = dict(zip(continuous, step.tolist(), strict=True)), {}
        for id, parameter in self.ranges.items():
            if not isinstance(parameter, Quantitative):
                moved[id] = self._listed(parameter, values[id])
            elif id in steps:
                moved[id] = _shifted(parameter, values[id], steps[id])
            else:
                moved[id] = self._whole(parameter, values[id])
        return moved

    def _listed(self, parameter: Parameter, value: Any) -> Any:
        others = [each for each in parameter.every() if fingerprint(each) != fingerprint(value)]
        if others and (len(others) == parameter.count or self.rng.random() < self.flip):
            return others[self.rng.integers(len(others))]
        return value

    def _whole(self, parameter: Quantitative, value: Any) -> Any:
        value = _within(parameter, value)
        if parameter.count == 1 or self.rng.random() >= self.flip:
            return value
        sign = int(self.rng.choice([-1, 1]))
        moved = _shifted(parameter, value, sign * self.rng.uniform(*self.radius))
        if moved != value:
            return moved
        # In a short range, a step of that length rounds back to where it started.
        return value + sign if _within(parameter, value + sign) != value else value - sign


def _within(parameter: Quantitative, value: Any) -> Any:
    """The nearest value in the range. One that is no number, such as None, gives the middle."""
    if not is_number(value):
        return parameter.at(np.array([0.5]))[0]
    return parameter.conform(np.clip(value, parameter.lower, parameter.upper))


def _shifted(parameter: Quantitative, value: Any, step: float) -> Any:
    """Move a value by a fraction of its range, on the range's own scale. It bounces off an end."""
    points = np.array([parameter.lower, _within(parameter, value), parameter.upper], float)
    low, start, high = np.log(points) if parameter.log_base else points
    position = 1 - abs(1 - abs((start - low) / (high - low) + step))
    return parameter.at(np.array([position]))[0]
