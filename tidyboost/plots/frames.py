"""Choose the plot for a frame by its columns."""

from typing import TYPE_CHECKING

from tidyboost.data.frames import Table, as_frame
from tidyboost.errors import DataError, listing
from tidyboost.plots.curves import SHAPES, curve_plot
from tidyboost.plots.dependence import plot_dependence

if TYPE_CHECKING:
    from plotnine import ggplot


def autoplot_frame(frame: Table) -> "ggplot":
    """Draw the curve that a frame holds, known by its columns, with a line for each group."""
    frame = as_frame(frame)
    if ".yhat" in frame and len(frame.columns.difference([".yhat", ".level"])):
        return plot_dependence(frame)
    for shape in SHAPES:
        if shape.x in frame and shape.y in frame:
            return curve_plot(frame, shape)
    raise DataError(
        "autoplot draws a frame from roc_curve, pr_curve, gain_curve, lift_curve or "
        f"partial_dependence, but this one has the columns {listing(frame.columns)}. "
        "Draw other frames with plotnine."
    )
