"""Metrics of predicted numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from tidyboost.arguments import flag, positive
from tidyboost.data.columns import Floats
from tidyboost.scoring.decorators import Score, blockwise_metric, numeric_metric
from tidyboost.scoring.rows import mean

__all__ = [
    "ccc",
    "ccc_vec",
    "huber_loss",
    "huber_loss_vec",
    "mae",
    "mae_vec",
    "mape",
    "mape_vec",
    "rmse",
    "rmse_vec",
    "rsq",
    "rsq_trad",
    "rsq_trad_vec",
    "rsq_vec",
    "smape",
    "smape_vec",
]

_BLOCK = 2**16


@blockwise_metric(direction="minimize")
def rmse(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Root mean squared error."""
    return _mean_of(_squared_error, weights, truth, estimate) ** 0.5


@blockwise_metric(direction="minimize")
def mae(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error."""
    return _mean_of(lambda y, fit: abs(y - fit), weights, truth, estimate)


@numeric_metric(direction="maximize")
def rsq(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """R squared, as the squared correlation. It is undefined if either column is constant."""
    x, y = _centred(truth, weights), _centred(estimate, weights)
    return mean(x * y, weights) ** 2 / (mean(x * x, weights) * mean(y * y, weights))


@blockwise_metric(direction="maximize")
def rsq_trad(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """R squared, as one minus the share of the variance that is left. It can be negative."""
    first = truth[0]  # as in _centred
    offset = _mean_of(lambda y: y - first, weights, truth)
    variance = _mean_of(lambda y: (y - first - offset) ** 2, weights, truth)
    return 1 - _mean_of(_squared_error, weights, truth, estimate) / variance


@blockwise_metric(direction="minimize")
def mape(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error as a percentage of the truth."""
    return 100 * _mean_of(lambda y, fit: abs((y - fit) / y), weights, truth, estimate)


@blockwise_metric(direction="minimize")
def smape(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error as a percentage of the mean size of truth and estimate."""
    return 200 * _mean_of(lambda y, f: abs(y - f) / (abs(y) + abs(f)), weights, truth, estimate)


@blockwise_metric(direction="minimize", checks={"delta": positive})
def huber_loss(truth: Floats, estimate: Floats, weights: Floats | None, delta: float = 1) -> Score:
    """Mean Huber loss: quadratic for errors up to `delta`, and linear beyond."""

    def loss(y: Floats, fit: Floats) -> Floats:
        error: Floats = abs(y - fit)
        inner: Floats = np.minimum(error, delta)
        return inner * (error - inner / 2)

    return _mean_of(loss, weights, truth, estimate)


@numeric_metric(direction="maximize", checks={"bias": flag})
def ccc(truth: Floats, estimate: Floats, weights: Floats | None, bias: bool = False) -> Score:
    """Concordance correlation. With `bias=True`, variances divide by n and not by n - 1."""
    x, y = _centred(truth, weights), _centred(estimate, weights)
    shift = mean(truth - estimate, weights) ** 2
    if not bias:
        shift *= 1 - 1 / _sample_size(len(truth), weights)
    return 2 * mean(x * y, weights) / (mean(x * x, weights) + mean(y * y, weights) + shift)


def _mean_of(term: Callable[..., Floats], weights: Floats | None, *columns: Floats) -> np.float64:
    """The weighted mean of `term(*columns)`."""
    if weights is None:
        return _total(term, columns) / len(columns[0])
    return _total(lambda w, *rest: term(*rest) * w, [weights, *columns]) / np.float64(weights.sum())


def _total(term: Callable[..., Floats], columns: Sequence[Floats]) -> np.float64:
    """The sum of `term(*columns)` in 64 bits, with no array on the way that outgrows the cache."""
    if len(columns[0]) <= _BLOCK:
        total: np.float64 = term(*[np.asarray(column, np.float64) for column in columns]).sum()
        return total
    half = len(columns[0]) // 16 * 8  # where numpy's sum halves, so that the digits are the same
    return _total(term, [c[:half] for c in columns]) + _total(term, [c[half:] for c in columns])


def _squared_error(truth: Floats, estimate: Floats) -> Floats:
    return (truth - estimate) ** 2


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
