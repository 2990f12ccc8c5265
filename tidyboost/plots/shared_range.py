"""The coordinate system behind `coord_obs_pred`. Importing it loads plotnine."""

from copy import copy
from typing import Any

from plotnine import coord_fixed
from plotnine.scales.scale_continuous import scale_continuous

from tidyboost.errors import SpecError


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
