"""Learn a recipe's steps one after another, and apply what they learned to new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Kind, kind_of
from tidyboost.data.levels import (
    GAP,
    Level,
    Levels,
    from_codes,
    level_counts,
    levels_of,
    match_levels,
    recode,
)
from tidyboost.data.sample import Sample
from tidyboost.errors import DataError, SpecError, listing, warn
from tidyboost.frozen import Frozen
from tidyboost.recipes.operation import Maker, Operation, RowStep, State
from tidyboost.recipes.steps.filters import Select
from tidyboost.recipes.training import Training
from tidyboost.running.run import Run
from tidyboost.seeds import derive_seed

Unseen = dict[str, list[Level]]


class Learned(Frozen, eq=False):
    """A step with its state.

    Attributes:
        operation: The step.
        state: What it learned.
        chosen: The columns that it selected.
        reads: The columns that it is applied to.
        gives: The columns that it makes or changes.
        removes: The columns that are gone after it.
        levels: The training levels of the columns in which any other level becomes a gap.
    """

    operation: Operation
    state: State
    chosen: tuple[str, ...]
    reads: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
    levels: Levels | None = None

    def after_loading(self) -> "Learned":
        """The step, if its state is safe to apply."""
        self.operation.check_state(self.state)
        return self

    def apply(self, table: Columns, rows: int, unseen: Unseen) -> None:
        """Change a table in place. What needs a column that the table lacks is left out."""
        blank_unseen(table, self.levels or {}, unseen)
        x = {name: table[name] for name in self.reads if name in table}
        if not isinstance(self.operation, Maker):
            made = dict(self.operation.apply(x, self.state, rows))
        elif len(x) == len(self.reads):
            columns = (values for _, values in self.operation.apply(x, self.state, rows))
            made = dict(zip(self.gives, columns, strict=True))
        else:
            made = {}
        lost = [name for name in self.gives if name not in made]
        for name in (*self.removes, *lost):
            table.pop(name, None)
        table.update(made)


class LearnedSteps(Frozen, eq=False):
    """A recipe's steps, learned.

    Attributes:
        steps: The steps, in order.
        given: The roles of the columns that go in.
        aside: Those of them that pass by the steps.
        roles: The roles of the columns that come out, in order.
        predictors: Those of them that a model is given.
        kinds: Their kinds.
        levels: The levels of the nominal predictors.
        text: The columns whose levels nobody declared.
    """

    steps: tuple[Learned, ...]
    given: Mapping[str, tuple[str, ...]]
    aside: frozenset[str]
    roles: Mapping[str, tuple[str, ...]]
    predictors: tuple[str, ...]
    kinds: Mapping[str, Kind]
    levels: Levels
    text: frozenset[str]

    def run(self, table: Columns, rows: int, unseen: Unseen, outcome: str | None = None) -> Columns:
        """New rows after every step. Of a skipped step, only a change to `outcome` is kept."""
        table = dict(table)
        with np.errstate(all="ignore"):
            for step in self.steps:
                if not step.operation.skip:
                    step.apply(table, rows, unseen)
                elif outcome in step.gives and outcome in table:
                    changed = dict(table)
                    step.apply(changed, rows, {})
                    table[outcome] = changed.get(outcome)
        return table

    def apply(self, rows: Sample) -> Sample:
        """The same rows, with only predictors in `x`, and the outcome on its training scale."""
        unseen: Unseen = {}
        given = rows.x if rows.y is None else {**rows.x, rows.outcome: rows.y}
        table = self.run(given, len(rows), unseen, rows.outcome)
        warn_unseen(unseen)
        self.require_predictors(given, table)
        x = {name: table[name] for name in self.predictors}
        return replace(rows, x=x, y=table.get(rows.outcome), text=self.text)

    def level_uses(self) -> list[Levels]:
        """For each step and for the result, the columns that it reads, with any levels it knows."""
        each = (dict.fromkeys(step.reads, ()) | dict(step.levels or {}) for step in self.steps)
        return [*each, dict.fromkeys(self.roles, ()) | dict(self.levels)]

    def require_predictors(self, given: Columns, table: Columns) -> None:
        """Raise if new data lacked a column from which a predictor is made."""
        if lost := [name for name in self.predictors if name not in table]:
            read = {name for step in self.steps for name in step.reads}
            absent = [name for name in self.given if name in read and name not in given]
            sources = [name for name in absent if "outcome" not in self.given[name]] or absent
            raise DataError(
                f"The data has no column {listing(sources)}, which the recipe needs to make "
                f"{listing(lost, 3)}."
            )

    def check_for_model(self, before: Sample) -> None:
        """Raise unless new rows, which have no outcome, will get the predictors of training."""
        if "outcome" not in self.roles.get(before.outcome, ()):
            culprit = next(s.operation for s in self.steps if before.outcome in s.removes)
            raise SpecError(
                f"{culprit!r} removes the outcome {before.outcome!r}. Select predictors only, as "
                "all_nominal_predictors() does, or add -all_outcomes() (all_outcomes() to keep it "
                "in step_select)."
            )
        if not self.predictors:
            raise DataError("The recipe leaves no predictors. Loosen its filters, or check roles.")
        if not any(
            before.outcome in step.reads or (step.operation.skip and step.gives)
            for step in self.steps
        ):
            return
        table = self.run({name: values[:0] for name, values in before.x.items()}, 0, {})
        for name in self.predictors:
            if name not in table or kind_of(table[name]) != self.kinds[name]:
                raise SpecError(
                    f"New data could not be given the predictor {name!r}: it is made from the "
                    f"outcome {before.outcome!r}, which would leak, or by a step with skip=True. "
                    "Select predictors only, as all_numeric_predictors() does, and skip no step "
                    "that makes one."
                )


def learn_steps(
    operations: Sequence[Operation], train: Training, run: Run
) -> tuple[LearnedSteps, Training]:
    """Each step learns from what the steps before it made of the training rows."""
    if left := [tunable.id for operation in operations for tunable in operation.tunables()]:
        raise SpecError(
            f"The recipe still has {listing(left)} marked with tune(). Give values with "
            "finalize_recipe() or finalize_workflow(), or search with tune_grid()."
        )
    if not len(train):
        raise DataError("There are no rows to train on.")
    # Text arrives with the whole table's levels. The outcome keeps them, for its probabilities.
    found = [name for name in train.text if "outcome" not in train.roles[name]]
    train = replace(train, columns=train.columns | {n: _used(train.columns[n]) for n in found})
    given, steps = train.roles, []
    for number, operation in enumerate(operations):
        run.check()
        with np.errstate(all="ignore"):
            step, train = _learn(operation, replace(train, seed=derive_seed(run.seed, number)))
        steps.append(step)
    roles = {name: train.roles[name] for name in train.columns}
    predictors = {
        name: train.columns[name]
        for name, held in roles.items()
        if "predictor" in held and "outcome" not in held
    }
    learned = LearnedSteps(
        steps=_sparing_unseen(steps),
        given=given,
        aside=train.aside,
        roles=roles,
        predictors=tuple(predictors),
        kinds={name: kind_of(values) for name, values in train.columns.items()},
        levels=levels_in(predictors),
        text=train.text,
    )
    return learned, train


def levels_in(table: Columns) -> dict[str, tuple[Level, ...]]:
    """The levels of each nominal column."""
    return {name: levels_of(x) for name, x in table.items() if isinstance(x, pd.Categorical)}


def blank_unseen(table: Columns, levels: Levels, unseen: Unseen) -> None:
    """Hold columns to their training levels, in place, and note the levels that became gaps."""
    for name, known in levels.items():
        values = table.get(name)
        if isinstance(values, pd.Categorical) and tuple(values.categories.tolist()) != known:
            codes, strangers = match_levels(values, known)
            table[name] = from_codes(np.maximum(codes, GAP), known, bool(values.ordered))
            if strangers:
                unseen.setdefault(name, []).extend(strangers)


def warn_unseen(unseen: Unseen) -> None:
    """Give the one warning about levels that became gaps."""
    if unseen:
        found = "; ".join(f"{listing(levels, 5)} in column {n!r}" for n, levels in unseen.items())
        warn(
            f"Levels not seen in training are treated as missing: {found}. "
            "step_novel() gives them a level of their own."
        )


def _learn(operation: Operation, train: Training) -> tuple[Learned, Training]:
    x = operation.choose(train)
    if isinstance(operation, RowStep):
        train = operation.resample(x, train)
        if not len(train):
            raise DataError(f"{operation!r} leaves no rows to train on.")
        return Learned(operation, None, tuple(x)), train

    state, pairs = operation.fit(x, train)
    reads = tuple(name for name in operation.reads(x, state) if name in train.columns)
    removes = dict.fromkeys(operation.removes(x, state, train))
    order = x if isinstance(operation, Select) else train.columns
    columns = {name: train.columns[name] for name in order if name not in removes}
    made = {}
    for name, values in pairs:
        if isinstance(operation, Maker):
            while name in columns or name in train.aside:
                name += "_"
        made[name] = columns[name] = values
    new = [name for name in made if name not in train.columns or name in removes]
    read = {name: train.columns[name] for name in reads if "outcome" not in train.roles[name]}
    levels = levels_in(read) if operation.reads_levels else None
    return Learned(operation, state, tuple(x), reads, tuple(made), tuple(removes), levels), replace(
        train,
        columns=columns,
        roles=train.roles | dict.fromkeys(new, (operation.role,)),
        text=train.text.difference(made, removes).union(operation.text_in(made, state, train)),
    )


def _sparing_unseen(steps: Sequence[Learned]) -> tuple[Learned, ...]:
    """Let unseen levels pass the steps before one that has a use for them."""
    wanted: set[str] = set()
    spared = []
    for step in reversed(steps):
        wanted.difference_update(step.removes)
        if step.levels:
            step = replace(step, levels={n: v for n, v in step.levels.items() if n not in wanted})
        if not step.operation.skip:
            wanted.update(n for n in step.reads if step.operation.takes_unseen(n, step.state))
        spared.append(step)
    return tuple(reversed(spared))


def _used(values: pd.Categorical) -> pd.Categorical:
    used = level_counts(values) > 0
    if used.all():
        return values
    levels = list(compress(levels_of(values), used))
    return from_codes(recode(values.codes, np.cumsum(used) - 1), levels)
