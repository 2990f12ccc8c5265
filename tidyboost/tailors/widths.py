"""A model of the size of a row's error, relative to that of other rows."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Columns, Floats


@dataclass(frozen=True, eq=False)
class WidthModel:
    """The same width for every row."""

    @classmethod
    def learn(
        cls, x: Columns, estimate: Floats, truth: Floats, weights: Floats | None
    ) -> "WidthModel":
        """Learn from the errors of some rows."""
        return cls()

    def __call__(self, x: Columns, estimate: Floats) -> Floats:
        """Each row's relative width."""
        return np.ones(len(estimate))
