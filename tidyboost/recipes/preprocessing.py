"""A recipe as a workflow's preprocessor: what it reads from a table, and gives to a model."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.data.columns import kind_of
from tidyboost.data.dataset import Dataset
from tidyboost.data.frames import require_columns
from tidyboost.data.reading import Inputs
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes import required_columns
from tidyboost.recipes.custom import CustomStepAdapter
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.recipes.learning import learn_steps
from tidyboost.recipes.rowwise import differs
from tidyboost.recipes.training import Training
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings

if TYPE_CHECKING:
    from tidyboost.recipes.spec import Recipe

_CHECKED_ROWS = 200


def inputs(recipe: "Recipe", /, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
    """What it reads from a table. `reserved` columns hold weights, and are not predictors."""
    outcome = recipe.outcome_name()
    roles = {
        name: () if name in reserved and name != outcome else held
        for name, held in recipe.roles.items()
    }
    needed = [name for name, held in roles.items() if "predictor" in held]
    others = [name for name in roles if name in data.columns and name not in {*reserved}]
    require_columns(data.columns, [*needed, outcome], "the recipe")
    roles = {name: roles[name] for name in dict.fromkeys([*others, outcome])}
    unread = {*required_columns.set_aside(recipe.steps, data, roles), outcome}
    columns = tuple(name for name in roles if name not in unread)
    declared_categorical = required_columns.declared_categorical(recipe.steps, data, roles)
    optional = frozenset(columns).difference(needed)
    return Inputs(
        outcome, columns, optional=optional, declared_categorical=frozenset(declared_categorical)
    )


def learn(recipe: "Recipe", /, train: Dataset, context: FitContext) -> tuple[LearnedSteps, Dataset]:
    """Learn from training rows, and give the rows that the model trains on."""
    given = {**train.x, train.outcome: train.y}
    columns = {name: given[name] for name in recipe.roles if name in given}
    aside = frozenset(recipe.roles.keys() - given.keys())
    # The one predictor that a workflow withholds is its column of weights.
    weights = {name: ("case_weights",) for name in aside if "predictor" in recipe.roles[name]}
    roles, carried = (
        {**recipe.roles, **weights},
        (train.row_metadata, train.weights, train.frequency),
    )
    start = Training(columns, roles, train.text, *carried, aside=aside)
    start = replace(start, unknown_levels="average" if train.fill_levels else "commonest")
    learned, end = learn_steps(recipe.steps, start, context)
    _check(learned, train)
    learned.refuse_skipped_predictors()
    x = {name: end.columns[name] for name in learned.predictors}
    y = end.columns[train.outcome]
    rows = replace(
        train, x=x, y=y, row_metadata=end.row_metadata, weights=end.weights, text=end.text
    )
    return learned, rows


def _check(learned: LearnedSteps, before: Dataset) -> None:
    """Raise unless new rows, which have no outcome, will get the predictors of training."""
    if "outcome" not in learned.roles.get(before.outcome, ()):
        culprit = next(s.operation for s in learned.steps if before.outcome in s.removes)
        raise SpecError(
            f"{culprit!r} removes the outcome {before.outcome!r}. Select predictors only, as "
            "all_nominal_predictors() does, or add -all_outcomes() (all_outcomes() to keep it "
            "in step_select)."
        )
    if not learned.predictors:
        raise DataError("The recipe leaves no predictors. Loosen its filters, or check roles.")
    if not any(
        before.outcome in step.reads or (step.operation.skip and step.gives)
        for step in learned.steps
    ):
        return
    table = learned.run({name: values[:0] for name, values in before.x.items()}, 0, {})
    for name in learned.predictors:
        if name not in table or kind_of(table[name]) != learned.kinds[name]:
            raise SpecError(
                f"New data could not be given the predictor {name!r}: it is made from the "
                f"outcome {before.outcome!r}, which would leak, or by a step with skip=True. "
                "Select predictors only, as all_numeric_predictors() does, and skip no step "
                "that makes one."
            )
    for number, step in enumerate(learned.steps, 1):
        if isinstance(step.operation, CustomStepAdapter) and before.outcome in step.reads:
            _require_independent(replace(learned, steps=learned.steps[:number]), before)


def _require_independent(learned: LearnedSteps, train: Dataset) -> None:
    """Raise if the last step, a user's that selects the outcome, changes other columns by it."""
    step, rows = learned.steps[-1], min(len(train), _CHECKED_ROWS)
    x = {name: values[:rows] for name, values in train.x.items()}
    with caught_warnings():
        given = learned.run({**x, train.outcome: train.y[:rows]}, rows, {})
        hidden = learned.run(x, rows, {})
    both = [name for name in step.gives if name in given and name in hidden]
    if changed := [name for name in both if differs(hidden[name], given[name], np.arange(rows))]:
        raise SpecError(
            f"{step.operation.call} makes {listing(changed)} from the outcome {train.outcome!r}, "
            "which would leak. Select predictors only, and take the outcome in learn(self, x, y)."
        )
