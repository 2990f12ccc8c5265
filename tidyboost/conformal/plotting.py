"""Plot the intervals in a frame of predictions against the observed values."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, counted
from tidyboost.plots import style
from tidyboost.plots.intervals import plot_coverage
from tidyboost.scoring.sources import Data, Groups, Weights

if TYPE_CHECKING:
    from plotnine import ggplot

_MAX_DRAWN = 1000


def plot_intervals(
    data: Data,
    /,
    truth: Selection,
    lower: Selection = ".pred_lower",
    upper: Selection = ".pred_upper",
    *,
    case_weights: Weights = None,
) -> "ggplot":
    """Plot prediction intervals with the observed values, to show which ones they cover.

    The rows are in the order of their intervals' midpoints. If the widths follow the noise, the
    misses are spread evenly from left to right. A panel draws at most 1,000 evenly spaced rows,
    and its heading gives the coverage of them all.

    Args:
        data: A frame of outcomes and bounds, as from `augment`, or `frame.groupby(...)` for a
            panel for each group.
        truth: Name of the column of observed values.
        lower: Name of the column of lower bounds. Default: ".pred_lower".
        upper: Name of the column of upper bounds. Default: ".pred_upper".
        case_weights: Name of a column that weighs the rows in the coverage. Default: no weights.

    Returns:
        A plotnine plot.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 5], ".pred_lower": [0, 2], ".pred_upper": [3, 4]})
        >>> tb.plot_intervals(d, "y").data["panel"].iloc[0]
        '50.0% of 2 rows inside'
    """
    groups = Groups.of(data)
    (outcome, lows), (_, highs) = (
        groups.inputs(["numeric"], [], truth, bound, case_weights).numbers()
        for bound in (lower, upper)
    )
    names = [] if groups.keys is None else list(style.line_names(groups.keys))
    panels = {}
    parts = zip(groups.split(lows["numeric"]), groups.split(highs["numeric"]), strict=True)
    for number, (low, high) in enumerate(parts):
        rows = pd.DataFrame({"y": low.truth, "low": low.estimate, "high": high.estimate})
        rows = rows.assign(weight=1.0 if low.weights is None else low.weights).dropna()
        if not (rows["weight"] > 0).any():
            continue
        rows["covered"] = rows["y"].between(rows["low"], rows["high"])
        coverage = np.average(rows["covered"], weights=rows["weight"])
        heading = f"{coverage:.1%} of {counted(len(rows), 'row')} inside"
        order = np.argsort((rows["low"] + rows["high"]).to_numpy(), kind="stable")
        ranks = np.linspace(0, len(rows) - 1, min(len(rows), _MAX_DRAWN)).round().astype(int)
        heading = f"{names[number]}: {heading}" if names else heading
        panels[heading] = rows.iloc[order[ranks]].assign(x=ranks + 1, panel=heading)
    if not panels:
        raise DataError("No row has both a truth and an interval.")
    drawn = pd.concat(panels.values(), ignore_index=True)
    return plot_coverage(
        drawn.assign(panel=pd.Categorical(drawn["panel"], [*panels])), outcome.name
    )
