"""See `params.ranges`."""

from tidyboost.params.ranges import listed, ranged

__all__ = ["listed", "ranged"]
