"""Split conformal intervals: the errors of held-out rows set one width for every new row."""

from collections.abc import Hashable
from dataclasses import dataclass

from tidyboost.conformal.calibration import (
    CALIBRATION_ARGS,
    MORE_ROWS,
    CalibrationData,
    require_regressor,
)
from tidyboost.conformal.model import ConformalModel
from tidyboost.conformal.scaled import Regressor, predict_each
from tidyboost.data.columns import Floats
from tidyboost.data.frames import Table
from tidyboost.data.sparse_tables import AnyFrame
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError
from tidyboost.tailors.conformal_scores import ConformalScores


@dataclass(frozen=True, eq=False, repr=False)
class SplitConformal(ConformalModel):
    """A model, and the sizes of its errors on the calibration rows."""

    model: Regressor
    scores: ConformalScores

    @property
    def _regressor(self) -> Regressor:
        return self.model

    @property
    def _heading(self) -> str:
        return "Split conformal intervals"

    def _intervals(self, table: AnyFrame, level: float) -> tuple[Floats, Floats, Floats]:
        score = self.scores.quantile(level, MORE_ROWS)
        (prediction,) = predict_each([self.model], table)
        return prediction.estimate, *prediction.bounds(score)


@shared_args(CALIBRATION_ARGS)
def int_conformal_split(
    model: Regressor, /, cal_data: Table, *, group: Hashable = None
) -> ConformalModel:
    """Give a fitted model prediction intervals, from its errors on rows that it has not seen.

    Every interval has the same width on the scale that the model works on. On average they cover
    at least their level, if new rows are drawn as the calibration rows were.

    Args:
        model: A fitted regression model or stack.

    Returns:
        A `ConformalModel`, whose `predict` takes any `level`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.linear_reg().fit("Y ~ X", sine[:120])
        >>> tb.int_conformal_split(model, sine[120:])
        Split conformal intervals
          outcome: 'Y'
          model: linear_reg(mode='regression').set_engine('lm')
          calibrated on: 80 rows
    """
    model = require_regressor(model, "int_conformal_split")
    scores = CalibrationData.of(model, cal_data, group).scores(model)
    if not scores.count:
        raise DataError("No row of `cal_data` has both an outcome and a prediction.")
    return SplitConformal(model, scores)
