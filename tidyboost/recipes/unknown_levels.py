"""Choose the encoding that a model gets for a level that is unseen, missing or empty in training.

This is done last, because it depends on which rows the later steps keep and on what they impute.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Values
from tidyboost.data.levels import MISSING, from_codes, levels_of
from tidyboost.data.sparse import SparseColumn, as_sparse_matrix
from tidyboost.recipes.learned import Learned
from tidyboost.recipes.statistics import value_counts
from tidyboost.recipes.training import TrainingData


def with_fills(
    step: Learned, before: TrainingData, end: TrainingData, imputed: Collection[str]
) -> Learned:
    """Add `fills` to a step that encodes levels, and drop the levels that have no rows.

    Args:
        step: The step.
        before: The training rows as the step got them.
        end: The training rows as the model gets them.
        imputed: The columns whose missing values a later step fills.
    """
    operation, one_hot = step.operation, step.operation.args.get("one_hot", False)
    weights = np.ones(len(before)) if before.weights is None else before.weights
    if end.row_metadata is not before.row_metadata:
        weights = weights * np.isin(before.row_metadata.source, end.row_metadata.source)
    known, fills = dict(step.levels or {}), {}
    # To a tree, the empty level of `step_novel` is none of the others. To a linear model, it
    # is the reference level.
    kept_empty = () if before.unknown_levels == "average" else before.added_levels
    for name in step.reads:
        values = before.columns.get(name)
        if not isinstance(values, pd.Categorical) or "outcome" in before.roles[name]:
            continue
        levels, counts = levels_of(values), value_counts(values, weights)
        # Among polynomial contrasts, a level with no rows still has its place in the order.
        if name in known and (one_hot or not values.ordered):
            pairs = zip(levels, counts, strict=True)
            known[name] = tuple(level for level, n in pairs if n or (name, level) in kept_empty)
        # Where training rows have missing values, a later step or the engine has learned from them.
        if not counts.any() or weights[values.codes == MISSING].any():
            continue
        shares = _level_weights(counts, before.unknown_levels, one_hot)
        one_of_each = from_codes(np.flatnonzero(shares), levels, bool(values.ordered))
        columns, is_imputed = [], False
        for made, column in operation.encode(name, one_of_each, step.state):
            columns.append(column)
            is_imputed |= made in imputed
        if not is_imputed:
            fills[name] = _weighted_sums(columns, shares[shares > 0])
    return replace(step, levels=known or step.levels, fills=fills)


def _weighted_sums(columns: list[Values], weights: Floats) -> Floats:
    if columns and isinstance(columns[0], SparseColumn):
        return np.asarray(weights @ as_sparse_matrix(columns))
    return np.array([column @ weights for column in columns])


def _level_weights(counts: Floats, rule: str, one_hot: bool) -> Floats:
    """The weight of each level's encoding in that of an unknown level."""
    if rule == "average":
        return counts / np.sum(counts)
    # A tree puts a fraction, or a missing value that it never saw, on one fixed side of every
    # indicator, which can be the side of every level at once. Only one-hot columns can say "none".
    return np.zeros(len(counts)) if one_hot else (np.arange(len(counts)) == counts.argmax()) * 1.0
