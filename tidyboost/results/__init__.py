"""`TuneResults`, which every search returns, and the functions that read it."""

from tidyboost.results.calibration import (
    cal_plot_breaks,
    cal_plot_logistic,
    cal_plot_regression,
    cal_plot_windowed,
)
from tidyboost.results.recovery import last_results, load_results
from tidyboost.results.selection import desc
from tidyboost.results.thresholds import threshold_perf
from tidyboost.results.tune_results import TuneResults

__all__ = [
    "TuneResults",
    "cal_plot_breaks",
    "cal_plot_logistic",
    "cal_plot_regression",
    "cal_plot_windowed",
    "desc",
    "last_results",
    "load_results",
    "threshold_perf",
]
