"""Steps that shift and scale numeric columns."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, whole
from tidyboost.data.columns import Floats
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import Run
from tidyboost.errors import SpecError
from tidyboost.recipes.arguments import Options
from tidyboost.recipes.base import R, Report, State, step_args
from tidyboost.recipes.elementwise import Elementwise
from tidyboost.recipes.sparse_statistics import sparse_moments, sparse_trimmed_means
from tidyboost.recipes.statistics import moments, safe_scale, weighted_mean
from tidyboost.recipes.training import TrainingData


class Normalize(Elementwise):
    """Standardizes. A column's state is its mean and standard deviation."""

    name = "normalize"
    kinds = ("numeric",)
    finite = True

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return moments(values, train.counts)

    def learn_sparse(self, run: Run, train: TrainingData) -> Sequence[State]:
        mean, spread = sparse_moments(run, train.counts)
        return list(zip(mean.tolist(), spread.tolist(), strict=True))

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        shifted: Floats = values - state[0]
        shifted /= state[1]
        return shifted

    def report(self, state: State) -> Report:
        return {"statistic": ["mean", "sd"], "value": list(state)}

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        table = super().tidy(columns, state)
        if "statistic" not in table:
            return table
        return table.sort_values("statistic", kind="stable", ignore_index=True)


class Center(Normalize):
    """Subtracts the mean, which is a column's state."""

    name = "center"

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return weighted_mean(values, train.counts)[0]

    def learn_sparse(self, run: Run, train: TrainingData) -> Sequence[State]:
        return list(sparse_trimmed_means(run, 0, train.counts).tolist())

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        shifted: Floats = values - state
        return shifted

    def report(self, state: State) -> Report:
        return {"value": state}


class Scale(Normalize):
    """Divides by the standard deviation. The state is that of `Normalize`, with a mean of 0."""

    name = "scale"
    checks: ClassVar = {"factor": partial(whole, maximum=2)}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return 0.0, moments(values, train.counts)[1] * self.args["factor"]

    def learn_sparse(self, run: Run, train: TrainingData) -> Sequence[State]:
        spreads = sparse_moments(run, train.counts)[1] * self.args["factor"]
        return [(0.0, spread) for spread in spreads.tolist()]

    def report(self, state: State) -> Report:
        return {"value": state[1]}


class Range(Elementwise):
    """Min-max scaling. A column's state is its minimum and maximum."""

    name = "range"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"min": number, "max": number, "clipping": flag}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))

    def learn_sparse(self, run: Run, train: TrainingData) -> Sequence[State]:
        low, high = run.range()
        return list(zip(low.tolist(), high.tolist(), strict=True))

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        (minimum, maximum), low, high = state, self.args["min"], self.args["max"]
        scaled: Floats = values - minimum
        scaled *= (high - low) / safe_scale(maximum - minimum, minimum)
        scaled += low
        return scaled.clip(low, high, out=scaled) if self.args["clipping"] else scaled

    def report(self, state: State) -> Report:
        return {"min": state[0], "max": state[1]}


@step_args(Normalize)
def step_normalize(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Standardize numeric columns to a mean of 0 and a standard deviation of 1.

    The standard deviation divides by n - 1, as in R. A column that is constant in training is only
    centered.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [10, 20, 30]})
        >>> prepared = tb.recipe("~ .", train).step_normalize("x").prep()
        >>> prepared.bake(train)["x"].tolist()
        [-1.0, 0.0, 1.0]
    """
    return recipe.with_step(Normalize.of(columns, options))


@step_args(Center)
def step_center(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Subtract the training mean from numeric columns.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [10, 20, 30]})
        >>> prepared = tb.recipe("~ .", train).step_center("x").prep()
        >>> prepared.bake(train)["x"].tolist()
        [-10.0, 0.0, 10.0]
    """
    return recipe.with_step(Center.of(columns, options))


@step_args(Scale)
def step_scale(recipe: R, /, *columns: Selection, factor: int = 1, **options: Unpack[Options]) -> R:
    """Divide numeric columns by their training standard deviation.

    Args:
        factor: Number of standard deviations to divide by, 1 or 2. Default: 1.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [10, 20, 30]})
        >>> prepared = tb.recipe("~ .", train).step_scale("x").prep()
        >>> prepared.bake(train)["x"].tolist()
        [1.0, 2.0, 3.0]
    """
    return recipe.with_step(Scale.of(columns, options, factor=factor))


@step_args(Range)
def step_range(
    recipe: R,
    /,
    *columns: Selection,
    min: float = 0,
    max: float = 1,
    clipping: bool = True,
    **options: Unpack[Options],
) -> R:
    """Rescale numeric columns to a given range (min-max scaling).

    Args:
        min: What the training minimum becomes. Default: 0.
        max: What the training maximum becomes. Default: 1.
        clipping: If True, new values outside the training range become `min` or `max`. Default:
            True.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [10, 30]})
        >>> prepared = tb.recipe("~ .", train).step_range("x").prep()
        >>> prepared.bake(pd.DataFrame({"x": [10, 20, 99]}))["x"].tolist()
        [0.0, 0.5, 1.0]
    """
    if number("min", min) >= number("max", max):
        raise SpecError(f"`min` ({min}) must be below `max` ({max}).")
    return recipe.with_step(Range.of(columns, options, min=min, max=max, clipping=clipping))
