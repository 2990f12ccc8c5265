"""Conformalized quantile regression (Romano, Patterson and Candès), with a quantile forest.

A forest's quantiles are usually too far apart. Moving every bound inwards by one distance would
close the narrow intervals first, and cannot pass the outcomes that tie with a bound. So intervals
narrow along the forest's own inner quantiles. Any nested family of intervals has the same
guarantee (Gupta, Kuchibhotla and Ramdas).
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from tidyboost.arguments import proportion
from tidyboost.conformal.calibration import (
    CALIBRATION_ARGS,
    MORE_ROWS,
    CalibrationData,
    require_regressor,
)
from tidyboost.conformal.model import ConformalModel
from tidyboost.conformal.scaled import Regressor, predict_each
from tidyboost.data.columns import Floats
from tidyboost.data.frames import Table, as_frame, column
from tidyboost.data.sparse_tables import AnyFrame
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.fitted import FittedModel
from tidyboost.models import rand_forest
from tidyboost.r_names import refusing_r_arguments
from tidyboost.tailors.conformal_scores import ConformalScores
from tidyboost.tailors.spec import tailor, tailor_of
from tidyboost.workflows import Workflow

_PAIRS = 12


@dataclass(frozen=True, eq=False, repr=False)
class QuantileConformal(ConformalModel):
    """A model, a forest of pairs of quantiles, and where the calibration rows lay among those."""

    model: FittedModel
    forest: FittedModel
    level: float
    scores: ConformalScores

    @property
    def _default_level(self) -> float:
        return self.level

    @property
    def _regressor(self) -> Regressor:
        return self.model

    @property
    def _heading(self) -> str:
        return f"Conformalized quantile regression, at level {self.level:g}"

    def _intervals(self, table: AnyFrame, level: float) -> tuple[Floats, Floats, Floats]:
        if level != self.level:
            raise SpecError(
                f"These intervals are for level={self.level:g} only. For {level:g}, give that "
                "level to int_conformal_quantile()."
            )
        prediction, quantiles = predict_each([self.model, self.forest], table)
        bounds = quantiles.bounds(self.scores.quantile(level, MORE_ROWS))
        lower, upper = np.where(np.isnan(prediction.estimate), np.nan, bounds)
        return prediction.estimate, lower, upper


@refusing_r_arguments
@shared_args(CALIBRATION_ARGS)
def int_conformal_quantile(
    model: FittedModel,
    /,
    train_data: Table,
    cal_data: Table,
    level: float = 0.95,
    *,
    trees: int = 500,
    mtry: int | None = None,
    min_n: int | None = None,
    group: Hashable = None,
    ordered: Hashable = None,
    seed: int | None = None,
) -> ConformalModel:
    """Give a fitted model prediction intervals whose widths and skew differ from row to row.

    A quantile forest, with the model's formula or recipe, predicts the bounds. The calibration
    rows then widen or narrow them to the right coverage. The model itself gives only `.pred`,
    which may therefore lie outside its interval.

    Args:
        model: A fitted regression model.
        train_data: The rows that the forest trains on, usually those that the model did.
        level: The probability that an interval holds its row's outcome. Default: 0.95.
        trees: The number of trees in the forest. Default: 500.
        mtry: The number of columns that each split chooses from. Default: a third of the
            predictors, as in R.
        min_n: The size of the largest node that is not split. Default: that of `rand_forest`.
        ordered: The time order of `train_data`, as in `fit`. Default: no order.
        seed: The random seed of the forest. Default: the last `set_seed` value.

    Returns:
        A `ConformalModel`, which predicts at this `level` only.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.linear_reg().fit("Y ~ X", sine[:120])
        >>> intervals = tb.int_conformal_quantile(model, sine[:120], sine[120:], 0.9, trees=50)
        >>> intervals.predict(sine).columns.tolist()
        ['.pred', '.pred_lower', '.pred_upper']
    """
    if not isinstance(require_regressor(model, "int_conformal_quantile"), FittedModel):
        raise SpecError(
            "A stack has no one formula or recipe for the forest to use. Give one of its members, "
            "from extract_members(), or give the stack to int_conformal_split()."
        )
    if model.reader.inputs.offsets:
        raise SpecError(
            "A quantile forest cannot use the model's offset. Use int_conformal_split() or "
            "int_conformal_cv(), or a tailor's adjust_conformal_interval()."
        )
    level, train = proportion("level", level), as_frame(train_data, "train_data")
    calibration = CalibrationData.of(model, cal_data, group)
    if group is not None:
        _require_other_groups(train, as_frame(cal_data), group)
    calibration.scores(model).quantile(level, MORE_ROWS)  # so that bad rows fail before the fit

    if mtry is None:
        mtry = max(1, len(model.engine_fit.input_pipeline.encoder.terms) // 3)
    spec = rand_forest(trees=trees, mtry=mtry, min_n=min_n)
    tails = np.geomspace((1 - level) / 2, 0.5, _PAIRS, endpoint=False)
    spec = spec.set_mode("quantile regression", [*tails.tolist(), *(1 - tails[::-1]).tolist()])
    undoing = tailor().adjust_outcome_scale() if tailor_of(model.workflow).undoes_scale else None
    workflow = replace(cast(Workflow, model.workflow), model=spec, tailor=undoing)
    forest = workflow.fit(train, group=group, ordered=ordered, seed=seed)
    scores = calibration.scores(forest)
    scores.quantile(level, MORE_ROWS)
    return QuantileConformal(model, forest, level, scores)


def _require_other_groups(train: pd.DataFrame, calibration: pd.DataFrame, group: Hashable) -> None:
    labels = column(calibration, group, "group")
    if shared := labels[labels.isin(column(train, group, "group"))].unique().tolist():
        raise DataError(
            f"`train_data` and `cal_data` both have the group {listing(shared)}, so the intervals "
            "would be too narrow for a new one. Split with group_initial_split()."
        )
