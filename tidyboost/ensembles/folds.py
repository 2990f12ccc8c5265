"""Folds inside a training set, and a member's predictions for the rows that each holds out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.identity import Identity
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles.ballots import evidence
from tidyboost.ensembles.members import Seat, gives_probabilities
from tidyboost.errors import DataError
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.search import Search
from tidyboost.fitted.problem import Problem
from tidyboost.params.sets import ParameterSet
from tidyboost.resampling.inner import inner_folds
from tidyboost.resampling.splits import Plan, Source
from tidyboost.running.run import Run
from tidyboost.scoring import accuracy, rmse


def inner_plan(
    identity: Identity, y: NDArray[Any], v: int, seed: int, table: pd.DataFrame | None = None
) -> Plan:
    """Folds that keep to groups, order and copies, less any that would train on one class.

    Args:
        identity: The rows' sources, groups and order.
        y: Their encoded outcome.
        v: The number of folds.
        seed: Decides the folds.
        table: The rows, if whoever takes the plan does not have them already.
    """
    sides = inner_folds(identity, y, v=v, seed=seed)
    if not (sides := [(a, b) for a, b in sides if y.dtype.kind == "f" or np.ptp(y[a])]):
        raise DataError("Every inner fold would train on one class. Give the stack more rows.")
    source = Source(pd.DataFrame(index=range(len(y))) if table is None else table, identity)
    return Plan.numbered(source, sides, "Fold", "Inner folds")


def out_of_fold(seat: Seat, outcome: Outcome, plan: Plan, run: Run) -> Floats:
    """A member's evidence for each row, from a fit that never saw it; else NaN."""
    control, classes = Control(save_pred=True, seed=run.seed), len(outcome.levels)
    search = Search(seat.workflow, plan, accuracy if classes else rmse, control)
    within = replace(run, wanted="prob" if gives_probabilities(seat.workflow) else None)
    problem = Problem(seat.reader, seat.rows, outcome, len(seat.rows.x))
    evaluator = Evaluator(search, ParameterSet(), [{}], within, problem)
    evaluator.evaluate(evaluator.add([{}]))
    found = np.full((len(seat.rows), classes if classes > 2 else 1), np.nan)
    for record in evaluator.ledger().records:
        if record.error:
            raise record.error
        assert record.held is not None
        found[plan[record.fold].assessment_rows] = evidence(record.held.prediction, classes)
    return found
