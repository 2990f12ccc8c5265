"""Steps that impute each column with one value, or mark its missing values."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number
from tidyboost.data.columns import Columns, Floats, Values, missing_mask
from tidyboost.data.levels import levels_of
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import Run, runs, sparse_columns
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import KEEP_ORIGINAL, ColumnCreatorOptions, Options, storage, text
from tidyboost.recipes.base import Columnwise, Expander, NewColumns, R, Report, State, step_args
from tidyboost.recipes.elementwise import Elementwise
from tidyboost.recipes.encoding import as_stored
from tidyboost.recipes.sparse_statistics import sparse_trimmed_means
from tidyboost.recipes.statistics import classes_of, trimmed_mean, value_counts
from tidyboost.recipes.training import TrainingData


class Median(Elementwise):
    """Imputes the median, which is a mean trimmed by half at each end."""

    name = "impute_median"
    kinds = ("numeric",)
    finite = imputes = True

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        return trimmed_mean(values, self.args.get("trim", 0.5), train.counts)

    def learn_sparse(self, run: Run, train: TrainingData) -> Sequence[State]:
        return list(sparse_trimmed_means(run, self.args.get("trim", 0.5), train.counts).tolist())

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        missing = np.isnan(values)
        return np.where(missing, state, values) if missing.any() else values

    def report(self, state: State) -> Report:
        return {"value": state}


class Mean(Median):
    """Imputes the mean, which may be trimmed."""

    name = "impute_mean"
    checks: ClassVar = {"trim": partial(number, minimum=0, maximum=0.5)}
    ranges: ClassVar = {"trim": dials.trim_amount()}


class Mode(Columnwise):
    """Imputes the most frequent level."""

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

    def report(self, state: State) -> Report:
        return {"value": state}


class IndicateMissing(Expander):
    """Indicators of missing values."""

    name = "indicate_na"
    options = KEEP_ORIGINAL
    reads_levels = supports_sparse = True
    checks: ClassVar = {"prefix": text, "sparse": storage}

    def learn(self, x: Columns, train: TrainingData) -> State:
        return dict.fromkeys(x)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        made: list[tuple[str, Values]] = []
        for run in runs(self.dense(x) if self.args["sparse"] == "no" else x):
            names = [f"{self.args['prefix']}_{name}" for name in run.names]
            if run.block:
                matrix = run.matrix()
                cells = np.isnan(matrix.data), matrix.indices, matrix.indptr
                made += sparse_columns(names, type(matrix)(cells, matrix.shape))
            else:
                marks = (missing_mask(values).astype(float) for values in run.values)
                made += as_stored(zip(names, marks, strict=True), self.args["sparse"])
        return made


@step_args(Median)
def step_impute_median(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Replace missing values in numeric columns with the training median.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 9, None]})
        >>> prepared = tb.recipe("~ .", train).step_impute_median("x").prep()
        >>> prepared.bake(train)["x"].tolist()
        [1.0, 2.0, 9.0, 2.0]
    """
    return recipe.with_step(Median.of(columns, options))


@step_args(Mean)
def step_impute_mean(
    recipe: R, /, *columns: Selection, trim: float | Tune = 0, **options: Unpack[Options]
) -> R:
    """Replace missing values in numeric columns with the training mean.

    Args:
        trim: Fraction of the values, from 0 to 0.5, to leave out at each end before taking the
            mean. Tunable. Default: 0.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 9, None]})
        >>> prepared = tb.recipe("~ .", train).step_impute_mean("x").prep()
        >>> prepared.bake(train)["x"].tolist()
        [1.0, 2.0, 9.0, 4.0]
    """
    return recipe.with_step(Mean.of(columns, options, trim=trim))


@step_args(Mode)
def step_impute_mode(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Replace missing values in categorical columns with the most frequent training level.

    In a tie, the first level is used.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["nurse", "clerk", "nurse", None]})
        >>> prepared = tb.recipe("~ .", train).step_impute_mode("job").prep()
        >>> prepared.bake(train)["job"].tolist()
        ['nurse', 'clerk', 'nurse', 'nurse']
    """
    return recipe.with_step(Mode.of(columns, options))


@step_args(IndicateMissing)
def step_indicate_na(
    recipe: R,
    /,
    *columns: Selection,
    prefix: str = "na_ind",
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Add columns that are 1 where a value is missing, and otherwise 0.

    Args:
        prefix: Start of the new names, `<prefix>_<column>`. Default: "na_ind".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [5, None]})
        >>> prepared = tb.recipe("~ .", train).step_indicate_na("x").prep()
        >>> prepared.bake(train)
             x  na_ind_x
        0  5.0       0.0
        1  NaN       1.0
    """
    return recipe.with_step(IndicateMissing.of(columns, options, prefix=prefix, sparse=sparse))
