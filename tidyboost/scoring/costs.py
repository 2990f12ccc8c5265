"""The expected cost of class probabilities, where some mistakes cost more than others."""

from typing import Any

import numpy as np
import pandas as pd

from tidyboost.arguments import number
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import to_pandas
from tidyboost.data.levels import UNSEEN, Level, canonical
from tidyboost.data.outcome import Outcome
from tidyboost.errors import SpecError, listing
from tidyboost.scoring.decorators import ProbMetric, Score, metric_decorator
from tidyboost.scoring.metric import Settings
from tidyboost.scoring.reading import positions_in

__all__ = ["classification_cost", "classification_cost_vec"]

_COLUMNS = ["truth", "estimate", "cost"]


class CostMetric(ProbMetric):
    """A metric whose kernel gets the user's `costs` as a matrix, with observed classes in rows."""

    def settings(self, outcome: Outcome, eval_time: tuple[float, ...]) -> list[Settings]:
        """Arrange the costs in the order of the outcome's classes."""
        count = len(outcome.levels)
        if "costs" not in self.options:
            return [{"costs": 1 - np.eye(count)}]
        matrix, seen = np.zeros((count, count)), set()
        for *pair, cost in self.options["costs"]:
            cell = tuple(positions_in(pair, outcome.levels))
            if UNSEEN in cell:
                raise SpecError(
                    f"`costs` has the class {pair[cell.index(UNSEEN)]!r}, but those of "
                    f"{outcome.name!r} are {listing(outcome.levels)}. Use the same labels, or make "
                    "the column a categorical that has them all."
                )
            if cell in seen:
                raise SpecError(f"`costs` has two rows for the classes {listing(pair)}. Keep one.")
            seen.add(cell)
            matrix[cell] = cost
        return [{"costs": matrix}]


def _costs(name: str, value: Any) -> tuple[tuple[Level, Level, float], ...]:
    """A table of costs as plain rows, which cannot change and can be saved."""
    table = pd.DataFrame(value, columns=_COLUMNS) if isinstance(value, tuple) else to_pandas(value)
    if not isinstance(table, pd.DataFrame) or sorted(map(str, table)) != sorted(_COLUMNS):
        raise SpecError(f"`{name}` must be a data frame with the columns {listing(_COLUMNS)}.")
    if table.empty or table.isna().any(axis=None):
        raise SpecError(f"`{name}` must have at least one row, and no missing values.")
    rows = zip(*(table[column].tolist() for column in _COLUMNS), strict=True)
    return tuple((canonical(a), canonical(b), number("cost", cost)) for a, b, cost in rows)


@metric_decorator(CostMetric, "minimize", {"costs": _costs})
def classification_cost(
    truth: Ints, prob: Floats, weights: Floats | None, costs: Any = None
) -> Score:
    """Mean expected cost: each class's probability, times the cost of predicting that class.

    It is in the units of the costs, and lower is better.

    Args:
        costs: A frame with the columns `truth`, `estimate` and `cost`. A pair of classes that it
            leaves out costs nothing. Default: None, with which every mistake costs 1.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> costs = pd.DataFrame({"truth": [1, 0], "estimate": [0, 1], "cost": [5, 1]})
        >>> tb.classification_cost(d, "y", ".pred_1", costs=costs)
                       .metric .estimator  .estimate
        0  classification_cost     binary       1.05
        >>> round(tb.classification_cost_vec(d["y"], d[".pred_1"]), 3)
        0.35
    """
    mean: Score = np.average((costs[truth] * prob).sum(axis=1), weights=weights)
    return mean


classification_cost_vec = classification_cost.vec
