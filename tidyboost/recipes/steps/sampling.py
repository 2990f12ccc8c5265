"""Drop or add training rows."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import positive, whole
from tidyboost.data.columns import Columns, Ints, kind_of, missing_mask
from tidyboost.data.expressions import Expression
from tidyboost.data.selectors import Selection, Selector, everything
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.base import Options, R, RowStep
from tidyboost.recipes.checks import optional_seed
from tidyboost.recipes.statistics import classes_of, complete_matrix
from tidyboost.recipes.training import TrainingData
from tidyboost.recipes.user_code import (
    Formula,
    as_formula,
    columns_read,
    compute_training,
    formula_text,
)
from tidyboost.seeds import derive_seed

_MAX_ROWS = 10**9
_MAX_OFFSET_RATIO = 1000


class DropMissing(RowStep):
    name = "naomit"

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        has_missing = np.zeros(len(train), bool)
        for values in x.values():
            has_missing |= missing_mask(values)
        return np.flatnonzero(~has_missing)


class Filter(RowStep):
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
    """A step that evens out the classes of one column. Rows with no class are kept as they are."""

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
        seed = self.args["seed"]
        return np.random.default_rng(train.seed if seed is None else derive_seed(seed))

    def rows_to_add(self, classes: dict[Any, Ints]) -> dict[Any, int]:
        """The rows that each class lacks."""
        target = int(max(map(len, classes.values())) * self.args["over_ratio"])
        if target > _MAX_ROWS:
            raise SpecError(
                f"{self.call} would make {target:.2g} rows of a class. Lower `over_ratio`."
            )
        return {level: target - len(rows) for level, rows in classes.items() if len(rows) < target}


class Downsample(ClassSampler):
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
    name = "upsample"
    checks: ClassVar = {"over_ratio": positive, "seed": optional_seed}
    ranges: ClassVar = {"over_ratio": dials.over_ratio()}

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        classes, random = self.classes(x), self.random(train)
        copies = [
            random.choice(classes[c], count) for c, count in self.rows_to_add(classes).items()
        ]
        return np.concatenate([np.arange(len(train)), *copies])


class Smote(ClassSampler):
    """A synthetic row has the identity, weight and other columns of the row that it starts from."""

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
        matrix = complete_matrix(predictors, self.call)
        starts: list[Ints] = [np.arange(len(train))]
        blocks = [matrix]
        for level, count in self.rows_to_add(classes).items():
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


def step_naomit(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Drop the training rows that have a gap in any of these columns; by default, in any."""
    return recipe.with_step(DropMissing.of(columns or [everything()], options))


def step_filter(
    recipe: R, /, *conditions: str | Callable[[pd.DataFrame], Any], **options: Unpack[Options]
) -> R:
    """Keep the training rows that meet every condition: an expression or a function of the frame.

    Example:
        `rec.step_filter("area < 4000")`
    """
    formulas: tuple[Formula, ...] = tuple(map(as_formula, conditions))
    return recipe.with_step(Filter.of((), options, conditions=formulas))


def step_downsample(
    recipe: R,
    /,
    *columns: Selection,
    under_ratio: float | Tune = 1,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Drop training rows until no class has over `under_ratio` times those of the rarest."""
    return recipe.with_step(Downsample.of(columns, options, under_ratio=under_ratio, seed=seed))


def step_upsample(
    recipe: R,
    /,
    *columns: Selection,
    over_ratio: float | Tune = 1,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Repeat training rows until each class has `over_ratio` times those of the commonest."""
    return recipe.with_step(Upsample.of(columns, options, over_ratio=over_ratio, seed=seed))


def step_smote(
    recipe: R,
    /,
    *columns: Selection,
    over_ratio: float | Tune = 1,
    neighbors: int | Tune = 5,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """As `step_upsample`, with new rows drawn between a row and one of its class's `neighbors`.

    Every predictor must be numeric, with no gaps.
    """
    step = Smote.of(columns, options, over_ratio=over_ratio, neighbors=neighbors, seed=seed)
    return recipe.with_step(step)
