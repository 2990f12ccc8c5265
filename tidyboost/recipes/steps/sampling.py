"""Steps that drop or add training rows."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import positive, whole
from tidyboost.data.columns import Columns, Ints, kind_of, missing_mask
from tidyboost.data.expressions import Expression
from tidyboost.data.memory import require_memory
from tidyboost.data.selectors import Selection, Selector, everything
from tidyboost.data.sparse import dense_only, rows_with
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options, optional_seed
from tidyboost.recipes.base import R, RowStep, step_args
from tidyboost.recipes.statistics import classes_of, complete_matrix
from tidyboost.recipes.training import TrainingData
from tidyboost.recipes.user_code import (
    Formula,
    as_formula,
    columns_read,
    compute_training,
    formula_text,
)

_MAX_ROWS = 10**9
_MAX_OFFSET_RATIO = 1000


class DropMissing(RowStep):
    """Drops rows that have missing values."""

    name = "naomit"
    supports_sparse = True

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        has_missing = np.zeros(len(train), bool)
        for values in dense_only(x).values():
            has_missing |= missing_mask(values)
        has_missing[rows_with(x, np.isnan)] = True
        return np.flatnonzero(~has_missing)


class Filter(RowStep):
    """Drops rows that fail a condition."""

    name = "filter"

    def terms(self) -> list[str]:
        return [formula_text(condition) for condition in self.args["conditions"]]

    def mentions(self) -> list[tuple[Selector, ...]]:
        return [columns_read(self.args["conditions"])]

    def changes_rates(self, outcomes: Collection[str]) -> bool:
        expressions = (c for c in self.args["conditions"] if isinstance(c, Expression))
        return any(name in outcomes for each in expressions for name in each.columns)

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        kept = np.ones(len(train), bool)
        for condition in self.args["conditions"]:
            values, *_ = compute_training(condition, train, list(train.columns), self.call)
            if kind_of(values) != "logical":
                raise SpecError(
                    f"{formula_text(condition)} in step_filter() must be True or False."
                )
            kept &= values.to_numpy(dtype=bool, na_value=False)
        return np.flatnonzero(kept)

    def tidy(self, columns: Any, state: Any) -> pd.DataFrame:
        return super().tidy(self.terms(), state)


class ClassSampler(RowStep):
    """The base class of steps that balance classes. Rows with no class are kept as they are."""

    kinds = ("nominal", "logical", "numeric")

    def changes_rates(self, outcomes: Collection[str]) -> bool:
        return True

    def classes(self, x: Columns) -> dict[Any, Ints]:
        """The rows of each class that has any."""
        if len(x) != 1:
            raise SpecError(f"{self.call} takes one column, the classes, not {listing(x)}.")
        ((name, values),) = x.items()
        if kind_of(values) == "numeric" and not _looks_like_classes(values):
            raise DataError(f"{self.call} needs classes, but {name!r} is a measured quantity.")
        values = classes_of(values)
        series = pd.Series(values)
        rows = series.groupby(series, observed=True).indices
        if not rows:
            raise DataError(f"{self.call} needs classes, but all of {name!r} is missing.")
        return {level: np.asarray(found) for level, found in rows.items()}

    def random(self, train: TrainingData) -> np.random.Generator:
        """The generator, from the step's own seed if it has one."""
        return np.random.default_rng(train.seed_for(self.args["seed"]))

    def rows_to_add(self, classes: dict[Any, Ints], train: TrainingData) -> dict[Any, int]:
        """The number of rows that each class needs to reach `over_ratio`."""
        target = int(max(map(len, classes.values())) * self.args["over_ratio"])
        if target > _MAX_ROWS:
            raise SpecError(
                f"{self.call} would make {target:.2g} rows of a class. Lower `over_ratio`."
            )
        width = len(dense_only(train.columns))
        require_memory(self.call, target * len(classes) * width, "Lower `over_ratio`.")
        return {level: target - len(rows) for level, rows in classes.items() if len(rows) < target}


class Downsample(ClassSampler):
    """Drops rows of the frequent classes."""

    name = "downsample"
    checks: ClassVar = {"under_ratio": positive, "seed": optional_seed}
    ranges: ClassVar = {"under_ratio": dials.under_ratio()}

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        classes, random = self.classes(x).values(), self.random(train)
        target = max(int(min(map(len, classes)) * self.args["under_ratio"]), 1)
        kept = np.ones(len(train), bool)
        for rows in classes:
            kept[random.permutation(rows)[target:]] = False
        return np.flatnonzero(kept)


class Upsample(ClassSampler):
    """Repeats rows of the rare classes."""

    name = "upsample"
    checks: ClassVar = {"over_ratio": positive, "seed": optional_seed}
    ranges: ClassVar = {"over_ratio": dials.over_ratio()}

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        classes, random = self.classes(x), self.random(train)
        copies = [random.choice(classes[c], n) for c, n in self.rows_to_add(classes, train).items()]
        return np.concatenate([np.arange(len(train)), *copies])


class Smote(ClassSampler):
    """Interpolates new rows of the rare classes.

    A synthetic row has the metadata, weight and other columns of the row that it starts from.
    """

    name = "smote"
    synthesizes = True
    checks: ClassVar = {"over_ratio": positive, "neighbors": whole, "seed": optional_seed}
    ranges: ClassVar = {"over_ratio": dials.over_ratio(), "neighbors": dials.neighbors()}

    def resample(self, x: Columns, train: TrainingData) -> TrainingData:
        from sklearn.neighbors import NearestNeighbors

        classes, random = self.classes(x), self.random(train)
        predictors = {n: train.columns[n] for n in train.with_role("predictor") if n not in x}
        others = [name for name, values in predictors.items() if kind_of(values) != "numeric"]
        if others or not predictors:
            raise DataError(
                f"step_smote() needs numeric predictors, not {listing(others)}. Put step_dummy() "
                "before it, and turn True and False into numbers with step_integer()."
            )
        matrix = complete_matrix(self.dense(predictors), self.call)
        starts: list[Ints] = [np.arange(len(train))]
        blocks = [matrix]
        for level, count in self.rows_to_add(classes, train).items():
            rows = classes[level]
            if len(rows) <= self.args["neighbors"]:
                raise DataError(
                    f"step_smote() needs more rows of class {level!r} than its "
                    f"{counted(self.args['neighbors'], 'neighbor')}, and has {len(rows)}. Lower "
                    "`neighbors`, or use step_upsample()."
                )
            own = matrix[:, rows]
            # Distances come from squares, in which a column far from zero would drown the others.
            far = np.abs(own[:, :1]) > _MAX_OFFSET_RATIO * np.ptp(own, axis=1, keepdims=True)
            points = own - far * own[:, :1]
            search = NearestNeighbors(n_neighbors=self.args["neighbors"])
            search.fit(points.T / (np.abs(points).max() or 1))
            near = search.kneighbors(return_distance=False)
            start = np.resize(random.permutation(len(rows)), count)
            end = near[start, random.integers(near.shape[1], size=count)]
            origins = own[:, start]
            blocks.append(origins + random.random(count) * (own[:, end] - origins))
            starts.append(rows[start])
        rest = {name: values for name, values in train.columns.items() if name not in predictors}
        grown = replace(train, columns=rest).take(np.concatenate(starts))
        made = grown.columns | dict(zip(predictors, np.hstack(blocks), strict=True))
        return replace(grown, columns={name: made[name] for name in train.columns})


def _looks_like_classes(values: Any) -> bool:
    """Whether a numeric column is a few whole numbers."""
    distinct = pd.unique(values[~np.isnan(values)])
    return len(distinct) <= 50 and not (distinct % 1).any()


@step_args(DropMissing)
def step_naomit(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Drop training rows that have missing values.

    New data is never changed, so every new row gets a prediction.

    Args:
        *columns: Names or selectors of the columns to check. Default: all columns.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, None, 3]})
        >>> prepared = tb.recipe("~ .", train).step_naomit().prep()
        >>> prepared.juice()["x"].tolist()
        [1.0, 3.0]
    """
    return recipe.with_step(DropMissing.of(columns or [everything()], options))


@step_args(Filter)
def step_filter(
    recipe: R, /, *conditions: str | Callable[[pd.DataFrame], Any], **options: Unpack[Options]
) -> R:
    """Keep only the training rows that meet some conditions.

    New data is never changed, so every new row gets a prediction.

    Args:
        *conditions: Expressions such as `"area < 4000"`, or functions that take the data frame and
            return a boolean for each row. A row must meet them all, and a missing result counts as
            False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 300]})
        >>> prepared = tb.recipe("~ .", train).step_filter("x < 100").prep()
        >>> prepared.juice()["x"].tolist()
        [1.0, 2.0]
    """
    formulas: tuple[Formula, ...] = tuple(map(as_formula, conditions))
    return recipe.with_step(Filter.of((), options, conditions=formulas))


@step_args(Downsample)
def step_downsample(
    recipe: R,
    /,
    *columns: Selection,
    under_ratio: float | Tune = 1,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Balance the classes by dropping training rows of the frequent ones at random.

    New data is never changed, so every new row gets a prediction.

    Args:
        *columns: The name of the one column that holds the classes, usually the outcome.
        under_ratio: Each class keeps at most this many times the rows of the rarest class. Tunable.
            Default: 1.
        seed: Seed of the random sampling. Default: derived from the seed of the fit, or of `prep`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(9), "y": ["no"] * 6 + ["yes"] * 3})
        >>> prepared = tb.recipe("y ~ x", train).step_downsample("y").prep()
        >>> prepared.juice()["y"].value_counts().sort_index().to_dict()
        {'no': 3, 'yes': 3}
    """
    return recipe.with_step(Downsample.of(columns, options, under_ratio=under_ratio, seed=seed))


@step_args(Upsample)
def step_upsample(
    recipe: R,
    /,
    *columns: Selection,
    over_ratio: float | Tune = 1,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Balance the classes by repeating training rows of the rare ones at random.

    New data is never changed, so every new row gets a prediction.

    Args:
        *columns: The name of the one column that holds the classes, usually the outcome.
        over_ratio: Each class is brought up to this many times the rows of the most frequent class.
            Tunable. Default: 1.
        seed: Seed of the random sampling. Default: derived from the seed of the fit, or of `prep`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(9), "y": ["no"] * 6 + ["yes"] * 3})
        >>> prepared = tb.recipe("y ~ x", train).step_upsample("y").prep()
        >>> prepared.juice()["y"].value_counts().sort_index().to_dict()
        {'no': 6, 'yes': 6}
    """
    return recipe.with_step(Upsample.of(columns, options, over_ratio=over_ratio, seed=seed))


@step_args(Smote)
def step_smote(
    recipe: R,
    /,
    *columns: Selection,
    over_ratio: float | Tune = 1,
    neighbors: int | Tune = 5,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Balance the classes by making synthetic training rows of the rare ones (SMOTE).

    Each new row lies on the line between a row and one of its nearest neighbors in the same class.
    Every predictor must be numeric, with no missing values. New data is never changed, so every new
    row gets a prediction.

    Args:
        *columns: The name of the one column that holds the classes, usually the outcome.
        over_ratio: Each class is brought up to this many times the rows of the most frequent class.
            Tunable. Default: 1.
        neighbors: Number of nearest neighbors to choose among. Tunable. Default: 5.
        seed: Seed of the random sampling. Default: derived from the seed of the fit, or of `prep`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(9), "y": ["no"] * 6 + ["yes"] * 3})
        >>> prepared = tb.recipe("y ~ x", train).step_smote("y", neighbors=2).prep()
        >>> prepared.juice()["y"].value_counts().sort_index().to_dict()
        {'no': 6, 'yes': 6}
    """
    step = Smote.of(columns, options, over_ratio=over_ratio, neighbors=neighbors, seed=seed)
    return recipe.with_step(step)
