"""The mean absolute scaled error, for forecasts."""

from typing import Any

import numpy as np

from tidyboost.arguments import positive, whole
from tidyboost.data.columns import Floats
from tidyboost.scoring.decorators import Score, numeric_metric

__all__ = ["mase", "mase_vec"]

_CHECKS: dict[str, Any] = {"m": whole, "mae_train": positive}


@numeric_metric(direction="minimize", checks=_CHECKS)
def mase(
    truth: Floats,
    estimate: Floats,
    weights: Floats | None,
    m: int = 1,
    mae_train: float | None = None,
) -> Score:
    """Mean absolute scaled error (MASE): each error divided by that of a naive forecast.

    The naive forecast repeats the value of `m` periods before. When a recipe with `set_time` is
    resampled, each series is scaled by that forecast's mean absolute error on its own training
    rows. Otherwise the scored rows are taken for one series in time order, as in R. It ranges from
    0 upwards, and lower is better.

    Args:
        m: The length of a season, such as 12 for months. Default: 1.
        mae_train: One error to scale every row by. Default: the naive forecast's.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 3, 5, 7], ".pred": [1, 3, 5, 11]})
        >>> tb.mase(d, "y", ".pred")
          .metric .estimator  .estimate
        0    mase   standard        0.5
        >>> tb.mase_vec(d["y"], d[".pred"], mae_train=4)
        0.25
    """
    changes = abs(truth[m:] - truth[:-m])
    naive = mae_train or changes.sum() / np.float64(len(changes))
    return np.average(abs(truth - estimate), weights=weights) / naive if naive else np.nan


mase_vec = mase.vec
