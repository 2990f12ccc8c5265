"""The steps for target encoding, cross-fitted so that no training row sees its own outcome."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Floats, Ints, as_floats, kind_of
from tidyboost.data.frames import free_name
from tidyboost.data.levels import label, levels_of, locate
from tidyboost.data.selectors import Selection, Selector, all_outcomes, as_selectors
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes.arguments import Options
from tidyboost.recipes.base import BaseStep, NewColumns, R, State, step_args
from tidyboost.recipes.encoding import map_levels
from tidyboost.recipes.shrinkage import shrunken_means
from tidyboost.recipes.statistics import value_counts
from tidyboost.recipes.training import TrainingData
from tidyboost.resampling.inner import inner_folds

_FOLDS = 5
_MAX_CLASSES = 1000


class _Outcome(NamedTuple):
    """The outcome of some rows. A row without one has no weight.

    Attributes:
        values: The numbers, or the codes of the classes.
        weights: The case weights.
        observations: How many observations each row is. A row and its copies are one together.
        classes: The labels of the classes that get a column: of two, only the first does. A numeric
            outcome has none.
    """

    values: Floats | Ints
    weights: Floats
    observations: Floats
    classes: tuple[str, ...]

    def take(self, rows: Ints) -> "_Outcome":
        """Select rows by position."""
        return _Outcome(
            self.values[rows], self.weights[rows], self.observations[rows], self.classes
        )

    def totals(self, places: Ints, size: int) -> tuple[Floats, Floats]:
        """Each level's weighted sum of the outcome (a row for each class), and its weight."""
        weights = np.bincount(places, self.weights, size).astype(float)
        if not self.classes:
            return np.bincount(places, self.values * self.weights, size)[None].astype(
                float
            ), weights
        width = max(len(self.classes), 2)
        sums = np.bincount(self.values.astype(np.intp) * size + places, self.weights, width * size)
        return sums.reshape(width, size)[: len(self.classes)].astype(float), weights


class TargetEncode(BaseStep):
    """Target encoding. A column's state is its levels, and the effects for each column it makes.

    The effects are those of the levels, and then that of any other level.
    """

    kinds = ("nominal",)

    def mentions(self) -> list[tuple[Selector, ...]]:
        return [self.selectors, self.args["outcome"]]

    def effects(self, places: Ints, size: int, outcome: _Outcome) -> Floats:
        """The effects, with a row for each class. The last of the `size` places is for missing."""
        raise NotImplementedError

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        outcome, strata = self._outcome(x, train)
        folds = inner_folds(train.row_metadata, strata, v=_FOLDS, seed=train.seed) if x else []
        parts = [(rows, outcome.take(rows), held) for rows, held in folds]
        state, taken = {}, {*train.columns, *train.aside}
        made: list[tuple[str, Floats]] = []
        for name, values in x.items():
            size = len(values.categories) + 1
            places = values.codes.astype(np.intp) % size
            effects = self.effects(places, size, outcome)
            # Rows too early in time to be held out are as good as unseen.
            encoded = np.repeat(effects[:, -1:], len(train), axis=1)
            for rows, known, held in parts:
                encoded[:, held] = self.effects(places[rows], size, known)[:, places[held]]
            names = [name]
            if len(outcome.classes) > 1:
                names = [_claim(f"{name}_{each}", taken) for each in outcome.classes]
            state[name] = levels_of(values), dict(zip(names, effects, strict=True))
            made += zip(names, encoded, strict=True)
        return state, made

    def _outcome(self, x: Columns, train: TrainingData) -> tuple[_Outcome, Ints | None]:
        """The outcome of the training rows, and their strata if it has classes."""
        found = self.resolve(train, self.args["outcome"], ("numeric", "nominal", "logical"))
        if len(found) != 1 or found.keys() & x.keys():
            raise SpecError(
                f"{self.call} needs one `outcome`, which it does not also encode, not "
                f"{listing(found)}. Select with all_nominal_predictors()."
            )
        ((name, y),) = found.items()
        values, classes = self._numbers(name, y)
        known = ~np.isnan(values)
        weights = known * (1.0 if train.weights is None else train.weights)
        source = train.row_metadata.source
        observations = (weights if train.frequency else weights > 0) / np.bincount(source)[source]
        outcome = _Outcome(np.where(known, values, 0), weights, observations, classes)
        return outcome, np.where(known, values, -1).astype(int) if classes else None

    def _numbers(self, name: str, y: pd.Categorical) -> tuple[Floats, tuple[str, ...]]:
        """The outcome as numbers or as class codes, and the classes that get a column."""
        if kind_of(y) == "logical":
            return 1 - as_floats(y), ("True",)
        if kind_of(y) == "numeric":
            if np.isinf(values := as_floats(y)).any():
                raise DataError(
                    f"The outcome {name!r} has infinite values, which {self.call} cannot learn "
                    "from. Replace them, or drop those rows."
                )
            return values, ()
        present = value_counts(y) > 0
        classes = [label(level) for level in y.categories[present]] or [""]
        if len(classes) > _MAX_CLASSES:
            raise DataError(
                f"{self.call} makes a column for each class, and {name!r} has {len(classes):,}. If "
                "it is a measurement, convert it to numbers. Otherwise use step_dummy_hash()."
            )
        codes = map_levels(y, present.cumsum() - 1.0)
        return codes, tuple(classes if len(classes) > 2 else classes[:1])

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        for name, values in x.items():
            levels, columns = state[name]
            places = np.array(locate(values.categories.tolist(), levels), dtype=np.intp).clip(-1)
            for made, effects in columns.items():
                yield made, map_levels(values, effects[places], missing=effects[-1])

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        return [name for name, (_, columns) in state.items() if name not in columns]

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def text_in(self, made: Columns, state: State, train: TrainingData) -> Iterable[str]:
        return ()

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        rows = [
            (name, level, effect)
            for levels, made in state.values()
            for name, effects in made.items()
            for level, effect in zip([*levels, "..new"], effects.tolist(), strict=True)
        ]
        return pd.DataFrame(rows, columns=["terms", "level", "value"])


class GlmEncode(TargetEncode):
    """Target encoding by a GLM's coefficient for each level."""

    name = "lencode_glm"

    def effects(self, places: Ints, size: int, outcome: _Outcome) -> Floats:
        sums, weights = outcome.totals(places, size)
        sums[:, -1], weights[-1] = sums.sum(axis=1), weights.sum()
        effects: Floats = sums / np.where(weights, weights, np.nan)
        if outcome.classes:
            # A level of one class has infinite log odds, so it gets one row of the overall mix.
            row = outcome.weights.mean()
            overall = (sums[:, :-1].sum(axis=1, keepdims=True) + row / 2) / (
                weights[:-1].sum() + row
            )
            pure = (effects <= 0) | (effects >= 1 - 1e-12)
            effects = _log_odds(np.where(pure, (sums + row * overall) / (weights + row), effects))
        return np.where(np.isnan(effects), np.nan_to_num(effects[:, -1:]), effects)


class MixedEncode(TargetEncode):
    """Target encoding by a mixed model's random intercept for each level."""

    name = "lencode_mixed"

    def effects(self, places: Ints, size: int, outcome: _Outcome) -> Floats:
        sums, weights = outcome.totals(places, size)
        counts = np.bincount(places, outcome.observations, size)
        # Rows with no level tell of the overall mean only if there are no others.
        used = weights > 0
        used[-1] &= not used[:-1].any()
        effects = np.zeros(sums.shape)
        if not used.any():
            return effects
        means, count = sums / np.where(weights, weights, 1), counts[used].sum()
        if outcome.classes:
            within = (sums * (1 - means))[:, used].sum(axis=1)
        else:
            squares = outcome.weights * (outcome.values - means[0, places]) ** 2
            within = np.bincount(places, squares, size)[used].sum(keepdims=True)
        # Log odds must be finite, so the overall mix counts for at least one row in each level.
        least = 1.0 if outcome.classes else 1e-9
        shrunk, overall = shrunken_means(means[:, used], weights[used], within, count, least)
        effects += overall[:, None]
        effects[:, used] = shrunk
        if not outcome.classes:
            return effects
        unanimous = (overall <= 0) | (overall >= 1 - 1e-12)
        effects[unanimous] = (effects[unanimous] * count + 0.5) / (count + 1)
        return _log_odds(effects)


def _log_odds(shares: Floats) -> Floats:
    return np.log(shares / (1 - shares))


def _claim(name: str, taken: set[str]) -> str:
    """Make a name that is not among those `taken`, and add it to them."""
    taken.add(name := free_name(name, taken))
    return name


@step_args(GlmEncode)
def step_lencode_glm(
    recipe: R,
    /,
    *columns: Selection,
    outcome: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Replace each category with its effect on the outcome (target encoding).

    The effect is the mean of a numeric outcome, or the log odds of the first of two classes. With
    more classes, a column such as `job` is replaced by one for each class, such as `job_high`.
    Training rows get out-of-fold values from five inner folds, so that none sees its own outcome.
    Unseen and missing categories get the effect of all the rows together.

    Args:
        outcome: Name or selector of the column to encode by. Default: the recipe's outcome.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", "nurse"] * 5, "y": [1.0, 3.0] * 5})
        >>> prepared = tb.recipe("y ~ job", train).step_lencode_glm("job").prep()
        >>> prepared.bake(pd.DataFrame({"job": ["clerk", "nurse", "pilot"]}))["job"].tolist()
        [1.0, 3.0, 2.0]
    """
    target = as_selectors(all_outcomes() if outcome is None else outcome)
    return recipe.with_step(GlmEncode.of(columns, options, outcome=target))


@step_args(MixedEncode)
def step_lencode_mixed(
    recipe: R,
    /,
    *columns: Selection,
    outcome: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Replace each category with its effect on the outcome, shrunk towards the overall mean.

    This is `step_lencode_glm` for columns with rare categories. The fewer rows a category has, the
    nearer its effect is to the overall mean, which unseen and missing categories get. A linear
    mixed model estimates how much to shrink, so there is nothing to tune.

    With classes, each one's share of a category is shrunk, and the effect is its log odds. Two
    classes give one column, for the first. More give one for each class, such as `job_high`.
    Training rows get out-of-fold values from five inner folds, so that none sees its own outcome.

    Args:
        outcome: Name or selector of the column to encode by. Default: the recipe's outcome.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> jobs = ["clerk"] * 4 + ["nurse"] * 4 + ["pilot"]
        >>> train = pd.DataFrame({"job": jobs, "y": [1, 2, 3, 2, 3, 4, 6, 3, 6]})
        >>> prepared = tb.recipe("y ~ job", train).step_lencode_mixed("job").prep()
        >>> prepared.tidy(1)[["level", "value"]].round(1)
           level  value
        0  clerk    2.2
        1  nurse    4.0
        2  pilot    5.3
        3  ..new    3.8
    """
    target = as_selectors(all_outcomes() if outcome is None else outcome)
    return recipe.with_step(MixedEncode.of(columns, options, outcome=target))
