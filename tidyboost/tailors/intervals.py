"""Split conformal intervals, whose widths follow the noise or, for forecasts, the horizon."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Columns, Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.errors import DataError, counted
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


@dataclass(frozen=True, eq=False)
class HorizonInterval:
    """The errors of forecasts at each horizon from 1, in units of their series' typical change.

    The last of `spreads` is for any series that the training rows lacked.
    """

    spreads: Floats
    scores: tuple[ConformalScores, ...]

    def learn(self, scaled: Floats, horizon: Ints, weights: Floats | None) -> "HorizonInterval":
        """Set each horizon's coverage by absolute errors, which are in units of the spreads."""
        order = np.argsort(horizon, kind="stable")
        each = np.split(order, np.bincount(horizon)[1:-1].cumsum())
        scores = (
            ConformalScores.of(scaled[at], None if weights is None else weights[at]) for at in each
        )
        return HorizonInterval(self.spreads, tuple(scores))

    def spread(self, series: Ints) -> Floats:
        """The unit of each row's error."""
        return self.spreads[np.minimum(series, len(self.spreads) - 1)]

    def quantiles(self, horizon: Ints, level: float) -> Floats:
        """How many of those units each row's bounds lie from its forecast."""
        distinct, at = np.unique(horizon, return_inverse=True)
        if horizon.max(initial=0) > len(self.scores):
            raise DataError(
                f"The intervals were calibrated up to {counted(len(self.scores), 'period')} ahead, "
                f"and a row is {horizon.max():,} ahead. Forecast less far, or raise `held_out` in "
                "adjust_conformal_interval()."
            )
        found = [
            self.scores[h - 1].quantile(level, f"That is at horizon {h}. {_REMEDY}")
            for h in distinct
        ]
        return np.array(found)[at]
