"""Column names that results reserve."""

from tidyboost.results.state import RESERVED

__all__ = ["RESERVED"]
