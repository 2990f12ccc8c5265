"""The fitted state of a recipe's steps, and its application to new rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from operator import itemgetter

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Kind
from tidyboost.data.dataset import Dataset
from tidyboost.data.levels import FREE_TEXT, MISSING, Level, Levels, from_codes, match_levels
from tidyboost.data.sparse import select_columns
from tidyboost.errors import DataError, SpecError, UnseenLevelWarning, listing, warn
from tidyboost.recipes.base import BaseStep, ColumnCreator, Columnwise, Fills, NewColumns, State
from tidyboost.recipes.history import History, Timeline
from tidyboost.recipes.steps.lags import LookBack
from tidyboost.recipes.text_steps import TextStep
from tidyboost.recipes.unused_tokens import without_unused_tokens

Unseen = dict[str, list[Level]]


@dataclass(frozen=True, eq=False)
class Learned:
    """A fitted step.

    Attributes:
        operation: The step, as the user specified it.
        state: What it learned.
        chosen: The columns that it selected.
        reads: The columns that it is applied to.
        gives: The columns that it makes or changes.
        removes: The columns that it removes.
        levels: The training levels of the columns in which any other level becomes missing.
        fills: For a column whose levels it encodes, the numbers that a missing value gets.
    """

    operation: BaseStep
    state: State
    chosen: tuple[str, ...]
    reads: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
    levels: Levels | None = None
    fills: Fills = field(default_factory=dict)

    def after_loading(self) -> "Learned":
        """Check that a state from a file is safe to apply."""
        self.operation.check_state(self.state)
        step = self.operation
        if isinstance(step, LookBack) and len(step.spans(self.state)) != len(self.gives):
            raise DataError(f"The columns of {step.call} do not match its periods.")
        return self

    @property
    def in_place(self) -> bool:
        """Whether it changes each column by itself, and makes no others."""
        operation = self.operation
        return isinstance(operation, Columnwise) and not isinstance(operation, ColumnCreator)

    def apply(
        self, table: Columns, rows: int, unseen: Unseen, timeline: Timeline | None = None
    ) -> None:
        """Transform a table in place. Outputs that need an absent column are left out."""
        unseen_to_missing(table, self.levels or {}, unseen)
        x = self.operation.readable({name: table[name] for name in self.reads if name in table})
        parsed = self.operation.parsed(x)
        table.update(parsed)
        if timeline is not None and isinstance(self.operation, LookBack):
            self.operation.record(x, self.state, timeline)
            found = zip(self.gives, self.operation.look_back(x, self.state, timeline), strict=False)
            made = {name: values for name, values in found if values is not None}
        elif not isinstance(self.operation, ColumnCreator):
            made = dict(self._made(x | parsed, rows))
        elif len(x) == len(self.reads):
            columns = map(itemgetter(1), self._made(x | parsed, rows))
            made = dict(zip(self.gives, columns, strict=True))
        else:
            made = {}
        lost = filterfalse(made.__contains__, self.gives)
        for name in (*self.removes, *lost):
            table.pop(name, None)
        table.update(made)

    def _made(self, x: Columns, rows: int) -> NewColumns:
        if self.fills:
            return self.operation.apply_filled(x, self.state, rows, self.fills)
        return self.operation.apply(x, self.state, rows)


@dataclass(frozen=True, eq=False)
class LearnedSteps:
    """All the fitted steps of a recipe.

    Attributes:
        steps: The steps, in order.
        given: The roles of the input columns.
        aside: The input columns that bypass the steps, such as IDs.
        roles: The roles of the output columns, in order.
        predictors: The output columns that a model is given.
        kinds: The kinds of the output columns.
        levels: The levels of the categorical predictors.
        text: The output columns whose levels were found in text, not declared.
        history: Under `set_time`, what is kept of each series.
    """

    steps: tuple[Learned, ...]
    given: Mapping[str, tuple[str, ...]]
    aside: frozenset[str]
    roles: Mapping[str, tuple[str, ...]]
    predictors: tuple[str, ...]
    kinds: Mapping[str, Kind]
    levels: Levels
    text: frozenset[str]
    history: History | None = None

    def for_saving(self) -> "LearnedSteps":
        """Drop from the steps the levels and the tokens that cannot affect a prediction."""
        steps = self.without_unused_levels().steps
        return replace(self, steps=without_unused_tokens(steps, self.roles))

    def without_unused_levels(self) -> "LearnedSteps":
        """Drop from the steps the levels that cannot affect a prediction, such as documents."""
        uses = self.level_uses()
        outcomes = [name for name, held in self.roles.items() if "outcome" in held]
        steps = (
            replace(step, state=step.operation.state_for_saving(step.state, uses, outcomes))
            for step in self.steps
        )
        return replace(self, steps=tuple(steps))

    def run(
        self,
        table: Columns,
        rows: int,
        unseen: Unseen,
        outcome: str | None = None,
        timeline: Timeline | None = None,
    ) -> Columns:
        """Apply every step to new rows. Of a skipped step, only a change to `outcome` is kept.

        Steps look back along `timeline`, or by default on these rows and the history.
        """
        if self.history and self.reach and timeline is None:
            timeline = self._timeline(table)
        table = run_steps(self.steps, table, rows, unseen, outcome, timeline)
        # A level that a step added needs no warning, even if it has no training rows.
        for step in self.steps if unseen else ():
            for name, added in step.operation.added_levels(step.state):
                if rest := [level for level in unseen.pop(name, ()) if level != added]:
                    unseen[name] = rest
        return table

    def apply(self, rows: Dataset, timeline: Timeline | None = None) -> Dataset:
        """Give new rows' predictors, and their outcome on its training scale."""
        unseen: Unseen = {}
        given = rows.x if rows.y is None else {**rows.x, rows.outcome: rows.y}
        table = self.run(given, len(rows), unseen, rows.outcome, timeline)
        warn_unseen(unseen)
        self.require_predictors(given, table)
        x = select_columns(table, self.predictors)
        return replace(rows, x=x, y=table.get(rows.outcome), text=self.text)

    def require_history(self) -> History:
        """The history, of a recipe that is known to have `set_time`."""
        assert self.history is not None
        return self.history

    @cached_property
    def reaches(self) -> dict[str, int]:
        """For each column that is recorded, the most periods that its step looks back."""
        found: dict[str, int] = {}
        for step in self.steps:
            if isinstance(operation := step.operation, LookBack):
                for span in operation.spans(step.state):
                    key = operation.key(span.source)
                    found[key] = max(found.get(key, 0), span.far)
        return found

    @property
    def reach(self) -> int:
        """The most periods, or rows, that any step looks back."""
        return max(self.reaches.values(), default=0)

    def lead(self, name: str) -> float:
        """The fewest periods after which an input column reaches a predictor, if it ever does."""
        leads = {name: 0}
        for step in self.steps:
            made: dict[str, int] = {}
            if isinstance(step.operation, LookBack):
                spans = zip(step.gives, step.operation.spans(step.state), strict=True)
                made = {new: leads[s.source] + s.near for new, s in spans if s.source in leads}
            elif (read := [leads[n] for n in step.reads if n in leads]) and not step.in_place:
                made = dict.fromkeys(step.gives, min(read))
            leads = {n: lead for n, lead in leads.items() if n not in step.removes} | made
        shortest = min((leads[n] for n in self.predictors if n in leads), default=math.inf)
        # A row's own outcome reaches no predictor, even if one step reads or makes them both.
        return max(shortest, "outcome" in self.given.get(name, ()))

    def is_recorded(self, name: str) -> bool:
        """Whether a step looks back on a column, or on one that is made from it."""
        return name in self._recording[1]

    def record(self, rows: Dataset, timeline: Timeline) -> None:
        """Write into a timeline what steps will look back on, of rows that have their outcome."""
        table = {**rows.x, rows.outcome: rows.y}
        run_steps(self._recording[0], table, len(rows), {}, rows.outcome, timeline)

    def updated(self, rows: Dataset) -> "LearnedSteps":
        """The same steps, with later rows added to their history."""
        history, timeline = self.require_history(), self._timeline(rows.x)
        known = np.flatnonzero(timeline.series < len(history.ends))
        if len(old := known[timeline.periods[known] <= history.ends[timeline.series[known]]]):
            raise DataError(
                f"The history already reaches {history.describe(rows.x, old[0])}. Give only newer "
                "rows. To correct earlier ones, fit the model again."
            )
        self.record(rows, timeline)
        history = history.advanced(rows.x, timeline, rows.y, self.reaches)
        return replace(self, history=history.with_constants_of(rows.x))

    def _timeline(self, table: Columns) -> Timeline:
        history = self.require_history()
        history.require_distinct(table, *(places := history.locate(table)))
        return history.timeline(*places, self.reach)

    @cached_property
    def _recording(self) -> tuple[list[Learned], set[str]]:
        """The steps that lead up to those that look back, and the columns that they need."""
        steps, needed = list[Learned](), set[str]()
        for step in reversed(self.steps):
            if (used := needed.intersection(step.gives)) or isinstance(step.operation, LookBack):
                steps.insert(0, step if used else replace(step, gives=()))  # which only records
                needed.update(() if step.in_place else step.reads)
        return steps, needed

    def level_uses(self) -> list[Levels]:
        """For each step and for the result, the columns that it reads, with any levels it knows."""
        each = (
            dict.fromkeys(step.reads, FREE_TEXT if isinstance(step.operation, TextStep) else ())
            | dict(step.levels or {})
            for step in self.steps
        )
        return [*each, dict.fromkeys(self.roles, ()) | dict(self.levels)]

    def refuse_skipped_predictors(self) -> None:
        """Raise if a predictor depends on a step that training rows get and new rows do not."""
        skipped_by: dict[str, BaseStep] = {}
        for step in self.steps:
            operation = step.operation
            source = next((skipped_by[name] for name in step.reads if name in skipped_by), None)
            for name in step.removes:
                skipped_by.pop(name, None)
            if operation.skip:
                outcomes = [n for n in step.gives if "outcome" in self.given.get(n, ())]
                skipped_by |= {name: operation for name in step.gives if name not in outcomes}
            elif source and not step.in_place:
                skipped_by |= dict.fromkeys(step.gives, source)
        if changed := [name for name in self.predictors if name in skipped_by]:
            raise SpecError(
                f"{skipped_by[changed[0]]!r} is skipped for new rows, so their {listing(changed)} "
                "would not be what a model learned from. Leave out `skip=True`, which is for steps "
                "on the outcome."
            )

    def require_predictors(self, given: Columns, table: Columns) -> None:
        """Raise if new data lacked a column from which a predictor is made."""
        if lost := list(filterfalse(table.__contains__, self.predictors)):
            read = {name for step in self.steps for name in step.reads}
            absent = [name for name in self.given if name in read and name not in given]
            sources = [name for name in absent if "outcome" not in self.given[name]] or absent
            raise DataError(
                f"The data has no column {listing(sources)}, which the recipe needs to make "
                f"{listing(lost, 3)}."
            )


def timed_steps(prepared: object) -> LearnedSteps | None:
    """A fitted preprocessor, if it is a recipe with `set_time`."""
    return prepared if isinstance(prepared, LearnedSteps) and prepared.history else None


def run_steps(
    steps: Iterable[Learned],
    table: Columns,
    rows: int,
    unseen: Unseen,
    outcome: str | None,
    timeline: Timeline | None,
) -> Columns:
    """Apply some steps to a copy of a table, as `LearnedSteps.run` describes."""
    table = dict(table)
    with np.errstate(all="ignore"):
        for step in steps:
            if not step.operation.skip:
                step.apply(table, rows, unseen, timeline)
            elif outcome in step.gives and outcome in table:
                changed = dict(table)
                step.apply(changed, rows, {})
                table[outcome] = changed.get(outcome)
    return table


def unseen_to_missing(table: Columns, levels: Levels, unseen: Unseen) -> None:
    """Replace unseen levels with missing values, in place, and record them in `unseen`."""
    for name, known in levels.items():
        values = table.get(name)
        if isinstance(values, pd.Categorical) and tuple(values.categories.tolist()) != known:
            codes, new_levels = match_levels(values, known)
            table[name] = from_codes(np.maximum(codes, MISSING), known, bool(values.ordered))
            if new_levels:
                unseen.setdefault(name, []).extend(new_levels)


def warn_unseen(unseen: Unseen) -> None:
    """Give one warning for all the unseen levels that became missing."""
    if unseen:
        found = "; ".join(f"{listing(levels, 5)} in column {n!r}" for n, levels in unseen.items())
        warn(
            f"Levels not seen in training are treated as missing: {found}. "
            "step_novel() gives them a level of their own.",
            UnseenLevelWarning,
        )
