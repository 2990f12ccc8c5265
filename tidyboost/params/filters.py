"""See `params.designs`."""

from tidyboost.params.designs import Filter, meets

__all__ = ["Filter", "meets"]
