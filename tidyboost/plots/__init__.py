"""Plots, drawn from data frames. plotnine is imported when the first one is made."""

from tidyboost.plots.calibration import coord_obs_pred

__all__ = ["coord_obs_pred"]
