"""Model specs."""

from tidyboost.models.boosting import boost_tree
from tidyboost.models.specs import ModelSpec

__all__ = ["ModelSpec", "boost_tree"]
