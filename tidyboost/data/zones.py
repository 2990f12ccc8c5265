"""See `data.columns`."""

from tidyboost.data.columns import zone_name

__all__ = ["zone_name"]
