"""The step for target encoding, cross-fitted so that no training row sees its own outcome."""

from typing import Unpack

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Floats, Ints, as_floats, kind_of
from tidyboost.data.levels import levels_of, locate
from tidyboost.data.selectors import Selection, Selector, all_outcomes, as_selectors
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes.arguments import Options
from tidyboost.recipes.base import Columnwise, NewColumns, R, Report, State, step_args
from tidyboost.recipes.encoding import map_levels
from tidyboost.recipes.statistics import value_counts
from tidyboost.recipes.training import TrainingData
from tidyboost.resampling.inner import inner_folds

_FOLDS = 5


class TargetEncode(Columnwise):
    """Target encoding. A column's state is its levels, and their effects then the overall one."""

    name = "lencode_glm"
    kinds = ("nominal",)

    def mentions(self) -> list[tuple[Selector, ...]]:
        return [self.selectors, self.args["outcome"]]

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        y, binary = self._target(x, train)
        weights = np.ones(len(y)) if train.weights is None else train.weights
        weights = np.where(np.isnan(y), 0, weights)
        strata = np.nan_to_num(y, nan=-1).astype(int) if binary else None
        folds = inner_folds(train.row_metadata, strata, v=_FOLDS, seed=train.seed)
        totals = np.nan_to_num(y) * weights
        parts = [(rows, totals[rows], weights[rows], held) for rows, held in folds]
        state, made = {}, []
        for name, values in x.items():
            size, codes = len(values.categories), values.codes
            effects = _effects(codes, totals, weights, size, binary)
            # Rows too early in time to be held out are as good as unseen.
            encoded = np.full(len(y), effects[-1])
            for rows, sums, counts, held in parts:
                encoded[held] = _effects(codes[rows], sums, counts, size, binary)[codes[held]]
            state[name] = levels_of(values), effects
            made.append((name, encoded))
        return state, made

    def _target(self, x: Columns, train: TrainingData) -> tuple[Floats, bool]:
        """The outcome as numbers, and whether they mark one of two classes."""
        found = self.resolve(train, self.args["outcome"], ("numeric", "nominal", "logical"))
        if len(found) != 1 or found.keys() & x.keys():
            raise SpecError(
                f"{self.call} needs one `outcome`, which it does not also encode, not "
                f"{listing(found)}. Select with all_nominal_predictors()."
            )
        ((name, y),) = found.items()
        if kind_of(y) != "nominal":
            return as_floats(y), kind_of(y) == "logical"
        if len(present := np.flatnonzero(value_counts(y))) > 2:
            raise DataError(
                f"{self.call} takes a numeric outcome or two classes, but {name!r} has "
                f"{len(present)}. Use step_dummy_hash(), or step_other() and step_dummy()."
            )
        return map_levels(y, np.isin(range(len(y.categories)), present[:1]).astype(float)), True

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Floats:
        levels, effects = state
        places = np.array(locate(values.categories.tolist(), levels), dtype=np.intp)
        return map_levels(values, effects[places.clip(-1)], missing=effects[-1])

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> Report:
        return {"level": [*state[0], "..new"], "value": state[1].tolist()}


def _effects(codes: Ints, totals: Floats, weights: Floats, size: int, binary: bool) -> Floats:
    """A GLM's coefficient for each level, and last that of all the rows, for any other level."""
    places = codes.astype(np.intp) + 1
    sums, counts = (np.bincount(places, each, size + 1)[1:] for each in (totals, weights))
    sums, counts = np.append(sums, totals.sum()), np.append(counts, weights.sum())
    effects = sums / counts
    if binary:
        # A level of one class has infinite log odds, so it gets one row of the overall mix.
        row = weights.mean()
        overall = (sums[:-1].sum() + row / 2) / (counts[:-1].sum() + row)
        pure = (effects == 0) | (effects == 1)
        effects[pure] = (sums[pure] + row * overall) / (counts[pure] + row)
        effects = np.log(effects / (1 - effects))
    return np.where(np.isnan(effects), np.nan_to_num(effects[-1]), effects)


@step_args(TargetEncode)
def step_lencode_glm(
    recipe: R,
    /,
    *columns: Selection,
    outcome: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Replace each category with its effect on the outcome (target encoding).

    The effect is the mean of a numeric outcome, or the log odds of the first of two classes.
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
    return recipe.with_step(TargetEncode.of(columns, options, outcome=target))


def step_lencode_mixed(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError
