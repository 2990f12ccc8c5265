"""Axes for plotting observed against predicted values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tidyboost.arguments import flag, positive

if TYPE_CHECKING:
    from plotnine import coord_fixed


def coord_obs_pred(
    *,
    ratio: float = 1,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    expand: bool = True,
) -> coord_fixed:
    """Give both axes one range, so that perfect predictions lie on the diagonal.

    Args:
        ratio: The length of a unit on the y axis, as a multiple of that on the x axis.
        xlim: Limits for the x axis, in place of the shared range.
        ylim: The same for the y axis.
        expand: Whether to leave a margin around the data.

    Example:
        `ggplot(predictions, aes("y", ".pred")) + geom_point() + coord_obs_pred()`
    """
    from tidyboost.plots.shared_range import SharedRange

    return SharedRange(positive("ratio", ratio), xlim, ylim, flag("expand", expand))
