"""`TuneResults`, which every search returns, and the functions that read it."""

from tidyboost.results.bootstrap_intervals import int_pctl, int_t
from tidyboost.results.calibration import (
    cal_plot_breaks,
    cal_plot_logistic,
    cal_plot_regression,
    cal_plot_windowed,
)
from tidyboost.results.posterior import Contrasts, PerfMod, perf_mod
from tidyboost.results.recovery import last_results, load_results
from tidyboost.results.selection import desc
from tidyboost.results.thresholds import threshold_perf
from tidyboost.results.tune_results import TuneResults

__all__ = [
    "Contrasts",
    "PerfMod",
    "TuneResults",
    "cal_plot_breaks",
    "cal_plot_logistic",
    "cal_plot_regression",
    "cal_plot_windowed",
    "desc",
    "int_pctl",
    "int_t",
    "last_results",
    "load_results",
    "perf_mod",
    "threshold_perf",
]
