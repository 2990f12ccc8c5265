"""Give each panel of a faceted plot its own kind of axis: linear, logarithmic or labelled.

plotnine has one scale for all panels. So each panel's values are mapped onto their own segment
of that scale, and each segment gets its own ticks.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, kind_of
from tidyboost.plots import style

_PANEL_SPACING = 10


@dataclass
class PanelAxes:
    """The ticks of the panels placed so far. Give them to a continuous scale with free limits."""

    breaks: list[float] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    panels: int = 0

    def place(self, values: "pd.Series[Any]", log_base: int | None = None) -> Floats:
        """Add a panel, and return the positions of its values on the shared scale."""
        if kind_of(values) == "numeric" and values.notna().all():
            positions, ticks, labels = _numeric(values.to_numpy(float), log_base)
        else:
            levels = style.categories(values.map(str), 14)
            positions, labels = levels.codes.astype(float), list(levels.categories)
            ticks = np.arange(len(labels), dtype=float)
        low, span = positions.min(), np.ptp(positions) or 1
        start, self.panels = self.panels * _PANEL_SPACING, self.panels + 1
        self.breaks += list(start + (ticks - low) / span)
        self.labels += labels
        return np.asarray(start + (positions - low) / span)


def _numeric(values: Floats, log_base: int | None) -> tuple[Floats, Floats, list[str]]:
    """The positions of numbers on a linear or log axis, with its ticks and their labels."""
    from matplotlib.ticker import LogLocator, MaxNLocator

    distinct, log = np.unique(values), bool(log_base) and values.min() > 0
    scale = (lambda x: np.log(x) / np.log(log_base or 10)) if log else np.asarray
    positions = scale(values)
    low, high = positions.min(), positions.max()
    if len(distinct) <= 5 and (np.diff(scale(distinct)) >= (high - low) / 10).all():
        ticks = distinct
    elif log and high - low >= 2:
        ticks = np.power(log_base or 10, MaxNLocator(4, integer=True).tick_values(low, high))
    elif log and distinct[-1] >= 8 * distinct[0]:
        ticks = np.array(LogLocator(subs=(1, 3)).tick_values(distinct[0], distinct[-1]))
    else:
        whole = not (distinct % 1).any()
        ticks = np.array(MaxNLocator(4, integer=whole).tick_values(distinct[0], distinct[-1]))
    ticks = ticks[(ticks > 0) | (not log)]
    ticks = ticks[np.abs(scale(ticks) - (low + high) / 2) <= 0.55 * (high - low) + 1e-12]
    return positions, scale(ticks), [number_label(tick) for tick in ticks]


def number_label(value: float) -> str:
    """Format a number in few characters."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
