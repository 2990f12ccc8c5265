"""Detect a second layer that reads the outcome out of the first layer's held-out predictions.

Where rows have the same predictors, their held-out predictions differ only by fold, and are lowest
in the fold whose own outcomes are highest, since those were left out of its model. A second layer
can learn that, and then scores well on pure noise, although new rows have no fold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tidyboost.automl.search.bag import Bag
from tidyboost.automl.search.blend import HeldOut
from tidyboost.automl.state import stacked_columns
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import Dataset
from tidyboost.ensembles.aggregation import vote_matrix
from tidyboost.ensembles.members import predict_member
from tidyboost.fitted.model import FittedModel
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings

_ENOUGH_ROWS = 5_000


def leaks(stack: Bag, inputs: Sequence[Bag], held_out: Mapping[int, HeldOut]) -> bool:
    """Whether a second layer does worse when its inputs come from models that saw the outcome.

    Such inputs are nearer the truth, so they harm only a layer that reads them the wrong way round.
    """
    table, context = held_out[0].table, FitContext()

    def predict(model: FittedModel, rows: Dataset, further: Columns) -> Floats:
        prediction = predict_member(model, replace(rows, x=rows.x | further), context)
        return vote_matrix(prediction, table.outcome, soft=True)

    positions, with_unseen, with_seen = [], [], []
    with caught_warnings():
        for fold, model in enumerate(stack.models()):
            positions.append(own := held_out[fold].rows[:_ENOUGH_ROWS])
            rows, other = table.rows.take(own), fold - 1 if fold else 1
            unseen = {name: column[own] for name, column in stack.keep.columns.items()}
            seen = {bag.name: predict(bag.models()[other], rows, {}) for bag in inputs}
            with_unseen.append(predict(model, rows, unseen))
            with_seen.append(predict(model, rows, stacked_columns(seen, table.outcome)))
            if sum(map(len, positions)) >= _ENOUGH_ROWS:
                break
    scored = replace(held_out[0], rows=np.concatenate(positions))
    return scored.is_worse(np.vstack(with_seen), np.vstack(with_unseen), errors=1)
