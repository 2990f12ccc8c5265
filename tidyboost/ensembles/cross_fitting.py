"""Folds inside a training set, and a member's predictions for the rows that each holds out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles.aggregation import meta_features
from tidyboost.ensembles.members import MemberData, gives_probabilities
from tidyboost.errors import DataError
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.search import Search
from tidyboost.fitting.validation import ValidatedData
from tidyboost.params.sets import ParameterSet
from tidyboost.resampling.inner import inner_folds
from tidyboost.resampling.splits import Plan, Source
from tidyboost.runtime.context import FitContext
from tidyboost.scoring import accuracy, rmse


def inner_plan(
    row_metadata: RowMetadata, y: NDArray[Any], v: int, seed: int, table: pd.DataFrame | None = None
) -> Plan:
    """Folds that keep to groups, order and copies, less any that would train on one class.

    Args:
        row_metadata: The rows' sources, groups and order.
        y: Their encoded outcome.
        v: The number of folds.
        seed: Decides the folds.
        table: The rows, if whoever takes the plan does not have them already.
    """
    sides = inner_folds(row_metadata, y, v=v, seed=seed)
    if not (sides := [(a, b) for a, b in sides if y.dtype.kind == "f" or np.ptp(y[a])]):
        raise DataError("Every inner fold would train on one class. Give the stack more rows.")
    source = Source(pd.DataFrame(index=range(len(y))) if table is None else table, row_metadata)
    return Plan.numbered(source, sides, "Fold", "Inner folds")


def out_of_fold(seat: MemberData, outcome: Outcome, plan: Plan, context: FitContext) -> Floats:
    """A member's evidence for each row, from a fit that never saw it; else NaN."""
    control, classes = Control(save_pred=True, seed=context.seed), len(outcome.levels)
    search = Search(seat.workflow, plan, accuracy if classes else rmse, control)
    within = replace(
        context, prediction_type="prob" if gives_probabilities(seat.workflow) else None
    )
    validated = ValidatedData(seat.reader, seat.rows, outcome, len(seat.rows.x))
    evaluator = Evaluator(search, ParameterSet(), [{}], within, validated)
    evaluator.evaluate(evaluator.add([{}]))
    found = np.full((len(seat.rows), classes if classes > 2 else 1), np.nan)
    for record in evaluator.history().records:
        if record.error:
            raise record.error
        assert record.held is not None
        found[plan[record.fold].assessment_rows] = meta_features(record.held.prediction, classes)
    return found
