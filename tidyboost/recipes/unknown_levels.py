"""The numbers that a model gets for a level that is unseen, missing or without training rows.

They are learned last, because they depend on which rows the later steps keep and on what they fill.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from tidyboost.data.levels import GAP, from_codes, levels_of
from tidyboost.recipes.learned import Learned
from tidyboost.recipes.statistics import tally
from tidyboost.recipes.training import Training


def with_fills(step: Learned, before: Training, end: Training, imputed: Collection[str]) -> Learned:
    """A step that encodes levels, with its `fills`, and without the levels that have no rows.

    Args:
        step: The step.
        before: The training rows as the step got them.
        end: The training rows as the model gets them.
        imputed: The columns whose missing values a later step fills.
    """
    operation = step.operation
    weights = np.ones(len(before)) if before.weights is None else before.weights
    if end.identity is not before.identity:
        weights = weights * np.isin(before.identity.source, end.identity.source)
    known, fills = dict(step.levels or {}), {}
    for name in step.reads:
        values = before.columns.get(name)
        if not isinstance(values, pd.Categorical) or "outcome" in before.roles[name]:
            continue
        levels, counts = levels_of(values), tally(values, weights)
        # Among polynomial contrasts, a level with no rows still has its place in the order.
        indicators = not values.ordered or operation.args.get("one_hot")
        if name in known and indicators:
            known[name] = tuple(
                level
                for level, count in zip(levels, counts, strict=True)
                if count or (name, level) in before.added_levels
            )
        # Where training rows have missing values, a later step or the engine has learned from them.
        if not counts.any() or weights[values.codes == GAP].any():
            continue
        one_of_each = from_codes(np.flatnonzero(counts), levels, bool(values.ordered))
        coded = list(operation.encode(name, one_of_each, step.state))
        if any(made in imputed for made, _ in coded):
            continue
        block = np.array([column for _, column in coded]).reshape(len(coded), len(one_of_each))
        fills[name] = block @ (counts[counts > 0] / counts.sum())
        if before.unknown_levels == "majority" and indicators:
            # Trees put a fraction, or a missing value that they never met, on one fixed side of
            # every indicator, which can be the side of every level at once.
            fills[name] = fills[name].round()
    return replace(step, levels=known or step.levels, fills=fills)
