"""Split conformal intervals, whose widths follow the noise."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import Dataset
from tidyboost.tailors.conformal_scores import ConformalScores
from tidyboost.tailors.widths import WidthModel

_REMEDY = "Lower the level, raise `held_out` in adjust_conformal_interval(), or train on more data."


@dataclass(frozen=True, eq=False)
class ConformalInterval:
    """A model of each row's relative width, and the held-out errors in units of that width."""

    widths: WidthModel
    scores: ConformalScores

    @classmethod
    def learn(
        cls, widths: WidthModel, rows: Dataset, estimate: Floats, errors: Floats
    ) -> "ConformalInterval":
        """Set the coverage by the absolute errors of some encoded rows."""
        units = rows.row_metadata.units  # a row's copies are one draw, as a group is
        groups = units if len(np.unique(units)) < len(units) else None
        scores = errors / widths(rows.x, estimate)
        return cls(widths, ConformalScores.of(scores, rows.score_weights, groups))

    def half_width(self, x: Columns, estimate: Floats, level: float) -> Floats:
        """The distance from each prediction to its bounds."""
        return self.scores.quantile(level, _REMEDY) * self.widths(x, estimate)
