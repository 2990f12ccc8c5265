"""The loss of the validation rows: by xgboost's own metric, in the user's units."""

import math
from collections.abc import Callable

import numpy as np
import xgboost as xgb

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.engines.xgboost.objectives import (
    HUBER,
    check_domain,
    maximizes,
    metric_name,
    watched_metric,
)
from tidyboost.errors import DataError
from tidyboost.protocols.engine import Args

# These have the outcome's units, and a shift leaves them as they are.
_OF_RESIDUALS = ("rmse", "mae", "quantile", "expectile")


def validation_weights(rows: DesignMatrix, labels: Floats, args: Args) -> Floats | None:
    """Case weights times class weights, which xgboost's metrics leave out.

    A metric of the rows' order needs no class weights, since they only move the threshold.
    """
    if "scale_pos_weight" not in args or maximizes(args):
        return rows.weights
    by_class = np.where(labels, args["scale_pos_weight"], 1.0)
    return by_class if rows.weights is None else by_class * rows.weights


def validation_loss(
    booster: xgb.Booster, matrix: xgb.DMatrix, rows: DesignMatrix, args: Args
) -> Callable[[], float]:
    """A function that gives the growing booster's loss on the rows. Lower is better."""
    rescaling, sign = rows.rescaling, -1 if maximizes(args) else 1
    name = metric_name(args) or ("mphe" if args.get("objective") == HUBER else "rmse")
    coded = matrix.get_label().astype(float) if rows.classes else rows.y
    y = rescaling.backward(coded)
    if rows.classes <= 2:
        check_domain(name, rows, y)
    if rescaling.shift and name not in (*_OF_RESIDUALS, "mphe"):
        raise DataError(
            f"The outcome {rows.outcome.name!r} varies too little around {rescaling.shift:.3g} for "
            f"xgboost to compute {name!r} in 32 bits. Use 'rmse' or 'mae' as `eval_metric`."
        )

    def loss() -> float:
        if name == "mphe":
            value = _pseudo_huber((booster.predict(matrix) - coded) * rescaling.scale, matrix, args)
        elif name in _OF_RESIDUALS or not rescaling:
            value = _score(booster, matrix) * rescaling.scale
        else:
            value = _score_predictions(rescaling.backward(booster.predict(matrix)), y, rows, args)
        if "stop_iter" in args and not math.isfinite(value):
            raise DataError(
                f"xgboost's {watched_metric(args) or 'default metric'} is {value} on the "
                "validation rows, so it cannot say when to stop. Choose an `eval_metric` that is "
                "defined for all predictions, or raise `validation`."
            )
        return float(sign * value)

    return loss


def _score(booster: xgb.Booster, matrix: xgb.DMatrix) -> float:
    return float(booster.eval_set([(matrix, "")]).rpartition(":")[2])


def _pseudo_huber(residuals: Floats, matrix: xgb.DMatrix, args: Args) -> float:
    """The metric `mphe`, which xgboost rounds to 0 if the residuals are far below the slope."""
    losses = residuals**2 / (1 + np.hypot(1, residuals / args.get("huber_slope", 1)))
    weights = matrix.get_weight()
    return float(np.average(losses, weights=weights if len(weights) else None))


def _score_predictions(predicted: Floats, y: Floats, rows: DesignMatrix, args: Args) -> float:
    """A booster that learns nothing predicts the base margins, so it can score any numbers."""
    blank = np.zeros((len(y), 1))
    matrix = xgb.DMatrix(blank, y, weight=rows.weights, base_margin=predicted, nthread=1)
    params = {"eval_metric": watched_metric(args), "eta": 0, "nthread": 1}
    return _score(xgb.train(params, matrix, 1), matrix)
