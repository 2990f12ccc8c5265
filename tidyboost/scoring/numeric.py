"""Regression metrics."""

import numpy as np

from tidyboost.arguments import flag, positive
from tidyboost.data.columns import Floats
from tidyboost.scoring.decorators import Score, numeric_metric

__all__ = [
    "ccc",
    "ccc_vec",
    "huber_loss",
    "huber_loss_vec",
    "mae",
    "mae_vec",
    "mape",
    "mape_vec",
    "mpe",
    "mpe_vec",
    "msd",
    "msd_vec",
    "rmse",
    "rmse_vec",
    "rsq",
    "rsq_trad",
    "rsq_trad_vec",
    "rsq_vec",
    "smape",
    "smape_vec",
]


@numeric_metric(direction="minimize")
def rmse(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Root mean squared error (RMSE).

    It is in the units of the outcome, and penalizes large errors more than `mae` does. It ranges
    from 0 upwards, and lower is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.rmse(d, "y", ".pred")
          .metric .estimator  .estimate
        0    rmse   standard        2.0
        >>> round(tb.rmse_vec(d["y"], d[".pred"]), 3)
        2.0
    """
    return np.average((truth - estimate) ** 2, weights=weights) ** 0.5


@numeric_metric(direction="minimize")
def mae(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute error (MAE).

    It is in the units of the outcome. It ranges from 0 upwards, and lower is better.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.mae(d, "y", ".pred")
          .metric .estimator  .estimate
        0     mae   standard        1.0
        >>> round(tb.mae_vec(d["y"], d[".pred"]), 3)
        1.0
    """
    return np.average(abs(truth - estimate), weights=weights)


@numeric_metric(direction="maximize")
def rsq(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """R squared, as the squared correlation between observed and predicted values.

    It ranges from 0 to 1, and higher is better. It ignores any bias or scale in the predictions,
    and is undefined if either column is constant. scikit-learn's `r2_score` is `rsq_trad`.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.rsq(d, "y", ".pred")
          .metric .estimator  .estimate
        0     rsq   standard   0.852632
        >>> round(tb.rsq_vec(d["y"], d[".pred"]), 3)
        0.853
    """
    covariance, truth_variance, estimate_variance = _moments(truth, estimate, weights)
    return covariance**2 / (truth_variance * estimate_variance)


@numeric_metric(direction="maximize")
def rsq_trad(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """R squared, as one minus the mean squared error divided by the outcome's variance.

    This is scikit-learn's `r2_score`. Its maximum is 1, and higher is better. It is negative for
    predictions that are worse than the outcome's mean.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.rsq_trad(d, "y", ".pred")
            .metric .estimator  .estimate
        0  rsq_trad   standard       -0.6
        >>> round(tb.rsq_trad_vec(d["y"], d[".pred"]), 3)
        -0.6
    """
    variance = np.average(_centred(truth, weights) ** 2, weights=weights)
    return 1 - np.average((truth - estimate) ** 2, weights=weights) / variance


@numeric_metric(direction="zero")
def msd(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean signed deviation (MSD): the observed value minus the predicted one, on average.

    It measures bias, in the units of the outcome, and is positive if predictions are too low.
    Nearer zero is better, but errors of opposite signs cancel.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.msd(d, "y", ".pred")
          .metric .estimator  .estimate
        0     msd   standard       -1.0
        >>> round(tb.msd_vec(d["y"], d[".pred"]), 3)
        -1.0
    """
    return np.average(truth - estimate, weights=weights)


@numeric_metric(direction="zero")
def mpe(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean percentage error (MPE): `msd`, with each error as a percentage of the observed value.

    Nearer zero is better. It is not finite if an observed value is 0.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.mpe(d, "y", ".pred")
          .metric .estimator  .estimate
        0     mpe   standard      -20.0
        >>> round(tb.mpe_vec(d["y"], d[".pred"]), 3)
        -20.0
    """
    return 100 * np.average((truth - estimate) / truth, weights=weights)


@numeric_metric(direction="minimize")
def mape(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Mean absolute percentage error (MAPE): each error as a percentage of the observed value.

    It ranges from 0 upwards, and lower is better. It is not finite if an observed value is 0.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.mape(d, "y", ".pred")
          .metric .estimator  .estimate
        0    mape   standard       20.0
        >>> round(tb.mape_vec(d["y"], d[".pred"]), 3)
        20.0
    """
    return 100 * np.average(abs((truth - estimate) / truth), weights=weights)


@numeric_metric(direction="minimize")
def smape(truth: Floats, estimate: Floats, weights: Floats | None) -> Score:
    """Symmetric mean absolute percentage error (SMAPE).

    Each error is a percentage of the mean of the absolute observed and predicted values. It ranges
    from 0 to 200, and lower is better. It is undefined if both values of a row are 0.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.smape(d, "y", ".pred")
          .metric .estimator  .estimate
        0   smape   standard  14.285714
        >>> round(tb.smape_vec(d["y"], d[".pred"]), 3)
        14.286
    """
    return 200 * np.average(abs(truth - estimate) / (abs(truth) + abs(estimate)), weights=weights)


@numeric_metric(direction="minimize", checks={"delta": positive})
def huber_loss(truth: Floats, estimate: Floats, weights: Floats | None, delta: float = 1) -> Score:
    """Mean Huber loss, which is quadratic for small errors and linear for large ones.

    It is less sensitive to outliers than `rmse`. It ranges from 0 upwards, and lower is better.

    Args:
        delta: Size of error, in the outcome's units, at which the loss turns linear. Default: 1.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.huber_loss(d, "y", ".pred")
              .metric .estimator  .estimate
        0  huber_loss   standard      0.875
        >>> round(tb.huber_loss_vec(d["y"], d[".pred"], delta=2), 3)
        1.5
    """
    error = abs(truth - estimate)
    clipped = np.minimum(error, delta)
    return np.average(clipped * (error - clipped / 2), weights=weights)


@numeric_metric(direction="maximize", checks={"bias": flag})
def ccc(truth: Floats, estimate: Floats, weights: Floats | None, bias: bool = False) -> Score:
    """Lin's concordance correlation coefficient.

    Unlike `rsq`, it penalizes predictions that are correlated with the outcome but biased or badly
    scaled. It ranges from -1 to 1, and higher is better.

    Args:
        bias: If True, variances are divided by n rather than by n - 1. Default: False.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.ccc(d, "y", ".pred")
          .metric .estimator  .estimate
        0     ccc   standard   0.705882
        >>> round(tb.ccc_vec(d["y"], d[".pred"]), 3)
        0.706
    """
    covariance, truth_variance, estimate_variance = _moments(truth, estimate, weights)
    shift = np.average(truth - estimate, weights=weights) ** 2
    if not bias:
        shift *= 1 - 1 / _sample_size(len(truth), weights)
    return 2 * covariance / (truth_variance + estimate_variance + shift)


def _moments(truth: Floats, estimate: Floats, weights: Floats | None) -> list[Score]:
    """The covariance and the two variances, each divided by the total weight."""
    x, y = _centred(truth, weights), _centred(estimate, weights)
    return [_mean(x * y, weights), _mean(x * x, weights), _mean(y * y, weights)]


def _centred(values: Floats, weights: Floats | None) -> Floats:
    # Starting from one of the values leaves a constant column exactly zero.
    centred: Floats = values - values[0]
    centred -= _mean(centred, weights)
    return centred


def _mean(values: Floats, weights: Floats | None) -> Score:
    """`np.average` without its overhead, which `rsq` would pay five times for every small fold."""
    return values.sum() / len(values) if weights is None else np.average(values, weights=weights)


def _sample_size(rows: int, weights: Floats | None) -> float:
    """The sum of whole-number weights, or the effective sample size of other weights."""
    if weights is None:
        return rows
    whole = (weights == np.rint(weights)).all()
    return float(weights.sum() if whole else weights.sum() ** 2 / (weights**2).sum())


rmse_vec = rmse.vec
mae_vec = mae.vec
rsq_vec = rsq.vec
rsq_trad_vec = rsq_trad.vec
mape_vec = mape.vec
mpe_vec = mpe.vec
msd_vec = msd.vec
smape_vec = smape.vec
huber_loss_vec = huber_loss.vec
ccc_vec = ccc.vec
