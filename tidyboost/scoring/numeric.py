"""Metrics of predicted numbers."""

import numpy as np

from tidyboost.arguments import flag, positive
from tidyboost.data.columns import Floats
from tidyboost.scoring.kinds import Score, numeric_metric
from tidyboost.scoring.rows import mean


@numeric_metric(direction="minimize")
def rmse(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Root mean squared error."""
    return mean((truth - estimate) ** 2, weights) ** 0.5


@numeric_metric(direction="minimize")
def mae(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error."""
    return mean(abs(truth - estimate), weights)


@numeric_metric(direction="maximize")
def rsq(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """R squared, as the squared correlation. It is undefined if either column is constant."""
    x, y = _centred(truth, weights), _centred(estimate, weights)
    return mean(x * y, weights) ** 2 / (mean(x * x, weights) * mean(y * y, weights))


@numeric_metric(direction="maximize")
def rsq_trad(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """R squared, as one minus the share of the variance that is left. It can be negative."""
    return 1 - mean((truth - estimate) ** 2, weights) / mean(_centred(truth, weights) ** 2, weights)


@numeric_metric(direction="minimize")
def mape(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error as a percentage of the truth."""
    return 100 * mean(abs((truth - estimate) / truth), weights)


@numeric_metric(direction="minimize")
def smape(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error as a percentage of the mean size of truth and estimate."""
    return 200 * mean(abs(truth - estimate) / (abs(truth) + abs(estimate)), weights)


@numeric_metric(direction="minimize", checks={"delta": positive})
def huber_loss(truth: Floats, estimate: Floats, weights: Floats | None, delta: float = 1) -> Score:
    """Mean Huber loss: quadratic for errors up to `delta`, and linear beyond."""
    error = abs(truth - estimate)
    inner = np.minimum(error, delta)
    return mean(inner * (error - inner / 2), weights)


@numeric_metric(direction="maximize", checks={"bias": flag})
def ccc(truth: Floats, estimate: Floats, weights: Floats | None, bias: bool = False) -> Score:
    """Concordance correlation. With `bias=True`, variances divide by n and not by n - 1."""
    x, y = _centred(truth, weights), _centred(estimate, weights)
    shift = mean(truth - estimate, weights) ** 2
    if not bias:
        shift *= 1 - 1 / _sample_size(len(truth), weights)
    return 2 * mean(x * y, weights) / (mean(x * x, weights) + mean(y * y, weights) + shift)


def _centred(values: Floats, weights: Floats | None) -> Floats:
    # Starting from one of the values leaves a constant column exactly zero.
    centred: Floats = values - values[0]
    centred -= mean(centred, weights)
    return centred


def _sample_size(rows: int, weights: Floats | None) -> float:
    """Whole weights count rows. Others have no scale, and give the effective sample size."""
    if weights is None:
        return rows
    whole = (weights == np.rint(weights)).all()
    return float(weights.sum() if whole else weights.sum() ** 2 / (weights**2).sum())


rmse_vec = rmse.vec
mae_vec = mae.vec
rsq_vec = rsq.vec
rsq_trad_vec = rsq_trad.vec
mape_vec = mape.vec
smape_vec = smape.vec
huber_loss_vec = huber_loss.vec
ccc_vec = ccc.vec
