"""Model specs."""

from tidyboost.models.boosting import boost_tree
from tidyboost.models.specs import ModelSpec
from tidyboost.models.trees import decision_tree, rand_forest

__all__ = ["ModelSpec", "boost_tree", "decision_tree", "rand_forest"]
