"""Fit a recipe as a workflow's preprocessor, and check that it does not leak the outcome."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidyboost.data.columns import kind_of
from tidyboost.data.dataset import Dataset
from tidyboost.data.selectors import Roles
from tidyboost.data.sparse import select_columns, take_rows
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes.base import BaseStep
from tidyboost.recipes.custom import CustomStepAdapter
from tidyboost.recipes.history import TimeIndex, Timeline
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.recipes.learning import learn_steps
from tidyboost.recipes.steps.lags import LookBack
from tidyboost.recipes.training import TrainingData
from tidyboost.recipes.user_code import differs
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings

_CHECKED_ROWS = 200


def learn_for_model(
    steps: Sequence[BaseStep],
    roles: Roles,
    withheld: frozenset[str],
    train: Dataset,
    context: FitContext,
    time: TimeIndex | None = None,
) -> tuple[LearnedSteps, Dataset]:
    """Learn from training rows, and give the rows that the model trains on.

    The offset and a censored time are not among the steps' columns, and only follow their rows.
    """
    if time:  # so that the model is the same in whatever order the rows came
        train = train.take(time.order(train.x))
    given = {**train.x, train.outcome: train.y}
    aside = frozenset(roles.keys() - given.keys())
    # The one predictor that a workflow withholds is its column of weights.
    weights = {name: ("case_weights",) for name in aside if "predictor" in roles[name]}
    start = TrainingData(
        columns={name: given[name] for name in roles if name in given},
        roles={name: tuple(held) for name, held in roles.items()} | weights,
        text=train.text,
        row_metadata=train.row_metadata,
        weights=train.weights,
        frequency=train.frequency,
        aside=aside,
        unknown_levels="average" if train.fill_levels else "most_frequent",
        withheld=withheld,
    )
    learned, end = learn_steps(steps, start, context, time)
    _check_predictors(learned, train)
    learned.refuse_skipped_predictors()
    if learned.history and end.timeline:
        trained = end.timeline if end.positions is None else end.timeline.take(end.positions)
        learned = replace(learned, history=replace(learned.history, fills=_fills(learned, trained)))
    kept = train if end.positions is None else replace(train, x={}).take(end.positions)
    y = end.columns[train.outcome] if train.outcome in roles else kept.y
    kept = replace(kept, x=select_columns(end.columns, learned.predictors), y=y, text=end.text)
    return learned, kept.weighted() if time else kept


def _fills(learned: LearnedSteps, trained: Timeline) -> dict[str, bool]:
    """The `fills` of a history: what no trained row lacked, and no later step imputes."""
    fills: dict[str, bool] = {}
    for number, step in enumerate(learned.steps):
        if not isinstance(operation := step.operation, LookBack):
            continue
        later = learned.steps[number:]
        imputed = {name for each in later if each.operation.imputes for name in each.gives}
        complete = dict.fromkeys(map(operation.key, step.state), True)
        for name, span in zip(step.gives, operation.spans(step.state), strict=False):
            key = operation.key(span.source)
            if complete[key]:
                made = operation.compute(span, trained.column(key), trained.cells)
                complete[key] = not (name in imputed or np.isnan(made).any())
        fills |= {key: not operation.args.get("na_rm") for key in complete if complete[key]}
    return fills


def _check_predictors(learned: LearnedSteps, before: Dataset) -> None:
    """Raise unless new rows, which have no outcome, will get the predictors of training."""
    outcomes = [before.outcome] if before.outcome in learned.given else []
    if outcomes and "outcome" not in learned.roles.get(before.outcome, ()):
        remover = next(s.operation for s in learned.steps if before.outcome in s.removes)
        raise SpecError(
            f"{remover!r} removes the outcome {before.outcome!r}. Select predictors only, as "
            "all_nominal_predictors() does, or add -all_outcomes() (all_outcomes() to keep it "
            "in step_select)."
        )
    modelled = (*learned.predictors, *outcomes)
    if uncounted := [name for name in modelled if learned.kinds[name] == "tokens"]:
        raise SpecError(
            f"Column {listing(uncounted)} still holds tokens, and a model needs numbers. Add "
            "step_tfidf(), step_tf() or step_texthash() for it, after step_tokenize()."
        )
    if not learned.predictors:
        raise DataError("The recipe leaves no predictors. Loosen its filters, or check roles.")
    if not any(before.outcome in s.reads or (s.operation.skip and s.gives) for s in learned.steps):
        return
    table = learned.run(take_rows(before.x, slice(0)), 0, {})
    for name in learned.predictors:
        if name not in table or kind_of(table[name]) != learned.kinds[name]:
            advice = " To use earlier values, give its step a `lag`." if learned.history else ""
            raise SpecError(
                f"New data could not be given the predictor {name!r}: it is made from the "
                f"outcome {before.outcome!r}, which would leak, or by a step with skip=True. "
                "Select predictors only, as all_numeric_predictors() does, and skip no step "
                f"that makes one.{advice}"
            )
    for number, step in enumerate(learned.steps, 1):
        if isinstance(step.operation, CustomStepAdapter) and before.outcome in step.reads:
            _require_independent(replace(learned, steps=learned.steps[:number]), before)


def _require_independent(learned: LearnedSteps, train: Dataset) -> None:
    """Raise if the last step, a user's that selects the outcome, changes other columns by it."""
    step, rows = learned.steps[-1], min(len(train), _CHECKED_ROWS)
    x = take_rows(train.x, slice(rows))
    with caught_warnings():
        given = learned.run({**x, train.outcome: train.y[:rows]}, rows, {})
        hidden = learned.run(x, rows, {})
    both = [name for name in step.gives if name in given and name in hidden]
    if changed := [name for name in both if differs(hidden[name], given[name], np.arange(rows))]:
        raise SpecError(
            f"{step.operation.call} makes {listing(changed)} from the outcome {train.outcome!r}, "
            "which would leak. Select predictors only, and take the outcome in learn(self, x, y)."
        )
