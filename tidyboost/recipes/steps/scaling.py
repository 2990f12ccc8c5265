"""Shift and scale numeric columns."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, whole
from tidyboost.data.columns import Floats
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError
from tidyboost.recipes.base import Columnwise, Options, R, State, TidyColumns
from tidyboost.recipes.statistics import moments, safe_scale, weighted_mean
from tidyboost.recipes.training import TrainingData


class Normalize(Columnwise):
    name = "normalize"
    kinds = ("numeric",)
    finite = True

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return moments(values, train.counts)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        shifted: Floats = values - state[0]
        shifted /= state[1]
        return shifted

    def report(self, state: State) -> TidyColumns:
        return {"statistic": ["mean", "sd"], "value": list(state)}

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        table = super().tidy(columns, state)
        if "statistic" not in table:
            return table
        return table.sort_values("statistic", kind="stable", ignore_index=True)


class Center(Normalize):
    name = "center"

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return weighted_mean(values, train.counts)[0]

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        shifted: Floats = values - state
        return shifted

    def report(self, state: State) -> TidyColumns:
        return {"value": state}


class Scale(Normalize):
    name = "scale"
    checks: ClassVar = {"factor": partial(whole, maximum=2)}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return 0.0, moments(values, train.counts)[1] * self.args["factor"]

    def report(self, state: State) -> TidyColumns:
        return {"value": state[1]}


class Range(Columnwise):
    name = "range"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"min": number, "max": number, "clipping": flag}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        (minimum, maximum), low, high = state, self.args["min"], self.args["max"]
        scaled: Floats = values - minimum
        scaled *= (high - low) / safe_scale(maximum - minimum, minimum)
        scaled += low
        return scaled.clip(low, high, out=scaled) if self.args["clipping"] else scaled

    def report(self, state: State) -> TidyColumns:
        return {"min": state[0], "max": state[1]}


def step_normalize(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Give numeric columns a mean of 0 and a standard deviation of 1.

    A column that is constant in training is only centered.
    """
    return recipe.with_step(Normalize.of(columns, options))


def step_center(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Subtract each numeric column's training mean."""
    return recipe.with_step(Center.of(columns, options))


def step_scale(recipe: R, /, *columns: Selection, factor: int = 1, **options: Unpack[Options]) -> R:
    """Divide each numeric column by `factor` (1 or 2) training standard deviations."""
    return recipe.with_step(Scale.of(columns, options, factor=factor))


def step_range(
    recipe: R,
    /,
    *columns: Selection,
    min: float = 0,
    max: float = 1,
    clipping: bool = True,
    **options: Unpack[Options],
) -> R:
    """Map each column's training range onto `min` to `max`. `clipping` holds new data to it."""
    if number("min", min) >= number("max", max):
        raise SpecError(f"`min` ({min}) must be below `max` ({max}).")
    return recipe.with_step(Range.of(columns, options, min=min, max=max, clipping=clipping))
