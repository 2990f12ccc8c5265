"""Conformal prediction intervals for any fitted regression model, as in R's probably."""

from tidyboost.conformal.cv import int_conformal_cv
from tidyboost.conformal.model import ConformalModel
from tidyboost.conformal.plotting import plot_intervals
from tidyboost.conformal.quantile import int_conformal_quantile
from tidyboost.conformal.split import int_conformal_split

__all__ = [
    "ConformalModel",
    "int_conformal_cv",
    "int_conformal_quantile",
    "int_conformal_split",
    "plot_intervals",
]
