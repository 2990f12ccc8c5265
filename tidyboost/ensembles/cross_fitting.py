"""Folds inside a training set, and a member's predictions for the rows that each holds out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles.aggregation import meta_feature_names, meta_features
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
    """Make folds that respect groups, order and copies. Drop any that would train on one class.

    Args:
        row_metadata: The rows' sources, groups and order.
        y: Their encoded outcome.
        v: The number of folds.
        seed: The random seed.
        table: The rows, if whoever takes the plan does not have them already.
    """
    splits = inner_folds(row_metadata, y, v=v, seed=seed)
    if not (splits := [(a, b) for a, b in splits if y.dtype.kind == "f" or np.ptp(y[a])]):
        raise DataError("Every inner fold would train on one class. Give the stack more rows.")
    source = Source(pd.DataFrame(index=range(len(y))) if table is None else table, row_metadata)
    return Plan.numbered(source, splits, "Fold", "Inner folds")


def out_of_fold(data: MemberData, outcome: Outcome, plan: Plan, context: FitContext) -> Floats:
    """A member's meta-features for each row, from a fit that never saw it, or else NaN."""
    metric = rmse if outcome.mode == "regression" else accuracy
    search = Search(data.workflow, plan, metric, Control(save_pred=True, seed=context.seed))
    kind = "prob" if gives_probabilities(data.workflow) else None
    validated = ValidatedData(data.reader, data.rows, outcome, len(data.rows.x))
    context = replace(context, prediction_type=kind)
    evaluator = Evaluator(search, ParameterSet(), [{}], context, validated)
    evaluator.evaluate(evaluator.add([{}]))
    features = np.full((len(data.rows), len(meta_feature_names("", outcome))), np.nan)
    for record in evaluator.history().records:
        if record.error:
            raise record.error
        assert record.held is not None
        rows = plan[record.fold].assessment_rows
        features[rows] = meta_features(record.held.prediction, outcome)
    return features
