"""Our subclasses of plotnine's classes. Importing this module loads plotnine, which is slow."""

from copy import copy
from typing import Any, Self

from plotnine import coord_fixed, ggplot, options, theme
from plotnine.scales.scale_continuous import scale_continuous

from tidyboost.errors import SpecError


class Plot(ggplot):
    """A plotnine plot that keeps its size under another theme, and saves without a warning."""

    def __iadd__(self, other: Any) -> Self:  # type: ignore[misc]
        # A complete theme would reset the size, which was chosen to fit the labels.
        resets = isinstance(other, theme) and other.complete
        if resets and self.theme.themeables and other.getp("figure_size") == options.figure_size:
            other = [other, theme(figure_size=self.theme.getp("figure_size"))]
        return super().__iadd__(other)

    def save(self, *args: Any, verbose: bool = False, **kwargs: Any) -> None:
        """As in plotnine, where `verbose` warns of the file's name and size."""
        super().save(*args, verbose=verbose, **kwargs)  # type: ignore[misc]


class SharedRange(coord_fixed):
    """Fixed coordinates in which each axis covers the other's values too."""

    def setup_panel_params(self, scale_x: Any, scale_y: Any) -> Any:
        """Widen both scales to their joint range."""
        if not (isinstance(scale_x, scale_continuous) and isinstance(scale_y, scale_continuous)):
            raise SpecError("coord_obs_pred() needs numbers on both axes.")
        ends = [*scale_x.final_limits, *scale_y.final_limits]
        widened = copy(self)
        widened.limits = copy(self.limits)
        widened.limits.x = self.limits.x or tuple(scale_x.inverse([min(ends), max(ends)]))
        widened.limits.y = self.limits.y or tuple(scale_y.inverse([min(ends), max(ends)]))
        return coord_fixed.setup_panel_params(widened, scale_x, scale_y)
