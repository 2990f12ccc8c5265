"""Fill each column's gaps with one value, or mark them."""

from functools import partial
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number
from tidyboost.data.columns import Floats, Values, missing_mask
from tidyboost.data.levels import levels_of
from tidyboost.data.selectors import Selection
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.base import (
    KEEP_ORIGINAL_OPTIONS,
    ColumnCreatorOptions,
    Columnwise,
    Expander,
    NewColumns,
    Options,
    R,
    State,
    TidyColumns,
)
from tidyboost.recipes.checks import text
from tidyboost.recipes.statistics import classes_of, trimmed_mean, value_counts
from tidyboost.recipes.training import TrainingData


class Median(Columnwise):
    name = "impute_median"
    kinds = ("numeric",)
    finite = imputes = True

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return trimmed_mean(values, self.args.get("trim", 0.5), train.counts)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        missing = np.isnan(values)
        return np.where(missing, state, values) if missing.any() else values

    def report(self, state: State) -> TidyColumns:
        return {"value": state}


class Mean(Median):
    name = "impute_mean"
    checks: ClassVar = {"trim": partial(number, minimum=0, maximum=0.5)}
    ranges: ClassVar = {"trim": dials.trim_amount()}


class Mode(Columnwise):
    name = "impute_mode"
    kinds = ("nominal", "logical")
    reads_levels = True

    def learn_column(self, name: str, values: Values, train: TrainingData) -> State:
        values = classes_of(values)
        counts = value_counts(values, train.counts)
        return levels_of(values)[counts.argmax()] if counts.any() else None

    def apply_column(self, name: str, values: Values, state: State) -> Values:
        if state is None or not missing_mask(values).any():
            return values
        if isinstance(values, pd.Categorical) and state not in values.categories:
            values = values.add_categories([state])
        return values.fillna(state)

    def report(self, state: State) -> TidyColumns:
        return {"value": state}


class IndicateMissing(Expander):
    name = "indicate_na"
    options = KEEP_ORIGINAL_OPTIONS
    reads_levels = True
    checks: ClassVar = {"prefix": text}

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        return [(f"{self.args['prefix']}_{name}", missing_mask(values).astype(float))]


def step_impute_median(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Fill the gaps of numeric columns with the training median."""
    return recipe.with_step(Median.of(columns, options))


def step_impute_mean(
    recipe: R, /, *columns: Selection, trim: float | Tune = 0, **options: Unpack[Options]
) -> R:
    """Fill the gaps of numeric columns with the training mean, less a share `trim` at each end."""
    return recipe.with_step(Mean.of(columns, options, trim=trim))


def step_impute_mode(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Fill the gaps of nominal columns with the commonest training level; the first, in a tie."""
    return recipe.with_step(Mode.of(columns, options))


def step_indicate_na(
    recipe: R,
    /,
    *columns: Selection,
    prefix: str = "na_ind",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add a 0/1 column, `na_ind_<column>`, that marks each column's gaps."""
    return recipe.with_step(IndicateMissing.of(columns, options, prefix=prefix))
