"""Split conformal intervals, whose widths follow the noise."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import RowMetadata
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
        cls,
        widths: WidthModel,
        x: Columns,
        estimate: Floats,
        truth: Floats,
        weights: Floats | None,
        related: RowMetadata,
    ) -> "ConformalInterval":
        """Set the coverage on rows that nothing else has learned from."""
        units = related.units  # a row's copies are one draw, as a group is
        groups = units if len(np.unique(units)) < len(units) else None
        scores = np.abs(truth - estimate) / widths(x, estimate)
        return cls(widths, ConformalScores.of(scores, weights, groups))

    def half_width(self, x: Columns, estimate: Floats, level: float) -> Floats:
        """The distance from each prediction to its bounds."""
        return self.scores.quantile(level, _REMEDY) * self.widths(x, estimate)
