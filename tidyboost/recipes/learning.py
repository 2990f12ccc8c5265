"""Fit a recipe's steps in order, each on the output of those before it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Kind, kind_of
from tidyboost.data.documents import drop_unused_levels
from tidyboost.data.levels import Level, levels_of
from tidyboost.data.sparse import dense_only, densify
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes.base import BaseStep, ColumnCreator, RowStep
from tidyboost.recipes.history import History, TimeIndex, Timeline, constant_columns
from tidyboost.recipes.learned import Learned, LearnedSteps, run_steps
from tidyboost.recipes.steps.filters import Select
from tidyboost.recipes.steps.lags import LookBack
from tidyboost.recipes.text_steps import TextStep
from tidyboost.recipes.training import TrainingData
from tidyboost.recipes.unknown_levels import with_fills
from tidyboost.recipes.user_code import require_rowwise
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed


class _FittedSteps(NamedTuple):
    """Steps without their fills, the `inputs` of those that need fills, and the rows at the end."""

    steps: tuple[Learned, ...]
    inputs: dict[int, TrainingData]
    end: TrainingData
    history: History | None


def learn_steps(
    operations: Sequence[BaseStep],
    train: TrainingData,
    context: FitContext,
    time: TimeIndex | None = None,
) -> tuple[LearnedSteps, TrainingData]:
    """Fit the steps, and return them with the transformed training rows.

    With a `time`, rows that have no weight or that a step drops are still looked back on.
    """
    if left := [tunable.id for operation in operations for tunable in operation.tunables()]:
        raise SpecError(
            f"The recipe still has a tune() placeholder for {listing(left)}. Give values with "
            "finalize_recipe() or finalize_workflow(), or search with tune_grid()."
        )
    if not len(train):
        raise DataError("There are no rows to train on.")
    # Text arrives with the whole table's levels. The outcome keeps them, for its probabilities.
    found = [name for name in train.text if "outcome" not in train.roles[name]]
    narrowed = {name: drop_unused_levels(train.columns[name]) for name in found}
    outcomes = {name: train.columns[name] for name in train.with_role("outcome")}
    train = replace(train, columns=train.columns | narrowed | densify(outcomes, "The recipe", ""))
    start, rule = train, train.unknown_levels
    # Models that want different values for unknown levels differ only in the fills, added below.
    rows = replace(start, columns=dict.fromkeys(start.columns), unknown_levels="missing")
    depends_on = operations, time, context.seed, vars(rows) | {"context": None}, rule == "missing"
    fit = partial(_fit_in_order, operations, start, context, time)
    fitted: _FittedSteps = context.fitted_steps(depends_on, fit)
    steps, train, history = list(fitted.steps), fitted.end, fitted.history
    for number, before in fitted.inputs.items():
        imputed = {n for later in steps[number:] if later.operation.imputes for n in later.gives}
        steps[number] = with_fills(
            steps[number], replace(before, unknown_levels=rule), train, imputed
        )
    roles = {name: train.roles[name] for name in train.columns}
    names = [name for name in train.with_role("predictor") if "outcome" not in roles[name]]
    if time and time.time in names and kind_of(train.columns[time.time]) == "date":
        names.remove(time.time)  # which places the rows, and which no model could take
    predictors = {name: train.columns[name] for name in names}
    learned = LearnedSteps(
        steps=_let_unseen_through(steps),
        given=start.roles,
        aside=train.aside,
        roles=roles,
        predictors=tuple(predictors),
        kinds=_kinds_in(train.columns),
        levels=_levels_in(predictors),
        text=train.text,
    )
    if history and train.timeline:
        learned = replace(learned, history=_filled(history, learned, start, train.timeline))
    # Computed text would otherwise give each new document a place among the training ones.
    has_text = any(isinstance(operation, TextStep) for operation in operations)
    return learned.without_unused_levels() if has_text else learned, train


def _fit_in_order(
    operations: Sequence[BaseStep], start: TrainingData, context: FitContext, time: TimeIndex | None
) -> _FittedSteps:
    train, history, steps, inputs = start, None, list[Learned](), {}
    if time:
        history, timeline = History.start(time, train.columns, _reach(operations))
        train = replace(train, timeline=timeline)
        if train.weights is not None and not train.weights.all():
            train = train.take(np.flatnonzero(train.weights))
    for number, operation in enumerate(operations):
        context.check()
        if time and train.positions is not None and isinstance(operation, LookBack):
            train = replace(train, every_row=_every_row(steps, start, train.timeline))
        if operation.encodes_levels and train.unknown_levels != "missing":
            # Only levels are kept, so that the memory of the numbers can be freed.
            nominal = {n: x for n, x in train.columns.items() if isinstance(x, pd.Categorical)}
            inputs[number] = replace(train, columns=nominal)
        given = replace(train, seed=derive_seed(context.seed, number), context=context)
        with np.errstate(all="ignore"):
            step, train = _learn(operation, given)
        train = replace(train, context=start.context)  # the result may outlive this fit
        steps.append(step)
    return _FittedSteps(tuple(steps), inputs, train, history)


def _reach(operations: Sequence[BaseStep]) -> int:
    """The most periods that any of these steps could look back."""
    spans = (
        span
        for operation in operations
        if isinstance(operation, LookBack)
        for span in operation.spans_of("", outcome=False)
    )
    return max((span.far + 1 for span in spans), default=0)  # the outcome's end a period earlier


def _every_row(steps: Sequence[Learned], start: TrainingData, timeline: Timeline | None) -> Columns:
    """All the original rows as the steps so far leave them, whichever of them are trained on."""
    if made_up := [s.operation for s in steps if getattr(s.operation, "synthesizes", False)]:
        raise SpecError(f"{made_up[0].call} makes up rows, which have no past. Put it after lags.")
    outcome = next(iter(start.with_role("outcome")), None)
    return run_steps(steps, start.columns, len(start), {}, outcome, timeline)


def _filled(
    history: History, learned: LearnedSteps, start: TrainingData, timeline: Timeline
) -> History:
    """An empty history, after it has taken in the training rows."""
    table, placing = start.columns, history.index.columns
    used = [n for n in table if n not in placing and learned.lead(n) < math.inf]
    outcomes = start.with_role("outcome")
    constants = constant_columns(table, (n for n in used if n not in outcomes), timeline.series)
    history = replace(history, constants=dict.fromkeys(constants, ()))
    observed = table[outcomes[0] if outcomes else history.index.time]
    return history.advanced(table, timeline, observed, learned.reaches)


def _kinds_in(table: Columns) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(table, "numeric")
    return kinds | {name: kind_of(values) for name, values in dense_only(table).items()}


def _levels_in(table: Columns) -> dict[str, tuple[Level, ...]]:
    return {name: levels_of(x) for name, x in table.items() if isinstance(x, pd.Categorical)}


def _learn(operation: BaseStep, train: TrainingData) -> tuple[Learned, TrainingData]:
    """Fit one step, and return it with the training rows after it."""
    x = operation.choose(train)
    if isinstance(operation, RowStep):
        train = operation.resample(x, train)
        if not len(train):
            raise DataError(f"{operation!r} leaves no rows to train on.")
        return Learned(operation, None, tuple(x)), train

    if parsed := operation.parsed(x):
        x = x | parsed
        train = replace(train, columns=train.columns | parsed, text=train.text.difference(parsed))
    state, pairs = operation.fit(x, train)
    reads = tuple(name for name in operation.reads(x, state) if name in train.columns)
    removes = dict.fromkeys(operation.removes(x, state, train))
    order = x if isinstance(operation, Select) else train.columns
    columns = {name: train.columns[name] for name in order if name not in removes}
    made, creates = {}, isinstance(operation, ColumnCreator)
    for name, values in pairs:
        while creates and (name in columns or name in train.aside):
            name += "_"
        made[name] = columns[name] = values
    new = [name for name in made if name not in train.columns or name in removes]
    read = {name: train.columns[name] for name in reads if "outcome" not in train.roles[name]}
    if operation.runs_code and (not operation.skip or made.keys() & train.with_role("outcome")):
        given = operation.dense({name: train.columns[name] for name in reads})
        # Out-of-fold values are not those that `apply` gives with the final state.
        expected = dict(operation.apply(given, state, len(train))) if operation.cross_fit else made
        require_rowwise(
            lambda x, n: dict(operation.apply(x, state, n)), given, expected, operation.call
        )
    held = {n: x for n, x in dense_only(read).items() if not operation.takes_unseen(n, state)}
    levels = _levels_in(held) if operation.reads_levels else None
    step = Learned(operation, state, tuple(x), reads, tuple(made), tuple(removes), levels)
    return step, replace(
        train,
        columns=columns,
        roles=train.roles | dict.fromkeys(new, (operation.role,)),
        text=train.text.difference(made, removes).union(operation.text_in(made, state, train)),
        added_levels=train.added_levels.union(operation.added_levels(state)),
        held_to_levels=train.held_to_levels.union(levels or ()),
    )


def _let_unseen_through(steps: Sequence[Learned]) -> tuple[Learned, ...]:
    """Keep unseen levels from becoming missing before they reach a step that handles them."""
    handled: set[str] = set()
    tolerated: set[str] = set()
    updated = []
    for step in reversed(steps):
        operation, state = step.operation, step.state
        handled.difference_update(step.removes)
        tolerated.difference_update(step.removes, step.gives)
        if step.levels:
            passing = handled | tolerated
            step = replace(step, levels={n: v for n, v in step.levels.items() if n not in passing})
        if not operation.skip:
            handled.update(n for n in step.reads if operation.takes_unseen(n, state))
            tolerated.update(n for n in step.reads if operation.tolerates_unseen(n, state))
        updated.append(step)
    return tuple(reversed(updated))
